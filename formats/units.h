/* Numbers, durations and sizes as people write them. Case and spaces do not matter.
 *
 * Text that does not parse is SL_EINVAL, with a message that quotes it and an example as the
 * suggestion. Zero parses: a caller for whom it would mean "default" must refuse it. */
#ifndef SL_FORMATS_UNITS_H
#define SL_FORMATS_UNITS_H

#include <sandloop/error.h>

/* "2", "0.5" or "1e3", but nothing negative. */
sl_status sl__number_parse(double *out, const char *text, sl_error *err);

/* Any finite decimal number, to the last bit. */
sl_status sl__signed_number_parse(double *out, const char *text, sl_error *err);

/* A whole number, of at most 2^53. */
sl_status sl__count_parse(uint64_t *out, const char *text, sl_error *err);

/* "3" (seconds), "1.5s", "250ms", "2 minutes", "1h30m" or "1d", rounded up to milliseconds.
 * "unlimited" and "none" give SL_UNLIMITED. */
sl_status sl__duration_parse(uint64_t *ms, const char *text, sl_error *err);

/* "4096" (bytes), "64k", "512MB", "1.5 GiB" or "2Gi": every prefix is a power of 1024.
 * "unlimited" and "none" give SL_UNLIMITED. */
sl_status sl__size_parse(uint64_t *bytes, const char *text, sl_error *err);

/* Returned by value, so that `sl__size_text(n).text` can be an argument. */
struct sl__unit_text {
    char text[32];
};

/* Rounded for reading: "250ms", "1.5s", "2m05s", "1h30m". It parses back. */
struct sl__unit_text sl__duration_text(uint64_t ms);

/* Likewise: "512 B", "1.5 KiB", "64 MiB". */
struct sl__unit_text sl__size_text(uint64_t bytes);

#endif
