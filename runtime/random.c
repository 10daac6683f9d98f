#include "runtime/random.h"

#include "runtime/error.h"

#include <inttypes.h>
#include <stdio.h>
#include <uv.h>

sl_status sl__token_make(struct sl__token *out, sl_error *err)
{
    uint64_t bits[2];
    int failure = uv_random(NULL, NULL, bits, sizeof bits, 0, NULL);

    if (failure)
        return sl__fail_errno(err, SL_ESYSTEM, -failure, "get random bytes");
    snprintf(out->text, sizeof out->text, "%016" PRIx64 "%016" PRIx64, bits[0], bits[1]);
    return SL_OK;
}

double sl__random_fraction(void)
{
    uint32_t bits;

    return uv_random(NULL, NULL, &bits, sizeof bits, 0, NULL) == 0 ? bits / 0x1p32 : 0.5;
}
