/* What differs between two pictures, as patches in git's format. */
#include "feedback/mask.h"
#include "formats/hunks.h"
#include "formats/utf8.h"
#include "runtime/error.h"
#include "sandbox/keep/picture.h"
#include "sandbox/keep/registry.h"
#include "sandbox/keep/rows.h"

/* A larger file is only named, and so is every file once that much has been compared. */
#define LARGEST_SHOWN SL_MIB
#define MOST_COMPARED (32 * SL_MIB)

/* One side of a change. A zeroed one stands for no file. */
struct side {
    enum sl__tree_kind kind;
    const char *mode;
    sl_bytes data;
};

struct comparison {
    int file;
    const char *const *secrets;
    size_t compared;
    struct sl__buffer patch;
    struct sl__buffer row;
    struct sl__arena arena;
};

static struct side side_of(const struct sl__picture *picture, const struct sl__pictured *item)
{
    if (!item || item->entry.kind == SL__TREE_FOLDER)
        return (struct side){.data = sl__text("")};

    const char *mode = item->entry.mode & 0100 ? "100755" : "100644";
    return (struct side){item->entry.kind, item->entry.kind == SL__TREE_LINK ? "120000" : mode,
                         sl__picture_data(picture, item)};
}

static sl_bytes masked(struct comparison *comparison, sl_bytes text)
{
    sl_capture capture = {text.data, text.size};

    comparison->arena.failed |=
        !sl__mask_capture(&capture, &comparison->arena, comparison->secrets);
    return (sl_bytes){capture.data, capture.size};
}

static bool is_text(sl_bytes data)
{
    return !memchr(data.data, '\0', data.size) && sl__utf8_span(data) == data.size;
}

static bool needs_escape(unsigned char byte, bool is_utf8)
{
    return byte < ' ' || byte == '"' || byte == '\\' || byte == 0x7F || (byte > 0x7F && !is_utf8);
}

static void put_name(struct sl__buffer *out, const char *prefix, sl_bytes path)
{
    bool is_utf8 = is_text(path);
    bool quoted = false;

    for (size_t i = 0; i < path.size; i++)
        quoted |= path.data[i] == ' ' || needs_escape((unsigned char)path.data[i], is_utf8);
    sl__buffer_printf(out, "%s%s", quoted ? "\"" : "", prefix);
    for (size_t i = 0; i < path.size; i++) {
        unsigned char byte = (unsigned char)path.data[i];

        if (needs_escape(byte, is_utf8))
            sl__buffer_printf(out, "\\%03o", byte);
        else
            sl__buffer_append(out, &byte, 1);
    }
    sl__buffer_puts(out, quoted ? "\"" : "");
}

/* `words` go before, between and after the names. */
static void put_names(struct sl__buffer *out, const char *const words[3], sl_bytes path,
                      bool has_old, bool has_new)
{
    sl__buffer_puts(out, words[0]);
    put_name(out, has_old ? "a/" : "", has_old ? path : sl__text("/dev/null"));
    sl__buffer_puts(out, words[1]);
    put_name(out, has_new ? "b/" : "", has_new ? path : sl__text("/dev/null"));
    sl__buffer_puts(out, words[2]);
}

/* The words of the line that stands for its contents, or NULL if they can be shown. */
static const char *const *excuse(const struct comparison *comparison, const struct side *was,
                                 const struct side *now)
{
    static const char *const special[] = {"Special or unreadable files ", " and ", " differ\n"};
    static const char *const large[] = {"Files ", " and ", " differ, and are too much to show\n"};
    static const char *const binary[] = {"Binary files ", " and ", " differ\n"};

    if (was->kind == SL__TREE_OTHER || now->kind == SL__TREE_OTHER)
        return special;
    if (!is_text(sl__utf8_head(was->data, LARGEST_SHOWN)) ||
        !is_text(sl__utf8_head(now->data, LARGEST_SHOWN)))
        return binary;
    if (SL_MAX(was->data.size, now->data.size) > LARGEST_SHOWN ||
        comparison->compared > MOST_COMPARED)
        return large;
    return NULL;
}

/* Returns whether the file is only named. */
static bool put_patch(struct comparison *comparison, sl_bytes path, const struct side *was,
                      const struct side *now)
{
    struct sl__buffer *out = &comparison->patch;
    bool is_special = was->kind == SL__TREE_OTHER || now->kind == SL__TREE_OTHER;

    put_names(out, (const char *[]){"diff --git ", " ", "\n"}, path, true, true);
    if (!was->kind)
        sl__buffer_printf(out, "new file mode %s\n", now->mode);
    else if (!now->kind)
        sl__buffer_printf(out, "deleted file mode %s\n", was->mode);
    else if (!is_special && !sl__same(was->mode, now->mode))
        sl__buffer_printf(out, "old mode %s\nnew mode %s\n", was->mode, now->mode);
    if (!is_special && sl__bytes_equal(was->data, now->data))
        return false;

    const char *const *words = excuse(comparison, was, now);
    put_names(out, words ? words : (const char *[]){"--- ", "\n+++ ", "\n"}, path, was->kind,
              now->kind);
    if (words)
        return true;
    comparison->compared += was->data.size + now->data.size;
    /* Masked first, since a patch would break up a secret of several lines. */
    sl__hunks_write(out, masked(comparison, was->data), masked(comparison, now->data));
    return false;
}

static sl_status write_change(struct comparison *comparison, const char *name,
                              const struct side *was, const struct side *now, sl_error *err)
{
    const struct side nothing = {.data = sl__text("")};
    sl_bytes path = masked(comparison, sl__text(name));
    sl_kept_change change = {path.data, now->kind ? "modified" : "deleted"};

    if (!was->kind)
        change.change = "added";
    sl__buffer_truncate(&comparison->patch, 0);
    sl__buffer_truncate(&comparison->row, 0);
    /* To git, a file that becomes a link is deleted and then added. */
    if (was->kind && now->kind && (was->kind == SL__TREE_LINK) != (now->kind == SL__TREE_LINK)) {
        change.named_only = put_patch(comparison, path, was, &nothing);
        was = &nothing;
    }
    change.named_only |= put_patch(comparison, path, was, now);
    change.patch = comparison->patch.data;
    sl__change_write(&comparison->row, &change);

    bool failed = comparison->arena.failed || comparison->patch.status || comparison->row.status;
    sl__arena_free(&comparison->arena);
    return failed ? sl__no_memory(err)
                  : sl__registry_put(comparison->file, sl__buffer_bytes(&comparison->row), err);
}

/* A repository's own files would bury the work. */
static bool is_gits(const char *path)
{
    return strncmp(path, ".git/", 5) == 0 || strstr(path, "/.git/");
}

static bool differ(const struct side *was, const struct side *now)
{
    return was->kind != now->kind || (was->kind && (!sl__same(was->mode, now->mode) ||
                                                    !sl__bytes_equal(was->data, now->data)));
}

sl_status sl__changes_write(int file, const struct sl__picture *before,
                            const struct sl__picture *after, const char *const *secrets,
                            sl_error *err)
{
    struct comparison comparison = {file, secrets};
    size_t old_count = before ? before->count : 0;
    sl_status rc = SL_OK;

    for (size_t i = 0, j = 0; rc == SL_OK && (i < old_count || j < after->count);) {
        int order = i < old_count ? -1 : 1;

        if (i < old_count && j < after->count)
            order = strcmp(before->items[i].entry.path, after->items[j].entry.path);

        const char *path = order <= 0 ? before->items[i].entry.path : after->items[j].entry.path;
        struct side was = side_of(before, order <= 0 ? &before->items[i++] : NULL);
        struct side now = side_of(after, order >= 0 ? &after->items[j++] : NULL);
        if (!is_gits(path) && differ(&was, &now))
            rc = write_change(&comparison, path, &was, &now, err);
    }
    sl__buffer_free(&comparison.patch);
    sl__buffer_free(&comparison.row);
    return rc;
}
