/* One YAML document as a tree, over libyaml.
 *
 * Bare words have JSON's types, so `no` and `010` are strings, and every scalar keeps its text.
 * Aliases are expanded. Merge keys, tags other than !!str, and keys that are not text are refused.
 */
#ifndef SL_FORMATS_YAML_READER_H
#define SL_FORMATS_YAML_READER_H

#include "formats/value.h"
#include "runtime/arena.h"

#define SL_LARGEST_YAML (16 * SL_MIB)

/* What all of a document's aliases may stand for. */
#define SL_MOST_ALIASED_VALUES 100000
#define SL_MOST_ALIASED_BYTES SL_LARGEST_YAML

struct sl__yaml_source {
    struct sl__place start; /* with line 0, no value has a line; its name must outlive the tree */
    sl_status bad_input;    /* the code for all that is wrong but a limit, which is SL_ELIMIT */
};

/* Does no I/O. An empty document is null. The tree lives in `arena`. */
sl_status sl__yaml_parse(struct sl__value **out, struct sl__arena *arena, sl_bytes text,
                         struct sl__yaml_source source, sl_error *err);

/* The same for the file or pipe at `path`, which must outlive the tree. Waits. */
sl_status sl__yaml_load(struct sl__value **out, struct sl__arena *arena, const char *path,
                        sl_status bad_input, sl_error *err);

/* The kind of a scalar that was written without quotes. */
enum sl__value_kind sl__yaml_bare_kind(const char *text);

#endif
