/* What snippets (code.c) and contexts (context.c) share. */
#ifndef SL_SANDBOX_CODE_H
#define SL_SANDBOX_CODE_H

#include <sandloop/code.h>

/* The caller's options, checked, with `code` as stdin. */
sl_status sl__code_options(sl_exec_opts *out, const sl_sandbox *box, sl_bytes code,
                           const sl_exec_opts *given, sl_error *err);

/* The status of code that `program` has run to this result. */
sl_status sl__code_judge(const sl_exec_result *result, const char *program, sl_error *err);

/* Give the caller the result, or free it if `out` is NULL. */
void sl__code_hand_over(sl_exec_result **out, sl_exec_result *result);

/* context_programs.c. Each takes the name of the context's socket. The server prints a line once it
 * listens. The client's stdin is the code, and its exit code is one of these or 0. */
extern const char sl__context_server[];
extern const char sl__context_client[];

enum {
    SL__CONTEXT_RAISED = 1,
    SL__CONTEXT_GONE = 70,
};

#endif
