/* Every sandbox is sent the guest, and gzip halves what that costs. */
#include "guest/image.h"
#include "providers/cloud.h"
#include "runtime/error.h"

#include <archive.h>
#include <archive_entry.h>

static la_ssize_t on_piece(struct archive *archive SL_UNUSED, void *buffer, const void *data,
                           size_t size)
{
    return sl__buffer_append(buffer, data, size) == SL_OK ? (la_ssize_t)size : -1;
}

struct packing {
    struct sl__buffer *out;
    const char *name;
};

static sl_status pack(void *context, sl_error *err)
{
    const struct packing *packing = context;
    int format = packing->name ? ARCHIVE_FORMAT_TAR_USTAR : ARCHIVE_FORMAT_RAW;
    sl_bytes guest = sl__guest_image();
    struct archive *archive = archive_write_new();
    struct archive_entry *entry = archive_entry_new();

    if (entry) {
        archive_entry_set_mode(entry, AE_IFREG | 0755);
        archive_entry_set_size(entry, (la_int64_t)guest.size);
        archive_entry_set_pathname(entry, packing->name);
    }

    bool packed = archive && entry && archive_write_add_filter_gzip(archive) == ARCHIVE_OK &&
                  archive_write_set_format(archive, format) == ARCHIVE_OK &&
                  archive_write_set_bytes_in_last_block(archive, 1) == ARCHIVE_OK &&
                  archive_write_open(archive, packing->out, NULL, on_piece, NULL) == ARCHIVE_OK &&
                  archive_write_header(archive, entry) == ARCHIVE_OK &&
                  archive_write_data(archive, guest.data, guest.size) == (la_ssize_t)guest.size &&
                  archive_write_close(archive) == ARCHIVE_OK;
    archive_entry_free(entry);
    archive_write_free(archive);
    return packed ? SL_OK : sl__no_memory(err);
}

sl_status sl__pack_guest(struct sl__buffer *out, const char *name, sl_error *err)
{
    return sl__offload_status(pack, &(struct packing){out, name}, err);
}
