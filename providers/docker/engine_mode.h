/* `exec: engine`: commands through the engine's exec calls, and files through its archive calls.
 * The container needs a POSIX shell and a few common tools, and nothing of ours. */
#ifndef SL_PROVIDERS_DOCKER_ENGINE_MODE_H
#define SL_PROVIDERS_DOCKER_ENGINE_MODE_H

#include "providers/docker/docker.h"

/* A user of the container. */
struct sl__account {
    struct sl__link link;
    const char *spec;   /* as it was asked for */
    const char *run_as; /* the same, in a form that the engine knows without /etc/passwd */
    uint32_t uid;
    uint32_t gid;
    const char *user_variable; /* "USER=..." */
    const char *home_variable;
};

/* engine_mode.c. `user` NULL is the sandbox's own. *out is NULL if there is no such user. */
sl_status sl__account_find(const struct sl__account **out, struct sl__container *container,
                           const char *user, sl_deadline deadline, sl_error *err);

/* Append `path`, made absolute. */
sl_status sl__container_path(struct sl__buffer *out, const struct sl__container *container,
                             const char *path);

/* exec_call.c: one process of the engine's exec. */
struct sl__exec_call {
    struct sl__container *container;
    char id[72];
    struct sl__hijack stream;
};

struct sl__exec_spec {
    const char *script;      /* for /bin/sh */
    const char *const *args; /* these two lists follow one another, and so do the next two */
    const char *const *more_args;
    const char *const *env;
    const char *const *more_env;
    const char *user;
    bool has_stdin;
};

/* Set call->container first, and close call->stream.conn afterwards whatever the result. */
sl_status sl__exec_call_start(struct sl__exec_call *call, const struct sl__exec_spec *spec,
                              sl_deadline deadline, sl_error *err);

/* *exit_code is -1 until the engine has one. */
sl_status sl__exec_call_inspect(bool *running, int *exit_code, const struct sl__exec_call *call,
                                sl_deadline deadline, sl_error *err);

/* After its stream has ended: wait until the engine has its exit code. */
sl_status sl__exec_call_exit_code(int *out, const struct sl__exec_call *call, sl_deadline deadline,
                                  sl_error *err);

struct sl__script_result {
    int exit_code;
    size_t size;
    char output[3 * SL__TREE_PATH]; /* the start of both streams, and a NUL */
};

/* Run a script of ours to its end. */
sl_status sl__run_script(struct sl__script_result *out, struct sl__container *container,
                         const struct sl__exec_spec *spec, sl_deadline deadline, sl_error *err);

/* engine_exec.c and engine_files.c: the operations of a sandbox whose `self` is its container. */
extern const struct sl__box_ops sl__engine_ops;
sl_status sl__engine_put(void *self, const struct sl__file_request *request, sl_deadline deadline,
                         sl_error *err);
sl_status sl__engine_get(void *self, const struct sl__file_request *request, sl_deadline deadline,
                         sl_error *err);
sl_status sl__engine_remove(void *self, const struct sl__file_request *request,
                            sl_deadline deadline, sl_error *err);

/* upload.c: a tree, unpacked by the engine as `name` in `folder`, which exists. Folders on the way
 * to `name` are made. The event that ends the tree waits for the engine's answer. */
struct sl__upload;

sl_status sl__upload_open(struct sl__upload **out, const struct sl__container *container,
                          const char *folder, const char *name, const struct sl__account *owner,
                          sl_deadline deadline, sl_error *err);
sl_status sl__upload_take(struct sl__upload *upload, const struct sl__tree_event *event,
                          sl_error *err);

/* Accepts NULL. */
void sl__upload_close(struct sl__upload *upload);

/* scripts.c */
extern const char sl__script_first_process[];
extern const char sl__script_find_user[];
extern const char sl__script_launch[];
extern const char sl__script_kill[];
extern const char sl__script_count_oom_kills[];
extern const char sl__script_resolve[];
extern const char sl__script_remove[];
extern const char sl__script_unescape[];

#endif
