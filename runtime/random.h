/* Randomness from the system. */
#ifndef SL_RUNTIME_RANDOM_H
#define SL_RUNTIME_RANDOM_H

#include <sandloop/error.h>

/* 128 random bits in hexadecimal. */
struct sl__token {
    char text[33];
};

sl_status sl__token_make(struct sl__token *out, sl_error *err);

/* A number from 0 up to 1, for jitter. */
double sl__random_fraction(void);

#endif
