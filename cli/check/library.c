/* What the library builds on commands and files: checkpoints, sources, hooks, code and ports. */
#include "cli/check/trial.h"
#include "net/http.h"

#include <sandloop/checkpoint.h>
#include <sandloop/code.h>
#include <sandloop/hooks.h>
#include <sandloop/sources.h>

#include <unistd.h>

static void checkpoint(struct trial *t)
{
    sl_bytes saved = {0};

    expect_shell(t,
                 "mkdir -p 'a b/empty'; printf '\\377\\000' >'a b/run'; chmod 755 'a b/run';"
                 " ln -s run 'a b/link'; echo one >single",
                 "");
    if (trial_going(t))
        expect_ok(t, sl_checkpoint_create(&saved, t->box, WORDS("a b", "missing", "single"), NULL,
                                          step_deadline(), &t->call));
    expect_shell(t, "rm -r 'a b'; echo changed >single", "");
    if (trial_going(t))
        expect_ok(t, sl_checkpoint_restore(t->box, saved, NULL, step_deadline(), &t->call));
    expect_shell(t,
                 "cat single; cd 'a b'; readlink link; od -An -tx1 run;"
                 " [ -x run ] && [ -d empty ] && [ ! -e ../missing ]",
                 "one\nrun\n ff 00\n");
    sl_file_free(saved);
}

static void sources(struct trial *t)
{
    sl_sources_opts opts = {sizeof opts, "p", WORDS("py"), .ignore_files = WORDS("test_*")};
    sl_sources *read = NULL;

    expect_shell(t,
                 "mkdir -p p/src p/.git; cd p; echo code >src/a.py; ln -s src/a.py link.py;"
                 " touch b.txt test_a.py .git/c.py",
                 "");
    if (trial_going(t) &&
        expect_ok(t, sl_sources_read(&read, t->box, &opts, step_deadline(), &t->call))) {
        const sl_source *source = sl_sources_find(read, "src/a.py");

        expect(t, sl_sources_count(read) == 1, "it gave %zu files", sl_sources_count(read));
        expect_bytes(t, "src/a.py", source ? source->contents : BYTES(""), BYTES("code\n"));
    }
    sl_sources_free(read);
}

static sl_status run_script(void *script, sl_sandbox *box, sl_error *err)
{
    sl_exec_opts opts = {sizeof opts, .shell = script, .timeout_ms = STEP_MS, .check = true};

    return sl_exec(NULL, box, &opts, err);
}

static void hooks(struct trial *t)
{
    sl_hooks *list = NULL;

    if (expect_ok(t, sl_hooks_open(&list, &t->call)) &&
        expect_ok(t, sl_hooks_add(list, "log", run_script, run_script, (char[]){"echo hook >>log"},
                                  &t->call)))
        expect_status(
            t, sl_hooks_run(list, t->box, run_script, (char[]){"echo work >>log; false"}, &t->call),
            SL_ECOMMAND_FAILED);
    expect_shell(t, "cat log", "hook\nwork\nhook\n");
    sl_hooks_close(list);
}

/* In `context` or, if that is NULL, as a snippet for sh. */
static void expect_code(struct trial *t, sl_context *context, const char *code, sl_status wanted,
                        const char *printed)
{
    sl_exec_opts opts = {.size = sizeof opts, .timeout_ms = STEP_MS};
    sl_exec_result *result = NULL;

    if (!trial_going(t))
        return;
    expect_status(t,
                  context ? sl_context_run(&result, context, sl__text(code), &opts, &t->call)
                          : sl_code_run(&result, t->box, "sh", sl__text(code), &opts, &t->call),
                  wanted);
    expect_bytes(t, "stdout", sl__text(result ? result->out.data : ""), sl__text(printed));
    sl_exec_result_free(result);
}

static void snippet(struct trial *t)
{
    expect_code(t, NULL, "cat\necho $((6 * 7))", SL_OK, "42\n");
    expect_code(t, NULL, "echo hi; exit 3", SL_ECODE_FAILED, "hi\n");
}

static void use_context(struct trial *t, sl_contexts *contexts)
{
    sl_context *context;

    if (!expect_ok(t, sl_context_create(&context, contexts, NULL, step_deadline(), &t->call)))
        return;
    expect(t, sl_contexts_at(contexts, 0) == context, "the new context is not listed");
    expect_code(t, context, "x = 6; print('hi'); 1 / 0", SL_ECODE_FAILED, "hi\n");
    expect_code(t, context, "x * 7", SL_OK, "42\n");
    if (trial_going(t))
        expect_ok(t, sl_context_restart(context, step_deadline(), &t->call));
    expect_code(t, context, "open('pid', 'w').write(str(__import__('os').getpid())); x",
                SL_ECODE_FAILED, "");
    sl_context_remove(context);
    expect(t, !sl_contexts_at(contexts, 0), "a context that was removed is listed");
    expect_gone(t, "pid");
}

static void contexts(struct trial *t)
{
    sl_contexts *set;
    sl_context *none;

    trial_exec(t, (sl_exec_opts){.shell = "command -v python3"});
    if (!trial_going(t) || !expect_ok(t, sl_contexts_open(&set, t->box, &t->call)))
        return;
    if (t->result->exit_code == 0)
        use_context(t, set);
    else
        expect_status(t, sl_context_create(&none, set, NULL, step_deadline(), &t->call),
                      SL_EUNSUPPORTED);
    sl_contexts_close(set);
}

static sl_status fetch_page(struct sl__http_response *out, struct sl__http *http, sl_error *err)
{
    sl_status rc = sl__http_call(out, http, &(struct sl__http_request){.target = "/page"},
                                 step_deadline(), err);

    return rc == SL_OK ? sl__http_check(out, BYTES(""), err) : rc;
}

/* A cloud puts TLS in front of a port, on 443, and is reached as its API is. */
static void expect_page(struct trial *t, const char *address, bool is_cloud)
{
    struct sl__http_opts opts = {
        .base_url = sl__arena_printf(&t->arena, "http%s://%s", is_cloud ? "s" : "", address),
        .env = is_cloud ? (const char *const *)environ : NULL,
    };
    sl_deadline deadline = step_deadline();
    struct sl__http_response reply = {0};
    struct sl__http *http = NULL;
    sl_status rc;

    if (!expect_ok(t, opts.base_url ? sl__http_open(&http, &opts, &t->call) : SL_ENOMEM))
        return;
    do { /* the server may not listen yet */
        sl__http_response_free(&reply);
        rc = fetch_page(&reply, http, &t->call);
    } while (rc != SL_OK && t->call.fault != SL_FAULT_PERMANENT && sl_now() < deadline &&
             sl_sleep_until(sl_after_ms(100)) == SL_OK);
    expect_ok(t, rc);
    expect_bytes(t, "the page", sl__buffer_bytes(&reply.body), BYTES("served\n"));
    sl__http_response_free(&reply);
    sl__http_close(http);
}

/* How a port is published is each provider's own affair, so this one may well not be. */
static void ports(struct trial *t)
{
    const char *address;
    sl_status rc = sl_sandbox_address(&address, t->box, 8080, step_deadline(), &t->call);

    if (!(sl_sandbox_capabilities(t->box) & SL_CAN_PORTS)) {
        expect_status(t, rc, SL_EUNSUPPORTED);
        return;
    }
    if (rc == SL_EPROVIDER_RESOURCE || !expect_ok(t, rc))
        return;

    const char *port = strrchr(address, ':');
    expect(t, port && port > address, "the address \"%s\" is not HOST:PORT", address);
    expect_shell(t, "echo served >page; { command -v python3 || command -v httpd; } >/dev/null",
                 "");

    sl_process *server =
        trial_start(t, (sl_exec_opts){.shell = "python3 -m http.server 8080 || httpd -f -p 8080"});
    if (trial_going(t))
        expect_page(t, address, sl__same(port, ":443"));
    sl_process_close(server);
}

const struct check library_checks[] = {
    {"library.checkpoint", "paths go to a tar and back", checkpoint, SL_CAN_FILES},
    {"library.sources", "source files are read, less those ignored", sources, SL_CAN_FILES},
    {"library.hooks", "teardown follows work that failed", hooks},
    {"library.ports", "port 8080 answers at its address, if it is published", ports},
    {"code.snippet", "a snippet runs, and its failure is an error", snippet, SL_CAN_CODE},
    {"code.context", "Python keeps its state, or is said to be missing", contexts, SL_CAN_CODE},
    {0},
};
