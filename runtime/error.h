/* Building errors. Each function accepts a NULL `err`. */
#ifndef SL_RUNTIME_ERROR_H
#define SL_RUNTIME_ERROR_H

#include "runtime/util.h"

#include <sandloop/error.h>

/* Fail with the code's own meaning as the message. SL_OK passes through untouched, so this also
 * explains the bare status of a wait: `return sl__explain(err, sl__wait(...))`. */
static inline sl_status sl__explain(sl_error *err, sl_status status)
{
    if (status != SL_OK)
        sl_fail(err, status, "%s", sl_status_describe(status)->meaning);
    return status;
}

static inline sl_status sl__no_memory(sl_error *err)
{
    return sl__explain(err, SL_ENOMEM);
}

static inline sl_status sl__missing(sl_error *err, const char *argument)
{
    sl_fail(err, SL_EINVAL, "the argument `%s` must not be NULL", argument);
    return SL_EINVAL;
}

/* As sl_fail(), with ": " and the text of `errnum` at the end. */
sl_status sl__fail_errno(sl_error *err, sl_status status, int errnum, const char *format, ...)
    SL_PRINTF(4, 5);

/* Put "context: " before the message. */
void sl__error_wrap(sl_error *err, const char *format, ...) SL_PRINTF(2, 3);

/* Replace the code's usual suggestion. */
void sl__error_suggest(sl_error *err, const char *format, ...) SL_PRINTF(2, 3);

/* Give it another code, with that code's usual suggestion. The message and the fault stay. */
void sl__error_recode(sl_error *err, sl_status status);

void sl__error_classify(sl_error *err, sl_fault fault);

/* Returns `from->status`. */
sl_status sl__error_copy(sl_error *err, const sl_error *from);

/* Pass on how a user's callback ended. `its_own` is the zeroed error that it was given, and may be
 * `err`. A callback may return a status without having described it. */
static inline sl_status sl__error_adopt(sl_error *err, sl_status status, const sl_error *its_own)
{
    return status != SL_OK && its_own->status == status ? sl__error_copy(err, its_own)
                                                        : sl__explain(err, status);
}

/* The E4 code for a file operation that failed with `errnum`. */
sl_status sl__file_status(int errnum);

/* Copy a caller's options struct, which may be NULL, older or newer than ours, into `ours`.
 * Fields that the caller lacks become zero; one that we lack must be zero. */
sl_status sl__opts_read(void *ours, size_t our_size, const void *theirs, sl_error *err);

#endif
