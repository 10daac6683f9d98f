/* Sandboxes and scratch folders for tests, which fail where a call does. */
#ifndef TESTS_SUPPORT_BOXES_H
#define TESTS_SUPPORT_BOXES_H

#include "support/harness.h"

struct test_box {
    sl_provider *provider;
    sl_sandbox *box;
    sl_exec_result *last;
};

/* `setting` is one "KEY=VALUE", or NULL. The size of `opts` is filled in. */
struct test_box box_open(const char *provider, const char *setting, sl_sandbox_opts opts);
void box_close(struct test_box *box);

/* The result lasts until the next call. */
const sl_exec_result *box_exec(struct test_box *box, sl_exec_opts opts);
const sl_exec_result *box_shell(struct test_box *box, const char *script);

/* The stdout of a script that must succeed. */
const char *box_output(struct test_box *box, const char *script);

/* A new folder on the host, and a shell line run there that must succeed. */
struct scratch_folder {
    char path[64];
};
struct scratch_folder scratch_folder_make(void);
void scratch_folder_shell(const struct scratch_folder *folder, const char *script);
void scratch_folder_remove(const struct scratch_folder *folder);

/* "FOLDER/name", until the next call. */
const char *scratch_folder_path(const struct scratch_folder *folder, const char *name);

#endif
