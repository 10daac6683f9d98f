/* Running a program on the host, to its end. */
#ifndef SL_PROVIDERS_PROGRAM_H
#define SL_PROVIDERS_PROGRAM_H

#include "runtime/buffer.h"

#include <sandloop/exec.h>
#include <sandloop/runtime.h>

/* Set the fields up to `needs_exit_code`, and zero the rest. */
struct sl__program {
    const char *const *argv;
    const char *const *env; /* NULL: the host's */
    sl_bytes input;
    sl_output_fn on_output; /* takes its stdout, and may wait */
    void *context;
    bool needs_exit_code; /* so that a host that reaps it first makes the run fail */

    int exit_code;       /* as in runtime/child.h */
    char complaint[400]; /* the start of its stderr */
};

/* Waits. Returns SL_OK whatever it exits with. */
sl_status sl__program_run(struct sl__program *program, sl_deadline deadline, sl_error *err);

/* An `on_output` whose context is a buffer. */
sl_status sl__collect_output(void *buffer, sl_bytes bytes);

/* Put what a program printed on one line, in place. */
void sl__flatten(char *text);

#endif
