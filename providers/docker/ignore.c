#include "providers/docker/ignore.h"

#include "formats/utf8.h"
#include "guest/tree.h"
#include "net/ascii.h"
#include "runtime/error.h"

#define WILDCARDS "*?[\\"

struct sl__ignore_rule {
    const struct sl__ignore_rule *previous;
    sl_bytes pattern; /* followed by a NUL */
    bool is_exception;
};

enum token_kind {
    MALFORMED,
    LITERAL,
    ANY_CHARACTER, /* ? */
    CLASS,         /* [a-z] */
    ANY_NAME,      /* one star: any characters but a slash */
    ANY_FOLDERS,   /* two stars: any number of whole folders */
    ANYTHING,      /* two stars at the end */
};

struct token {
    enum token_kind kind;
    sl_bytes text; /* a literal's character, or what is between a class's brackets */
};

/* ---- Tokens ---- */

/* A byte that is not UTF-8 counts as a character. */
static sl_bytes take_character(sl_bytes *text)
{
    size_t size = text->size > 0 ? sl__utf8_character(*text) : 0;
    sl_bytes character = {text->data, size ? size : SL_MIN(text->size, 1)};

    *text = sl__bytes_after(*text, character.size);
    return character;
}

static sl_bytes take_escaped(sl_bytes *text)
{
    sl__ascii_skip(text, "\\");
    return take_character(text);
}

static struct token take_class(sl_bytes *pattern)
{
    const char *start = pattern->data;
    bool has_members = false;

    sl__ascii_skip(pattern, "^");
    for (; pattern->size > 0 && pattern->data[0] != ']'; has_members = true)
        take_escaped(pattern);

    sl_bytes inside = {start, (size_t)(pattern->data - start)};
    return (struct token){sl__ascii_skip(pattern, "]") && has_members ? CLASS : MALFORMED, inside};
}

static struct token take_token(sl_bytes *pattern)
{
    if (sl__ascii_skip(pattern, "**/") || sl__ascii_skip(pattern, "**"))
        return (struct token){pattern->size > 0 ? ANY_FOLDERS : ANYTHING};
    if (sl__ascii_skip(pattern, "*"))
        return (struct token){ANY_NAME};
    if (sl__ascii_skip(pattern, "?"))
        return (struct token){ANY_CHARACTER};
    if (sl__ascii_skip(pattern, "["))
        return take_class(pattern);

    sl_bytes character = take_escaped(pattern);
    return (struct token){character.size > 0 ? LITERAL : MALFORMED, character};
}

/* ---- Matching ---- */

/* UTF-8 sorts as its code points do. */
static int compare(sl_bytes a, sl_bytes b)
{
    int order = memcmp(a.data, b.data, SL_MIN(a.size, b.size));

    return order ? order : (int)a.size - (int)b.size;
}

static bool in_class(sl_bytes members, sl_bytes character)
{
    bool negated = sl__ascii_skip(&members, "^");

    while (members.size > 0) {
        sl_bytes low = take_escaped(&members);
        bool is_range = members.size > 1 && sl__ascii_skip(&members, "-");
        sl_bytes high = is_range ? take_escaped(&members) : low;

        if (compare(low, character) <= 0 && compare(character, high) <= 0)
            return !negated;
    }
    return negated;
}

static bool accepts(struct token token, sl_bytes character)
{
    if (token.kind == LITERAL)
        return sl__bytes_equal(token.text, character);
    return character.data[0] != '/' && (token.kind != CLASS || in_class(token.text, character));
}

/* ends[i] is whether the tokens so far can match the first i bytes of the path. Following all of
 * those at once needs no backtracking. Returns whether any is left. */
static bool advance_by_character(bool *ends, sl_bytes path, struct token token)
{
    bool alive = false;

    ends[path.size] = false;
    for (size_t i = path.size; i-- > 0;) {
        if (!ends[i])
            continue;

        sl_bytes rest = sl__bytes_after(path, i);
        sl_bytes character = take_character(&rest);
        ends[i] = false;
        if (accepts(token, character))
            alive = ends[i + character.size] = true;
    }
    return alive;
}

static void advance_by_stars(bool *ends, sl_bytes path, enum token_kind kind)
{
    bool running = false;

    for (sl_bytes rest = path; rest.size > 0;) {
        bool started_here = ends[path.size - rest.size];
        bool is_slash = take_character(&rest).data[0] == '/';

        running = (running || started_here) && !(kind == ANY_NAME && is_slash);
        if (running && (kind != ANY_FOLDERS || is_slash))
            ends[path.size - rest.size] = true;
    }
}

static bool matches(sl_bytes pattern, sl_bytes path)
{
    bool ends[SL__TREE_PATH];
    sl_bytes suffix = pattern;

    if (path.size >= sizeof ends)
        return false;
    memset(ends, 0, path.size + 1);
    ends[0] = true;
    /* To Docker, two stars and then plain text, as in **.log, is any path that ends so. */
    if (sl__ascii_skip(&suffix, "**") && *suffix.data != '/' && !strpbrk(suffix.data, WILDCARDS))
        advance_by_stars(ends, path, ANYTHING);

    while (pattern.size > 0) {
        struct token token = take_token(&pattern);

        if (token.kind >= ANY_NAME)
            advance_by_stars(ends, path, token.kind);
        else if (!advance_by_character(ends, path, token))
            return false;
    }
    for (size_t i = 0; i < path.size; i++) {
        if (ends[i] && path.data[i] == '/')
            return true;
    }
    return ends[path.size];
}

bool sl__ignore_excludes(const struct sl__ignore *ignore, const char *path)
{
    for (const struct sl__ignore_rule *rule = ignore->last; rule; rule = rule->previous) {
        if (matches(rule->pattern, sl__text(path)))
            return !rule->is_exception;
    }
    return false;
}

static size_t count_slashes(const char *text)
{
    size_t count = 0;

    for (; *text; text++)
        count += *text == '/';
    return count;
}

static bool may_reach_under(const char *pattern, const char *folder)
{
    size_t plain = strcspn(pattern, WILDCARDS);
    size_t length = strlen(folder);

    if (strncmp(pattern, folder, SL_MIN(plain, length)) != 0 ||
        (plain > length && pattern[length] != '/'))
        return false;
    return strstr(pattern, "**") || count_slashes(pattern) > count_slashes(folder);
}

bool sl__ignore_may_spare(const struct sl__ignore *ignore, const char *folder)
{
    for (const struct sl__ignore_rule *rule = ignore->last; rule; rule = rule->previous) {
        if (rule->is_exception && may_reach_under(rule->pattern.data, folder))
            return true;
        if (!rule->is_exception && matches(rule->pattern, sl__text(folder)))
            return false; /* it overrides every exception before it */
    }
    return false;
}

/* ---- Parsing ---- */

static sl_bytes trim(sl_bytes text)
{
    static const char blanks[] = " \t\r\v\f";

    while (text.size > 0 && sl__ascii_in(text.data[0], blanks))
        text = sl__bytes_after(text, 1);
    while (text.size > 0 && sl__ascii_in(text.data[text.size - 1], blanks))
        text.size--;
    return text;
}

/* Resolve "." and "..", and drop spare slashes. A path that leads out of the context is empty. */
static sl_bytes clean(char *out, sl_bytes path)
{
    bool is_rooted = path.data[0] == '/';
    size_t size = 0;

    do {
        sl_bytes name = sl__ascii_take(&path, "/");

        if (sl__bytes_equal(name, sl__text(".."))) {
            if (size == 0 && !is_rooted)
                break;
            while (size > 0 && out[--size] != '/')
                continue;
        } else if (name.size > 0 && !sl__bytes_equal(name, sl__text("."))) {
            if (size > 0)
                out[size++] = '/';
            memcpy(out + size, name.data, name.size);
            size += name.size;
        }
    } while (sl__ascii_skip(&path, "/"));
    out[size] = '\0';
    return (sl_bytes){out, size};
}

static sl_status add_rule(struct sl__ignore *ignore, sl_bytes line, sl_error *err)
{
    bool is_exception = sl__ascii_skip(&line, "!");

    line = trim(line);
    if (line.size == 0)
        return sl_fail(err, SL_ETEMPLATE, "\"!\" needs a pattern after it");
    if (memchr(line.data, '\0', line.size))
        return sl_fail(err, SL_ETEMPLATE, "it has a NUL byte; save the file as UTF-8, not UTF-16");

    struct sl__ignore_rule *rule = sl__arena_alloc(&ignore->arena, 1, sizeof *rule);
    char *text = sl__arena_alloc(&ignore->arena, line.size + 1, 1);
    if (!rule || !text)
        return sl__no_memory(err);
    *rule = (struct sl__ignore_rule){ignore->last, clean(text, line), is_exception};
    for (sl_bytes rest = rule->pattern; rest.size > 0;) {
        if (take_token(&rest).kind == MALFORMED)
            return sl_fail(err, SL_ETEMPLATE, "\"%s\" has an unfinished [...] or \\", text);
    }
    if (rule->pattern.size > 0)
        ignore->last = rule;
    return SL_OK;
}

sl_status sl__ignore_parse(struct sl__ignore *ignore, sl_bytes text, sl_error *err)
{
    sl__ascii_skip(&text, SL_BYTE_ORDER_MARK);
    for (size_t number = 1; text.size > 0; number++) {
        sl_bytes line = sl__ascii_take(&text, "\n");
        bool is_rule = trim(line).size > 0 && line.data[0] != '#';
        sl_status rc = is_rule ? add_rule(ignore, trim(line), err) : SL_OK;

        if (rc != SL_OK) {
            sl__error_wrap(err, "line %zu", number);
            return rc;
        }
        sl__ascii_skip(&text, "\n");
    }
    return SL_OK;
}
