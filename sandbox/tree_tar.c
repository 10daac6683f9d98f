#include "sandbox/tree_tar.h"

#include "runtime/buffer.h"
#include "runtime/error.h"

#include <archive.h>
#include <archive_entry.h>
#include <stdlib.h>
#include <time.h>

enum {
    PIECE_SIZE = 64 * 1024,
    USUAL_FILE_MODE = 0644,
    USUAL_FOLDER_MODE = 0755,
};

struct sl__tar_writer {
    struct sl__tar_opts opts;
    struct archive *archive;
    struct archive_entry *header;
    struct sl__buffer path; /* of the current entry, with the prefix */
    struct sl__buffer link;
    uint64_t owed;    /* of the current file's data */
    sl_error failure; /* of `write` */
    bool closing;
};

static la_ssize_t on_piece(struct archive *archive SL_UNUSED, void *context, const void *data,
                           size_t size)
{
    struct sl__tar_writer *writer = context;
    sl_bytes piece = {data, size};

    if (writer->closing || writer->failure.status != SL_OK)
        return -1;
    writer->failure.status = writer->opts.write(writer->opts.context, piece, &writer->failure);
    return writer->failure.status == SL_OK ? (la_ssize_t)size : -1;
}

static sl_status fail_archive(const struct sl__tar_writer *writer, sl_error *err)
{
    const char *cause = archive_error_string(writer->archive);

    if (writer->failure.status != SL_OK)
        return sl__error_copy(err, &writer->failure);
    return sl_fail(err, SL_EFILE, "write the archive: %s", cause ? cause : "it was refused");
}

static sl_status fail_size(const struct sl__tar_writer *writer, sl_error *err)
{
    return sl_fail(err, SL_EFILE, "%s changed its size while it was read",
                   sl__buffer_bytes(&writer->path).data);
}

sl_status sl__tar_writer_open(struct sl__tar_writer **out, const struct sl__tar_opts *opts,
                              sl_error *err)
{
    struct sl__tar_writer *writer = calloc(1, sizeof *writer);

    *out = NULL;
    if (!writer)
        return sl__no_memory(err);
    writer->opts = *opts;
    writer->archive = archive_write_new();
    writer->header = archive_entry_new();
    if (!writer->archive || !writer->header ||
        archive_write_set_format_gnutar(writer->archive) != ARCHIVE_OK ||
        (opts->gzip && archive_write_add_filter_gzip(writer->archive) != ARCHIVE_OK) ||
        archive_write_set_bytes_per_block(writer->archive, PIECE_SIZE) != ARCHIVE_OK ||
        archive_write_set_bytes_in_last_block(writer->archive, 1) != ARCHIVE_OK ||
        archive_write_open(writer->archive, writer, NULL, on_piece, NULL) != ARCHIVE_OK) {
        sl__tar_writer_close(writer);
        return sl__no_memory(err);
    }
    *out = writer;
    return SL_OK;
}

void sl__tar_writer_close(struct sl__tar_writer *writer)
{
    if (!writer)
        return;
    writer->closing = true; /* or libarchive would pad the last file and make it look whole */
    archive_write_free(writer->archive);
    archive_entry_free(writer->header);
    sl__buffer_free(&writer->path);
    sl__buffer_free(&writer->link);
    free(writer);
}

static sl_status add_prefix(struct sl__buffer *out, const char *prefix, const char *path)
{
    sl__buffer_truncate(out, 0);
    if (!prefix)
        prefix = "";
    return sl__buffer_printf(out, "%s%s%s", prefix, *prefix && *path ? "/" : "", path);
}

static void describe(struct sl__tar_writer *writer, const struct sl__tree_entry *entry)
{
    struct archive_entry *header = archive_entry_clear(writer->header);
    bool is_folder = entry->kind == SL__TREE_FOLDER;
    mode_t usual_mode = is_folder ? USUAL_FOLDER_MODE : USUAL_FILE_MODE;

    archive_entry_copy_pathname(header, writer->path.data);
    archive_entry_set_filetype(header, is_folder ? AE_IFDIR : AE_IFREG);
    archive_entry_set_perm(header,
                           entry->mode & SL__TREE_USUAL_MODE ? usual_mode : entry->mode & 0777);
    archive_entry_set_uid(header, writer->opts.uid);
    archive_entry_set_gid(header, writer->opts.gid);
    archive_entry_set_mtime(header, entry->modified ? entry->modified : time(NULL), 0);
    archive_entry_set_size(header, (la_int64_t)writer->owed);
    if (entry->kind == SL__TREE_HARD_LINK)
        archive_entry_copy_hardlink(header, writer->link.data);
    if (entry->kind == SL__TREE_LINK) {
        archive_entry_set_filetype(header, AE_IFLNK);
        archive_entry_copy_symlink(header, entry->link);
    }
}

static sl_status write_entry(struct sl__tar_writer *writer, const struct sl__tree_entry *entry,
                             sl_error *err)
{
    if (entry->kind == SL__TREE_OTHER || entry->kind == SL__TREE_FOLDER_DONE)
        return SL_OK;
    if (add_prefix(&writer->path, writer->opts.prefix, entry->path) != SL_OK ||
        (entry->kind == SL__TREE_HARD_LINK &&
         add_prefix(&writer->link, writer->opts.prefix, entry->link) != SL_OK))
        return sl__no_memory(err);
    if (writer->path.size == 0 && entry->kind != SL__TREE_FOLDER)
        return sl_fail(err, SL_EINVAL, "a file in an archive needs a name");
    if (writer->path.size == 0)
        return SL_OK;

    writer->owed = entry->kind == SL__TREE_FILE ? entry->size : 0;
    describe(writer, entry);
    /* A warning is about a name that the locale cannot show, whose bytes go out as they are. */
    int result = archive_write_header(writer->archive, writer->header);
    return result == ARCHIVE_OK || result == ARCHIVE_WARN ? SL_OK : fail_archive(writer, err);
}

static sl_status write_data(struct sl__tar_writer *writer, sl_bytes data, sl_error *err)
{
    if (data.size > writer->owed)
        return fail_size(writer, err);
    writer->owed -= data.size;
    if (data.size > 0 && archive_write_data(writer->archive, data.data, data.size) < 0)
        return fail_archive(writer, err);
    return SL_OK;
}

sl_status sl__tar_write(struct sl__tar_writer *writer, const struct sl__tree_event *event,
                        sl_error *err)
{
    if (event->type == SL__TREE_DATA)
        return write_data(writer, event->data, err);
    if (writer->owed > 0)
        return fail_size(writer, err);
    if (event->type == SL__TREE_ENTRY)
        return write_entry(writer, &event->entry, err);
    if (archive_write_close(writer->archive) != ARCHIVE_OK || writer->failure.status != SL_OK)
        return fail_archive(writer, err);
    return SL_OK;
}
