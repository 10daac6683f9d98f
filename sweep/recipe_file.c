/* Finding a template, and those that it extends. */
#include "sweep/recipe_file.h"

#include "formats/yaml_reader.h"
#include "runtime/error.h"
#include "runtime/task.h"
#include "sweep/guess.h"

#include <errno.h>
#include <sys/stat.h>

struct lookup {
    const char *path;
    struct stat status;
    int failure;
};

const char *sl__recipe_host_path(struct sl__arena *arena, const struct sl__value *value,
                                 const char *path)
{
    const char *file = value->place.source;
    const char *slash = strrchr(file, '/');
    int folder = slash && *path != '/' ? (int)(slash + 1 - file) : 0;

    return sl__arena_printf(arena, "%.*s%s", folder, file, path);
}

static void look_up(void *context)
{
    struct lookup *lookup = context;

    lookup->failure = stat(lookup->path, &lookup->status) == 0 ? 0 : errno;
}

static sl_status fail_unknown(const char *reference, const char *path, sl_error *err)
{
    struct sl__guess guess = {.wrong = sl__text(reference)};

    sl_fail(err, SL_EIMAGE_NOT_FOUND, "%s is neither a file nor a built-in template", path);
    for (const struct sl__agent_template *agent = sl__agent_templates; agent->name; agent++)
        sl__guess_try(&guess, agent->name);
    sl__guess_suggest(&guess, "built-in templates", err);
    return SL_EIMAGE_NOT_FOUND;
}

/* `seen` has an item for each file of the chain, and its last is the one to add. */
static sl_status add_file(struct sl__recipe_chain *chain, struct sl__arena *arena,
                          struct lookup *seen, const char *reference, sl_error *err)
{
    struct lookup *file = &seen[chain->count];
    struct sl__value *tree;

    if (!file->path)
        return sl__no_memory(err);
    sl__offload(look_up, file);
    if (file->failure == ENOENT)
        return fail_unknown(reference, file->path, err);
    for (const struct lookup *earlier = seen; earlier < file; earlier++) {
        if (earlier->status.st_dev == file->status.st_dev &&
            earlier->status.st_ino == file->status.st_ino)
            return sl_fail(err, SL_ETEMPLATE, "%s extends itself", file->path);
    }
    if (chain->count == SL_MOST_TEMPLATE_FILES)
        return sl_fail(err, SL_ETEMPLATE, "more than %d files extend one another",
                       SL_MOST_TEMPLATE_FILES);

    sl_status rc = sl__yaml_load(&tree, arena, file->path, SL_ETEMPLATE, err);
    if (rc == SL_OK)
        chain->files[chain->count++] = tree;
    return rc;
}

/* An `extends` that is no text ends the chain, and is refused with the other keys. */
static sl_status read_chain(struct sl__recipe_chain *chain, struct sl__arena *arena,
                            const char *reference, sl_error *err)
{
    struct lookup seen[SL_MOST_TEMPLATE_FILES + 1] = {{reference}};
    const struct sl__value *link = NULL;

    while (!(chain->agent = sl__agent_template_find(reference))) {
        sl_status rc = add_file(chain, arena, seen, reference, err);
        if (rc != SL_OK)
            return link ? sl__locate(err, rc, link->place) : rc;

        link = sl__value_get(chain->files[chain->count - 1], "extends");
        if (!link || !sl__value_has_text(link) || link->text.size == 0)
            break;
        reference = link->text.data;
        seen[chain->count].path = sl__recipe_host_path(arena, link, reference);
    }
    return SL_OK;
}

/* With a prefix, so that python.yaml does not take the name of the image that it starts from. */
static const char *usual_name(struct sl__arena *arena, const char *reference)
{
    const char *slash = strrchr(reference, '/');
    const char *stem = slash ? slash + 1 : reference;
    const char *dot = strrchr(stem, '.');
    char *name = sl__arena_printf(arena, "sandloop-%.*s", dot ? (int)(dot - stem) : 255, stem);
    char *end = name;

    if (!name)
        return NULL;
    for (const char *at = name; *at; at++) {
        if (*at >= 'A' && *at <= 'Z')
            *end++ = (char)(*at - 'A' + 'a');
        else if ((*at >= 'a' && *at <= 'z') || (*at >= '0' && *at <= '9'))
            *end++ = *at;
        else if (end[-1] != '-')
            *end++ = '-';
    }
    end[end[-1] == '-' ? -1 : 0] = '\0';
    return name;
}

sl_status sl__recipe_load(struct sl__recipe *out, struct sl__arena *arena, const char *reference,
                          sl_error *err)
{
    struct sl__recipe_chain chain = {0};
    sl_status rc = read_chain(&chain, arena, reference, err);

    if (rc == SL_OK)
        rc = sl__recipe_compose(out, arena, &chain, err);
    if (rc != SL_OK)
        return rc;
    out->name = usual_name(arena, reference);
    return out->name ? SL_OK : sl__no_memory(err);
}
