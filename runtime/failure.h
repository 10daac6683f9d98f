/* An error that a handle keeps for later. Most never have one, so it gets memory only then. */
#ifndef SL_RUNTIME_FAILURE_H
#define SL_RUNTIME_FAILURE_H

#include <sandloop/error.h>

/* A zeroed one has no error. */
struct sl__failure {
    sl_status status;
    sl_fault fault;
    sl_error *whole; /* NULL if there was no memory for it */
};

/* Keep a copy of `cause`, unless there is an earlier error. */
void sl__failure_keep(struct sl__failure *failure, const sl_error *cause);

/* Returns its status and, unless that is SL_OK, fills `err`. */
sl_status sl__failure_tell(sl_error *err, const struct sl__failure *failure);

/* Borrowed. It must have an error. */
const char *sl__failure_message(const struct sl__failure *failure);

void sl__failure_free(struct sl__failure *failure);

#endif
