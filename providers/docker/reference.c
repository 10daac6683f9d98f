#include "providers/docker/reference.h"

#include "net/ascii.h"
#include "runtime/error.h"

enum {
    LONGEST_TAG = 128,
    SHA256_DIGITS = 64,
    SHA512_DIGITS = 128
};

#define LOWER_CASE_AND_DIGITS "abcdefghijklmnopqrstuvwxyz0123456789"

/* Remove and return the characters at the front that are in `set`. */
static sl_bytes take_all(sl_bytes *text, const char *set)
{
    sl_bytes taken = {text->data, 0};

    while (taken.size < text->size && sl__ascii_in(text->data[taken.size], set))
        taken.size++;
    *text = sl__bytes_after(*text, taken.size);
    return taken;
}

static bool is_hex(sl_bytes text, size_t digits)
{
    return take_all(&text, "0123456789abcdef").size == digits && text.size == 0;
}

static bool is_digest(sl_bytes text)
{
    if (sl__ascii_skip(&text, "sha256:"))
        return is_hex(text, SHA256_DIGITS);
    return sl__ascii_skip(&text, "sha512:") && is_hex(text, SHA512_DIGITS);
}

static bool is_tag(sl_bytes text)
{
    return text.size > 0 && text.size <= LONGEST_TAG && sl__ascii_is_word(text.data[0], "_") &&
           sl__ascii_all_word(text, "_.-");
}

static bool is_registry(sl_bytes text)
{
    uint32_t port;

    if (sl__ascii_skip(&text, "[")) {
        if (take_all(&text, "0123456789abcdefABCDEF:").size == 0 || !sl__ascii_skip(&text, "]"))
            return false;
    } else {
        do {
            sl_bytes label = sl__ascii_take(&text, ".:");

            if (label.size == 0 || !sl__ascii_all_word(label, "-"))
                return false;
        } while (sl__ascii_skip(&text, "."));
    }
    return text.size == 0 || (sl__ascii_skip(&text, ":") && sl__ascii_number(&port, text, 0));
}

static bool is_path(sl_bytes text)
{
    while (take_all(&text, LOWER_CASE_AND_DIGITS).size > 0) {
        if (text.size == 0)
            return true;
        if (!sl__ascii_skip(&text, "/") && !sl__ascii_skip(&text, ".") &&
            !sl__ascii_skip(&text, "__") && !sl__ascii_skip(&text, "_"))
            take_all(&text, "-");
    }
    return false;
}

/* Remove the first part of a name, if it looks like a host. */
static sl_bytes take_registry(sl_bytes *text)
{
    sl_bytes rest = *text;
    sl_bytes first = sl__ascii_take(&rest, "/");
    bool is_host = memchr(first.data, '.', first.size) || memchr(first.data, ':', first.size) ||
                   sl__bytes_equal(first, sl__text("localhost"));

    if (!is_host || !sl__ascii_skip(&rest, "/"))
        return (sl_bytes){text->data, 0};
    *text = rest;
    return first;
}

/* Returns what is wrong with it, or NULL. */
static const char *split(struct sl__reference *out, sl_bytes text)
{
    sl_bytes rest = text;
    sl_bytes registry = take_registry(&rest);
    sl_bytes path = sl__ascii_take(&rest, ":@");
    size_t repository_size = text.size - rest.size;
    sl_bytes version = sl__ascii_skip(&rest, ":") ? sl__ascii_take(&rest, "@") : sl__text("latest");

    if (registry.size > 0 && !is_registry(registry))
        return "its registry must be HOST or HOST:PORT, with no scheme or password";
    if (!is_path(path))
        return "its path must be lower-case letters and digits, joined by / . _ or -";
    if (repository_size >= sizeof out->repository)
        return "it is longer than 255 characters";
    if (!is_tag(version))
        return "its tag must be 1 to 128 letters, digits and _ . -, and not start with . or -";
    if (sl__ascii_skip(&rest, "@")) {
        version = rest;
        if (!is_digest(version))
            return "its digest must be sha256: and 64 lower-case hexadecimal digits";
    }
    memcpy(out->registry, registry.data, registry.size);
    memcpy(out->repository, text.data, repository_size);
    memcpy(out->version, version.data, version.size);
    return NULL;
}

sl_status sl__reference_parse(struct sl__reference *out, sl_bytes text, sl_error *err)
{
    *out = (struct sl__reference){.is_id = is_digest(text) || is_hex(text, SHA256_DIGITS)};

    const char *flaw = split(out, text);
    if (!flaw)
        return SL_OK;
    if (memchr(text.data, '@', text.size)) /* it may be USER:PASSWORD@HOST */
        sl_fail(err, SL_EINVAL, "bad image name: %s", flaw);
    else
        sl_fail(err, SL_EINVAL, "bad image name \"%.*s\": %s", (int)SL_MIN(text.size, SL_KIB / 4),
                text.data, flaw);
    sl__error_suggest(err, "Write it as [REGISTRY[:PORT]/]PATH[:TAG][@DIGEST].");
    return SL_EINVAL;
}
