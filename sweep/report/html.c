/* The page: the files of page/, around the run as JSON. page/data.js reads what is written here. */
#include "formats/base64.h"
#include "formats/host_file.h"
#include "runtime/error.h"
#include "sweep/report/assets.h"
#include "sweep/report/excerpt.h"
#include "sweep/report/fields.h"
#include "sweep/report/formats.h"
#include "sweep/report/text.h"

#include <mbedtls/md.h>

#define ATTEMPTS_A_CHUNK 500

/* Past this many causes, a new one is told only by its verdict and reason. */
#define MOST_SIGNS 1000

struct page {
    const struct sl__merged *merged;
    struct sl__buffer *out;
    struct sl__allowance allowance;

    /* Arrays that are being filled. The first two have an item for each attempt of a chunk. */
    struct sl__json_writer numbers;
    struct sl__json_writer texts;
    struct sl__json_writer causes;
    size_t in_chunk;
    struct sl__map cause_numbers; /* from 1 */
    struct sl__buffer scratch;
};

/* Move what `json` has written into a script element. */
static void put_data(struct sl__buffer *out, const char *attribute, struct sl__json_writer *json)
{
    sl__buffer_printf(out, "<script type=\"application/json\"%s>", attribute);
    sl__script_json(out, sl__buffer_bytes(json->out));
    sl__buffer_puts(out, "</script>\n");
    if (json->out->status != SL_OK)
        out->status = json->out->status;
    sl__buffer_truncate(json->out, 0);
    *json = (struct sl__json_writer){json->out};
}

static void put_hash(struct sl__buffer *out, const char *directive, const char *source)
{
    unsigned char hash[32];

    if (mbedtls_md(mbedtls_md_info_from_type(MBEDTLS_MD_SHA256), (const unsigned char *)source,
                   strlen(source), hash) != 0) {
        out->status = SL_ENOMEM;
        return;
    }
    sl__buffer_printf(out, "; %s 'sha256-", directive);
    sl__base64_encode(out, (sl_bytes){(const char *)hash, sizeof hash});
    sl__buffer_puts(out, "'");
}

/* The policy lets the page run its own script and style, and load or send nothing. */
static void put_head(struct sl__buffer *out)
{
    sl__buffer_puts(out,
                    "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
                    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
                    "base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'");
    put_hash(out, "script-src", sl__page_script);
    put_hash(out, "style-src", sl__page_style);
    sl__buffer_printf(
        out,
        "\">\n<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
        "<title>sandloop</title>\n<style>%s</style>\n%s",
        sl__page_style, sl__page_body);
}

static sl_bytes cause_key(struct page *page, const char *verdict, const char *reason,
                          const char *sign)
{
    sl__buffer_truncate(&page->scratch, 0);
    if (sl__buffer_printf(&page->scratch, "%s\n%s\n%s", verdict, reason, sign) != SL_OK)
        page->out->status = SL_ENOMEM;
    return sl__buffer_bytes(&page->scratch);
}

/* Its index among the causes, or -1. */
static int64_t cause_of(struct page *page, const struct sl__shown_attempt *attempt)
{
    if (attempt->mark.verdict == SL_VERDICT_PASSED)
        return -1;

    const char *verdict = sl_verdict_name(attempt->mark.verdict);
    const char *reason = sl__field_text(attempt->line, "reason").data;
    struct sl__sign sign = sl__attempt_sign(attempt);

    if (page->cause_numbers.count >= MOST_SIGNS && *sign.text &&
        !sl__map_get(&page->cause_numbers, cause_key(page, verdict, reason, sign.text)))
        sign = (struct sl__sign){"(others)"};

    uint64_t *number =
        sl__map_put(&page->cause_numbers, cause_key(page, verdict, reason, sign.text));
    if (!number) {
        page->out->status = SL_ENOMEM;
        return -1;
    }
    if (*number == 0) {
        *number = page->cause_numbers.count;
        sl__json_begin_object(&page->causes, NULL);
        sl__json_string(&page->causes, "verdict", verdict);
        sl__json_string(&page->causes, "reason", reason);
        sl__json_string(&page->causes, "sign", sign.text);
        sl__json_end_object(&page->causes);
    }
    return (int64_t)*number - 1;
}

static void put_digits(struct sl__json_writer *json, const struct sl__value *map, const char *key)
{
    const char *digits = sl__field_digits(map, key);

    sl__json_raw(json, NULL, sl__text(*digits ? digits : "0"));
}

static void put_numbers(struct page *page, const struct sl__shown_attempt *attempt)
{
    struct sl__json_writer *json = &page->numbers;
    const struct sl__value *ms = sl__value_get(attempt->line, "ms");

    sl__json_begin_array(json, NULL);
    sl__json_uint(json, NULL, attempt->variant);
    sl__json_uint(json, NULL, attempt->key.task);
    sl__json_uint(json, NULL, attempt->key.sample);
    sl__json_uint(json, NULL, attempt->key.repeat);
    sl__json_uint(json, NULL, attempt->mark.verdict);
    sl__json_uint(json, NULL, attempt->mark.starved);
    sl__json_int(json, NULL, cause_of(page, attempt));
    put_digits(json, attempt->line, "finished");
    sl__json_begin_array(json, NULL);
    for (enum sl__phase phase = 0; phase < SL_PHASE_COUNT; phase++)
        put_digits(json, ms, sl__phase_name(phase));
    sl__json_end_array(json);
    sl__json_end_array(json);
}

static void copy_field(struct sl__json_writer *json, const struct sl__value *line, const char *key)
{
    const struct sl__value *value = sl__value_get(line, key);

    if (value)
        sl__json_value(json, key, value);
}

/* What goes without saying is left out, since it would be said for every attempt. */
static void put_texts(struct page *page, const struct sl__shown_attempt *attempt)
{
    struct sl__json_writer *json = &page->texts;
    const struct sl__value *line = attempt->line;

    sl__json_begin_object(json, NULL);
    if (attempt->mark.verdict != SL_VERDICT_PASSED) {
        copy_field(json, line, "message");
        copy_field(json, line, "phase");
        copy_field(json, line, "exit_code");
        copy_field(json, line, "signal");
    }
    if (page->merged->has_rewards)
        copy_field(json, line, "reward");
    if (sl__field_number(line, "tries") > 1)
        copy_field(json, line, "tries");
    copy_field(json, line, "cases");
    copy_field(json, line, "agent");
    copy_field(json, line, "files");
    copy_field(json, line, "kept");
    sl__json_excerpts(json, attempt, page->allowance);
    sl__json_end_object(json);
}

static void end_chunk(struct page *page)
{
    if (page->in_chunk == 0)
        return;
    sl__json_end_array(&page->numbers);
    sl__json_end_array(&page->texts);
    put_data(page->out, " class=\"attempts\"", &page->numbers);
    put_data(page->out, "", &page->texts);
    page->in_chunk = 0;
}

static void put_attempt(void *context, const struct sl__shown_attempt *attempt)
{
    struct page *page = context;

    if (!attempt->line)
        return;
    if (page->in_chunk++ == 0) {
        sl__json_begin_array(&page->numbers, NULL);
        sl__json_begin_array(&page->texts, NULL);
    }
    put_numbers(page, attempt);
    put_texts(page, attempt);
    if (page->in_chunk == ATTEMPTS_A_CHUNK || page->texts.out->size > SL_MIB)
        end_chunk(page);
}

static void put_scores(struct sl__json_writer *json, const struct sl__score *score)
{
    sl__json_begin_array(json, "scores");
    for (size_t i = 0; i < score->k_count; i++) {
        const struct sl__pass_at_k *pass = &score->pass_at_k[i];

        sl__json_begin_object(json, NULL);
        sl__json_uint(json, "k", pass->k);
        sl__json_double(json, "value", pass->estimate.value);
        sl__json_double(json, "low", pass->estimate.low);
        sl__json_double(json, "high", pass->estimate.high);
        sl__json_string(json, "left_out", pass->left_out);
        sl__json_end_object(json);
    }
    sl__json_end_array(json);
}

static void put_variant(struct sl__json_writer *json, const struct sl__ledger *ledger,
                        const struct sl__score *score)
{
    sl__json_begin_object(json, NULL);
    sl__json_string(json, "name", ledger->variant);
    sl__json_counts(json, score);
    sl__json_uint(json, "missing", score->missing);
    sl__json_double(json, "mean_reward", score->reward.value);
    put_scores(json, score);
    sl__json_begin_array(json, "tasks");
    for (size_t i = 0; i < ledger->task_count; i++) {
        sl__json_begin_array(json, NULL);
        sl__json_bytes(json, NULL, ledger->tasks[i].id->text);
        sl__json_uint(json, NULL, ledger->tasks[i].samples);
        sl__json_end_array(json);
    }
    sl__json_end_array(json);
    sl__json_end_object(json);
}

/* Not the rows of a job that has them inline, nor this machine's paths. */
static void put_manifest(struct sl__json_writer *json, const struct sl__value *manifest)
{
    static const char *const keys[] = {"name", "sandloop", "started", "sha256", "provider"};

    sl__json_begin_object(json, "manifest");
    for (size_t i = 0; i < SL_COUNT(keys); i++)
        copy_field(json, manifest, keys[i]);
    sl__json_begin_object(json, "job");
    SL_VALUE_EACH (member, sl__value_get(manifest, "job")) {
        if (!sl__same(member->key.data, "tasks") && !sl__same(member->key.data, "samples"))
            sl__json_value(json, member->key.data, member);
    }
    sl__json_end_object(json);
    sl__json_end_object(json);
}

static void put_run(struct page *page)
{
    const struct sl__merged *merged = page->merged;
    struct sl__json_writer *json = &page->texts;

    sl__json_begin_object(json, NULL);
    put_manifest(json, merged->folders[0].manifest);
    sl__json_uint(json, "folders", merged->folder_count);
    sl__json_uint(json, "repeat", merged->folders[0].repeat);
    sl__json_bool(json, "has_rewards", merged->has_rewards);
    sl__json_begin_array(json, "notes");
    for (size_t i = 0; i < merged->note_count; i++)
        sl__json_string(json, NULL, merged->notes[i].text);
    if (SL_MIN(page->allowance.passed, page->allowance.others) != SIZE_MAX)
        sl__json_string(
            json, NULL,
            "Long output is cut to keep this page quick, and search sees only what is kept.");
    sl__json_end_array(json);
    sl__json_begin_array(json, "phases");
    for (enum sl__phase phase = 0; phase < SL_PHASE_COUNT; phase++)
        sl__json_string(json, NULL, sl__phase_name(phase));
    sl__json_end_array(json);
    sl__json_begin_array(json, "variants");
    for (size_t i = 0; i < merged->variant_count; i++)
        put_variant(json, &merged->ledgers[i], sl__merged_score(merged, i));
    sl__json_end_array(json);
    sl__json_end_object(json);
    put_data(page->out, " id=\"run\"", json);
}

static sl_status begin_page(void *context, sl_error *err SL_UNUSED)
{
    struct page *page = context;

    page->allowance =
        sl__allowance_for(page->merged->slots, page->merged->slot_count, SL_PAGE_OUTPUT);
    put_head(page->out);
    put_run(page);
    sl__json_begin_array(&page->causes, NULL);
    return SL_OK;
}

static void end_page(struct page *page)
{
    end_chunk(page);
    sl__json_end_array(&page->causes);
    put_data(page->out, " id=\"cause-list\"", &page->causes);
    sl__buffer_printf(page->out, "<script>%s</script>\n</html>\n", sl__page_script);
}

sl_status sl__report_html(struct sl__draft *draft, const struct sl__report *report, sl_error *err)
{
    struct sl__buffer arrays[3] = {0};
    struct page page = {report->merged, &draft->text, .numbers.out = &arrays[0],
                        .texts.out = &arrays[1], .causes.out = &arrays[2]};
    sl_status rc = sl__offload_step(begin_page, &page, err);

    for (size_t i = 0; rc == SL_OK && i < page.merged->variant_count; i++)
        rc = sl__attempts_visit(page.merged, i, draft, put_attempt, &page, err);
    if (rc == SL_OK)
        end_page(&page);
    for (size_t i = 0; i < SL_COUNT(arrays); i++)
        sl__buffer_free(&arrays[i]);
    sl__map_free(&page.cause_numbers);
    sl__buffer_free(&page.scratch);
    return rc;
}
