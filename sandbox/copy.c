/* Copies between the host's disk and a sandbox. The disk is touched on the pool, a batch at a time.
 */
#include "guest/pack.h"
#include "guest/unpack.h"
#include "runtime/buffer.h"
#include "runtime/error.h"
#include "sandbox/transfer.h"

#include <errno.h>
#include <stdlib.h>

#define BATCH_SIZE (256 * SL_KIB)

struct copy_in {
    const char *host_path;
    struct sl__packer packer;
    size_t size;
    char batch[BATCH_SIZE];
};

struct copy_out {
    const char *host_path;
    uint64_t limit;
    uint64_t taken;
    struct sl__buffer batch;
    struct sl__unpacker unpacker;
};

static sl_status fail_on_host(sl_error *err, int errnum, const char *root, const char *entry)
{
    if (errnum == EPROTO)
        return sl__bad_tree(err);
    if (errnum == EXDEV)
        return sl_fail(err, SL_EFILE_UNSAFE, "\"%s\" leads out of %s", entry, root);
    return sl__fail_errno(err, sl__file_status(errnum), errnum, "%s%s%s on the host", root,
                          *entry ? "/" : "", entry);
}

static sl_status check_host_path(const char *path, sl_error *err)
{
    if (!path || !*path || strlen(path) >= SL__TREE_PATH)
        return sl_fail(err, SL_EINVAL, "a host path must have 1 to %d bytes", SL__TREE_PATH - 1);
    return SL_OK;
}

static void rewind_in(void *context, const sl_file_opts *opts SL_UNUSED)
{
    struct copy_in *copy = context;

    sl__packer_close(&copy->packer);
    sl__packer_init(&copy->packer, copy->host_path, SL__DEPTH_ALL);
}

static sl_status pack_batch(void *context, sl_error *err)
{
    struct copy_in *copy = context;
    int failure = sl__packer_fill(&copy->size, &copy->packer, copy->batch, sizeof copy->batch);

    return failure ? fail_on_host(err, failure, copy->host_path, copy->packer.path) : SL_OK;
}

static sl_status produce_batch(sl_bytes *out, void *context, sl_error *err)
{
    struct copy_in *copy = context;

    copy->size = 0;
    sl_status rc = copy->packer.ended ? SL_OK : sl__offload_status(pack_batch, copy, err);
    *out = (sl_bytes){copy->batch, copy->size};
    return rc;
}

sl_status sl_copy_in(sl_sandbox *box, const char *host_path, const char *path,
                     const sl_file_opts *opts, sl_deadline deadline, sl_error *err)
{
    if (check_host_path(host_path, err) != SL_OK)
        return SL_EINVAL;

    struct copy_in *copy = malloc(sizeof *copy);
    struct sl__transfer transfer = {
        box,
        "copy to",
        deadline,
        {.path = path, .produce = produce_batch, .context = copy},
        .rewind = rewind_in,
    };

    if (!copy)
        return sl__no_memory(err);
    copy->host_path = host_path;
    sl__packer_init(&copy->packer, host_path, SL__DEPTH_ALL);

    sl_status rc = sl__transfer_run(&transfer, opts, err);
    sl__packer_close(&copy->packer);
    free(copy);
    return rc;
}

static void rewind_out(void *context, const sl_file_opts *opts)
{
    struct copy_out *copy = context;

    sl__unpacker_close(&copy->unpacker);
    sl__unpacker_init(&copy->unpacker, copy->host_path, SL__LINKS_INSIDE);
    sl__buffer_truncate(&copy->batch, 0);
    copy->limit = opts->max_bytes ? opts->max_bytes : SL_UNLIMITED;
    copy->taken = 0;
}

static sl_status unpack_batch(void *context, sl_error *err)
{
    struct copy_out *copy = context;
    sl_bytes bytes = sl__buffer_bytes(&copy->batch);
    struct sl__tree_event event;

    for (enum sl__parsed parsed;
         (parsed = sl__tree_parse(&event, &copy->unpacker.parser, &bytes));) {
        if (parsed == SL__PARSED_BAD)
            return sl__bad_tree(err);
        /* Entries count too, or a flood of empty files would have no limit. */
        bool is_root = event.type == SL__TREE_ENTRY && !*event.entry.path;
        copy->taken += is_root ? 0 : event.data.size;
        if (copy->taken > copy->limit)
            return sl__too_large(err, copy->limit);

        int failure = sl__unpacker_take(&copy->unpacker, &event);
        if (failure)
            return fail_on_host(err, failure, copy->host_path, copy->unpacker.path);
    }
    sl__buffer_truncate(&copy->batch, 0);
    return SL_OK;
}

static sl_status consume_batch(void *context, sl_bytes bytes, sl_error *err)
{
    struct copy_out *copy = context;

    if (sl__buffer_append(&copy->batch, bytes.data, bytes.size) != SL_OK)
        return sl__no_memory(err);
    return copy->batch.size < BATCH_SIZE ? SL_OK : sl__offload_status(unpack_batch, copy, err);
}

static sl_status finish_out(void *context, sl_error *err)
{
    struct copy_out *copy = context;
    sl_status rc = sl__offload_status(unpack_batch, copy, err);

    return rc == SL_OK && !copy->unpacker.ended ? sl__bad_tree(err) : rc;
}

sl_status sl_copy_out(sl_sandbox *box, const char *path, const char *host_path,
                      const sl_file_opts *opts, sl_deadline deadline, sl_error *err)
{
    if (check_host_path(host_path, err) != SL_OK)
        return SL_EINVAL;

    struct copy_out *copy = malloc(sizeof *copy);
    struct sl__transfer transfer = {
        box,
        "copy from",
        deadline,
        {.path = path, .depth = SL__DEPTH_ALL, .consume = consume_batch, .context = copy},
        .rewind = rewind_out,
        .finish = finish_out,
    };

    if (!copy)
        return sl__no_memory(err);
    copy->host_path = host_path;
    copy->batch = (struct sl__buffer){0};
    sl__unpacker_init(&copy->unpacker, host_path, SL__LINKS_INSIDE);

    sl_status rc = sl__transfer_run(&transfer, opts, err);
    sl__unpacker_close(&copy->unpacker);
    sl__buffer_free(&copy->batch);
    free(copy);
    return rc;
}
