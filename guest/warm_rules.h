/* Which commands can be forks of a Python that has started already. Lists end with NULL, and a
 * NULL list is empty. Where a function returns text, that is the obstacle, and NULL means none. */
#ifndef SL_GUEST_WARM_RULES_H
#define SL_GUEST_WARM_RULES_H

#include <sandloop/base.h>

/* *count is how many of `argv` are the interpreter and its options; the program comes next. */
const char *sl__warm_split(size_t *count, const char *const *argv);

/* `parent` is a command like those that the Python was started for, or just its first words. */
const char *sl__warm_argv_obstacle(const char *const *parent, const char *const *argv);

/* A "KEY=VALUE" of either list that Python would have had to start with, or without. */
const char *sl__warm_env_obstacle(const char *const *parent, const char *const *env);

/* The last of `list` that has the key of `pair`, or "". */
const char *sl__warm_in_force(const char *const *list, const char *pair);

#endif
