#include "runtime/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

/* The table's numbers have no leading zeros, and their codes do. */
#define DIGIT(number, place) ((char)('0' + (number) / (place) % 10))
#define CODE(n) 'E', DIGIT(n, 1000), DIGIT(n, 100), DIGIT(n, 10), DIGIT(n, 1), '\0'
#define DOCS_PAGE 'd', 'o', 'c', 's', '/', 'e', 'r', 'r', 'o', 'r', 's', '.', 'm', 'd', '#'
#define ROW(name, number, exit_status, meaning, suggestion)                                        \
    {name,    exit_status, (const char[]){CODE(number)},           #name,                          \
     meaning, suggestion,  (const char[]){DOCS_PAGE, CODE(number)}},

static const sl_status_info table[] = {SL_ERROR_CODES(ROW)};

const char *sl_version(void)
{
    return SL_VERSION;
}

const sl_status_info *sl_status_at(size_t index)
{
    return index < SL_COUNT(table) ? &table[index] : NULL;
}

const sl_status_info *sl_status_describe(sl_status status)
{
    for (size_t i = 0; i < SL_COUNT(table); i++) {
        if (table[i].status == status)
            return &table[i];
    }
    return &table[0];
}

/* Write the format, then ": cause". Either may lie in `field` itself. */
SL_PRINTF(4, 0)
static void compose(char *field, size_t size, const char *cause, const char *format, va_list args)
{
    char text[sizeof((sl_error *)0)->message];
    size_t length = (size_t)vsnprintf(text, size, format, args);

    if (cause && length < size)
        length += (size_t)snprintf(text + length, size - length, ": %s", cause);
    if (length >= size) {
        length = size - sizeof "...";
        while (length > 0 && (text[length] & 0xC0) == 0x80) /* inside a UTF-8 character */
            length--;
        memcpy(text + length, "...", sizeof "...");
    }
    memcpy(field, text, strlen(text) + 1);
}

SL_PRINTF(4, 0)
static void fill(sl_error *err, sl_status status, const char *cause, const char *format,
                 va_list args)
{
    if (!err)
        return;
    compose(err->message, sizeof err->message, cause, format, args);
    memset(err, 0, offsetof(sl_error, message));
    err->status = status;
    snprintf(err->suggestion, sizeof err->suggestion, "%s", sl_status_describe(status)->suggestion);
}

sl_status sl_fail(sl_error *err, sl_status status, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    fill(err, status, NULL, format, args);
    va_end(args);
    return status;
}

sl_status sl__fail_errno(sl_error *err, sl_status status, int errnum, const char *format, ...)
{
    char cause[128];
    va_list args;

    va_start(args, format);
    fill(err, status, strerror_r(errnum, cause, sizeof cause), format, args);
    va_end(args);
    return status;
}

void sl__error_wrap(sl_error *err, const char *format, ...)
{
    va_list args;

    if (!err)
        return;
    va_start(args, format);
    compose(err->message, sizeof err->message, err->message, format, args);
    va_end(args);
}

void sl__error_suggest(sl_error *err, const char *format, ...)
{
    va_list args;

    if (!err)
        return;
    va_start(args, format);
    compose(err->suggestion, sizeof err->suggestion, NULL, format, args);
    va_end(args);
}

void sl__error_recode(sl_error *err, sl_status status)
{
    if (err)
        err->status = status;
    sl__error_suggest(err, "%s", sl_status_describe(status)->suggestion);
}

void sl__error_classify(sl_error *err, sl_fault fault)
{
    if (err)
        err->fault = fault;
}

sl_status sl__error_copy(sl_error *err, const sl_error *from)
{
    if (err && err != from && from->status != SL_OK)
        *err = *from;
    return from->status;
}

sl_status sl__file_status(int errnum)
{
    switch (errnum) {
    case ENOENT:
        return SL_EFILE_NOT_FOUND;
    case EACCES:
    case EPERM:
    case EROFS:
        return SL_EFILE_DENIED;
    case EISDIR:
        return SL_EFILE_IS_FOLDER;
    case ENOTDIR:
        return SL_EFILE_NOT_FOLDER;
    case ENOSPC:
    case EDQUOT:
        return SL_EFILE_NO_SPACE;
    case EXDEV: /* as openat2 reports a path that escapes */
        return SL_EFILE_UNSAFE;
    case EFBIG:
        return SL_EFILE_TOO_LARGE;
    default:
        return SL_EFILE;
    }
}

sl_status sl__opts_read(void *ours, size_t our_size, const void *theirs, sl_error *err)
{
    memset(ours, 0, our_size);
    if (theirs) {
        size_t their_size = *(const size_t *)theirs;

        if (their_size < sizeof(size_t) || their_size > 4 * SL_KIB)
            return sl_fail(err, SL_EINVAL, "the options' size is not set: start from their _INIT");
        for (size_t i = our_size; i < their_size; i++) {
            if (((const char *)theirs)[i] != 0)
                return sl_fail(err, SL_EUNSUPPORTED, "an option is newer than this library");
        }
        memcpy(ours, theirs, SL_MIN(our_size, their_size));
    }
    memcpy(ours, &our_size, sizeof our_size);
    return SL_OK;
}
