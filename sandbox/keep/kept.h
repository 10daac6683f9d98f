/* An open entry, and what the files of this folder share about providers. */
#ifndef SL_SANDBOX_KEEP_KEPT_H
#define SL_SANDBOX_KEEP_KEPT_H

#include "sandbox/handles.h"
#include "sandbox/keep/registry.h"
#include "sandbox/keep/rows.h"

struct sl_kept {
    sl_registry *registry;
    sl_kept_id id;
    struct sl__kept_entry entry;
    struct sl__arena arena;

    int lock;        /* -1 unless we hold the entry */
    sl_sandbox *box; /* while it is entered */
};

/* kept.c: the error for an entry that could not be read, or else SL_OK. */
sl_status sl__kept_require_readable(const sl_kept *kept, sl_error *err);

/* keep.c: which engine or account the provider speaks to, with no secret in it. NULL means out of
 * memory. */
const char *sl__provider_place(const sl_provider *provider, struct sl__arena *arena);

/* keep.c: have the provider suspend the sandbox, and clear box->box. Waits, shielded. */
sl_status sl__put_to_sleep(sl_sandbox *box, sl_error *err);

#endif
