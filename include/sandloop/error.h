/* Statuses, and the errors that explain them. */
#ifndef SANDLOOP_ERROR_H
#define SANDLOOP_ERROR_H

#include <sandloop/base.h>
#include <sandloop/error_codes.h>

/** SL_OK, or 10000 plus the number of an error code: E4001 is 14001. */
typedef enum sl_status {
    SL_OK = 0,
#define SL_STATUS_(name, number, exit_status, meaning, suggestion) name = 10000 + (number),
    SL_ERROR_CODES(SL_STATUS_)
#undef SL_STATUS_
} sl_status;

/** Whether a request that failed may be made again. */
typedef enum sl_fault {
    SL_FAULT_PERMANENT,  /**< it would fail the same way */
    SL_FAULT_RATE_LIMIT, /**< the provider asked for a pause */
    SL_FAULT_REJECTED,   /**< it never left this machine, or was turned away unread */
    SL_FAULT_AMBIGUOUS,  /**< it may have taken effect */
} sl_fault;

/** The caller provides it, usually on the stack. It owns nothing and its size is fixed. */
typedef struct sl_error {
    sl_status status;
    sl_fault fault;
    uint64_t retry_after_ms; /**< the pause that the provider asked for, or 0 */
    uint64_t reserved[4];
    char message[720]; /**< what failed, on what, and why */
    char suggestion[384];
} sl_error;

/** A row of the table of codes. */
typedef struct sl_status_info {
    sl_status status;
    int exit_status;  /**< what the sandloop command exits with */
    const char *code; /**< "E4001" */
    const char *name; /**< "SL_EFILE_NOT_FOUND" */
    const char *meaning;
    const char *suggestion;
    const char *docs; /**< "docs/errors.md#E4001" */
} sl_status_info;

/** The row for `status`, or E0000's if there is none. Does not wait. The result is static. */
SL_API const sl_status_info *sl_status_describe(sl_status status);

/**
 * The table in order of code: NULL once `index` is past its end.
 * Does not wait. The result is static.
 */
SL_API const sl_status_info *sl_status_at(size_t index);

/**
 * Fill `err` with a printf-style message and the code's usual suggestion, and return `status`. The
 * arguments may point into `err`. A message that is too long is cut, and ends with "...".
 * Does not wait. Keeps nothing.
 */
SL_API sl_status sl_fail(sl_error *err, sl_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

#endif
