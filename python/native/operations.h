/* What calls can do. Their replies are read, in the same order, by the package's modules. */
#ifndef SL_PYTHON_OPERATIONS_H
#define SL_PYTHON_OPERATIONS_H

#include "call.h"

enum handle_kind {
    HANDLE_NONE,
    HANDLE_ROOT,
    HANDLE_PROVIDER,
    HANDLE_SANDBOX,
    HANDLE_JOB,
};

enum message_kind {
    MESSAGE_STDOUT,
    MESSAGE_STDERR,
    MESSAGE_STDOUT_LINE,
    MESSAGE_STDERR_LINE,
    MESSAGE_RESULT,
};

enum field_type {
    FIELD_TEXT,     /* const char * */
    FIELD_TEXTS,    /* const char *const * */
    FIELD_BYTES,    /* sl_bytes */
    FIELD_SWITCH,   /* bool */
    FIELD_INTEGER,  /* an unsigned integer or an enum, of 4 or 8 bytes */
    FIELD_COUNT,    /* uint64_t. It and those after it are given as text, and must be above zero */
    FIELD_SIZE,     /* uint64_t */
    FIELD_DURATION, /* uint64_t */
    FIELD_NUMBER,   /* double */
};

/* An argument, and where it goes in a request. */
struct field {
    const char *name;
    enum field_type type;
    size_t offset;
    size_t size;
};

struct operation {
    const char *name;
    sl_task_fn body;
    const struct field *fields; /* ends with a NULL name */
    enum handle_kind uses;      /* its parent's */
    enum handle_kind opens;
};

/* NULL if there is none. */
const struct operation *operation_find(const char *name);

#endif
