/* Rows out of strict JSON Lines, where a bad line spoils only itself. It takes bytes, cut anywhere,
 * and does no I/O. Blank lines are skipped. */
#ifndef SL_FORMATS_ROW_LINES_H
#define SL_FORMATS_ROW_LINES_H

#include "formats/json_reader.h"

struct sl__row_line {
    const struct sl__value *row; /* NULL if the line is not one JSON object */
    sl_error problem;            /* then, why not */
    struct sl__arena arena;      /* of the row; move it out to keep that */
    uint64_t offset;
    uint64_t size; /* without its newline */
    bool ended;    /* by a newline */
};

/* Set the first three fields and zero the rest. */
struct sl__row_lines {
    const char *source; /* names the input in places, and must outlive the rows */
    sl_status (*on_line)(void *context, struct sl__row_line *line, sl_error *err);
    void *context;

    struct sl__buffer held;
    uint64_t count;
    uint64_t offset; /* of the line that is being read */
    uint64_t size;   /* of that so far, which is more than is held if it is too long */
};

/* No bytes mean the end of the input. */
sl_status sl__row_lines_feed(struct sl__row_lines *lines, sl_bytes bytes, sl_error *err);
void sl__row_lines_free(struct sl__row_lines *lines);

#endif
