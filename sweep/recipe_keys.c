/* A template's keys, turned into steps. As in keys.h, failure is sticky. */
#include "formats/units.h"
#include "providers/docker/reference.h"
#include "runtime/error.h"
#include "sweep/keys.h"
#include "sweep/recipe_file.h"

#include <stdlib.h>

#define LOWER "abcdefghijklmnopqrstuvwxyz"
#define UPPER "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define DIGITS "0123456789"

/* E2B and Docker would each expand these in a path, and not alike. */
#define EXPANDED "$`\"'\\"
#define WILDCARDS "*?[]{}"

#define FIRST_USER "user"
#define FIRST_WORKDIR "/home/user"

struct reader {
    struct sl__keys keys;
    struct sl__recipe *recipe;
    const struct sl__recipe_step **end;
    size_t step_count;
    const char *user;
    const char *workdir;
};

/* ---- Values ---- */

static bool sound(struct reader *reader)
{
    return sl__keys_status(&reader->keys) == SL_OK;
}

/* Always NULL, for a read to return. */
static const char *refuse(struct reader *reader, const struct sl__value *value, const char *problem,
                          const char *advice)
{
    sl__key_fail(&reader->keys, value, advice, "%.80s %s",
                 value->key.data ? value->key.data : "an item", problem);
    return NULL;
}

/* Unlike a job's text it has no fields, so `{{` is nothing special. */
static const char *any_text(struct reader *reader, const struct sl__value *value)
{
    if (!value || !sound(reader))
        return NULL;
    if (!sl__value_has_text(value))
        return refuse(reader, value, "must be one value",
                      "If it is meant as text, put quotes around it.");
    if (strlen(value->text.data) != value->text.size)
        return refuse(reader, value, "holds a NUL", "Remove it.");
    if (value->text.size > SL_LONGEST_TEMPLATE_TEXT)
        return refuse(reader, value, "is longer than 8 KiB", "Put it in a file, and copy that.");
    return value->text.data;
}

static bool has_control(const char *text)
{
    while (*text && (unsigned char)*text >= ' ')
        text++;
    return *text != '\0';
}

static const char *line(struct reader *reader, const struct sl__value *value)
{
    const char *text = any_text(reader, value);

    if (text && has_control(text))
        return refuse(reader, value, "holds a line break or a tab", "Write it on one line.");
    return text;
}

static const char *filled_line(struct reader *reader, const struct sl__value *value)
{
    const char *text = line(reader, value);

    return text && !*text ? refuse(reader, value, "is empty", "Give it a value.") : text;
}

static bool is_spelled(const char *text, const char *first, const char *rest)
{
    return *text && strchr(first, *text) && !text[strspn(text, rest)];
}

static const char *user_name(struct reader *reader, const struct sl__value *value)
{
    const char *name = line(reader, value);

    if (name && !is_spelled(name, LOWER "_", LOWER DIGITS "_-"))
        return refuse(reader, value, "must be a user's name",
                      "Write a name in lower case, such as root, and not a number.");
    return name;
}

static const char *image_path(struct reader *reader, const struct sl__value *value)
{
    const char *path = filled_line(reader, value);

    if (!path)
        return NULL;
    if (strpbrk(path, EXPANDED) || *path == '~' || path[strlen(path) - 1] == ' ')
        return refuse(reader, value, "is not a plain path",
                      "Write it out, with no ~, $, quote, backslash or space at its end.");
    if (*path == '/')
        return path;
    return sl__arena_printf(reader->keys.arena, "%s/%s", reader->workdir,
                            sl__same(path, ".") ? "" : path);
}

/* ---- Steps ---- */

static void add(struct reader *reader, struct sl__place place, struct sl__recipe_step step)
{
    struct sl__recipe_step *kept = sl__arena_alloc(reader->keys.arena, 1, sizeof *kept);

    if (++reader->step_count > SL_MOST_TEMPLATE_STEPS)
        sl__key_fail(&reader->keys, &(struct sl__value){.place = place},
                     "Join commands, and copy folders instead of their files.",
                     "the template has more than %d steps", SL_MOST_TEMPLATE_STEPS);
    if (!kept || !sound(reader))
        return;
    *kept = step;
    kept->place = place;
    kept->user = step.user ? step.user : reader->user;
    *reader->end = kept;
    reader->end = &kept->next;
}

static void read_user(struct reader *reader, const struct sl__value *value)
{
    const char *user = user_name(reader, value);

    if (!user || sl__same(user, reader->user))
        return;
    reader->user = user;
    add(reader, value->place, (struct sl__recipe_step){SL_RECIPE_USER});
}

static void read_workdir(struct reader *reader, const struct sl__value *value)
{
    const char *path = image_path(reader, value);

    if (!path)
        return;
    reader->workdir = path;
    add(reader, value->place, (struct sl__recipe_step){SL_RECIPE_WORKDIR, .path = path});
}

static void read_variable(struct reader *reader, const struct sl__value *member)
{
    const char *name = line(reader, sl__key_name(&reader->keys, member));

    if (name && !is_spelled(name, LOWER UPPER "_", LOWER UPPER DIGITS "_"))
        refuse(reader, member, "cannot name a variable", "Use letters, digits and _.");
    add(reader, member->place,
        (struct sl__recipe_step){SL_RECIPE_ENV, .name = name, .text = line(reader, member)});
}

/* A file that is copied into a folder keeps its name, so that has to get through the builder. */
static const char *staged_name(struct reader *reader, const struct sl__value *member,
                               const char *target)
{
    const char *slash = strrchr(member->text.data, '/');
    const char *name = slash ? slash + 1 : member->text.data;

    if (!*name || sl__same(name, ".") || sl__same(name, ".."))
        return "files";
    if (!strpbrk(name, EXPANDED WILDCARDS))
        return name;
    if (target[strlen(target) - 1] == '/')
        return refuse(reader, member, "would get a name with a wildcard, $, quote or backslash",
                      "Wildcards are not expanded. Copy a folder, or give the file a new name.");
    return "files";
}

static void read_copy(struct reader *reader, const struct sl__value *member)
{
    const char *target = image_path(reader, sl__key_name(&reader->keys, member));
    const char *source = filled_line(reader, member);

    if (target && source)
        add(reader, member->place,
            (struct sl__recipe_step){
                SL_RECIPE_COPY,
                .path = target,
                .source = sl__recipe_host_path(reader->keys.arena, member, source),
                .name = staged_name(reader, member, target),
            });
}

static void read_command(struct reader *reader, const struct sl__value *item)
{
    static const char *const known[] = {"command", "user", NULL};
    const struct sl__value *command = item;
    struct sl__recipe_step step = {SL_RECIPE_RUN};

    if (item->kind == SL_VALUE_MAP) {
        command = sl__value_get(item, "command");
        if (!command)
            refuse(reader, item, "is a map with no command",
                   "Put quotes around a command that has \": \" in it.");
        step.user =
            user_name(reader, sl__value_get(sl__key_map(&reader->keys, item, known), "user"));
    }
    step.text = any_text(reader, command);
    if (step.text && !*step.text)
        refuse(reader, command, "is empty", "Give it a command.");
    add(reader, item->place, step);
}

/* ---- Where it starts ---- */

static void read_base(struct reader *reader, const struct sl__value *value)
{
    const char *image = filled_line(reader, value);
    struct sl__reference reference;

    if (!image)
        return;
    if (sl__reference_parse(&reference, sl__text(image), NULL) != SL_OK)
        refuse(reader, value, "is not an image's name", "Write one such as python:3.12.");
    reader->recipe->base = image;
    reader->recipe->e2b.base = NULL;
}

static void read_e2b(struct reader *reader, const struct sl__value *value)
{
    static const char *const known[] = {"base", "cpus", "memory", NULL};
    const struct sl__value *map = sl__key_map(&reader->keys, value, known);
    const char *base = filled_line(reader, sl__value_get(map, "base"));
    const char *cpus = line(reader, sl__value_get(map, "cpus"));
    const char *memory = line(reader, sl__value_get(map, "memory"));
    uint64_t *count = &reader->recipe->e2b.cpus;
    uint64_t *bytes = &reader->recipe->e2b.memory_bytes;

    if (base)
        reader->recipe->e2b.base = base;
    if (cpus && (sl__count_parse(count, cpus, NULL) != SL_OK || *count == 0 ||
                 (*count > 1 && *count % 2 != 0)))
        refuse(reader, sl__value_get(map, "cpus"), "must be 1 or even", "Write 1, 2, 4 or so.");
    if (memory && (sl__size_parse(bytes, memory, NULL) != SL_OK || *bytes < 128 * SL_MIB ||
                   *bytes % (2 * SL_MIB) != 0))
        refuse(reader, sl__value_get(map, "memory"), "must be an even number of MiB, from 128",
               "Write a size with its unit, such as 512M or 4G.");
}

static int by_text(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static const char *trimmed(struct reader *reader, const char *text)
{
    sl_bytes bytes = sl__text(text ? text + strspn(text, " ") : "");

    while (bytes.size > 0 && bytes.data[bytes.size - 1] == ' ')
        bytes.size--;
    return bytes.size > 0 ? sl__arena_bytes(reader->keys.arena, bytes) : NULL;
}

/* Those of every file, sorted, each once. `out` has room for `most` and a NULL. */
static void read_packages(const char **out, size_t most, struct reader *reader,
                          const struct sl__recipe_chain *chain)
{
    size_t count = 0;
    size_t kept = 0;

    for (size_t i = 0; i < chain->count; i++) {
        const struct sl__value *list = sl__value_get(chain->files[i], "packages");

        if (list && !(chain->agent && chain->agent->takes_packages))
            refuse(reader, list, "is only for a template that extends bub",
                   "Install them with a command under run.");
        SL_VALUE_EACH (item, sl__key_list(&reader->keys, list)) {
            const char *name =
                trimmed(reader, item->kind == SL_VALUE_NULL ? NULL : line(reader, item));

            if (name && count == most)
                sl__key_fail(&reader->keys, item, "Install the rest with a command under run.",
                             "there are more than %zu packages", most);
            else if (name)
                out[count++] = name;
        }
    }
    qsort(out, count, sizeof *out, by_text);
    for (size_t i = 0; i < count; i++) {
        if (kept == 0 || !sl__same(out[i], out[kept - 1]))
            out[kept++] = out[i];
    }
    out[kept] = NULL;
}

static void add_agent(struct reader *reader, const struct sl__agent_template *agent,
                      const char *const *packages)
{
    struct sl__arena *arena = reader->keys.arena;
    struct sl__place place = {agent->name};
    struct sl__buffer script = {0};

    reader->recipe->base = SL_AGENT_BASE;
    reader->recipe->e2b.base = agent->e2b_base;
    reader->recipe->e2b.cpus = SL_AGENT_CPUS;
    reader->recipe->e2b.memory_bytes = SL_AGENT_MEMORY;
    arena->failed |= sl__agent_install_script(&script, agent, packages) != SL_OK;
    add(reader, place,
        (struct sl__recipe_step){SL_RECIPE_RUN, .user = agent->user,
                                 .text = sl__arena_bytes(arena, sl__buffer_bytes(&script))});
    sl__buffer_free(&script);
    /* Only a login shell looks in ~/.local/bin. */
    if (*agent->program == '/')
        add(reader, place,
            (struct sl__recipe_step){
                SL_RECIPE_RUN, .user = "root",
                .text = sl__arena_printf(arena, "ln -sf %s /usr/local/bin/", agent->program)});
}

/* ---- Files ---- */

static void read_file(struct reader *reader, const struct sl__value *file)
{
    static const char *const known[] = {"format",  "extends", "base", "e2b", "packages", "user",
                                        "workdir", "env",     "copy", "run", NULL};
    struct sl__keys *keys = &reader->keys;

    if (file->kind != SL_VALUE_MAP)
        sl__key_fail(keys, file, "Start with a line such as \"base: python:3.12\".",
                     "a template must be a map, and this is %s", sl__value_kind_name(file));
    sl__key_format(keys, file);
    sl__key_map(keys, file, known);
    filled_line(reader, sl__value_get(file, "extends"));
    read_base(reader, sl__value_get(file, "base"));
    read_e2b(reader, sl__value_get(file, "e2b"));
    if (!reader->recipe->base && !reader->recipe->e2b.base)
        sl__key_fail(keys, file, "Add a line such as \"base: python:3.12\".",
                     "the template has neither base nor extends");

    read_user(reader, sl__value_get(file, "user"));
    read_workdir(reader, sl__value_get(file, "workdir"));
    SL_VALUE_EACH (member, sl__key_map(keys, sl__value_get(file, "env"), NULL))
        read_variable(reader, member);
    SL_VALUE_EACH (member, sl__key_map(keys, sl__value_get(file, "copy"), NULL))
        read_copy(reader, member);
    SL_VALUE_EACH (item, sl__key_list(keys, sl__value_get(file, "run"))) {
        if (item->kind != SL_VALUE_NULL)
            read_command(reader, item);
    }
}

sl_status sl__recipe_compose(struct sl__recipe *out, struct sl__arena *arena,
                             const struct sl__recipe_chain *chain, sl_error *err)
{
    struct reader reader = {{arena, .err = err}, out, &out->steps, 0, FIRST_USER, FIRST_WORKDIR};
    struct sl__place outset = {"the start of every template"};
    const char *packages[100 + 1];

    *out = (struct sl__recipe){0};
    add(&reader, outset, (struct sl__recipe_step){SL_RECIPE_USER});
    add(&reader, outset, (struct sl__recipe_step){SL_RECIPE_WORKDIR, .path = FIRST_WORKDIR});
    read_packages(packages, SL_COUNT(packages) - 1, &reader, chain);
    if (chain->agent)
        add_agent(&reader, chain->agent, packages);
    for (size_t i = chain->count; i-- > 0;)
        read_file(&reader, chain->files[i]);

    /* The readers of keys.h blame a job. Each message here has brought its own advice. */
    sl_status rc = sl__keys_status(&reader.keys);
    if (rc == SL_EJOB && err)
        err->status = SL_ETEMPLATE;
    return rc == SL_EJOB ? SL_ETEMPLATE : rc;
}
