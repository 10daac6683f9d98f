#include "providers/docker/build.h"

#include "formats/utf8.h"
#include "net/ascii.h"
#include "net/fault.h"
#include "net/url.h"
#include "providers/docker/context.h"
#include "providers/docker/credentials.h"
#include "sandbox/tree_tar.h"

#include <stdio.h>

/* The last two share an error's message with the Dockerfile's path. */
enum {
    LONGEST_LINE = 1000,
    LONGEST_COMPLAINT = 240,
    LONGEST_TAIL = 360,
};

struct build {
    const struct sl__fetch *fetch;
    const struct sl__build_tag *tag;
    struct sl__buffer logins;
    struct sl__http_stream *stream;
    struct sl__tar_writer *tar;
    bool cut_off; /* the engine stopped taking the context, and its reply will say why */

    char line[LONGEST_LINE + 1]; /* of output, which rows cut anywhere */
    size_t line_size;
    bool in_escape;
    uint64_t step; /* from 1, or 0 before the first */
    uint64_t steps;
    bool step_pulls;
    struct sl__buffer tail; /* the step's last lines */
};

static struct sl__build_tag tag_of(const struct sl__sha256 *digest)
{
    struct sl__build_tag tag;

    snprintf(tag.text, sizeof tag.text, "sandloop-build:%s", digest->text);
    return tag;
}

sl_status sl__build_tag(struct sl__build_tag *out, const char *dockerfile, sl_error *err)
{
    struct sl__sha256 digest;
    sl_status rc = sl__context_read(&digest, dockerfile, NULL, NULL, err);

    if (rc == SL_OK)
        *out = tag_of(&digest);
    return rc;
}

/* ---- Sending the context ---- */

static sl_status send_piece(void *context, sl_bytes piece, sl_error *err)
{
    struct build *build = context;
    sl_status rc = sl__http_write(build->stream, piece, SL_FOREVER, err);

    build->cut_off = rc != SL_OK;
    *build->fetch->moved_at = sl_now();
    return rc;
}

static sl_status send_event(void *context, const struct sl__tree_event *event, sl_error *err)
{
    const struct build *build = context;

    return sl__tar_write(build->tar, event, err);
}

static sl_status send_context(void *context, sl_error *err)
{
    struct build *build = context;
    struct sl__tar_opts opts = {.write = send_piece, .context = build};
    struct sl__sha256 digest;
    sl_status rc = sl__tar_writer_open(&build->tar, &opts, err);

    if (rc == SL_OK)
        rc = sl__context_read(&digest, build->fetch->subject, send_event, build, err);
    /* The engine builds nothing from an archive that is cut, so a tag never names other content. */
    if (rc == SL_OK && !sl__same(tag_of(&digest).text, build->tag->text))
        rc = sl__with_fault(err, SL_FAULT_REJECTED,
                            sl_fail(err, SL_EFILE, "its folder changed while it was read"));
    if (rc == SL_OK)
        rc = sl__tar_write(build->tar, &(struct sl__tree_event){.type = SL__TREE_END}, err);
    if (rc == SL_OK)
        build->cut_off = sl__http_finish(build->stream, SL_FOREVER, NULL) != SL_OK;
    sl__tar_writer_close(build->tar);
    return build->cut_off ? SL_OK : rc;
}

/* ---- Following the output ---- */

/* Docker writes "Step 2/5 : RUN ...", and Podman "STEP 2/5: RUN ...", perhaps after "[1/2] ". */
static void notice_step(struct build *build)
{
    char lower[sizeof build->line] = "";
    uint32_t step;
    uint32_t steps;

    sl__ascii_copy_lower(lower, sizeof lower, sl__text(build->line));

    sl_bytes rest = sl__text(lower);
    if (sl__ascii_skip(&rest, "[")) {
        sl__ascii_take(&rest, "]");
        sl__ascii_skip(&rest, "] ");
    }
    if (!sl__ascii_skip(&rest, "step ") ||
        !sl__ascii_number(&step, sl__ascii_take(&rest, "/"), UINT32_MAX) ||
        !sl__ascii_skip(&rest, "/") ||
        !sl__ascii_number(&steps, sl__ascii_take(&rest, " :"), UINT32_MAX) ||
        !(sl__ascii_skip(&rest, " : ") || sl__ascii_skip(&rest, ": ")) || step == 0 || step > steps)
        return;
    build->step = step;
    build->steps = steps;
    build->step_pulls = sl__ascii_skip(&rest, "from ");
    sl__buffer_truncate(&build->tail, 0);
}

static void remember_line(struct build *build)
{
    struct sl__buffer *tail = &build->tail;

    if (strstr(build->line, " ---> ") == build->line) /* the builder's notes on its containers */
        return;
    sl__buffer_printf(tail, "%s%s", tail->size ? " | " : "", build->line);
    sl__buffer_consume(tail, tail->size - sl__utf8_tail(sl__buffer_bytes(tail), LONGEST_TAIL).size);
}

static void end_line(struct build *build)
{
    if (build->line_size == 0)
        return;
    build->line[build->line_size] = '\0';
    build->line_size = 0;
    notice_step(build);
    remember_line(build);
    sl__fetch_report(build->fetch, build->step ? build->step - 1 : 0, build->steps, "%s",
                     build->line);
}

/* Docker colours what a step writes to stderr. Colours and other controls are dropped. */
static void take_output(struct build *build, const char *text)
{
    for (; *text; text++) {
        unsigned char byte = (unsigned char)*text;

        if (byte == '\n' || byte == '\r') {
            build->in_escape = false;
            end_line(build);
        } else if (build->in_escape || byte == '\033') {
            build->in_escape = byte < '@' || byte == '[';
        } else if (byte >= ' ' || byte == '\t') {
            build->line[build->line_size++] = (char)SL_MAX(byte, ' ');
        }
        if (build->line_size == LONGEST_LINE)
            end_line(build);
    }
}

static bool is_syntax_error(const char *words)
{
    return strcasestr(words, "dockerfile parse error") || strcasestr(words, "unknown instruction");
}

/* Only FROM talks to a registry. What any other step says, such as "not found", is its own. */
static sl_status fail_step(const struct build *build, const char *complaint, sl_error *err)
{
    sl_bytes words = sl__utf8_head(sl__text(complaint), LONGEST_COMPLAINT);

    if (build->step_pulls) {
        sl_fail(err, SL_EPROVIDER, "the engine says: %s", complaint);
        sl__error_classify(err, SL_FAULT_AMBIGUOUS);
        return sl__fetch_diagnose(err, build->logins.size > 0);
    }
    if (build->step == 0 && is_syntax_error(complaint))
        return sl_fail(err, SL_ETEMPLATE, "%s", complaint);
    sl_fail(err, SL_ECREATE, "%.*s%s%s", (int)words.size, words.data,
            build->tail.size ? "; its last lines: " : "", sl__buffer_bytes(&build->tail).data);
    sl__error_suggest(err, "Correct the step that the message names.");
    return SL_ECREATE;
}

static sl_status on_row(void *context, const struct sl__value *row,
                        struct sl__arena *arena SL_UNUSED, sl_error *err)
{
    struct build *build = context;
    const char *complaint = sl__fetch_complaint(row);

    take_output(build, sl__member(row, "stream"));
    *build->fetch->moved_at = sl_now();
    if (!complaint)
        return SL_OK;
    end_line(build);
    return fail_step(build, complaint, err);
}

/* It runs beside the upload, since the engine may answer, or refuse, before that has ended. */
static sl_status follow_output(void *context, sl_error *err)
{
    struct build *build = context;
    sl_status rc = sl__api_await(&build->fetch->engine->api, build->stream, SL_FOREVER, err);

    if (rc == SL_EPROVIDER && is_syntax_error(err->message))
        return sl_fail(err, SL_ETEMPLATE, "%s", err->message);
    if (rc == SL_OK)
        rc = sl__api_read_rows(build->stream, on_row, build, SL_FOREVER, err);
    end_line(build);
    return rc;
}

/* ---- The request ---- */

static sl_status start(struct build *build, sl_error *err)
{
    struct sl__engine_request request = {
        .method = "POST",
        .target = sl__engine_path("/build?rm=1&forcerm=1"),
        .type = "application/x-tar",
        .headers = SL_HTTP_HEADERS({"X-Registry-Config", build->logins.data}),
        .upload = SL_UPLOAD_CHUNKED,
    };

    sl__url_add_query(&request.target.text, "t", build->tag->text);
    sl__url_add_query(&request.target.text, "dockerfile",
                      sl__context_dockerfile(build->fetch->subject));
    return sl__engine_start(&build->stream, build->fetch->engine, request,
                            sl_after_ms(build->fetch->silence_ms), err);
}

sl_status sl__build(const struct sl__fetch *fetch, const struct sl__build_tag *tag, sl_error *err)
{
    static const sl_task_fn tasks[] = {send_context, follow_output, NULL};
    struct build build = {.fetch = fetch, .tag = tag};

    sl__fetch_report(fetch, 0, 0, "building %s", fetch->subject);

    sl_status rc = sl__credentials_all(&build.logins, fetch, err);
    if (rc == SL_OK)
        rc = start(&build, err);
    if (rc == SL_OK)
        rc = sl__fetch_supervise(fetch, tasks, &build, err);
    sl__http_stream_close(build.stream); /* which stops a build that has not ended */
    if (rc != SL_OK)
        sl__error_wrap(err, "build %s", fetch->subject);
    sl__fetch_report(fetch, 1, 1, "%s %s", rc == SL_OK ? "built" : "could not build",
                     fetch->subject);
    sl__buffer_free(&build.logins);
    sl__buffer_free(&build.tail);
    return rc;
}
