#include "sweep/parcel.h"

#include "formats/host_file.h"
#include "runtime/buffer.h"
#include "runtime/error.h"
#include "sandbox/transfer.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#define MOST_IN_MEMORY (2 * SL_MIB)
#define PIECE (256 * SL_KIB)

/* Its tree stream is what is in the file, and then what is in memory. */
struct sl__parcel {
    int file;
    uint64_t file_size;
    struct sl__buffer memory;
    uint64_t most_bytes;
};

struct delivery {
    const struct sl__parcel *parcel;
    uint64_t offset;
    char *piece;
    size_t piece_size;
};

static sl_status fail_on_host(int errnum, sl_error *err)
{
    sl__fail_errno(err, SL_ESYSTEM, errnum, "keep its files in a temporary file");
    sl__error_suggest(err, "Set TMPDIR to a folder with room.");
    return SL_ESYSTEM;
}

static void close_file(void *context)
{
    struct sl__parcel *parcel = context;

    close(parcel->file);
    parcel->file = -1;
    parcel->file_size = 0;
}

static void empty(void *context, const sl_file_opts *opts SL_UNUSED)
{
    struct sl__parcel *parcel = context;

    if (parcel->file >= 0)
        sl__offload(close_file, parcel);
    sl__buffer_free(&parcel->memory);
}

static sl_status spill(void *context, sl_error *err)
{
    struct sl__parcel *parcel = context;

    if (parcel->file < 0)
        parcel->file = sl__nameless_file();

    int errnum =
        parcel->file < 0 ? errno : sl__write_fully(parcel->file, sl__buffer_bytes(&parcel->memory));
    parcel->file_size += parcel->memory.size;
    sl__buffer_truncate(&parcel->memory, 0);
    return errnum ? fail_on_host(errnum, err) : SL_OK;
}

static sl_status consume(void *context, sl_bytes bytes, sl_error *err)
{
    struct sl__parcel *parcel = context;

    if (parcel->file_size + parcel->memory.size + bytes.size > parcel->most_bytes)
        return sl__too_large(err, parcel->most_bytes);
    if (sl__buffer_append(&parcel->memory, bytes.data, bytes.size) != SL_OK)
        return sl__no_memory(err);
    return parcel->memory.size < MOST_IN_MEMORY ? SL_OK : sl__offload_step(spill, parcel, err);
}

sl_status sl__parcel_take(struct sl__parcel **out, sl_sandbox *box, const char *path,
                          uint64_t most_bytes, sl_error *err)
{
    struct sl__parcel *parcel = malloc(sizeof *parcel);
    struct sl__transfer transfer = {
        box,
        "copy from",
        SL_FOREVER,
        {.path = path, .depth = SL__DEPTH_ALL, .consume = consume, .context = parcel},
        .rewind = empty,
    };

    *out = NULL;
    if (!parcel)
        return sl__no_memory(err);
    *parcel = (struct sl__parcel){-1, .most_bytes = most_bytes};

    sl_status rc = sl__transfer_run(&transfer, NULL, err);
    if (rc == SL_OK)
        *out = parcel;
    else
        sl__parcel_free(parcel);
    return rc;
}

static void restart(void *context, const sl_file_opts *opts SL_UNUSED)
{
    ((struct delivery *)context)->offset = 0;
}

static sl_status read_piece(void *context, sl_error *err)
{
    struct delivery *delivery = context;
    ssize_t got = pread(delivery->parcel->file, delivery->piece, PIECE, (off_t)delivery->offset);

    delivery->piece_size = (size_t)SL_MAX(got, 0);
    return got > 0 ? SL_OK : fail_on_host(got < 0 ? errno : EIO, err);
}

static sl_status produce(sl_bytes *out, void *context, sl_error *err)
{
    struct delivery *delivery = context;
    const struct sl__parcel *parcel = delivery->parcel;
    sl_status rc = SL_OK;

    if (delivery->offset < parcel->file_size) {
        rc = sl__offload_step(read_piece, delivery, err);
        *out = (sl_bytes){delivery->piece, delivery->piece_size};
    } else {
        *out = sl__bytes_after(sl__buffer_bytes(&parcel->memory),
                               (size_t)(delivery->offset - parcel->file_size));
        out->size = SL_MIN(out->size, PIECE);
    }
    delivery->offset += out->size;
    return rc;
}

sl_status sl__parcel_deliver(const struct sl__parcel *parcel, sl_sandbox *box, const char *path,
                             sl_error *err)
{
    struct delivery delivery = {parcel, .piece = parcel->file >= 0 ? malloc(PIECE) : NULL};
    struct sl__transfer transfer = {
        box,
        "copy to",
        SL_FOREVER,
        {.path = path, .produce = produce, .context = &delivery},
        .rewind = restart,
    };

    if (parcel->file >= 0 && !delivery.piece)
        return sl__no_memory(err);

    sl_status rc = sl__transfer_run(&transfer, NULL, err);
    free(delivery.piece);
    return rc;
}

void sl__parcel_free(struct sl__parcel *parcel)
{
    if (parcel)
        empty(parcel, NULL);
    free(parcel);
}
