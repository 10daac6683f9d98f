#include "runtime/backoff.h"

#include "runtime/random.h"
#include "runtime/util.h"

#define MOST_DOUBLINGS 5U

uint64_t sl__doubled_ms(uint64_t first_ms, unsigned earlier)
{
    return first_ms << SL_MIN(earlier, MOST_DOUBLINGS);
}

uint64_t sl__jittered_ms(double ms, double spread)
{
    return (uint64_t)(ms * (1 - spread + 2 * spread * sl__random_fraction()));
}

uint64_t sl__next_wait_ms(uint64_t first_ms, unsigned earlier)
{
    return sl__jittered_ms((double)sl__doubled_ms(first_ms, earlier), 0.5);
}
