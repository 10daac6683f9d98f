/* Tree streams made by hand, as a sandbox that cannot be trusted might send them. */
#ifndef TESTS_SUPPORT_TREES_H
#define TESTS_SUPPORT_TREES_H

#include "guest/tree.h"
#include "runtime/buffer.h"

/* In a list that ends with a zeroed one. `text` is a file's contents, or a link's target. */
struct test_entry {
    enum sl__tree_kind kind;
    const char *path;
    const char *text;
    uint32_t mode; /* default 0755 */
};

/* clang-format off */
#define TREE_ROOT {SL__TREE_FOLDER, ""}
/* clang-format on */

/* The entries and the end mark. The caller frees it. */
struct sl__buffer tree_stream(const struct test_entry *entries);

void append_frame(struct sl__buffer *stream, uint8_t type, uint32_t id, sl_bytes payload);

/* Set-up and tear-down of a cmocka group whose tests need modes to matter, even under root. */
int give_up_root(void **state);
int regain_root(void **state);

#endif
