#include "sandbox/tar_tree.h"

#include "runtime/error.h"

#include <archive.h>
#include <archive_entry.h>

static sl_status fail_archive(const struct sl__tar_reader *reader, sl_error *err)
{
    const char *cause = archive_error_string(reader->archive);

    return sl_fail(err, SL_EFILE, "read the archive: %s", cause ? cause : "it is damaged");
}

static bool copy_path(char out[SL__TREE_PATH], const char *path, bool trimmed)
{
    if (!path)
        return false;
    while (trimmed && (*path == '/' || (*path == '.' && (path[1] == '/' || !path[1]))))
        path++;

    size_t length = strlen(path);
    while (trimmed && length > 0 && path[length - 1] == '/')
        length--;
    if (length >= SL__TREE_PATH)
        return false;
    memcpy(out, path, length);
    out[length] = '\0';
    return true;
}

static enum sl__tree_kind kind_of(struct archive_entry *entry)
{
    if (archive_entry_hardlink(entry))
        return SL__TREE_HARD_LINK;
    switch (archive_entry_filetype(entry)) {
    case AE_IFREG:
        return SL__TREE_FILE;
    case AE_IFDIR:
        return SL__TREE_FOLDER;
    case AE_IFLNK:
        return SL__TREE_LINK;
    default:
        return SL__TREE_OTHER;
    }
}

static sl_status next_entry(struct sl__tree_event *out, struct sl__tar_reader *reader,
                            sl_error *err)
{
    struct archive_entry *entry;
    int result = archive_read_next_header(reader->archive, &entry);

    *out = (struct sl__tree_event){.type = result == ARCHIVE_EOF ? SL__TREE_END : SL__TREE_ENTRY};
    if (result == ARCHIVE_EOF)
        return SL_OK;
    /* A warning is about a name that the locale cannot show, whose bytes come through as they are.
     */
    if (result != ARCHIVE_OK && result != ARCHIVE_WARN)
        return fail_archive(reader, err);

    enum sl__tree_kind kind = kind_of(entry);
    const char *link = kind == SL__TREE_LINK ? archive_entry_symlink(entry) : "";
    if (kind == SL__TREE_HARD_LINK)
        link = archive_entry_hardlink(entry);
    if (!copy_path(reader->path, archive_entry_pathname(entry), true) ||
        !copy_path(reader->link, link, kind == SL__TREE_HARD_LINK))
        return sl_fail(err, SL_EFILE, "the archive has a name that is missing or too long");

    reader->in_file = kind == SL__TREE_FILE;
    out->entry = (struct sl__tree_entry){
        .kind = kind,
        .mode = archive_entry_perm(entry) & 0777,
        .size = (uint64_t)archive_entry_size(entry),
        .modified = archive_entry_mtime(entry),
        .path = reader->path,
        .link = reader->link,
    };
    return SL_OK;
}

sl_status sl__tar_next(struct sl__tree_event *out, struct sl__tar_reader *reader, sl_error *err)
{
    la_ssize_t size =
        reader->in_file ? archive_read_data(reader->archive, reader->data, sizeof reader->data) : 0;

    if (size < 0)
        return fail_archive(reader, err);
    if (size == 0)
        return next_entry(out, reader, err);
    *out = (struct sl__tree_event){.type = SL__TREE_DATA, .data = {reader->data, (size_t)size}};
    return SL_OK;
}
