/* Reading the parts that several of a job's keys are made of: commands, and maps of paths or
 * variables. The rules of keys.h apply. */
#ifndef SL_SWEEP_COMMAND_KEYS_H
#define SL_SWEEP_COMMAND_KEYS_H

#include "sweep/plan.h"

struct sl__command_reading {
    struct sl__keys *keys;
    struct sl__job_command defaults;
    struct sl__buffer secrets; /* of pointers to "NAME=VALUE"; its owner frees it */
};

struct sl__entries sl__key_copies(struct sl__keys *keys, const struct sl__value *value);
struct sl__entries sl__key_files(struct sl__keys *keys, const struct sl__value *value);
struct sl__entries sl__key_env(struct sl__keys *keys, const struct sl__value *value);

struct sl__job_commands sl__key_commands(struct sl__command_reading *reading,
                                         const struct sl__value *value);

/* The `run` of `parent`, with the `stdin` and `pass` beside it. */
struct sl__job_commands sl__key_run(struct sl__command_reading *reading,
                                    const struct sl__value *parent, const char *whose);

/* "NAME=VALUE" for each name, from the host's environment. */
const char *const *sl__key_secrets(struct sl__command_reading *reading,
                                   const struct sl__value *value);

/* All that have been read, and those of `value`, which are masked but go to no command. */
const char *const *sl__key_all_secrets(struct sl__command_reading *reading,
                                       const struct sl__value *value);

sl_status sl__exit_code_parse(int *out, const char *text);

#endif
