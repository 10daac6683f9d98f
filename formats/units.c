#include "formats/units.h"

#include "runtime/error.h"

#include <inttypes.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#define SECOND UINT64_C(1000)
#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)

/* Up to here, a double holds every whole number. */
#define LARGEST 0x1p53

struct unit {
    const char *spellings[7];
    double worth;
};

struct quantity {
    const char *name;
    const char *advice;
    double bare_worth; /* of a number with no unit */
    bool adds_up;      /* as in 1h30m */
    struct unit units[6];
};

static const struct quantity durations = {
    .name = "duration",
    .advice = "Write it like 30s, 1.5s, 250ms, 10m or 1h30m. A bare number is seconds.",
    .bare_worth = SECOND,
    .adds_up = true,
    .units = {{{"ms", "msec", "msecs", "millisecond", "milliseconds"}, 1},
              {{"s", "sec", "secs", "second", "seconds"}, SECOND},
              {{"m", "min", "mins", "minute", "minutes"}, MINUTE},
              {{"h", "hr", "hrs", "hour", "hours"}, HOUR},
              {{"d", "day", "days"}, 24 * HOUR}},
};

static const struct quantity sizes = {
    .name = "size",
    .advice = "Write it like 512M, 1.5G or 64KiB. A bare number is bytes.",
    .bare_worth = 1,
    .units = {{{"b", "byte", "bytes"}, 1},
              {{"k", "kb", "ki", "kib", "kilobyte", "kilobytes"}, 0x1p10},
              {{"m", "mb", "mi", "mib", "megabyte", "megabytes"}, 0x1p20},
              {{"g", "gb", "gi", "gib", "gigabyte", "gigabytes"}, 0x1p30},
              {{"t", "tb", "ti", "tib", "terabyte", "terabytes"}, 0x1p40}},
};

/* Digits and a power of ten, kept apart so that 1.1s is exactly 1100 ms. */
struct decimal {
    double digits;
    double exponent;
};

static const char *skip_spaces(const char *text)
{
    return text + strspn(text, " \t");
}

static size_t take_digits(double *number, const char **at)
{
    size_t count = strspn(*at, "0123456789");

    for (size_t i = 0; i < count; i++)
        *number = 10 * *number + (*(*at)++ - '0');
    return count;
}

/* strtod() would follow the host's locale, and take "nan" and hexadecimal. */
static bool take_decimal(struct decimal *out, const char **at)
{
    *out = (struct decimal){0};

    size_t count = take_digits(&out->digits, at);
    if (**at == '.') {
        ++*at;
        size_t places = take_digits(&out->digits, at);
        out->exponent = -(double)places;
        count += places;
    }
    if (**at == 'e' || **at == 'E') {
        bool negative = *++*at == '-';
        double exponent = 0;

        *at += negative || **at == '+';
        if (take_digits(&exponent, at) == 0)
            return false;
        out->exponent += negative ? -exponent : exponent;
    }
    *at = skip_spaces(*at);
    return count > 0;
}

static double times(struct decimal number, double worth)
{
    double scale = pow(10, fabs(number.exponent));

    return number.exponent < 0 ? number.digits * worth / scale : number.digits * worth * scale;
}

/* What the unit at *at is worth, or 0. */
static double take_unit(const struct quantity *quantity, const char **at)
{
    const char *word = *at;
    size_t size = strcspn(word, " \t.0123456789");

    *at = skip_spaces(word + size);
    for (const struct unit *unit = quantity->units; unit->worth > 0; unit++) {
        for (const char *const *spelling = unit->spellings; *spelling; spelling++) {
            if (strlen(*spelling) == size && strncasecmp(*spelling, word, size) == 0)
                return unit->worth;
        }
    }
    return 0;
}

static bool add_terms(double *total, const struct quantity *quantity, const char *at)
{
    double previous = INFINITY;

    do {
        struct decimal number;

        if (!take_decimal(&number, &at))
            return false;

        bool bare = *at == '\0' && isinf(previous);
        double worth = bare ? quantity->bare_worth : take_unit(quantity, &at);
        if (worth == 0 || worth >= previous)
            return false;
        *total += times(number, worth);
        previous = worth;
    } while (*at && quantity->adds_up);
    return *at == '\0';
}

static sl_status refuse(sl_error *err, const char *text, const char *name, const char *advice)
{
    sl_fail(err, SL_EINVAL, "\"%.64s\" is not a %s", text, name);
    sl__error_suggest(err, "%s", advice);
    return SL_EINVAL;
}

static sl_status parse(uint64_t *out, const struct quantity *quantity, const char *text,
                       sl_error *err)
{
    double total = 0;

    if (strcasecmp(text, "unlimited") == 0 || strcasecmp(text, "none") == 0) {
        *out = SL_UNLIMITED;
        return SL_OK;
    }
    if (!add_terms(&total, quantity, skip_spaces(text)))
        return refuse(err, text, quantity->name, quantity->advice);
    if (!(total <= LARGEST))
        return refuse(err, text, quantity->name, "It is too large. Write unlimited for no limit.");
    *out = (uint64_t)ceil(total);
    return SL_OK;
}

sl_status sl__duration_parse(uint64_t *ms, const char *text, sl_error *err)
{
    return parse(ms, &durations, text, err);
}

sl_status sl__size_parse(uint64_t *bytes, const char *text, sl_error *err)
{
    return parse(bytes, &sizes, text, err);
}

sl_status sl__number_parse(double *out, const char *text, sl_error *err)
{
    const char *at = skip_spaces(text);
    struct decimal number;

    if (!take_decimal(&number, &at) || *at != '\0' || !(times(number, 1) <= LARGEST))
        return refuse(err, text, "number", "Write it like 2 or 0.5.");
    *out = times(number, 1);
    return SL_OK;
}

sl_status sl__signed_number_parse(double *out, const char *text, sl_error *err)
{
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    char *end = NULL;

    if (!plain)
        return sl__no_memory(err);
    *out = strtod_l(text, &end, plain);
    freelocale(plain);
    if (end > text && !end[strspn(end, " \t\r\n")] && isfinite(*out) && !strpbrk(text, "xX"))
        return SL_OK;
    *out = 0;
    return sl_fail(err, SL_EINVAL, "\"%.80s\" is not a number", text);
}

sl_status sl__count_parse(uint64_t *out, const char *text, sl_error *err)
{
    double number = 0;

    if (sl__number_parse(&number, text, NULL) != SL_OK || number != floor(number))
        return refuse(err, text, "whole number", "Write it like 1 or 2000.");
    *out = (uint64_t)number;
    return SL_OK;
}

/* "1.5" or "2", then the unit. */
static struct sl__unit_text with_tenths(uint64_t tenths, const char *unit)
{
    struct sl__unit_text out;

    if (tenths % 10 == 0)
        snprintf(out.text, sizeof out.text, "%" PRIu64 "%s", tenths / 10, unit);
    else
        snprintf(out.text, sizeof out.text, "%" PRIu64 ".%u%s", tenths / 10,
                 (unsigned)(tenths % 10), unit);
    return out;
}

static uint64_t rounded(uint64_t amount, uint64_t step)
{
    return amount / step + (2 * (amount % step) >= step);
}

struct sl__unit_text sl__duration_text(uint64_t ms)
{
    struct sl__unit_text out = {"unlimited"};

    if (ms == SL_UNLIMITED)
        return out;
    if (ms < SECOND)
        return with_tenths(10 * ms, "ms");
    if (rounded(ms, SECOND / 10) < 600)
        return with_tenths(rounded(ms, SECOND / 10), "s");

    bool hours = rounded(ms, SECOND) >= 3600;
    uint64_t parts = rounded(ms, hours ? MINUTE : SECOND);
    if (parts % 60 == 0)
        return with_tenths(parts / 60 * 10, hours ? "h" : "m");
    snprintf(out.text, sizeof out.text, "%" PRIu64 "%s%02u%s", parts / 60, hours ? "h" : "m",
             (unsigned)(parts % 60), hours ? "m" : "s");
    return out;
}

struct sl__unit_text sl__size_text(uint64_t bytes)
{
    static const char *const names[] = {" B", " KiB", " MiB", " GiB", " TiB"};
    double amount = (double)bytes;
    size_t unit = 0;

    if (bytes == SL_UNLIMITED)
        return (struct sl__unit_text){"unlimited"};
    for (; round(10 * amount) >= 10240 && unit + 1 < SL_COUNT(names); unit++)
        amount /= 1024;
    return with_tenths((uint64_t)round(10 * amount), names[unit]);
}
