#include "providers/helper.h"

#include "providers/program.h"

enum {
    PATIENCE_MS = 60 * 1000 /* it may ask its user to unlock a key ring */
};

sl_status sl__helper_run(struct sl__buffer *answer, int *exit_code, struct sl__helper_call call,
                         sl_error *err)
{
    struct sl__program program = {call.argv, call.env, call.input, sl__collect_output, answer};
    sl_status rc = sl__program_run(&program, sl_after_ms(PATIENCE_MS), err);

    *exit_code = program.exit_code;
    return rc;
}
