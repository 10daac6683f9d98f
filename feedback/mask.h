/* Hiding secrets. `secrets` is a list of "NAME=VALUE", and each run of bytes that belong to some
 * value becomes "***". */
#ifndef SL_FEEDBACK_MASK_H
#define SL_FEEDBACK_MASK_H

#include "runtime/arena.h"

#include <sandloop/exec.h>

/* Where the capture was cut, a piece of a secret is hidden too. If there are secrets, the new
 * data lives in `arena`. Returns false, with the capture emptied, if that has run out. */
bool sl__mask_capture(sl_capture *capture, struct sl__arena *arena, const char *const *secrets);

/* In place, in the `capacity` bytes that the string `text` has. */
void sl__mask_string(char *text, size_t capacity, const char *const *secrets);

/* Accepts NULL. */
void sl__mask_error(sl_error *err, const char *const *secrets);

#endif
