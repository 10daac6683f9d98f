/* How long to wait before another try. */
#ifndef SL_RUNTIME_BACKOFF_H
#define SL_RUNTIME_BACKOFF_H

#include <stdint.h>

/* `first_ms`, doubled for each of the `earlier` waits, up to 32 times as long. */
uint64_t sl__doubled_ms(uint64_t first_ms, unsigned earlier);

/* `ms`, made longer or shorter at random by up to the share `spread` of it. */
uint64_t sl__jittered_ms(double ms, double spread);

/* The usual wait: doubled, and then from half as long to half as long again. */
uint64_t sl__next_wait_ms(uint64_t first_ms, unsigned earlier);

#endif
