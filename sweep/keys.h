/* Reading a job's keys as the types that they must have.
 *
 * Failure is sticky, so a run of reads needs one look at `status`. A read gives zero or NULL after
 * a failure, for a NULL `value`, and for a value with a task's field in it while `task` is NULL.
 * What it returns lives in `arena` or in the job's tree. */
#ifndef SL_SWEEP_KEYS_H
#define SL_SWEEP_KEYS_H

#include "sweep/template.h"

struct sl__keys {
    struct sl__arena *arena;
    const char *folder; /* the job file's, with its slash; "" for the current one */
    const struct sl__value *task;
    sl_error *err;
    const struct sl__value *test_case;

    /* Whether the job has cases, and then whether the key that is being read applies to each. */
    bool has_cases;
    bool takes_case;
    size_t case_fields; /* how many values that are not templates have depended on the case */

    sl_status status;
    size_t task_fields;             /* how many values have depended on the task so far */
    struct sl__template *templates; /* all that sl__key_template() has returned */
    const char *warning;            /* the first */
};

void sl__key_fail(struct sl__keys *keys, const struct sl__value *value, const char *advice,
                  const char *format, ...) SL_PRINTF(4, 5);
void sl__key_warn(struct sl__keys *keys, const struct sl__value *value, const char *format, ...)
    SL_PRINTF(3, 4);

/* The status of the reads so far, which includes that of the arena. */
sl_status sl__keys_status(struct sl__keys *keys);

/* `value` if it is a map that has only `known` keys. A NULL `known` allows any. */
const struct sl__value *sl__key_map(struct sl__keys *keys, const struct sl__value *value,
                                    const char *const *known);

/* Refuse a job or a template whose `format` is not this release's. Do that before its other keys,
 * which may be unknown only for being new. */
void sl__key_format(struct sl__keys *keys, const struct sl__value *file);

/* `value` if it is a list. Anything else stands for a list of one. */
const struct sl__value *sl__key_list(struct sl__keys *keys, const struct sl__value *value);

/* A member's own key, as a value. */
const struct sl__value *sl__key_name(struct sl__keys *keys, const struct sl__value *member);

/* Text that is filled in for each attempt. */
const struct sl__template *sl__key_template(struct sl__keys *keys, const struct sl__value *value);

/* Text with no fields and no NUL, which is not empty. `advice` answers a field. */
const char *sl__key_fixed(struct sl__keys *keys, const struct sl__value *value, const char *advice);

/* The index in `choices` of a fixed text. */
size_t sl__key_choice(struct sl__keys *keys, const struct sl__value *value,
                      const char *const *choices);

/* A fixed true or false, in any of YAML's usual spellings. Without it, false. */
bool sl__key_switch(struct sl__keys *keys, const struct sl__value *value);

/* A fixed whole number from `least` to `most`. */
uint64_t sl__key_range(struct sl__keys *keys, const struct sl__value *value, uint64_t least,
                       uint64_t most);

/* The rest may hold the task's fields. A number must be above zero. */
const char *sl__key_text(struct sl__keys *keys, const struct sl__value *value);
const char *const *sl__key_texts(struct sl__keys *keys, const struct sl__value *value);
const char *const *sl__key_pairs(struct sl__keys *keys, const struct sl__value *value);
uint64_t sl__key_duration(struct sl__keys *keys, const struct sl__value *value);
uint64_t sl__key_size(struct sl__keys *keys, const struct sl__value *value);
uint64_t sl__key_count(struct sl__keys *keys, const struct sl__value *value);
double sl__key_number(struct sl__keys *keys, const struct sl__value *value);

/* `path`, which may be NULL, as seen from where `value` was written. */
const char *sl__key_host_path(struct sl__keys *keys, const struct sl__value *value,
                              const char *path);

/* A member's key as the name of a variable or a label. */
const char *sl__key_variable(struct sl__keys *keys, const struct sl__value *value);

#endif
