/* File operations whose data is in memory. */
#include "runtime/buffer.h"
#include "runtime/error.h"
#include "sandbox/transfer.h"

#include <stdlib.h>

#define DEFAULT_MAX_BYTES (128 * SL_MIB)

/* A tree stream of one file, in pieces: its entry, headers and data in turn, and the end mark. */
struct writing {
    sl_bytes contents;
    uint32_t mode;
    size_t sent;
    enum {
        ENTRY,
        HEADER,
        DATA,
        DONE
    } next;
    char frame[SL__TREE_ENTRY_FRAME];
};

struct sl_listing {
    struct sl__buffer entries; /* of sl_file_info */
    struct sl__arena names;
};

/* Takes in a file's data or a folder's entries, whichever comes. */
struct reading {
    uint64_t limit;
    uint64_t taken;
    bool ended;
    struct sl__buffer data;
    sl_listing listing;
    struct sl__frame_parser parser;
};

static void rewind_writing(void *context, const sl_file_opts *opts)
{
    struct writing *writing = context;

    writing->mode = opts->mode ? opts->mode : SL__TREE_USUAL_MODE;
    writing->sent = 0;
    writing->next = ENTRY;
}

static sl_status produce_file(sl_bytes *out, void *context, sl_error *err SL_UNUSED)
{
    struct writing *writing = context;
    size_t piece = SL_MIN(writing->contents.size - writing->sent, (size_t)SL__FRAME_PAYLOAD);
    struct sl__tree_entry entry = {SL__TREE_FILE, writing->mode, writing->contents.size,
                                   .path = ""};

    switch (writing->next) {
    case ENTRY:
        *out = (sl_bytes){writing->frame, sl__tree_encode(writing->frame, &entry)};
        writing->next = HEADER;
        break;
    case HEADER:
        sl__frame_header(writing->frame, piece ? SL__TREE_DATA : SL__TREE_END, 0, piece);
        *out = (sl_bytes){writing->frame, SL__FRAME_HEADER};
        writing->next = piece ? DATA : DONE;
        break;
    case DATA:
        *out = (sl_bytes){writing->contents.data + writing->sent, piece};
        writing->sent += piece;
        writing->next = HEADER;
        break;
    case DONE:
        *out = (sl_bytes){0};
        break;
    }
    return SL_OK;
}

sl_status sl_file_write(sl_sandbox *box, const char *path, sl_bytes contents,
                        const sl_file_opts *opts, sl_deadline deadline, sl_error *err)
{
    struct writing writing;
    struct sl__transfer transfer = {
        box,
        "write",
        deadline,
        {.path = path, .produce = produce_file, .context = &writing},
        .rewind = rewind_writing,
    };

    if (sl__require_bytes(contents, "contents", err) != SL_OK)
        return SL_EINVAL;
    writing.contents = contents;
    return sl__transfer_run(&transfer, opts, err);
}

static void clear_reading(struct reading *reading)
{
    sl__buffer_free(&reading->data);
    sl__buffer_free(&reading->listing.entries);
    sl__arena_free(&reading->listing.names);
    reading->taken = reading->parser.held = 0;
    reading->ended = false;
}

static void rewind_reading(void *context, const sl_file_opts *opts)
{
    struct reading *reading = context;

    clear_reading(reading);
    reading->limit = opts->max_bytes ? opts->max_bytes : DEFAULT_MAX_BYTES;
}

static sl_status add_entry(struct reading *reading, const struct sl__tree_entry *entry,
                           sl_error *err)
{
    static const sl_file_kind kinds[] = {
        [SL__TREE_FILE] = SL_FILE_REGULAR,      [SL__TREE_FOLDER] = SL_FILE_FOLDER,
        [SL__TREE_LINK] = SL_FILE_LINK,         [SL__TREE_OTHER] = SL_FILE_OTHER,
        [SL__TREE_HARD_LINK] = SL_FILE_REGULAR,
    };
    sl_listing *listing = &reading->listing;

    if (!*entry->path || entry->kind == SL__TREE_FOLDER_DONE)
        return SL_OK;
    if (strchr(entry->path, '/'))
        return sl__bad_tree(err);

    sl_file_info info = {
        .name = sl__arena_string(&listing->names, entry->path),
        .kind = kinds[entry->kind],
        .mode = entry->mode & 0777,
        .bytes = entry->size,
        .modified = entry->modified,
    };
    reading->taken += sizeof info + strlen(entry->path);
    if (!info.name || sl__buffer_append(&listing->entries, &info, sizeof info) != SL_OK)
        return sl__no_memory(err);
    return SL_OK;
}

static sl_status consume_tree(void *context, sl_bytes bytes, sl_error *err)
{
    struct reading *reading = context;
    struct sl__tree_event event;
    sl_status rc = SL_OK;

    while (rc == SL_OK) {
        enum sl__parsed parsed = sl__tree_parse(&event, &reading->parser, &bytes);

        if (parsed == SL__PARSED_MORE)
            break;
        if (parsed == SL__PARSED_BAD || reading->ended)
            return sl__bad_tree(err);
        reading->ended = event.type == SL__TREE_END;
        if (event.type == SL__TREE_ENTRY) {
            rc = add_entry(reading, &event.entry, err);
        } else {
            reading->taken += event.data.size;
            rc = sl__explain(err,
                             sl__buffer_append(&reading->data, event.data.data, event.data.size));
        }
        if (reading->taken > reading->limit)
            return sl__too_large(err, reading->limit);
    }
    return rc;
}

static sl_status finish_reading(void *context, sl_error *err)
{
    const struct reading *reading = context;

    return reading->ended ? SL_OK : sl__bad_tree(err);
}

/* Whichever of `data` and `listing` is not NULL takes over what was read. */
static sl_status read_tree(sl_bytes *data, sl_listing *listing, struct sl__transfer transfer,
                           const sl_file_opts *opts, sl_error *err)
{
    struct reading *reading = malloc(sizeof *reading);

    if (!reading)
        return sl__no_memory(err);
    memset(reading, 0, offsetof(struct reading, parser.partial));
    transfer.request.consume = consume_tree;
    transfer.request.context = reading;
    transfer.rewind = rewind_reading;
    transfer.finish = finish_reading;

    sl_status rc = sl__transfer_run(&transfer, opts, err);
    if (rc == SL_OK && data) {
        *data = (sl_bytes){reading->data.data, reading->data.size};
        reading->data = (struct sl__buffer){0};
    }
    if (rc == SL_OK && listing) {
        *listing = reading->listing;
        reading->listing = (sl_listing){0};
    }
    clear_reading(reading);
    free(reading);
    return rc;
}

sl_status sl_file_read(sl_bytes *out, sl_sandbox *box, const char *path, const sl_file_opts *opts,
                       sl_deadline deadline, sl_error *err)
{
    struct sl__transfer transfer = {box, "read", deadline, {.path = path, .depth = SL__DEPTH_FILE}};

    if (!out)
        return sl__missing(err, "out");
    *out = (sl_bytes){0};
    return read_tree(out, NULL, transfer, opts, err);
}

void sl_file_free(sl_bytes contents)
{
    free((void *)contents.data);
}

sl_status sl_file_exists(bool *out, sl_sandbox *box, const char *path, const sl_file_opts *opts,
                         sl_deadline deadline, sl_error *err)
{
    struct sl__transfer transfer = {
        box, "look for", deadline, {.path = path, .depth = SL__DEPTH_SELF}};
    sl_error failure;

    if (!out)
        return sl__missing(err, "out");

    sl_status rc = read_tree(NULL, NULL, transfer, opts, &failure);
    *out = rc == SL_OK;
    if (rc == SL_OK || rc == SL_EFILE_NOT_FOUND || rc == SL_EFILE_NOT_FOLDER)
        return SL_OK;
    return sl__error_copy(err, &failure);
}

static int by_name(const void *a, const void *b)
{
    return strcmp(((const sl_file_info *)a)->name, ((const sl_file_info *)b)->name);
}

sl_status sl_file_list(sl_listing **out, sl_sandbox *box, const char *path,
                       const sl_file_opts *opts, sl_deadline deadline, sl_error *err)
{
    struct sl__transfer transfer = {
        box, "list", deadline, {.path = path, .depth = SL__DEPTH_CHILDREN}};

    if (!out)
        return sl__missing(err, "out");

    sl_listing *listing = calloc(1, sizeof *listing);
    sl_status rc = listing ? read_tree(NULL, listing, transfer, opts, err) : sl__no_memory(err);

    *out = rc == SL_OK ? listing : NULL;
    if (rc != SL_OK)
        free(listing);
    else if (listing && listing->entries.data)
        qsort(listing->entries.data, sl_listing_count(listing), sizeof(sl_file_info), by_name);
    return rc;
}

size_t sl_listing_count(const sl_listing *listing)
{
    return listing ? listing->entries.size / sizeof(sl_file_info) : 0;
}

const sl_file_info *sl_listing_at(const sl_listing *listing, size_t index)
{
    return index < sl_listing_count(listing) ? (const sl_file_info *)listing->entries.data + index
                                             : NULL;
}

void sl_listing_free(sl_listing *listing)
{
    if (!listing)
        return;
    sl__buffer_free(&listing->entries);
    sl__arena_free(&listing->names);
    free(listing);
}

sl_status sl_file_remove(sl_sandbox *box, const char *path, const sl_file_opts *opts,
                         sl_deadline deadline, sl_error *err)
{
    char bare[SL__TREE_PATH];
    size_t size = path ? strlen(path) : 0;

    /* With a slash at its end, a link's name stands for the folder that it leads to. */
    if (size > 0 && size < sizeof bare) {
        while (size > 1 && path[size - 1] == '/')
            size--;
        bare[size] = '\0';
        path = memcpy(bare, path, size);
    }
    return sl__transfer_run(&(struct sl__transfer){box, "remove", deadline, {.path = path}}, opts,
                            err);
}
