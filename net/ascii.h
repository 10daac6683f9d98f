/* Protocol text is ASCII, whatever locale the host has set for <ctype.h> and strcasecmp(). */
#ifndef SL_NET_ASCII_H
#define SL_NET_ASCII_H

#include "runtime/util.h"

static inline char sl__ascii_lower(char c)
{
    return (char)(c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c);
}

static inline bool sl__ascii_is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static inline bool sl__ascii_in(char c, const char *set)
{
    return c != '\0' && strchr(set, c);
}

/* Whether it is a letter, a digit or one of `others`. */
static inline bool sl__ascii_is_word(char c, const char *others)
{
    return (sl__ascii_lower(c) >= 'a' && sl__ascii_lower(c) <= 'z') || sl__ascii_is_digit(c) ||
           sl__ascii_in(c, others);
}

static inline bool sl__ascii_all_word(sl_bytes text, const char *others)
{
    for (size_t i = 0; i < text.size; i++) {
        if (!sl__ascii_is_word(text.data[i], others))
            return false;
    }
    return true;
}

/* Equal but for case. */
static inline bool sl__ascii_same(const char *a, const char *b)
{
    while (*a && sl__ascii_lower(*a) == sl__ascii_lower(*b)) {
        a++;
        b++;
    }
    return *a == *b;
}

/* Read a text of digits alone. A number above `ceiling` becomes `ceiling`. */
static inline bool sl__ascii_number(uint32_t *out, sl_bytes text, uint32_t ceiling)
{
    *out = 0;
    for (size_t i = 0; i < text.size; i++) {
        if (!sl__ascii_is_digit(text.data[i]))
            return false;
        *out = (uint32_t)SL_MIN((uint64_t)*out * 10 + (uint64_t)(text.data[i] - '0'), ceiling);
    }
    return text.size > 0;
}

/* Remove and return all that comes before the first of `stops`. */
static inline sl_bytes sl__ascii_take(sl_bytes *text, const char *stops)
{
    sl_bytes taken = {text->data, 0};

    while (taken.size < text->size && !sl__ascii_in(text->data[taken.size], stops))
        taken.size++;
    *text = sl__bytes_after(*text, taken.size);
    return taken;
}

/* Remove `prefix` if it is there. */
static inline bool sl__ascii_skip(sl_bytes *text, const char *prefix)
{
    size_t size = strlen(prefix);
    bool found = text->size >= size && memcmp(text->data, prefix, size) == 0;

    if (found)
        *text = sl__bytes_after(*text, size);
    return found;
}

/* Copy `text` in lower case, with a NUL. False if it does not fit. */
static inline bool sl__ascii_copy_lower(char *out, size_t capacity, sl_bytes text)
{
    if (text.size >= capacity)
        return false;
    for (size_t i = 0; i < text.size; i++)
        out[i] = sl__ascii_lower(text.data[i]);
    out[text.size] = '\0';
    return true;
}

#endif
