#include "sweep/preview.h"

#include "feedback/mask.h"
#include "formats/units.h"
#include "runtime/error.h"
#include "sweep/plan_fields.h"
#include "sweep/sweep.h"

/* As long as a real one. */
#define NONCE "0123456789abcdef0123456789abcdef"

/* A failure sticks to `status`. */
struct preview {
    struct sl__json_writer json;
    struct sl__scene scene;
    struct sl__result result;
    sl_status status;
    sl_error *err;
};

static void put_text(struct preview *preview, const char *key, sl_bytes text)
{
    sl_capture masked = {text.data, text.size};

    sl__mask_capture(&masked, &preview->result.arena, preview->scene.plan->secrets);
    sl__json_bytes(&preview->json, key, (sl_bytes){masked.data, masked.size});
}

static void put_string(struct preview *preview, const char *key, const char *text)
{
    if (text)
        put_text(preview, key, sl__text(text));
}

static void put_strings(struct preview *preview, const char *key, const char *const *texts)
{
    if (!texts)
        return;
    sl__json_begin_array(&preview->json, key);
    for (; *texts; texts++)
        put_string(preview, NULL, *texts);
    sl__json_end_array(&preview->json);
}

static void put_filled(struct preview *preview, const char *key, const struct sl__template *text)
{
    sl_bytes filled;

    if (!text || preview->status != SL_OK || !sl__scene_can_fill(&preview->scene, text))
        return;
    preview->status = sl__scene_fill(&filled, &preview->scene, text, preview->err);
    put_text(preview, key, filled);
}

static void put_entries(struct preview *preview, const char *key, struct sl__entries entries)
{
    if (entries.count == 0)
        return;
    sl__json_begin_object(&preview->json, key);
    for (const struct sl__entry *entry = entries.items; entries.count-- > 0; entry++) {
        put_string(preview, entry->name, entry->host_path);
        put_filled(preview, entry->name, entry->text);
    }
    sl__json_end_object(&preview->json);
}

static void put_pass(struct preview *preview, const struct sl__pass *pass)
{
    if (!pass->given)
        return;
    sl__json_begin_object(&preview->json, "pass");
    put_filled(preview, "exit", pass->exit_code);
    put_filled(preview, "stdout_contains", pass->contains);
    put_filled(preview, "stdout_equals", pass->equals);
    sl__json_end_object(&preview->json);
}

static void put_command(struct preview *preview, const char *key,
                        const struct sl__job_command *command)
{
    sl__json_begin_object(&preview->json, key);
    put_string(preview, "shell", command->shell);
    if (command->argv) {
        sl__json_begin_array(&preview->json, "argv");
        for (const struct sl__template **word = command->argv; *word; word++)
            put_filled(preview, NULL, *word);
        sl__json_end_array(&preview->json);
    }
    put_string(preview, "user", command->user);
    put_string(preview, "cwd", command->cwd);
    put_entries(preview, "env", command->env);
    put_strings(preview, "secrets",
                command->secrets && *command->secrets ? command->secrets : NULL);
    put_filled(preview, "stdin", command->input);
    if (command->timeout_ms)
        put_string(preview, "timeout", sl__duration_text(command->timeout_ms).text);
    put_pass(preview, &command->pass);
    sl__json_end_object(&preview->json);
}

static void put_commands(struct preview *preview, const char *key, struct sl__job_commands commands)
{
    if (commands.count == 0)
        return;
    sl__json_begin_array(&preview->json, key);
    for (size_t i = 0; i < commands.count; i++)
        put_command(preview, NULL, &commands.items[i]);
    sl__json_end_array(&preview->json);
}

static void put_grade(struct preview *preview, const struct sl__grade *grade)
{
    if (grade->run.count == 0)
        return;
    sl__json_begin_object(&preview->json, "grade");
    sl__json_bool(&preview->json, "kill", grade->kill);
    sl__json_bool(&preview->json, "fresh", grade->fresh);
    put_strings(preview, "carry", grade->carry);
    put_entries(preview, "copy", grade->copies);
    put_entries(preview, "files", grade->files);
    put_command(preview, "run", grade->run.items);
    put_string(preview, "reward", grade->reward);
    sl__json_end_object(&preview->json);
}

static void put_plan(struct preview *preview, const struct sl__plan *plan)
{
    put_string(preview, "provider", plan->sandbox.provider);
    put_string(preview, "image", plan->sandbox.opts.image);
    put_entries(preview, "env", plan->env);
    put_commands(preview, "prepare", plan->prepare);
    put_string(preview, "repo", plan->agent.repo.host_path);
    put_entries(preview, "unpack", plan->archives);
    put_entries(preview, "copy", plan->copies);
    put_entries(preview, "files", plan->files);
    put_commands(preview, "setup", plan->setup);
    put_commands(preview, "build", plan->build);
    put_string(preview, "agent", plan->agent.name);
    put_string(preview, "model", plan->agent.model);
    if (plan->run.count > 0)
        put_command(preview, "run", plan->run.items);
    put_grade(preview, &plan->grade);
    put_strings(preview, "collect", plan->collect);
    put_commands(preview, "teardown", plan->teardown);
}

static sl_status describe(struct sl__buffer *out, struct sl__sweep *sweep,
                          const struct sl__sample *sample, const struct sl__value *id,
                          sl_error *err)
{
    const struct sl__variant *variant = sweep->stages->variant;
    struct preview preview = {{.out = out, .pretty = true}, .err = err};
    struct sl__scene *scene = &preview.scene;
    uint64_t planned = 0;

    for (size_t i = 0; i < sweep->job->variant_count; i++)
        planned += sweep->ledgers[i].counts.planned;
    *scene = (struct sl__scene){
        sweep->stages, NULL, {sample->task, sample->row, NONCE}, &preview.result};
    sl__json_begin_object(&preview.json, NULL);
    sl__json_uint(&preview.json, "format", SL_RUN_FORMAT);
    if (!sweep->job->streamed)
        sl__json_uint(&preview.json, "planned", planned);
    sl__json_value(&preview.json, "task", id);
    if (variant->name)
        sl__json_string(&preview.json, "variant", variant->name);
    if (variant->plan.cases) {
        const struct sl__value *cases = sl__plan_cases(&variant->plan, &scene->fields);

        sl__json_uint(&preview.json, "cases", sl__value_count(cases));
        scene->fields.test_case = cases->first;
    }
    preview.status =
        sl__variant_plan(&scene->plan, variant, &scene->fields, &preview.result.arena, err);
    if (preview.status == SL_OK)
        put_plan(&preview, scene->plan);
    sl__json_end_object(&preview.json);
    if (preview.status == SL_OK && (preview.result.arena.failed || out->status != SL_OK))
        preview.status = sl__no_memory(err);
    sl__result_free(&preview.result);
    return preview.status;
}

static sl_status refuse_nothing(sl_error *err)
{
    sl_fail(err, SL_EDATA, "there is no attempt to show");
    sl__error_suggest(err, "Give a sample of a task that is selected.");
    return SL_EDATA;
}

static sl_status describe_first_stored(struct sl__buffer *out, struct sl__sweep *sweep,
                                       sl_error *err)
{
    struct sl__data *data = sweep->stages->data;
    struct sl__sample *sample = NULL;
    sl_status rc = sl__data_rewind(data, err);

    while (rc == SL_OK && (rc = sl__data_next(&sample, data, err)) == SL_OK && sample &&
           sl__selected_index(&sweep->opts->selection, sample->position) == SL_NO_TASK)
        sl__sample_release(sample);
    if (rc == SL_OK)
        rc = sample ? describe(out, sweep, sample, data->tasks[sample->position].id, err)
                    : refuse_nothing(err);
    sl__sample_release(sample);
    return rc;
}

struct first_row {
    struct sl__buffer *out;
    struct sl__sweep *sweep;
    bool seen;
};

static sl_status describe_row(void *context, struct sl__row_line *line, sl_error *err)
{
    struct first_row *first = context;
    const struct sl__stage *stage = first->sweep->stages;
    const struct sl__value *id = NULL;
    const struct sl__task *task = NULL;

    if (first->seen)
        return SL_OK;
    first->seen = true;
    if (!line->row)
        return sl__error_copy(err, &line->problem);

    sl_status rc = sl__data_identify(&id, &task, stage->data, line->row, err);
    struct sl__sample sample = {task ? task->row : line->row, line->row};
    if (rc == SL_OK)
        rc = sl__plan_check(&stage->variant->plan,
                            &(struct sl__fields){sample.task, sample.row, NONCE}, err);
    return rc == SL_OK ? describe(first->out, first->sweep, &sample, id, err) : rc;
}

static sl_status describe_first_streamed(struct sl__buffer *out, struct sl__sweep *sweep,
                                         sl_error *err)
{
    struct first_row first = {out, sweep};
    struct sl__row_lines lines = {.on_line = describe_row, &first};
    sl_status rc = sl__sweep_read_stream(sweep, lines, &first.seen, err);

    return rc == SL_OK && !first.seen ? refuse_nothing(err) : rc;
}

sl_status sl__preview(struct sl__buffer *out, const struct sl__job *job,
                      const struct sl__run_opts *opts, sl_error *err)
{
    struct sl__sweep sweep = {job, opts};
    sl_status rc = sl__sweep_load(&sweep, err);

    if (rc == SL_OK && job->warning)
        sl__warn(&(struct sl__origin){opts->sink}, "job", "%s", job->warning);
    if (rc == SL_OK)
        rc = (job->streamed ? describe_first_streamed : describe_first_stored)(out, &sweep, err);
    if (rc != SL_OK)
        sl__mask_error(err, job->secrets);
    sl__sweep_free(&sweep);
    return rc;
}
