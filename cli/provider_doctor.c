/* sandloop provider doctor */
#include "cli/commands.h"
#include "cli/options.h"
#include "feedback/colour.h"
#include "feedback/escape.h"
#include "formats/units.h"
#include "runtime/error.h"
#include "runtime/task.h"

#define GREETING "hello from the sandbox"

struct patient {
    struct sl__cli *cli;
    struct sl__sandbox_choice choice;
    sl_provider *provider;
    sl_sandbox *box;
    const char *const *facts;
};

static sl_status open_provider(struct patient *patient, sl_error *err)
{
    struct sl__cli *cli = patient->cli;
    sl_status rc = sl__cli_open_provider(&patient->provider, cli, patient->choice.provider, err);

    if (rc != SL_OK)
        return rc;
    patient->facts = sl__arena_strings(&cli->arena, sl_provider_describe(patient->provider)->facts);
    return cli->arena.failed ? sl__no_memory(err) : SL_OK;
}

static sl_status create_sandbox(struct patient *patient, sl_error *err)
{
    return sl_sandbox_open(&patient->box, patient->provider, &patient->choice.opts,
                           sl_after_ms(SL_CLI_CREATE_MS), err);
}

static sl_status run_a_command(struct patient *patient, sl_error *err)
{
    sl_exec_opts opts = SL_EXEC_OPTS_INIT;
    sl_exec_result *result;

    opts.shell = "printf '" GREETING "'";
    opts.timeout_ms = 30 * 1000;
    opts.check = true;
    sl_status rc = sl_exec(&result, patient->box, &opts, err);
    if (rc == SL_OK && !sl__same(result->out.data, GREETING))
        rc = sl_fail(err, SL_EPROVIDER, "the command printed `%s`, not `" GREETING "`",
                     result->out.data);
    sl_exec_result_free(result);
    return rc;
}

static sl_status destroy_sandbox(struct patient *patient, sl_error *err)
{
    sl_sandbox *box = patient->box;

    patient->box = NULL;
    return sl_sandbox_close(box, err);
}

/* Each needs the one before it. */
static const struct step {
    const char *name;
    const char *label;
    sl_status (*take)(struct patient *patient, sl_error *err);
} steps[] = {
    {"open", "open the provider", open_provider},
    {"create", "create a sandbox", create_sandbox},
    {"exec", "run a command", run_a_command},
    {"destroy", "destroy the sandbox", destroy_sandbox},
};

/* All that were taken went well, but perhaps the last. */
struct findings {
    size_t taken;
    uint64_t us[SL_COUNT(steps)];
    const sl_error *failure; /* of the last, or NULL */
};

static void put_json(struct sl__json_writer *json, const struct patient *patient,
                     const struct findings *findings)
{
    sl__console_begin_object(json);
    sl__json_string(json, "provider", patient->choice.provider);
    sl__json_bool(json, "ok", !findings->failure);
    sl__json_begin_object(json, "facts");
    for (const char *const *fact = patient->facts; fact && *fact; fact++) {
        size_t length = strcspn(*fact, "=");

        sl__json_key(json, (sl_bytes){*fact, length});
        sl__json_string(json, NULL, *fact + length + ((*fact)[length] == '='));
    }
    sl__json_end_object(json);
    sl__json_begin_array(json, "steps");
    for (size_t i = 0; i < findings->taken; i++) {
        bool failed = findings->failure && i + 1 == findings->taken;

        sl__json_begin_object(json, NULL);
        sl__json_string(json, "name", steps[i].name);
        sl__json_bool(json, "ok", !failed);
        sl__json_uint(json, "duration_ms", findings->us[i] / 1000);
        if (failed)
            sl__error_json(json, "error", findings->failure);
        sl__json_end_object(json);
    }
    sl__json_end_array(json);
    sl__json_end_object(json);
}

static void put_lines(struct sl__console *console, const struct patient *patient,
                      const struct findings *findings)
{
    struct sl__buffer *out = &console->text;

    sl__buffer_puts(out, "provider ");
    sl__escape(out, patient->choice.provider);
    for (const char *const *fact = patient->facts; fact && *fact; fact++) {
        sl__buffer_puts(out, "\n  ");
        sl__escape(out, *fact);
    }
    for (size_t i = 0; i < findings->taken; i++) {
        bool failed = findings->failure && i + 1 == findings->taken;

        sl__buffer_puts(out, "\n");
        sl__paint(out, console->colour, failed ? SL_RED : SL_GREEN, failed ? "FAILED" : "ok    ");
        sl__buffer_printf(out, " %-20s %s", steps[i].label,
                          sl__duration_text((findings->us[i] + 999) / 1000).text);
    }
}

static sl_status doctor(struct sl__cli *cli, sl_error *err)
{
    struct patient patient = {.cli = cli};
    struct findings findings = {0};

    sl_status rc = sl__option_sandbox(&patient.choice, cli, cli->args.operands[0], err);
    if (rc != SL_OK)
        return rc;
    for (; rc == SL_OK && findings.taken < SL_COUNT(steps); findings.taken++) {
        uint64_t start = sl__now_us();

        rc = steps[findings.taken].take(&patient, err);
        findings.us[findings.taken] = sl__now_us() - start;
    }
    sl_sandbox_close(patient.box, NULL);
    rc = sl__cli_close_provider(cli, patient.provider, rc, err);
    findings.failure = rc == SL_OK ? NULL : err;

    struct sl__json_writer json = sl__console_json(&cli->console);
    if (cli->console.json)
        put_json(&json, &patient, &findings);
    else
        put_lines(&cli->console, &patient, &findings);
    sl_status printed = sl__console_print(&cli->console, rc == SL_OK ? err : NULL);
    return rc == SL_OK ? printed : rc;
}

const struct sl__subcommand sl__provider_doctor_command = {
    .name = "provider doctor",
    .operands = "[NAME]",
    .summary = "Find out whether a provider works here, and if not, why",
    .details = "It shows the mechanisms in force, and runs one command in a sandbox.\n"
               "Without NAME, it takes the default provider.\n",
    .flags = (const struct sl__flag *const[]){&sl__set_flag, &sl__image_flag, &sl__profile_flag,
                                              &sl__json_flag, NULL},
    .most_operands = 1,
    .run = doctor,
};
