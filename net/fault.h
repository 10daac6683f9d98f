/* Classing a failure as it is returned. */
#ifndef SL_NET_FAULT_H
#define SL_NET_FAULT_H

#include "runtime/error.h"

/* SL_OK passes through untouched. */
static inline sl_status sl__with_fault(sl_error *err, sl_fault fault, sl_status status)
{
    if (status != SL_OK)
        sl__error_classify(err, fault);
    return status;
}

/* For a bare status, such as a wait's, from before anything was sent. */
static inline sl_status sl__unsent(sl_error *err, sl_status status)
{
    return sl__with_fault(err, SL_FAULT_REJECTED, sl__explain(err, status));
}

/* To a request, a connection that has closed is a failure of the network. */
static inline sl_status sl__closed_as(sl_error *err, sl_status replacement, sl_status status)
{
    if (status != SL_ECLOSED)
        return status;
    sl__error_recode(err, replacement);
    return replacement;
}

#endif
