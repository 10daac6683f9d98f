/* Text with {{fields}} in it. Nothing here does I/O or waits. */
#ifndef SL_SWEEP_TEMPLATE_H
#define SL_SWEEP_TEMPLATE_H

#include "formats/value.h"
#include "runtime/arena.h"

/* What fields are filled from. */
struct sl__fields {
    const struct sl__value *task;
    const struct sl__value *sample; /* may be NULL */
    const char *nonce;
    const char *advice; /* for a missing field that resembles no other; may be NULL */
    const struct sl__value *test_case; /* without one, {{case}} is a field like any other */
};

struct sl__template {
    struct sl__template_part *parts;
    sl_bytes first_field; /* as written, with its braces; empty if there is none */
    sl_bytes near_miss;   /* the first text that is almost a field, such as {{ name }} */
    bool has_nonce;
    bool has_case;
    struct sl__template *next; /* for its owner's use */
};

/* Fails with SL_EJOB. *out lives in `arena` and borrows from `value`, which must have text. */
sl_status sl__template_compile(struct sl__template **out, struct sl__arena *arena,
                               const struct sl__value *value, sl_error *err);

/* Whether every field is there and can be pasted. Fails with SL_EDATA, naming the row. */
sl_status sl__template_check(const struct sl__template *template, const struct sl__fields *fields,
                             sl_error *err);

/* What a field's name, dots and all, leads to in `row`; or NULL. Accepts a NULL `row`. */
const struct sl__value *sl__field_of(const struct sl__value *row, sl_bytes path);

/* Whether some of the text would come from the sample. */
bool sl__template_uses_sample(const struct sl__template *template, const struct sl__fields *fields);

/* Append the text with its fields filled in. Fails as the check does, or for want of memory. */
sl_status sl__template_fill(struct sl__buffer *out, const struct sl__template *template,
                            const struct sl__fields *fields, sl_error *err);

#endif
