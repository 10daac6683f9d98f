#include "providers/docker/recipe_image.h"

#include "formats/host_file.h"
#include "guest/remove.h"
#include "guest/unpack.h"
#include "net/url.h"
#include "providers/docker/docker.h"
#include "providers/docker/reference.h"
#include "runtime/error.h"
#include "sandbox/handles.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

/* ---- The Dockerfile ----
 * E2B makes a user that is missing, and gives a new workdir to the user. Docker does neither. */

struct page {
    struct sl__buffer *out;
    struct sl__arena strings;
    const char *user; /* of the last USER */
    unsigned copies;
};

static void become(struct page *page, const char *user)
{
    if (!sl__same(page->user, user))
        sl__buffer_printf(page->out, "USER %s\n", sl__same(user, "root") ? "0" : user);
    page->user = user;
}

/* `words` ends with NULL. In this form they may hold anything, and stay on one line. */
static void put_list(struct page *page, const char *const *words)
{
    struct sl__json_writer json = {.out = page->out};

    sl__json_begin_array(&json, NULL);
    for (; *words; words++)
        sl__json_string(&json, NULL, *words);
    sl__json_end_array(&json);
    sl__buffer_puts(page->out, "\n");
}

static void put_run(struct page *page, const char *user, const char *script)
{
    become(page, user);
    sl__buffer_puts(page->out, "RUN ");
    put_list(page, (const char *[]){"/bin/sh", "-ec", script, NULL});
}

/* Small images have no useradd. */
static void put_user(struct page *page, const char *user)
{
    static const char script[] =
        "if id $u >/dev/null 2>&1; then exit; fi; "
        "if command -v useradd >/dev/null; then exec useradd -m $u; fi; "
        "n=1000; while grep -qs :$n: /etc/passwd /etc/group; do n=$((n + 1)); done; "
        "echo $u:x:$n:$n::/home/$u:/bin/sh >>/etc/passwd; echo $u:x:$n: >>/etc/group; "
        "mkdir -p /home/$u; chown $n:$n /home/$u";

    if (!sl__same(user, "root"))
        put_run(page, "root", sl__arena_printf(&page->strings, "u=%s; %s", user, script));
}

static void put_workdir(struct page *page, const struct sl__recipe_step *step)
{
    put_run(page, "root",
            sl__arena_printf(&page->strings,
                             "d='%s'; [ -d \"$d\" ] || { mkdir -p \"$d\"; "
                             "chown \"$(id -u %s):$(id -g %s)\" \"$d\"; }",
                             step->path, step->user, step->user));
    sl__buffer_printf(page->out, "WORKDIR %s\n", step->path);
}

static void put_env(struct page *page, const struct sl__recipe_step *step)
{
    sl__buffer_printf(page->out, "ENV %s=\"", step->name);
    for (const char *at = step->text; *at; at++)
        sl__buffer_printf(page->out, "%s%c", *at == '"' || *at == '\\' ? "\\" : "", *at);
    sl__buffer_puts(page->out, "\"\n");
}

static void put_copy(struct page *page, const struct sl__recipe_step *step)
{
    const char *staged = sl__arena_printf(&page->strings, "%u/%s", ++page->copies, step->name);

    sl__buffer_printf(page->out, "COPY --chown=%s ",
                      sl__same(step->user, "root") ? "0" : step->user);
    put_list(page, (const char *[]){staged, step->path, NULL});
}

sl_status sl__recipe_dockerfile(struct sl__buffer *out, const struct sl__recipe *recipe,
                                sl_error *err)
{
    struct page page = {out};
    const char *last_user = "root";

    if (!recipe->base) {
        sl_fail(err, SL_ETEMPLATE, "the template starts from an E2B template, and names no image");
        sl__error_suggest(err, "Give it a base as well.");
        return SL_ETEMPLATE;
    }
    sl__buffer_printf(out, "FROM %s\n", recipe->base);
    for (const struct sl__recipe_step *step = recipe->steps; step; step = step->next) {
        switch (step->action) {
        case SL_RECIPE_USER:
            put_user(&page, last_user = step->user);
            break;
        case SL_RECIPE_WORKDIR:
            put_workdir(&page, step);
            break;
        case SL_RECIPE_ENV:
            put_env(&page, step);
            break;
        case SL_RECIPE_COPY:
            put_copy(&page, step);
            break;
        case SL_RECIPE_RUN:
            put_run(&page, step->user, step->text);
            break;
        }
    }
    become(&page, last_user);

    sl_status rc = page.strings.failed ? SL_ENOMEM : out->status;
    sl__arena_free(&page.strings);
    return sl__explain(err, rc);
}

/* ---- The context: a folder of its own, since sources may lie anywhere ---- */

struct image_build {
    const struct sl__recipe_order *order;
    struct sl__reference name;
    struct sl__buffer text; /* of the Dockerfile */
    struct sl__arena strings;
    char *folder; /* NULL until it exists */
    const char *dockerfile;
    sl_provider *provider;
};

static sl_status fail_write(sl_error *err, int errnum, const char *path)
{
    return sl__fail_errno(err, sl__file_status(errnum), errnum, "write %s", path);
}

static sl_status write_dockerfile(void *context, sl_error *err)
{
    struct image_build *build = context;
    char *pattern = sl__recipe_scratch_name(&build->strings);

    if (!pattern)
        return sl__no_memory(err);
    build->folder = mkdtemp(pattern);
    if (!build->folder)
        return fail_write(err, errno, pattern);
    build->dockerfile = sl__arena_printf(&build->strings, "%s/Dockerfile", build->folder);
    if (!build->dockerfile)
        return sl__no_memory(err);

    int file = open(build->dockerfile, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    int failure = file < 0 ? errno : sl__write_fully(file, sl__buffer_bytes(&build->text));
    if (file >= 0)
        close(file);
    return failure ? fail_write(err, failure, build->dockerfile) : SL_OK;
}

static sl_status unpack(void *context, const struct sl__tree_event *event, sl_error *err)
{
    struct sl__unpacker *unpacker = context;
    int failure = unpacker->started ? 0 : sl__make_parents(unpacker->root);

    if (!failure)
        failure = sl__unpacker_take(unpacker, event);
    return failure ? fail_write(err, failure, unpacker->root) : SL_OK;
}

static sl_status stage_sources(struct image_build *build, sl_error *err)
{
    struct sl__unpacker *unpacker = sl__arena_alloc(&build->strings, 1, sizeof *unpacker);
    const struct sl__recipe_step *step = build->order->recipe->steps;
    sl_status rc = SL_OK;

    for (unsigned copies = 0; rc == SL_OK && step; step = step->next) {
        if (step->action != SL_RECIPE_COPY)
            continue;

        const char *path =
            sl__arena_printf(&build->strings, "%s/%u/%s", build->folder, ++copies, step->name);
        if (!unpacker || !path)
            return sl__no_memory(err);
        sl__unpacker_init(unpacker, path, SL__LINKS_INERT);
        rc = sl__recipe_read_source(step, unpack, unpacker, err);
        sl__unpacker_close(unpacker);
    }
    return rc;
}

static void remove_context(void *folder)
{
    sl__remove_tree(folder);
}

/* ---- The engine ---- */

static sl_status build_and_name(void *context, sl_error *err)
{
    const struct image_build *build = context;
    const struct sl__docker *docker = build->provider->state;
    struct sl__order order = {{.dockerfile = build->dockerfile}, .origin = build->order->origin};
    sl_status rc = sl__images_prepare(docker->images, &order, build->order->deadline, err);

    if (rc != SL_OK)
        return rc;

    struct sl__engine_request request = {"POST", sl__engine_path("/images/")};
    sl__url_escape_path(&request.target.text,
                        sl__text(sl__images_find(docker->images, &order.opts)->name));
    sl__buffer_puts(&request.target.text, "/tag");
    sl__url_add_query(&request.target.text, "repo", build->name.repository);
    sl__url_add_query(&request.target.text, "tag", build->name.version);
    return sl__engine_call(NULL, &docker->engine, request,
                           sl_after_ms(build->provider->call_timeout_ms), err);
}

sl_status sl__recipe_image_build(const struct sl__driver *driver,
                                 const struct sl__recipe_order *order, sl_error *err)
{
    sl_provider_opts opts = {sizeof opts, .sink = order->origin.sink};
    struct image_build build = {order};
    sl_status rc = sl__reference_parse(&build.name, sl__text(order->name), err);

    if (rc == SL_OK && (build.name.is_id || strchr(order->name, '@')))
        rc = sl_fail(err, SL_EINVAL, "an image cannot be named after a digest");
    if (rc == SL_OK)
        rc = sl__recipe_dockerfile(&build.text, order->recipe, err);
    if (rc == SL_OK)
        rc = sl__offload_step(write_dockerfile, &build, err);
    if (rc == SL_OK)
        rc = stage_sources(&build, err);
    if (rc == SL_OK)
        rc = sl__provider_open(&build.provider, driver, &opts, order->deadline, err);
    if (rc == SL_OK)
        rc = sl__retry(build.provider, build_and_name, &build, order->deadline, err);
    sl_provider_close(build.provider, NULL); /* it has made no sandbox */
    if (build.folder)
        sl__offload(remove_context, build.folder);
    sl__buffer_free(&build.text);
    sl__arena_free(&build.strings);
    return rc;
}
