#include "tree.h"

#include <string.h>

/* An entry is its kind (1), mode (4), size (8) and time (8), then two strings with their NULs. */
enum {
    AT_MODE = 1,
    AT_SIZE = 5,
    AT_TIME = 13
};

size_t sl__tree_encode(char out[SL__TREE_ENTRY_FRAME], const struct sl__tree_entry *entry)
{
    const char *link = entry->link ? entry->link : "";
    size_t path_size = strlen(entry->path) + 1;
    size_t link_size = strlen(link) + 1;
    size_t size = SL__TREE_ENTRY_HEAD + path_size + link_size;
    char *payload = out + SL__FRAME_HEADER;

    if (path_size > SL__TREE_PATH || link_size > SL__TREE_PATH)
        return 0;
    sl__frame_header(out, SL__TREE_ENTRY, 0, size);
    sl__store_le(payload, entry->kind, 1);
    sl__store_le(payload + AT_MODE, entry->mode, 4);
    sl__store_le(payload + AT_SIZE, entry->size, 8);
    sl__store_le(payload + AT_TIME, (uint64_t)entry->modified, 8);
    memcpy(payload + SL__TREE_ENTRY_HEAD, entry->path, path_size);
    memcpy(payload + SL__TREE_ENTRY_HEAD + path_size, link, link_size);
    return SL__FRAME_HEADER + size;
}

static bool decode(struct sl__tree_entry *out, sl_bytes payload)
{
    if (payload.size < SL__TREE_ENTRY_HEAD + 2 || payload.data[payload.size - 1] != '\0')
        return false;

    uint64_t kind = sl__load_le(payload.data, 1);
    const char *path = payload.data + SL__TREE_ENTRY_HEAD;
    size_t path_size = strlen(path) + 1;
    size_t link_size = payload.size - SL__TREE_ENTRY_HEAD - path_size;
    if (kind < SL__TREE_FILE || kind > SL__TREE_FOLDER_DONE || path_size > SL__TREE_PATH ||
        link_size == 0 || link_size > SL__TREE_PATH)
        return false;

    *out = (struct sl__tree_entry){
        .kind = (enum sl__tree_kind)kind,
        .mode = (uint32_t)sl__load_le(payload.data + AT_MODE, 4),
        .size = sl__load_le(payload.data + AT_SIZE, 8),
        .modified = (int64_t)sl__load_le(payload.data + AT_TIME, 8),
        .path = path,
        .link = path + path_size,
    };
    return true;
}

enum sl__parsed sl__tree_parse(struct sl__tree_event *out, struct sl__frame_parser *parser,
                               sl_bytes *input)
{
    struct sl__frame frame;
    enum sl__parsed parsed = sl__frame_parse(&frame, parser, input);

    if (parsed != SL__PARSED_ONE)
        return parsed;
    if (frame.type < SL__TREE_ENTRY || frame.type > SL__TREE_END)
        return SL__PARSED_BAD;
    *out = (struct sl__tree_event){.type = (enum sl__tree_frame)frame.type, .data = frame.payload};
    if (frame.type == SL__TREE_ENTRY && !decode(&out->entry, frame.payload))
        return SL__PARSED_BAD;
    return SL__PARSED_ONE;
}
