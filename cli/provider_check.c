/* sandloop provider check */
#include "cli/check/trial.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "feedback/colour.h"
#include "feedback/escape.h"
#include "runtime/error.h"
#include "sweep/guess.h"

static const struct sl__flag only_flag = {"--only", .value = "NAME", .repeats = true,
                                          .help = "run a check, or a group such as files"};

static const struct check *const groups[] = {output_checks, ending_checks, command_checks,
                                             file_checks,   limit_checks,  terminal_checks,
                                             library_checks};

static const char *const verdict_names[] = {
    [CHECK_PASSED] = "passed", [CHECK_REFUSED] = "refused", [CHECK_FAILED] = "failed"};

struct suite {
    struct sl__console *console;
    const char *const *only;
    struct sl__sandbox_choice choice;
    sl_provider *provider;
    uint64_t capabilities;
    struct sl__json_writer json;
    size_t counts[SL_COUNT(verdict_names)];
};

/* All the groups as one table: NULL once `index` is past its end. */
static const struct check *check_at(size_t index)
{
    for (size_t i = 0; i < SL_COUNT(groups); i++) {
        for (const struct check *check = groups[i]; check->name; check++) {
            if (index-- == 0)
                return check;
        }
    }
    return NULL;
}

static bool names_check(const char *name, const struct check *check)
{
    size_t length = strlen(name);

    return strncmp(check->name, name, length) == 0 &&
           (check->name[length] == '\0' || check->name[length] == '.');
}

static bool is_wanted(const struct suite *suite, const struct check *check)
{
    for (const char *const *name = suite->only; *name; name++) {
        if (names_check(*name, check))
            return true;
    }
    return !suite->only[0];
}

static sl_status require_check(const char *name, sl_error *err)
{
    struct sl__guess guess = {.wrong = sl__text(name)};
    const struct check *check;

    for (size_t i = 0; (check = check_at(i)); i++) {
        if (names_check(name, check))
            return SL_OK;
        sl__guess_try(&guess, check->name);
    }
    sl_fail(err, SL_EINVAL, "--only: there is no check or group `%s`", name);
    sl__error_suggest(err, "A run without --only shows every name.");
    if (guess.best)
        sl__guess_suggest(&guess, "checks", err);
    return SL_EINVAL;
}

/* A provider that cannot make a plain sandbox gives one error, rather than one for each check. */
static sl_status learn_capabilities(struct suite *suite, sl_error *err)
{
    sl_sandbox *box;
    sl_status rc = sl_sandbox_open(&box, suite->provider, &suite->choice.opts,
                                   sl_after_ms(SL_CLI_CREATE_MS), err);

    if (rc != SL_OK)
        return rc;
    suite->capabilities = sl_sandbox_capabilities(box);
    return sl_sandbox_close(box, err);
}

static void put_line(struct sl__console *console, const struct check *check,
                     enum check_verdict verdict, const sl_error *why)
{
    static const enum sl__colour colours[] = {
        [CHECK_PASSED] = SL_GREEN, [CHECK_REFUSED] = SL_YELLOW, [CHECK_FAILED] = SL_RED};
    struct sl__buffer *out = &console->text;

    sl__paint(out, console->colour, colours[verdict], verdict_names[verdict]);
    sl__buffer_printf(out, "%s %-24s", verdict == CHECK_REFUSED ? "" : " ", check->name);
    if (verdict == CHECK_REFUSED)
        sl__buffer_printf(out, "no `%s` capability, and asking for it is %s",
                          sl_capability_name(check->needs),
                          sl_status_describe(SL_EUNSUPPORTED)->code);
    else
        sl__buffer_puts(out, check->promise);
    if (verdict == CHECK_FAILED) {
        sl__buffer_printf(out, "\n        %s: ", sl_status_describe(why->status)->code);
        sl__escape(out, why->message);
    }
}

static sl_status run_check(struct suite *suite, const struct check *check, sl_error *err)
{
    struct sl__json_writer *json = &suite->json;
    sl_deadline start = sl_now();
    sl_error why;
    enum check_verdict verdict =
        check_run(check, suite->provider, &suite->choice.opts, suite->capabilities, &why);

    if (sl_cancelled())
        return sl__explain(err, SL_ECANCELED);
    suite->counts[verdict]++;
    if (!suite->console->json) {
        put_line(suite->console, check, verdict, &why);
        return sl__console_print(suite->console, err);
    }
    sl__json_begin_object(json, NULL);
    sl__json_string(json, "name", check->name);
    sl__json_string(json, "promise", check->promise);
    sl__json_string(json, "needs", sl_capability_name(check->needs));
    sl__json_string(json, "verdict", verdict_names[verdict]);
    sl__json_uint(json, "duration_ms", sl_now() - start);
    if (verdict == CHECK_FAILED)
        sl__error_json(json, "error", &why);
    sl__json_end_object(json);
    return SL_OK;
}

static sl_status run_suite(struct suite *suite, sl_error *err)
{
    struct sl__console *console = suite->console;
    struct sl__json_writer *json = &suite->json;
    const struct check *check;
    sl_status rc = SL_OK;

    if (console->json) {
        sl__console_begin_object(json);
        sl__json_string(json, "provider", suite->choice.provider);
        sl__json_begin_array(json, "checks");
    }
    for (size_t i = 0; rc == SL_OK && (check = check_at(i)); i++) {
        if (is_wanted(suite, check))
            rc = run_check(suite, check, err);
    }
    if (rc != SL_OK)
        return rc;

    if (console->json) {
        sl__json_end_array(json);
        for (size_t verdict = 0; verdict < SL_COUNT(verdict_names); verdict++)
            sl__json_uint(json, verdict_names[verdict], suite->counts[verdict]);
        sl__json_end_object(json);
    } else {
        sl__buffer_printf(&console->text,
                          "\n%s: %zu passed, %zu refused as unsupported, %zu failed",
                          sl_provider_describe(suite->provider)->name, suite->counts[CHECK_PASSED],
                          suite->counts[CHECK_REFUSED], suite->counts[CHECK_FAILED]);
    }
    return sl__console_print(console, err);
}

static sl_status check_provider(struct sl__cli *cli, sl_error *err)
{
    struct suite suite = {
        .console = &cli->console,
        .only = sl__args_values(&cli->args, &only_flag, 0, &cli->arena),
        .json = sl__console_json(&cli->console),
    };

    if (!suite.only)
        return sl__no_memory(err);
    sl_status rc = sl__option_sandbox(&suite.choice, cli, cli->args.operands[0], err);
    for (const char *const *name = suite.only; rc == SL_OK && *name; name++)
        rc = require_check(*name, err);
    if (rc == SL_OK)
        rc = sl__cli_open_provider(&suite.provider, cli, suite.choice.provider, err);
    if (rc == SL_OK)
        rc = learn_capabilities(&suite, err);
    if (rc == SL_OK)
        rc = run_suite(&suite, err);
    if (suite.counts[CHECK_FAILED] > 0)
        cli->exit_status = sl_status_describe(SL_EPROVIDER)->exit_status;
    return sl__cli_close_provider(cli, suite.provider, rc, err);
}

const struct sl__subcommand sl__provider_check_command = {
    .name = "provider check",
    .operands = "NAME",
    .summary = "Run the conformance suite on a provider",
    .details = "Each check has a fresh sandbox, which needs sh and busybox's tools. Where the\n"
               "provider lacks a capability, the check is that asking for it is refused.\n"
               "The exit status is 1 if any check fails.\n",
    .flags = (const struct sl__flag *const[]){&only_flag, &sl__set_flag, &sl__image_flag,
                                              &sl__profile_flag, &sl__json_flag, NULL},
    .least_operands = 1,
    .most_operands = 1,
    .run = check_provider,
};
