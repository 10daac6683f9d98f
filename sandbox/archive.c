#include "sandbox/archive.h"

#include "runtime/buffer.h"
#include "runtime/error.h"
#include "sandbox/tar_tree.h"
#include "sandbox/transfer.h"

#include <archive.h>
#include <locale.h>
#include <stdlib.h>

#define BATCH_SIZE (256 * SL_KIB)

struct unpacking {
    const char *host_path;
    struct sl__buffer batch;
    struct sl__buffer folders; /* frames that set their modes and times, once all is in them */
    bool ended;
    /* A tar's names are bytes. libarchive puts the others' in the thread's locale, or drops them.
     */
    locale_t utf8;
    struct sl__tar_reader tar;
};

/* Only those that libarchive has built in: for the others it would start a program. */
static int (*const filters[])(struct archive *) = {
    archive_read_support_filter_gzip, archive_read_support_filter_bzip2,
    archive_read_support_filter_xz,   archive_read_support_filter_lzma,
    archive_read_support_filter_lzip, archive_read_support_filter_zstd,
    archive_read_support_filter_lz4,  archive_read_support_filter_compress,
};

static void put_entry(struct sl__buffer *out, const struct sl__tree_entry *entry)
{
    char *frame = sl__buffer_reserve(out, SL__TREE_ENTRY_FRAME);

    if (frame)
        sl__buffer_commit(out, sl__tree_encode(frame, entry));
}

static void put_event(struct unpacking *work, struct sl__tree_event event)
{
    char header[SL__FRAME_HEADER];

    if (event.type == SL__TREE_ENTRY) {
        if (*event.entry.path) /* the root has been sent */
            put_entry(&work->batch, &event.entry);
        if (event.entry.kind == SL__TREE_FOLDER) {
            event.entry.kind = SL__TREE_FOLDER_DONE;
            put_entry(&work->folders, &event.entry);
        }
        return;
    }
    work->ended = event.type == SL__TREE_END;
    if (work->ended)
        sl__buffer_append(&work->batch, sl__buffer_bytes(&work->folders).data, work->folders.size);
    sl__frame_header(header, (uint8_t)event.type, 0, event.data.size);
    sl__buffer_append(&work->batch, header, sizeof header);
    if (!work->ended)
        sl__buffer_append(&work->batch, event.data.data, event.data.size);
}

static sl_status open_as(struct unpacking *work, bool is_tar, sl_error *err)
{
    archive_read_free(work->tar.archive);

    struct archive *archive = work->tar.archive = archive_read_new();
    if (!archive)
        return sl__no_memory(err);
    for (size_t i = 0; i < SL_COUNT(filters); i++)
        filters[i](archive);
    if (is_tar) {
        archive_read_support_format_tar(archive);
    } else {
        archive_read_support_format_zip(archive);
        archive_read_support_format_7zip(archive);
        archive_read_support_format_cpio(archive);
    }
    if (archive_read_open_filename(archive, work->host_path, SL__FRAME_PAYLOAD) == ARCHIVE_OK)
        return SL_OK;

    const char *cause = archive_error_string(archive);
    sl_fail(err, SL_EFILE, "%s is not an archive that can be read: %s", work->host_path,
            cause ? cause : "it is damaged");
    sl__error_suggest(err, "Give a tar, plain or compressed, or a zip, a 7z or a cpio.");
    return SL_EFILE;
}

static sl_status open_archive(void *context, sl_error *err)
{
    struct unpacking *work = context;

    put_entry(&work->batch, &(struct sl__tree_entry){SL__TREE_FOLDER, 0755, .path = ""});
    if (open_as(work, true, NULL) == SL_OK)
        return SL_OK;
    work->utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
    return open_as(work, false, err);
}

static sl_status read_batch(void *context, sl_error *err)
{
    struct unpacking *work = context;
    sl_status rc = work->tar.archive ? SL_OK : open_archive(work, err);
    locale_t usual = uselocale(work->utf8);

    while (rc == SL_OK && !work->ended && work->batch.size < BATCH_SIZE) {
        struct sl__tree_event event;

        rc = sl__tar_next(&event, &work->tar, err);
        if (rc == SL_OK)
            put_event(work, event);
        else
            sl__error_wrap(err, "%s", work->host_path);
        if (work->batch.status != SL_OK || work->folders.status != SL_OK)
            rc = sl__no_memory(err);
    }
    uselocale(usual);
    return rc;
}

static sl_status produce(sl_bytes *out, void *context, sl_error *err)
{
    struct unpacking *work = context;

    sl__buffer_truncate(&work->batch, 0);

    sl_status rc = work->ended ? SL_OK : sl__offload_status(read_batch, work, err);
    *out = sl__buffer_bytes(&work->batch);
    return rc;
}

static void start_over(void *context, const sl_file_opts *opts SL_UNUSED)
{
    struct unpacking *work = context;

    archive_read_free(work->tar.archive);
    sl__buffer_free(&work->batch);
    sl__buffer_free(&work->folders);
    if (work->utf8)
        freelocale(work->utf8);
    work->utf8 = NULL;
    work->tar.archive = NULL;
    work->tar.in_file = work->ended = false;
}

/* With no sandbox, it only opens the archive. */
static sl_status unpack(sl_sandbox *box, const char *host_path, const char *path,
                        sl_deadline deadline, sl_error *err)
{
    struct unpacking *work = calloc(1, sizeof *work);
    struct sl__transfer transfer = {
        box,
        "unpack into",
        deadline,
        {.path = path, .produce = produce, .context = work},
        .rewind = start_over,
    };

    if (!work)
        return sl__no_memory(err);
    work->host_path = host_path;

    sl_status rc =
        box ? sl__transfer_run(&transfer, NULL, err) : sl__offload_status(open_archive, work, err);
    start_over(work, NULL);
    free(work);
    return rc;
}

sl_status sl__archive_unpack(sl_sandbox *box, const char *host_path, const char *path,
                             sl_deadline deadline, sl_error *err)
{
    return unpack(box, host_path, path, deadline, err);
}

sl_status sl__archive_check(const char *host_path, sl_error *err)
{
    return unpack(NULL, host_path, NULL, SL_FOREVER, err);
}
