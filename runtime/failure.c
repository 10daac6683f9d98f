#include "runtime/failure.h"

#include "runtime/error.h"

#include <stdlib.h>

void sl__failure_keep(struct sl__failure *failure, const sl_error *cause)
{
    if (failure->status != SL_OK || cause->status == SL_OK)
        return;
    *failure = (struct sl__failure){cause->status, cause->fault, malloc(sizeof *cause)};
    if (failure->whole)
        *failure->whole = *cause;
}

sl_status sl__failure_tell(sl_error *err, const struct sl__failure *failure)
{
    if (failure->whole)
        return sl__error_copy(err, failure->whole);
    if (sl__explain(err, failure->status) != SL_OK)
        sl__error_classify(err, failure->fault);
    return failure->status;
}

const char *sl__failure_message(const struct sl__failure *failure)
{
    return failure->whole ? failure->whole->message : sl_status_describe(failure->status)->meaning;
}

void sl__failure_free(struct sl__failure *failure)
{
    free(failure->whole);
    *failure = (struct sl__failure){0};
}
