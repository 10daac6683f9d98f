/* The arguments of any call. What they point to lives in the call's arena. */
#ifndef SL_PYTHON_REQUEST_H
#define SL_PYTHON_REQUEST_H

#include <sandloop/sandloop.h>

struct request {
    bool serves; /* the call opens a handle */
    const char *name;
    const char *path;
    const char *host_path;
    const char *const *list;
    sl_bytes data;
    uint64_t number;
    bool keepable;
    bool wants_stdout, wants_stderr, wants_lines; /* as messages */
    union {
        sl_provider_opts provider;
        sl_sandbox_opts sandbox;
        sl_exec_opts exec;
        sl_file_opts file;
        sl_job_opts job;
    };
};

#endif
