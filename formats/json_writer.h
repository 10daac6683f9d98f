/* JSON into a buffer: valid UTF-8 whatever the bytes, and the same in every locale.
 *
 *     struct sl__json_writer json = {.out = &buffer};
 *     sl__json_begin_object(&json, NULL);
 *     sl__json_string(&json, "name", name);
 *     sl__json_end_object(&json);
 *
 * `key` names a member of an object. It is NULL in an array, at the top, and after sl__json_key().
 * A failure sticks to the buffer, so look at its status once, at the end. */
#ifndef SL_FORMATS_JSON_WRITER_H
#define SL_FORMATS_JSON_WRITER_H

#include "runtime/buffer.h"

struct sl__json_writer {
    struct sl__buffer *out;
    bool pretty; /* a member a line, indented; otherwise all on one line */

    unsigned depth;
    bool after_value;
    bool after_key;
};

void sl__json_begin_object(struct sl__json_writer *json, const char *key);
void sl__json_end_object(struct sl__json_writer *json);
void sl__json_begin_array(struct sl__json_writer *json, const char *key);
void sl__json_end_array(struct sl__json_writer *json);

/* Name the next value with a key that is not a C string. */
void sl__json_key(struct sl__json_writer *json, sl_bytes key);

/* A byte that is not UTF-8 becomes U+FFFD. No control character is left raw. */
void sl__json_bytes(struct sl__json_writer *json, const char *key, sl_bytes bytes);

/* The same. NULL is written as null. */
void sl__json_string(struct sl__json_writer *json, const char *key, const char *text);

void sl__json_int(struct sl__json_writer *json, const char *key, int64_t number);
void sl__json_uint(struct sl__json_writer *json, const char *key, uint64_t number);

/* With the fewest digits that read back as `number`. One that is not finite is written as null. */
void sl__json_double(struct sl__json_writer *json, const char *key, double number);

void sl__json_bool(struct sl__json_writer *json, const char *key, bool truth);
void sl__json_null(struct sl__json_writer *json, const char *key);

/* `value` must be JSON already. */
void sl__json_raw(struct sl__json_writer *json, const char *key, sl_bytes value);

#endif
