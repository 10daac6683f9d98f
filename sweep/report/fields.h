/* The fields of a stored line. One that is absent, or of another kind, is empty or zero. */
#ifndef SL_SWEEP_REPORT_FIELDS_H
#define SL_SWEEP_REPORT_FIELDS_H

#include "formats/units.h"
#include "formats/value.h"

/* It is followed by a NUL. */
static inline sl_bytes sl__field_text(const struct sl__value *map, const char *key)
{
    const struct sl__value *value = sl__value_get(map, key);

    return value && sl__value_has_text(value) ? value->text : sl__text("");
}

/* As it was written. */
static inline const char *sl__field_digits(const struct sl__value *map, const char *key)
{
    const struct sl__value *value = sl__value_get(map, key);

    return value && value->kind == SL_VALUE_NUMBER ? value->text.data : "";
}

static inline double sl__field_number(const struct sl__value *map, const char *key)
{
    const char *digits = sl__field_digits(map, key);
    double number = 0;

    return *digits && sl__signed_number_parse(&number, digits, NULL) == SL_OK ? number : 0;
}

#define SL_STREAMS 4

/* Of the last command and, where that was a grader, of `run` before it. */
struct sl__streams {
    sl_bytes texts[SL_STREAMS];
};

static inline const char *sl__stream_name(size_t index)
{
    return (const char *const[SL_STREAMS]){"stdout", "stderr", "run_stdout", "run_stderr"}[index];
}

static inline struct sl__streams sl__streams_of(const struct sl__value *line)
{
    const struct sl__value *run = sl__value_get(line, "run");

    return (struct sl__streams){{sl__field_text(line, "stdout"), sl__field_text(line, "stderr"),
                                 sl__field_text(run, "stdout"), sl__field_text(run, "stderr")}};
}

#endif
