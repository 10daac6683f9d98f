/* Text in aligned columns. Cells are escaped, so they may hold anyone's text. */
#ifndef SL_CLI_TABLE_H
#define SL_CLI_TABLE_H

#include "runtime/arena.h"
#include "runtime/buffer.h"

enum {
    SL__TABLE_MOST_COLUMNS = 10
};

/* Set the first two and leave the rest zero. Running out of memory shows in the printed buffer. */
struct sl__table {
    size_t columns;
    size_t widest_cell; /* a wider one is cut */

    size_t rows;
    size_t widths[SL__TABLE_MOST_COLUMNS];
    struct sl__buffer cells;
    struct sl__arena strings;
};

/* Copies a row of `columns` cells. One that is NULL or empty is shown as "-". */
void sl__table_add(struct sl__table *table, const char *const *row);

void sl__table_print(struct sl__buffer *out, const struct sl__table *table);
void sl__table_free(struct sl__table *table);

#endif
