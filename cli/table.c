#include "cli/table.h"

#include "feedback/escape.h"

enum {
    GAP = 2
};

struct cell {
    const char *text;
    size_t width;
};

void sl__table_add(struct sl__table *table, const char *const *row)
{
    struct sl__buffer shown = {0};

    for (size_t i = 0; i < table->columns; i++) {
        struct cell cell;

        sl__buffer_truncate(&shown, 0);
        cell.width =
            sl__escape_within(&shown, row[i] && *row[i] ? row[i] : "-", table->widest_cell);
        cell.text = sl__arena_bytes(&table->strings, sl__buffer_bytes(&shown));
        table->strings.failed |= shown.status != SL_OK;
        table->widths[i] = SL_MAX(table->widths[i], cell.width);
        sl__buffer_append(&table->cells, &cell, sizeof cell);
    }
    table->rows++;
    sl__buffer_free(&shown);
}

void sl__table_print(struct sl__buffer *out, const struct sl__table *table)
{
    const struct cell *cell = (const struct cell *)table->cells.data;

    if (table->strings.failed || table->cells.status != SL_OK) {
        out->status = SL_ENOMEM;
        return;
    }
    for (size_t row = 0; row < table->rows; row++) {
        for (size_t i = 0; i + 1 < table->columns; i++, cell++)
            sl__buffer_printf(out, "%s%*s", cell->text, (int)(table->widths[i] - cell->width + GAP),
                              "");
        sl__buffer_printf(out, "%s\n", cell++->text);
    }
}

void sl__table_free(struct sl__table *table)
{
    sl__buffer_free(&table->cells);
    sl__arena_free(&table->strings);
}
