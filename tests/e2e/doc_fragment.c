/* What the docs' fragments of C take for granted: a task, an open sandbox, and their variables.
 * test_doc_examples.py writes a fragment's functions to head.c, and its statements to body.c. */
#include <sandloop/sandloop.h>

#include <stdio.h>
#include <string.h>

static sl_status draw(void *context, sl_bytes bytes)
{
    fwrite(bytes.data, 1, bytes.size, stdout);
    return SL_OK;
}

static sl_status say(const char *word)
{
    puts(word);
    return SL_OK;
}

static sl_status start_database(void *context, sl_sandbox *box, sl_error *err)
{
    return say("database");
}

static sl_status run_tests(void *context, sl_sandbox *box, sl_error *err)
{
    return say("tests");
}

static sl_status dump_logs(void *context, sl_sandbox *box, sl_error *err)
{
    return say("logs");
}

static sl_status create(sl_reply *reply, void *context, const sl_driver_order *order,
                        sl_deadline deadline, sl_error *err)
{
    return SL_OK;
}

static sl_status destroy(void *context, const char *id, sl_deadline deadline, sl_error *err)
{
    return SL_OK;
}

#include "head.c"

static sl_status fragment(sl_provider *provider, sl_sandbox *box, sl_sandbox *other_box,
                          sl_stream *keys, sl_deadline deadline, sl_error *err)
{
    const char *code = "print(6 * 7)", *prompt = "Hello";
    sl_sandbox_opts opts = SL_SANDBOX_OPTS_INIT;
    sl_exec_opts command = {.size = sizeof command, .shell = "echo entered", .on_stdout = draw};
    sl_provider *first_provider = provider;
    sl_exec_result *result = NULL;
    sl_process *process = NULL;
    sl_contexts *contexts;
    sl_context *context;
    sl_sources *sources;
    sl_hooks *hooks;
    sl_registry *registry;
    sl_kept *kept;
    sl_kept_id id;
    sl_bytes saved;

    {
#include "body.c"
    } sl_process_close(process);
    if (provider != first_provider)
        sl_provider_close(provider, NULL);
    return err->status; /* fragments leave out the checks, and a success does not clear it */
}

static sl_status furnish_and_run(void *context, sl_error *err)
{
    sl_exec_opts furnish = {.size = sizeof furnish,
                            .shell = "mkdir src /tmp/cache; touch src/a.ts src/a.test.ts"};
    sl_deadline deadline = sl_after_ms(120000);
    sl_provider *provider;
    sl_sandbox *box = NULL, *other_box = NULL;
    sl_stream *keys = NULL;

    sl_status rc = sl_provider_open(&provider, "local", NULL, deadline, err);
    if (rc == SL_OK)
        rc = sl_sandbox_open(&box, provider, NULL, deadline, err);
    if (rc == SL_OK)
        rc = sl_sandbox_open(&other_box, provider, NULL, deadline, err);
    if (rc == SL_OK)
        rc = sl_exec(NULL, box, &furnish, err);
    if (rc == SL_OK)
        rc = sl_stream_open(&keys, 4096, err);
    if (rc == SL_OK)
        rc = fragment(provider, box, other_box, keys, deadline, err);
    sl_stream_close(keys);
    sl_sandbox_close(other_box, NULL);
    sl_sandbox_close(box, NULL);
    sl_provider_close(provider, NULL);
    return rc;
}

int main(void)
{
    sl_error err = {0};
    sl_status rc = sl_run(furnish_and_run, NULL, &err);

    fputs(err.message, stderr);
    return rc != SL_OK;
}
