#include "providers/e2b/build_layer.h"

#include "formats/host_file.h"
#include "runtime/error.h"
#include "sandbox/tree_tar.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

struct packing {
    struct sl__e2b_layer *layer;
    struct sl__tar_writer *tar;
    struct sl__digest digest;
};

struct block {
    const struct sl__e2b_layer *layer;
    uint64_t offset;
    size_t size;
    char data[256 * SL_KIB];
};

static sl_status fail_scratch(sl_error *err, int errnum)
{
    return sl__fail_errno(err, sl__file_status(errnum), errnum, "keep an archive in TMPDIR");
}

/* ---- Packing, on the pool ---- */

static sl_status open_scratch(void *context, sl_error *err)
{
    struct sl__e2b_layer *layer = context;
    struct sl__arena arena = {0};
    char *path = sl__recipe_scratch_name(&arena);
    sl_status rc = path ? SL_OK : sl__no_memory(err);

    if (path) {
        layer->file = mkostemp(path, O_CLOEXEC);
        if (layer->file < 0 || unlink(path) != 0)
            rc = fail_scratch(err, errno);
    }
    sl__arena_free(&arena);
    return rc;
}

static sl_status keep_piece(void *context, sl_bytes piece, sl_error *err)
{
    struct sl__e2b_layer *layer = context;
    int failure = sl__write_fully(layer->file, piece);

    layer->size += piece.size;
    return failure ? fail_scratch(err, failure) : SL_OK;
}

static void hash_text(struct packing *packing, const char *text)
{
    sl__digest_add(&packing->digest, (sl_bytes){text, strlen(text) + 1});
}

static sl_status pack_event(void *context, const struct sl__tree_event *event, sl_error *err)
{
    struct packing *packing = context;
    const struct sl__tree_entry *entry = &event->entry;
    char facts[64];

    if (event->type == SL__TREE_ENTRY) {
        snprintf(facts, sizeof facts, "%d %" PRIo32 " %" PRIu64, (int)entry->kind, entry->mode,
                 entry->size);
        packing->layer->is_folder |= entry->kind == SL__TREE_FOLDER;
        hash_text(packing, facts);
        hash_text(packing, entry->path);
        hash_text(packing, entry->link);
    } else if (event->type == SL__TREE_DATA) {
        sl__digest_add(&packing->digest, event->data);
    }
    return sl__tar_write(packing->tar, event, err);
}

sl_status sl__e2b_layer_pack(struct sl__e2b_layer *out, const struct sl__recipe_step *step,
                             sl_error *err)
{
    struct sl__tar_opts opts = {
        .gzip = true, .prefix = step->name, .write = keep_piece, .context = out};
    struct packing packing = {out};

    *out = (struct sl__e2b_layer){.file = -1};

    sl_status rc = sl__offload_step(open_scratch, out, err);
    if (rc == SL_OK)
        rc = sl__digest_init(&packing.digest, err);
    if (rc == SL_OK)
        rc = sl__tar_writer_open(&packing.tar, &opts, err);
    if (rc == SL_OK) {
        hash_text(&packing, step->name);
        rc = sl__recipe_read_source(step, pack_event, &packing, err);
        out->hash = sl__digest_value(&packing.digest);
    }
    sl__tar_writer_close(packing.tar);
    sl__digest_free(&packing.digest);
    return rc;
}

void sl__e2b_layer_close(struct sl__e2b_layer *layer)
{
    if (layer->file >= 0)
        close(layer->file);
    layer->file = -1;
}

/* ---- Uploading ---- */

static sl_status read_block(void *context, sl_error *err)
{
    struct block *block = context;
    ssize_t got = pread(block->layer->file, block->data, sizeof block->data, (off_t)block->offset);

    if (got <= 0)
        return fail_scratch(err, got < 0 ? errno : EIO);
    block->size = (size_t)got;
    return SL_OK;
}

static sl_deadline patience(const struct sl__api *api, sl_deadline deadline)
{
    return SL_MIN(deadline, sl_after_ms(api->request_ms));
}

static struct sl__http_header *headers_of(const struct sl__value *link, struct sl__arena *arena)
{
    const struct sl__value *asked = sl__value_get(link, "headers");
    struct sl__http_header *headers =
        sl__arena_alloc(arena, sl__value_count(asked) + 1, sizeof *headers);
    size_t count = 0;

    SL_VALUE_EACH (header, headers ? asked : NULL)
        headers[count++] = (struct sl__http_header){header->key.data, header->text.data};
    return headers;
}

sl_status sl__e2b_layer_upload(const struct sl__e2b_layer *layer, const struct sl__api *api,
                               const struct sl__value *link, sl_deadline deadline, sl_error *err)
{
    struct sl__arena arena = {0};
    struct block *block = sl__arena_alloc(&arena, 1, sizeof *block);
    struct sl__http_request request = {
        "PUT",
        sl__member(link, "url"),
        headers_of(link, &arena),
        .upload = SL_UPLOAD_SIZED,
        .upload_size = layer->size,
    };
    struct sl__http_stream *stream = NULL;
    const struct sl__http_response *response;
    sl_status rc = block && request.headers ? SL_OK : sl__no_memory(err);

    if (rc == SL_OK && !*request.target)
        rc = sl_fail(err, SL_EPROTOCOL, "E2B gave no URL to upload to");
    if (rc == SL_OK)
        rc = sl__http_start(&stream, api->http, &request, patience(api, deadline), err);
    for (; rc == SL_OK && block->offset < layer->size; block->offset += block->size) {
        block->layer = layer;
        rc = sl__offload_step(read_block, block, err);
        if (rc == SL_OK)
            rc = sl__http_write(stream, (sl_bytes){block->data, block->size},
                                patience(api, deadline), err);
    }
    if (rc == SL_OK)
        rc = sl__http_finish(stream, patience(api, deadline), err);
    if (rc == SL_OK)
        rc = sl__http_await(&response, stream, patience(api, deadline), err);
    /* A bucket's own words may quote the signed URL. */
    if (rc == SL_OK)
        rc = sl__http_check(response, sl__text(""), err);
    sl__http_stream_close(stream);
    sl__arena_free(&arena);
    return rc;
}
