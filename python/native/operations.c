/* Every function here is the body of a task. Python has its own timeouts, which cancel, so none
 * sets a deadline beyond the provider's. */
#include "operations.h"

#include "runtime/error.h"
#include "runtime/pairs.h"

#define FIELD(name, type, member)                                                                  \
    {                                                                                              \
        name, FIELD_##type, offsetof(struct request, member),                                      \
            sizeof((struct request *)0)->member /* NOLINT(bugprone-sizeof-expression) */           \
    }

static void *parent_of(const struct call *call)
{
    return call->parent->handle;
}

static sl_status serve_root(void *context, sl_error *err SL_UNUSED)
{
    call_serve(context, context);
    return SL_OK;
}

static const struct field no_fields[] = {{0}};

static const struct field provider_fields[] = {
    FIELD("name", TEXT, name),
    FIELD("settings", TEXTS, provider.settings),
    {0},
};

static void reply_capabilities(struct call *call, uint64_t capabilities)
{
    for (uint64_t bit = 1; bit != 0; bit <<= 1) {
        if (capabilities & bit)
            call_reply_text(call, sl_capability_name(bit));
    }
}

static sl_status serve_provider(void *context, sl_error *err)
{
    struct call *call = context;
    sl_provider_opts *opts = &call->request.provider;
    sl_provider *provider = NULL;
    sl_status rc = sl_sink_open(&opts->sink, engine_hear, call->engine, err);

    opts->size = sizeof *opts;
    if (rc == SL_OK)
        rc = sl_provider_open(&provider, call->request.name, opts, SL_FOREVER, err);
    if (rc == SL_OK) {
        const sl_provider_info *info = sl_provider_describe(provider);

        call_reply_text(call, info->name);
        call_reply_number(call, (int64_t)info->default_jobs);
        reply_capabilities(call, info->capabilities);
        call_serve(call, provider);
        rc = sl_provider_close(provider, err);
    }
    sl_sink_close(opts->sink);
    return rc;
}

static const struct field sandbox_fields[] = {
    FIELD("image", TEXT, sandbox.image),
    FIELD("dockerfile", TEXT, sandbox.dockerfile),
    FIELD("rootfs", TEXT, sandbox.rootfs),
    FIELD("workdir", TEXT, sandbox.workdir),
    FIELD("user", TEXT, sandbox.user),
    FIELD("memory", SIZE, sandbox.memory_bytes),
    FIELD("cpus", NUMBER, sandbox.cpus),
    FIELD("processes", COUNT, sandbox.processes),
    FIELD("disk", SIZE, sandbox.disk_bytes),
    FIELD("ttl", DURATION, sandbox.ttl_ms),
    FIELD("network", INTEGER, sandbox.network),
    FIELD("allow_hosts", TEXTS, sandbox.allow_hosts),
    FIELD("mounts", TEXTS, list),
    FIELD("metadata", TEXTS, sandbox.metadata),
    FIELD("exec", TEXT, sandbox.exec),
    FIELD("runtime", TEXT, sandbox.runtime),
    FIELD("options", TEXTS, sandbox.options),
    FIELD("keepable", SWITCH, keepable),
    {0},
};

/* `words` has three for each mount: its source, its target, and "ro" or "rw". */
static sl_status gather_mounts(sl_sandbox_opts *opts, struct sl__arena *arena,
                               const char *const *words, sl_error *err)
{
    size_t count = sl__strings_count(words) / 3;
    sl_mount *mounts = sl__arena_alloc(arena, count, sizeof *mounts);

    if (!mounts)
        return sl__no_memory(err);
    for (size_t i = 0; i < count; i++, words += 3)
        mounts[i] = (sl_mount){words[0], words[1], sl__same(words[2], "rw") * SL_MOUNT_WRITABLE};
    opts->mounts = count > 0 ? mounts : NULL;
    opts->mount_count = count;
    return SL_OK;
}

/* A sandbox that is finished, rather than cancelled, is kept. */
static sl_status end_sandbox(struct call *call, sl_sandbox *box, sl_error *err)
{
    sl_kept_id id = {0};

    if (sl_cancelled() || !call->finishing)
        return sl_sandbox_close(box, err);

    sl_status rc = sl_sandbox_keep(&id, box, NULL, SL_FOREVER, err);
    if (rc == SL_OK)
        call_reply_text(call, id.text);
    return rc;
}

static sl_status serve_sandbox(void *context, sl_error *err)
{
    struct call *call = context;
    sl_sandbox_opts *opts = &call->request.sandbox;
    sl_sandbox *box = NULL;
    sl_status rc = gather_mounts(opts, &call->arena, call->request.list, err);

    opts->size = sizeof *opts;
    if (rc == SL_OK && call->request.keepable)
        rc = sl_registry_open(&opts->registry, NULL, err);
    if (rc == SL_OK)
        rc = sl_sandbox_open(&box, parent_of(call), opts, SL_FOREVER, err);
    if (rc == SL_OK) {
        sl_sandbox_mark(box, SL_FOREVER, NULL);
        call_reply_text(call, sl_sandbox_id(box));
        call_reply_text(call, sl_sandbox_workdir(box));
        reply_capabilities(call, sl_sandbox_capabilities(box));
        call_serve(call, box);
        rc = end_sandbox(call, box, err);
    }
    sl_registry_close(opts->registry);
    return rc;
}

static const struct field exec_fields[] = {
    FIELD("argv", TEXTS, exec.argv),
    FIELD("shell", TEXT, exec.shell),
    FIELD("env", TEXTS, exec.env),
    FIELD("cwd", TEXT, exec.cwd),
    FIELD("user", TEXT, exec.user),
    FIELD("stdin", BYTES, exec.stdin_bytes),
    FIELD("timeout", DURATION, exec.timeout_ms),
    FIELD("idle_timeout", DURATION, exec.idle_timeout_ms),
    FIELD("cpu_time", DURATION, exec.cpu_time_ms),
    FIELD("capture", SIZE, exec.capture_bytes),
    FIELD("capture_tail", SIZE, exec.capture_tail_bytes),
    FIELD("merge_stderr", SWITCH, exec.merge_stderr),
    FIELD("check", SWITCH, exec.check),
    FIELD("terminal", SWITCH, exec.terminal),
    FIELD("on_stdout", SWITCH, wants_stdout),
    FIELD("on_stderr", SWITCH, wants_stderr),
    FIELD("on_line", SWITCH, wants_lines),
    {0},
};

static sl_status tell_stdout(void *call, sl_bytes bytes)
{
    return call_tell(call, MESSAGE_STDOUT, bytes);
}

static sl_status tell_stderr(void *call, sl_bytes bytes)
{
    return call_tell(call, MESSAGE_STDERR, bytes);
}

static sl_status tell_line(void *call, sl_output output, sl_bytes line)
{
    return call_tell(call, output == SL_STDOUT ? MESSAGE_STDOUT_LINE : MESSAGE_STDERR_LINE, line);
}

static void reply_capture(struct call *call, const sl_capture *capture)
{
    call_reply_bytes(call, (sl_bytes){capture->data, capture->size});
    call_reply_number(call, (int64_t)capture->dropped);
}

static sl_status run_command(void *context, sl_error *err)
{
    struct call *call = context;
    const struct request *request = &call->request;
    sl_exec_opts *opts = &call->request.exec;

    opts->size = sizeof *opts;
    opts->on_stdout = request->wants_stdout ? tell_stdout : NULL;
    opts->on_stderr = request->wants_stderr ? tell_stderr : NULL;
    opts->on_line = request->wants_lines ? tell_line : NULL;
    opts->context = call;

    sl_status rc = sl_exec(&call->result, parent_of(call), opts, err);
    const sl_exec_result *result = call->result;
    if (!result)
        return rc;
    call_reply_text(call, sl_ending_name(result->ending));
    call_reply_text(call, result->detail);
    call_reply_number(call, result->exit_code);
    call_reply_number(call, result->signal);
    call_reply_number(call, result->obstacle);
    call_reply_number(call, result->start_errno);
    call_reply_number(call, (int64_t)result->duration_us);
    reply_capture(call, &result->out);
    reply_capture(call, &result->err);
    return rc;
}

static sl_status kill_all(void *context, sl_error *err)
{
    return sl_sandbox_kill_all(parent_of(context), SL_FOREVER, err);
}

static const struct field address_fields[] = {FIELD("port", INTEGER, number), {0}};

static sl_status find_address(void *context, sl_error *err)
{
    struct call *call = context;
    const char *address = NULL;

    if (call->request.number > UINT16_MAX)
        return sl_fail(err, SL_EINVAL, "a port is at most %d", UINT16_MAX);

    sl_status rc = sl_sandbox_address(&address, parent_of(call), (uint16_t)call->request.number,
                                      SL_FOREVER, err);
    call_reply_text(call, address);
    return rc;
}

static const struct field file_fields[] = {
    FIELD("path", TEXT, path),
    FIELD("host_path", TEXT, host_path),
    FIELD("paths", TEXTS, list),
    FIELD("contents", BYTES, data),
    FIELD("user", TEXT, file.user),
    FIELD("mode", INTEGER, file.mode),
    FIELD("max_size", SIZE, file.max_bytes),
    {0},
};

static const sl_file_opts *file_opts(struct call *call)
{
    call->request.file.size = sizeof call->request.file;
    return &call->request.file;
}

static sl_status write_file(void *context, sl_error *err)
{
    struct call *call = context;

    return sl_file_write(parent_of(call), call->request.path, call->request.data, file_opts(call),
                         SL_FOREVER, err);
}

static sl_status read_file(void *context, sl_error *err)
{
    struct call *call = context;
    sl_status rc = sl_file_read(&call->contents, parent_of(call), call->request.path,
                                file_opts(call), SL_FOREVER, err);

    call_reply_bytes(call, call->contents);
    return rc;
}

static sl_status find_file(void *context, sl_error *err)
{
    struct call *call = context;
    bool exists = false;
    sl_status rc = sl_file_exists(&exists, parent_of(call), call->request.path, file_opts(call),
                                  SL_FOREVER, err);

    call_reply_number(call, exists);
    return rc;
}

static sl_status list_folder(void *context, sl_error *err)
{
    struct call *call = context;
    sl_listing *listing;
    sl_status rc = sl_file_list(&listing, parent_of(call), call->request.path, file_opts(call),
                                SL_FOREVER, err);

    for (size_t i = 0; rc == SL_OK && i < sl_listing_count(listing); i++) {
        const sl_file_info *info = sl_listing_at(listing, i);

        call_reply_text(call, info->name);
        call_reply_number(call, info->kind);
        call_reply_number(call, info->mode);
        call_reply_number(call, (int64_t)info->bytes);
        call_reply_number(call, info->modified);
    }
    sl_listing_free(listing);
    return rc;
}

static sl_status remove_file(void *context, sl_error *err)
{
    struct call *call = context;

    return sl_file_remove(parent_of(call), call->request.path, file_opts(call), SL_FOREVER, err);
}

static sl_status copy_in(void *context, sl_error *err)
{
    struct call *call = context;

    return sl_copy_in(parent_of(call), call->request.host_path, call->request.path, file_opts(call),
                      SL_FOREVER, err);
}

static sl_status copy_out(void *context, sl_error *err)
{
    struct call *call = context;

    return sl_copy_out(parent_of(call), call->request.path, call->request.host_path,
                       file_opts(call), SL_FOREVER, err);
}

static sl_status make_checkpoint(void *context, sl_error *err)
{
    struct call *call = context;
    sl_status rc = sl_checkpoint_create(&call->contents, parent_of(call), call->request.list,
                                        file_opts(call), SL_FOREVER, err);

    call_reply_bytes(call, call->contents);
    return rc;
}

static sl_status restore_checkpoint(void *context, sl_error *err)
{
    struct call *call = context;

    return sl_checkpoint_restore(parent_of(call), call->request.data, file_opts(call), SL_FOREVER,
                                 err);
}

static const struct field job_fields[] = {
    FIELD("path", TEXT, path),
    FIELD("tasks", TEXT, job.tasks),
    FIELD("samples", TEXT, job.samples),
    FIELD("overrides", TEXTS, job.overrides),
    FIELD("out", TEXT, job.out),
    FIELD("jobs", COUNT, job.jobs),
    FIELD("limit", COUNT, job.limit),
    FIELD("shard_index", INTEGER, job.shard_index),
    FIELD("shard_count", COUNT, job.shard_count),
    FIELD("recheck_timeouts", SWITCH, job.recheck_timeouts),
    FIELD("keep", INTEGER, job.keep),
    FIELD("settings", TEXTS, job.settings),
    FIELD("on_result", SWITCH, wants_lines),
    {0},
};

static sl_status tell_result(void *call, sl_bytes line, sl_error *err)
{
    return sl__explain(err, call_tell(call, MESSAGE_RESULT, line));
}

static sl_status conduct_job(void *context, sl_error *err)
{
    struct call *call = context;
    sl_job_opts *opts = &call->request.job;
    sl_summary *summary = NULL;
    sl_job *job = NULL;
    sl_status rc = sl_sink_open(&opts->sink, engine_hear, call->engine, err);

    opts->size = sizeof *opts;
    opts->on_result = call->request.wants_lines ? tell_result : NULL;
    opts->context = call;
    if (rc == SL_OK && opts->keep != SL_KEEP_NONE)
        rc = sl_registry_open(&opts->registry, NULL, err);
    if (rc == SL_OK)
        rc = call->request.serves ? sl_job_open(&job, call->request.path, opts, err)
                                  : sl_job_run(&summary, call->request.path, opts, err);
    if (job) {
        call_serve(call, job);
        rc = sl_job_close(&summary, job, err);
    }
    if (summary)
        call_reply_text(call, summary->json);
    sl_summary_free(summary);
    sl_registry_close(opts->registry);
    sl_sink_close(opts->sink);
    return rc;
}

static const struct field grade_fields[] = {FIELD("sample", BYTES, data), {0}};

static sl_status grade(void *context, sl_error *err)
{
    struct call *call = context;
    sl_status rc =
        sl_job_grade(&call->contents, parent_of(call), call->request.data, SL_FOREVER, err);

    call_reply_bytes(call, call->contents);
    return rc;
}

static const struct operation operations[] = {
    {"root", serve_root, no_fields, HANDLE_NONE, HANDLE_ROOT},
    {"provider", serve_provider, provider_fields, HANDLE_ROOT, HANDLE_PROVIDER},
    {"sandbox", serve_sandbox, sandbox_fields, HANDLE_PROVIDER, HANDLE_SANDBOX},
    {"exec", run_command, exec_fields, HANDLE_SANDBOX},
    {"kill_all", kill_all, no_fields, HANDLE_SANDBOX},
    {"address", find_address, address_fields, HANDLE_SANDBOX},
    {"write", write_file, file_fields, HANDLE_SANDBOX},
    {"read", read_file, file_fields, HANDLE_SANDBOX},
    {"exists", find_file, file_fields, HANDLE_SANDBOX},
    {"list", list_folder, file_fields, HANDLE_SANDBOX},
    {"remove", remove_file, file_fields, HANDLE_SANDBOX},
    {"copy_in", copy_in, file_fields, HANDLE_SANDBOX},
    {"copy_out", copy_out, file_fields, HANDLE_SANDBOX},
    {"checkpoint", make_checkpoint, file_fields, HANDLE_SANDBOX},
    {"restore", restore_checkpoint, file_fields, HANDLE_SANDBOX},
    {"run_job", conduct_job, job_fields, HANDLE_ROOT},
    {"job", conduct_job, job_fields, HANDLE_ROOT, HANDLE_JOB},
    {"grade", grade, grade_fields, HANDLE_JOB},
};

const struct operation *operation_find(const char *name)
{
    for (size_t i = 0; i < SL_COUNT(operations); i++) {
        if (sl__same(name, operations[i].name))
            return &operations[i];
    }
    return NULL;
}
