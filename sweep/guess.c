#include "sweep/guess.h"

#include "runtime/error.h"

#include <stdio.h>
#include <strings.h>

enum {
    LONGEST_NAME = 48
};

static bool alike(const char *a, const char *b)
{
    return strncasecmp(a, b, 1) == 0;
}

/* The insertions, deletions, changes and swaps of neighbours that turn one into the other. */
static size_t edit_distance(sl_bytes a, sl_bytes b)
{
    uint8_t cost[LONGEST_NAME + 1][LONGEST_NAME + 1];

    for (size_t i = 0; i <= a.size; i++) {
        for (size_t j = 0; j <= b.size; j++) {
            int least = (int)(i + j);

            if (i > 0 && j > 0) {
                least = SL_MIN(cost[i - 1][j], cost[i][j - 1]) + 1;
                least = SL_MIN(least, cost[i - 1][j - 1] + !alike(&a.data[i - 1], &b.data[j - 1]));
            }
            if (i > 1 && j > 1 && alike(&a.data[i - 1], &b.data[j - 2]) &&
                alike(&a.data[i - 2], &b.data[j - 1]))
                least = SL_MIN(least, cost[i - 2][j - 2] + 1);
            cost[i][j] = (uint8_t)least;
        }
    }
    return cost[a.size][b.size];
}

/* As "id" does with "task_id". */
static bool ends_with_word(sl_bytes whole, sl_bytes word)
{
    return whole.size > word.size && whole.data[whole.size - word.size - 1] == '_' &&
           sl__bytes_equal(sl__bytes_after(whole, whole.size - word.size), word);
}

void sl__guess_try(struct sl__guess *guess, const char *name)
{
    sl_bytes right = sl__text(name);
    size_t used = strlen(guess->known);

    if (used + right.size + sizeof ", " <= sizeof guess->known)
        snprintf(guess->known + used, sizeof guess->known - used, "%s%s", used ? ", " : "", name);
    if (right.size > LONGEST_NAME || guess->wrong.size > LONGEST_NAME)
        return;

    size_t distance = edit_distance(guess->wrong, right);
    bool near = 3 * distance <= SL_MAX(right.size, guess->wrong.size) ||
                ends_with_word(right, guess->wrong) || ends_with_word(guess->wrong, right);
    if (near && (!guess->best || distance < guess->distance)) {
        guess->best = name;
        guess->distance = distance;
    }
}

void sl__guess_try_keys(struct sl__guess *guess, const struct sl__value *map)
{
    if (!map || map->kind != SL_VALUE_MAP)
        return;
    SL_VALUE_EACH (member, map)
        sl__guess_try(guess, member->key.data);
}

void sl__guess_suggest(const struct sl__guess *guess, const char *kinds, sl_error *err)
{
    if (guess->best)
        sl__error_suggest(err, "Did you mean \"%s\"?", guess->best);
    else if (guess->known[0])
        sl__error_suggest(err, "The %s are %s.", kinds, guess->known);
}
