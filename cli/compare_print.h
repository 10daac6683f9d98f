/* A comparison, for people and as JSON. */
#ifndef SL_CLI_COMPARE_PRINT_H
#define SL_CLI_COMPARE_PRINT_H

#include "formats/json_writer.h"
#include "sweep/report/pairing.h"

struct sl__pairing_view {
    const char *a; /* the folders */
    const char *b;
    bool rewards; /* whether they say more than the verdicts do */
    bool colour;
    uint64_t most_listed; /* of the tasks that got worse, and again of those that got better */
};

void sl__pairing_text(struct sl__buffer *out, const struct sl__pairing *pairing,
                      const struct sl__pairing_view *view);

/* With every changed task. */
void sl__pairing_json(struct sl__json_writer *json, const struct sl__pairing *pairing);

#endif
