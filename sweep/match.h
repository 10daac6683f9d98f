/* Judging output as it flows past, in memory that depends only on what is expected. */
#ifndef SL_SWEEP_MATCH_H
#define SL_SWEEP_MATCH_H

#include "runtime/arena.h"

/* Whether a stream holds some bytes. */
struct sl__search {
    sl_bytes needle;
    size_t *fallback; /* Knuth, Morris and Pratt's table */
    size_t matched;
};

/* `needle` is borrowed. Returns false if `arena` has run out. */
bool sl__search_init(struct sl__search *search, struct sl__arena *arena, sl_bytes needle);
void sl__search_feed(struct sl__search *search, sl_bytes bytes);
bool sl__search_found(const struct sl__search *search);

enum sl__compare {
    SL_COMPARE_EXACT,
    SL_COMPARE_LINES,  /* white space at the end of a line, or of it all, does not count */
    SL_COMPARE_TOKENS, /* only what stands between white space counts */
};

/* Whether a stream equals some bytes. */
struct sl__comparison {
    enum sl__compare mode;
    sl_bytes expected; /* less the white space that does not count */
    size_t matched;
    bool differs;

    /* White space counts only if more text follows. Until then it is matched on trial. */
    struct sl__trial {
        size_t at;
        bool failed;
    } newlines, blanks;
};

/* `expected` is borrowed. Returns false if `arena` has run out. */
bool sl__comparison_init(struct sl__comparison *comparison, struct sl__arena *arena,
                         enum sl__compare mode, sl_bytes expected);
void sl__comparison_feed(struct sl__comparison *comparison, sl_bytes bytes);
bool sl__comparison_equal(const struct sl__comparison *comparison);

#endif
