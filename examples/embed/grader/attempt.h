/* Grading one answer. Its client gets the records `queued` and `started`, then `stdout` and
 * `stderr` as the command writes, and last `passed`, `failed`, `timeout` or `error`. */
#ifndef GRADER_ATTEMPT_H
#define GRADER_ATTEMPT_H

#include <stdbool.h>

struct connection;

/* Take over the reply to a complete request. False means out of memory. */
bool attempt_start(struct connection *connection);

#endif
