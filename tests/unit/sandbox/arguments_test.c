/* Every public function, called as it should not be. runtime.h, sync.h and job.h have their own. */
#include "support/boxes.h"

#include <stdlib.h>
#include <uv.h>

#define STRINGS(...) ((const char *const[]){__VA_ARGS__, NULL})

static sl_error err;

/* The call is SL_EINVAL, and its message has `why`. */
#define refused(call, why)                                                                         \
    do {                                                                                           \
        err = (sl_error){0};                                                                       \
        assert_status(call, SL_EINVAL);                                                            \
        assert_contains(err.message, why);                                                         \
    } while (0)

/* The same for a call that is given `&out`, which it must clear. */
#define refused_giving(type, call, why)                                                            \
    do {                                                                                           \
        static const char zeros[sizeof(type)];                                                     \
        type out;                                                                                  \
        memset((void *)&out, 1, sizeof(type));                                                     \
        refused(call, why);                                                                        \
        assert_memory_equal(&out, zeros, sizeof(type));                                            \
    } while (0)

struct handles {
    struct scratch_folder folder;
    sl_registry *registry;
    sl_provider *provider;
    sl_sandbox *box;
    sl_process *process;
    sl_contexts *contexts;
    sl_context *context;
    sl_hooks *hooks;
    sl_kept *kept;
    sl_sandbox *entered;
};

static const sl_exec_opts command = {.size = sizeof command, .shell = "sleep 600"};
static const sl_bytes text = {"1", 1};

static void open_all(struct handles *it)
{
    sl_sandbox_opts keepable = SL_SANDBOX_OPTS_INIT;
    sl_kept_id id;

    it->folder = scratch_folder_make();
    assert_ok(sl_registry_open(&it->registry, it->folder.path, &err));
    assert_ok(sl_provider_open(&it->provider, "local", NULL, soon(), &err));
    keepable.registry = it->registry;
    assert_ok(sl_sandbox_open(&it->box, it->provider, &keepable, soon(), &err));
    assert_ok(sl_sandbox_keep(&id, it->box, NULL, soon(), &err));
    assert_ok(sl_kept_open(&it->kept, it->registry, id.text, &err));
    assert_ok(sl_kept_enter(&it->entered, it->kept, it->provider, soon(), &err));
    assert_ok(sl_sandbox_open(&it->box, it->provider, &keepable, soon(), &err));
    assert_ok(sl_process_start(&it->process, it->box, &command, &err));
    assert_ok(sl_contexts_open(&it->contexts, it->box, &err));
    assert_ok(sl_context_create(&it->context, it->contexts, NULL, soon(), &err));
    assert_ok(sl_hooks_open(&it->hooks, &err));
}

/* It shows too that no refusal has done anything to them. */
static void close_all(struct handles *it)
{
    assert_ok(sl_context_run(NULL, it->context, text, NULL, &err));
    assert_status(sl_process_wait(NULL, it->process, sl_now(), &err), SL_ETIMEDOUT);
    assert_ok(sl_file_write(it->entered, "a", text, NULL, soon(), &err));
    sl_hooks_close(it->hooks);
    sl_contexts_close(it->contexts);
    sl_process_close(it->process);
    assert_ok(sl_sandbox_close(it->box, &err));
    sl_kept_close(it->kept);
    assert_ok(sl_provider_close(it->provider, &err));
    sl_registry_close(it->registry);
    scratch_folder_remove(&it->folder);
}

static sl_status visit_entry(void *context SL_UNUSED, const sl_kept_info *info SL_UNUSED,
                             sl_error *failure SL_UNUSED)
{
    return SL_OK;
}

static sl_status visit_command(void *context SL_UNUSED, const sl_kept_command *item SL_UNUSED,
                               sl_error *failure SL_UNUSED)
{
    return SL_OK;
}

static sl_status visit_change(void *context SL_UNUSED, const sl_kept_change *item SL_UNUSED,
                              sl_error *failure SL_UNUSED)
{
    return SL_OK;
}

static void hear_nothing(void *context SL_UNUSED, const sl_event *event SL_UNUSED)
{
    fail();
}

static void sandboxes_refuse(const struct handles *it, const char *why)
{
    const sl_agent_opts agent = {.size = sizeof agent, .argv = STRINGS("true")};
    sl_deadline end = soon();
    sl_sandbox *box = it->box;

    refused_giving(sl_sandbox *, sl_sandbox_open(&out, it->provider, NULL, end, &err), why);
    refused_giving(sl_agent_result *, sl_agent_run(&out, it->provider, &agent, &err), why);
    refused_giving(const char *, sl_sandbox_address(&out, box, 80, end, &err), why);
    refused_giving(const char *, sl_sandbox_snapshot(&out, box, NULL, end, &err), why);
    refused_giving(sl_kept_id, sl_sandbox_keep(&out, box, NULL, end, &err), why);
    refused(sl_snapshot_remove(it->provider, "a", end, &err), why);
    refused(sl_sandbox_pause(box, end, &err), why);
    refused(sl_sandbox_resume(box, end, &err), why);
    refused(sl_sandbox_mark(box, end, &err), why);
    refused(sl_sandbox_kill_all(box, end, &err), why);
    refused(sl_hooks_run(it->hooks, box, NULL, NULL, &err), why);
    refused(sl_kept_leave(it->kept, &err), why);
}

static void commands_refuse(const struct handles *it, const char *why)
{
    sl_deadline end = soon();

    refused_giving(sl_exec_result *, sl_exec(&out, it->box, &command, &err), why);
    refused_giving(sl_process *, sl_process_start(&out, it->box, &command, &err), why);
    refused_giving(sl_exec_result *, sl_process_wait(&out, it->process, end, &err), why);
    refused_giving(sl_exec_result *, sl_code_run(&out, it->box, "sh", text, NULL, &err), why);
    refused_giving(sl_context *, sl_context_create(&out, it->contexts, NULL, end, &err), why);
    refused_giving(sl_exec_result *, sl_context_run(&out, it->context, text, NULL, &err), why);
    refused(sl_context_restart(it->context, end, &err), why);
}

static void files_refuse(sl_sandbox *box, const char *path, const sl_file_opts *opts,
                         const char *why)
{
    sl_deadline end = soon();

    refused_giving(sl_bytes, sl_file_read(&out, box, path, opts, end, &err), why);
    refused_giving(bool, sl_file_exists(&out, box, path, opts, end, &err), why);
    refused_giving(sl_listing *, sl_file_list(&out, box, path, opts, end, &err), why);
    refused_giving(sl_bytes, sl_checkpoint_create(&out, box, STRINGS(path), opts, end, &err), why);
    refused(sl_file_write(box, path, text, opts, end, &err), why);
    refused(sl_file_remove(box, path, opts, end, &err), why);
    refused(sl_copy_in(box, "/nonexistent", path, opts, end, &err), why);
    refused(sl_copy_out(box, path, "/nonexistent/a", opts, end, &err), why);
}

static void all_that_wait_refuse(const struct handles *it, const char *why)
{
    sandboxes_refuse(it, why);
    commands_refuse(it, why);
    files_refuse(it->box, "a", NULL, why);
    refused_giving(sl_sources *, sl_sources_read(&out, it->box, NULL, soon(), &err), why);
    refused(sl_checkpoint_restore(it->box, text, NULL, soon(), &err), why);

    /* These have no status, and do nothing. */
    sl_process_close(it->process);
    sl_context_remove(it->context);
    sl_contexts_close(it->contexts);
    sl_kept_close(it->kept);
    if (it->box) {
        refused(sl_sandbox_close(it->box, &err), why);
        refused(sl_provider_close(it->provider, &err), why);
    }
}

static void the_registry_refuses(const struct handles *it, const char *why)
{
    refused_giving(sl_kept *, sl_kept_open(&out, it->registry, "a", &err), why);
    refused_giving(sl_sandbox *, sl_kept_enter(&out, it->kept, it->provider, soon(), &err), why);
    refused(sl_kept_list(it->registry, visit_entry, NULL, &err), why);
    refused(sl_kept_history(it->kept, visit_command, NULL, &err), why);
    refused(sl_kept_diff(it->kept, visit_change, NULL, &err), why);
    refused(sl_kept_stop(it->kept, it->provider, soon(), &err), why);
    refused(sl_kept_forget(it->kept, &err), why);
}

static void a_null_handle_is_refused(void)
{
    const char *why = "must not be NULL";

    all_that_wait_refuse(&(struct handles){0}, why);
    the_registry_refuses(&(struct handles){0}, why);
    refused_giving(sl_provider *, sl_provider_open_driver(&out, NULL, NULL, soon(), &err), why);
    refused_giving(sl_contexts *, sl_contexts_open(&out, NULL, &err), why);
    refused(sl_sandbox_check(NULL, NULL, &err), why);
    refused(sl_warm_check(NULL, NULL, NULL, NULL, &err), why);
    refused(sl_process_resize(NULL, 1, 1, &err), why);
    refused(sl_hooks_add(NULL, "a", NULL, NULL, NULL, &err), why);
    assert_int_equal(sl_exec(NULL, NULL, NULL, NULL), SL_EINVAL);
}

static void what_has_no_status_gives_nothing_for_null(void)
{
    const void *const results[] = {
        sl_provider_describe(NULL), sl_sandbox_id(NULL),        sl_sandbox_workdir(NULL),
        sl_listing_at(NULL, 0),     sl_sources_at(NULL, 0),     sl_sources_find(NULL, NULL),
        sl_contexts_at(NULL, 0),    sl_contexts_find(NULL, ""), sl_context_name(NULL),
        sl_kept_describe(NULL),     sl_provider_at(SIZE_MAX),   sl_status_at(SIZE_MAX),
        sl_capability_name(3),      sl_strategy_name(1000),
    };

    for (size_t i = 0; i < SL_COUNT(results); i++)
        assert_null(results[i]);
    assert_int_equal(sl_sandbox_capabilities(NULL), 0);
    assert_int_equal(sl_listing_count(NULL) + sl_sources_count(NULL), 0);
    assert_string_equal(sl_ending_name(1000), "unknown");
    assert_string_equal(sl_verdict_name(1000), "error");
    assert_string_equal(sl_status_describe(1000)->code, "E0000");
    assert_string_equal(sl_version(), SL_VERSION);
    assert_int_equal(sl_fail(NULL, SL_EFILE, "for nobody"), SL_EFILE);

    assert_ok(sl_sandbox_close(NULL, &err));
    assert_ok(sl_provider_close(NULL, &err));
    sl_process_kill(NULL);
    sl_reply_add(NULL, SL_REPLY_ID, "a");
    sl_reply_sandbox(NULL, "a", NULL, 0);
    sl_sink_emit(NULL, NULL);
    sl_sink_close(NULL);
    sl_exec_result_free(NULL);
    sl_agent_result_free(NULL);
    sl_file_free((sl_bytes){0});
    sl_listing_free(NULL);
    sl_sources_free(NULL);
    sl_hooks_close(NULL);
    sl_registry_close(NULL);
}

static void outputs_are_required(const struct handles *it)
{
    const char *why = "`out`";
    sl_deadline end = soon();

    refused(sl_provider_open(NULL, "local", NULL, end, &err), why);
    refused(sl_provider_open_driver(NULL, &(sl_driver)SL_DRIVER_INIT, NULL, end, &err), why);
    refused(sl_sandbox_open(NULL, it->provider, NULL, end, &err), why);
    refused(sl_sandbox_address(NULL, it->box, 80, end, &err), why);
    refused(sl_sandbox_snapshot(NULL, it->box, NULL, end, &err), why);
    refused(sl_process_start(NULL, it->box, &command, &err), why);
    refused(sl_file_read(NULL, it->box, "a", NULL, end, &err), why);
    refused(sl_file_exists(NULL, it->box, "a", NULL, end, &err), why);
    refused(sl_file_list(NULL, it->box, ".", NULL, end, &err), why);
    refused(sl_checkpoint_create(NULL, it->box, STRINGS("."), NULL, end, &err), why);
    refused(sl_sources_read(NULL, it->box, NULL, end, &err), why);
    refused(sl_contexts_open(NULL, it->box, &err), why);
    refused(sl_context_create(NULL, it->contexts, NULL, end, &err), why);
    refused(sl_hooks_open(NULL, &err), why);
    refused(sl_sink_open(NULL, hear_nothing, NULL, &err), why);
    refused(sl_registry_open(NULL, it->folder.path, &err), why);
    refused(sl_kept_open(NULL, it->registry, "a", &err), why);
    refused(sl_kept_enter(NULL, it->kept, it->provider, end, &err), why);
}

static void values_are_checked(const struct handles *it)
{
    const sl_bytes no_data = {NULL, 1};
    const sl_exec_opts fed = {.size = sizeof fed, .shell = "cat", .stdin_bytes = no_data};
    const sl_agent_opts agents[] = {
        {sizeof *agents, .argv = STRINGS("true"), .prompt = no_data},
        {sizeof *agents, .argv = STRINGS("true"), .keep = 1000},
        {sizeof *agents, .argv = STRINGS("true"), .strategy = 1000},
    };
    const sl_sandbox_opts boxes[] = {{sizeof *boxes, .network = 1000},
                                     {sizeof *boxes, .warm = 1000}};
    sl_deadline end = soon();

    files_refuse(it->box, NULL, NULL, "path");
    files_refuse(it->box, "", NULL, "path");
    refused(sl_copy_in(it->box, NULL, "a", NULL, end, &err), "host path");
    refused(sl_copy_out(it->box, "a", NULL, NULL, end, &err), "host path");
    refused(sl_file_write(it->box, "a", no_data, NULL, end, &err), "no data");
    refused(sl_checkpoint_restore(it->box, no_data, NULL, end, &err), "no data");
    refused(sl_code_run(NULL, it->box, "sh", no_data, NULL, &err), "no data");
    refused(sl_context_run(NULL, it->context, no_data, NULL, &err), "no data");
    refused(sl_exec(NULL, it->box, &fed, &err), "no data");
    refused(sl_exec(NULL, it->box, NULL, &err), "argv");
    refused(sl_warm_check(it->provider, NULL, NULL, STRINGS("A"), &err), "KEY=VALUE");
    refused_giving(sl_kept *, sl_kept_open(&out, it->registry, NULL, &err), "`prefix`");
    refused(sl_kept_list(it->registry, NULL, NULL, &err), "`visit`");
    refused(sl_kept_history(it->kept, NULL, NULL, &err), "`visit`");
    refused(sl_kept_diff(it->kept, NULL, NULL, &err), "`visit`");
    refused_giving(sl_sink *, sl_sink_open(&out, NULL, NULL, &err), "listener");
    for (size_t i = 0; i < SL_COUNT(agents); i++)
        refused(sl_agent_run(NULL, it->provider, &agents[i], &err), i ? "no such" : "no data");
    for (size_t i = 0; i < SL_COUNT(boxes); i++)
        refused(sl_sandbox_check(it->provider, &boxes[i], &err), "unknown");
}

/* `opts` is longer than any struct of ours. */
static void options_give(sl_status expected, const struct handles *it, const void *opts)
{
    sl_deadline end = soon();
    sl_provider *provider;
    sl_sandbox *box;
    sl_context *context;
    sl_sources *sources;

    assert_status(sl_provider_open(&provider, "local", opts, end, &err), expected);
    assert_status(sl_provider_open_driver(&provider, opts, NULL, end, &err), expected);
    assert_status(sl_sandbox_check(it->provider, opts, &err), expected);
    assert_status(sl_sandbox_open(&box, it->provider, opts, end, &err), expected);
    assert_status(sl_warm_check(it->provider, opts, NULL, NULL, &err), expected);
    assert_status(sl_exec(NULL, it->box, opts, &err), expected);
    assert_status(sl_code_run(NULL, it->box, "sh", text, opts, &err), expected);
    assert_status(sl_file_remove(it->box, "a", opts, end, &err), expected);
    assert_status(sl_context_create(&context, it->contexts, opts, end, &err), expected);
    assert_status(sl_sources_read(&sources, it->box, opts, end, &err), expected);
    assert_status(sl_agent_run(NULL, it->provider, opts, &err), expected);

    const sl_agent_opts agent = {sizeof agent, .argv = STRINGS("true"), .sandbox = opts};
    assert_status(sl_agent_run(NULL, it->provider, &agent, &err), expected);
    assert_ok(sl_sandbox_open(&box, it->provider, NULL, end, &err));
    assert_status(sl_sandbox_keep(NULL, box, opts, end, &err), expected);
}

static void wrong_arguments_are_refused(void)
{
    struct handles it;
    size_t opts[128] = {0};

    open_all(&it);
    outputs_are_required(&it);
    values_are_checked(&it);
    options_give(SL_EINVAL, &it, opts);
    opts[0] = SIZE_MAX;
    options_give(SL_EINVAL, &it, opts);
    opts[0] = sizeof opts;
    opts[SL_COUNT(opts) - 1] = 1;
    options_give(SL_EUNSUPPORTED, &it, opts);
    close_all(&it);
}

static void options_may_be_older_or_newer(void)
{
    struct test_box box = box_open("local", NULL, (sl_sandbox_opts){0});
    struct {
        sl_exec_opts known;
        uint64_t later;
    } newer = {{sizeof newer, .shell = "printf abcdef", .capture_bytes = 2}};
    size_t older_size = offsetof(sl_exec_opts, capture_tail_bytes);
    sl_exec_opts *older = memcpy(test_malloc(older_size), &newer, older_size);
    const void *const both[] = {older, &newer};

    memcpy(older, &older_size, sizeof older_size);
    for (size_t i = 0; i < SL_COUNT(both); i++) {
        sl_exec_result_free(box.last);
        assert_ok(sl_exec(&box.last, box.box, both[i], &err));
        assert_string_equal(box.last->out.data, "af");
    }
    test_free(older);
    box_close(&box);
}

static void an_event_without_a_size_is_dropped(void)
{
    sl_sink *sink;

    assert_ok(sl_sink_open(&sink, hear_nothing, NULL, &err));
    sl_sink_emit(sink, NULL);
    sl_sink_emit(sink, &(sl_event){.kind = SL_EVENT_DIAGNOSTIC});
    sl_sink_close(sink);
}

static void call_without_a_task(const struct handles *handles)
{
    const char *why = "only a task";

    all_that_wait_refuse(handles, why);
    the_registry_refuses(handles, why);
    refused_giving(sl_provider *, sl_provider_open(&out, "local", NULL, soon(), &err), why);
    refused_giving(sl_registry *, sl_registry_open(&out, "/nonexistent", &err), why);
    refused(sl_agent_recover("/nonexistent", NULL, NULL, &err), why);
}

static void call_from_another_loop(struct handles *handles)
{
    all_that_wait_refuse(handles, "another loop");
}

struct host {
    uv_loop_t loop;
    sl_runtime *runtime;
    struct handles *handles;
    void (*body)(struct handles *handles);
};

static sl_status run_body(void *context, sl_error *failure SL_UNUSED)
{
    struct host *host = context;

    host->body(host->handles);
    uv_stop(&host->loop);
    return SL_OK;
}

static void run_on(struct host *host, void (*body)(struct handles *), struct handles *handles)
{
    host->body = body;
    host->handles = handles;
    assert_ok(sl_task_start(NULL, host->runtime, run_body, NULL, host, &err));
    uv_run(&host->loop, UV_RUN_DEFAULT);
}

static void calls_from_outside_the_handles_tasks_are_refused(void **state SL_UNUSED)
{
    struct host hosts[2];
    struct handles it;

    setenv("CMOCKA_TEST_ABORT", "1", 1); /* as in run_task_test() */
    for (size_t i = 0; i < SL_COUNT(hosts); i++) {
        assert_int_equal(uv_loop_init(&hosts[i].loop), 0);
        assert_ok(sl_runtime_open(&hosts[i].runtime, &hosts[i].loop, &err));
    }
    run_on(&hosts[0], open_all, &it);
    call_without_a_task(&it);
    run_on(&hosts[1], call_from_another_loop, &it);
    run_on(&hosts[0], close_all, &it);
    for (size_t i = 0; i < SL_COUNT(hosts); i++) {
        sl_runtime_close(hosts[i].runtime, NULL, NULL);
        uv_run(&hosts[i].loop, UV_RUN_DEFAULT);
        assert_int_equal(uv_loop_close(&hosts[i].loop), 0);
    }
}

static sl_status write_a_file(void *box, sl_error *failure)
{
    return sl_file_write(box, "a", text, NULL, soon(), failure);
}

static void what_is_in_use_is_not_freed(void)
{
    struct handles it;
    sl_process *process;
    sl_scope *scope;

    open_all(&it);
    refused(sl_provider_close(it.provider, &err), "in use");
    refused(sl_sandbox_close(it.box, &err), "in use");
    refused(sl_sandbox_keep(NULL, it.box, NULL, soon(), &err), "in use");
    refused(sl_sandbox_close(it.entered, &err), "sl_kept_leave");

    assert_ok(sl_process_start(&process, it.entered, &command, &err));
    refused(sl_kept_leave(it.kept, &err), "in use");
    sl_process_close(process);

    assert_ok(sl_scope_open(&scope, &err));
    assert_ok(sl_scope_spawn(scope, write_a_file, it.entered, &err));
    assert_ok(sl_yield());
    refused(sl_kept_leave(it.kept, &err), "in use");
    assert_ok(sl_scope_close(scope, &err));
    close_all(&it);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        task_test(a_null_handle_is_refused),
        task_test(what_has_no_status_gives_nothing_for_null),
        task_test(wrong_arguments_are_refused),
        task_test(options_may_be_older_or_newer),
        task_test(an_event_without_a_size_is_dropped),
        cmocka_unit_test(calls_from_outside_the_handles_tasks_are_refused),
        task_test(what_is_in_use_is_not_freed),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
