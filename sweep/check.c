#include "sweep/check.h"

#include "formats/host_file.h"
#include "runtime/error.h"
#include "runtime/task.h"
#include "sandbox/archive.h"
#include "sweep/agent_step.h"
#include "sweep/folder.h"
#include "sweep/plan_fields.h"
#include "sweep/tree_digest.h"

#include <errno.h>
#include <unistd.h>

struct check {
    const struct sl__variant *variant;
    const sl_provider *provider;
    sl_registry *registry;
    const char *run_folder; /* or NULL */
    struct sl__digest *copies;
    struct sl__map copied;
};

static sl_status find_path(const char *path, sl_error *err)
{
    if (!path || access(path, F_OK) == 0)
        return SL_OK;
    sl__fail_errno(err, SL_EJOB, errno, "cannot use %s", path);
    sl__error_suggest(err, "Check the path, which starts at the job file's folder.");
    return SL_EJOB;
}

static sl_status find_host_paths(void *context, sl_error *err)
{
    const sl_sandbox_opts *opts = context;
    sl_status rc = find_path(opts->rootfs, err);

    if (rc == SL_OK)
        rc = find_path(opts->dockerfile, err);
    for (size_t i = 0; rc == SL_OK && i < opts->mount_count; i++)
        rc = find_path(opts->mounts[i].source, err);
    return rc;
}

static sl_status check_options(const struct check *check, sl_sandbox_opts opts, sl_error *err)
{
    opts.registry = check->registry;

    sl_status rc = check->provider ? sl_sandbox_check(check->provider, &opts, err) : SL_OK;

    if (rc == SL_OK && (opts.rootfs || opts.dockerfile || opts.mount_count > 0))
        rc = sl__offload_step(find_host_paths, &opts, err);
    return rc;
}

/* A provider knows no lines, so find the key that is refused in the same way by itself. */
static struct sl__place culprit(const struct check *check, const struct sl__value *task,
                                sl_status refusal)
{
    const struct sl__value *sandbox = sl__value_get(check->variant->tree, "sandbox");
    struct sl__place place = (sandbox ? sandbox : check->variant->tree)->place;
    struct sl__arena arena = {0};

    SL_VALUE_EACH (member, sandbox) {
        struct sl__keys keys = {&arena, check->variant->folder, task};
        struct sl__value alone = *member;

        alone.next = NULL;

        struct sl__value map = {SL_VALUE_MAP, .first = &alone};
        sl_sandbox_opts opts = sl__key_sandbox(&keys, &map).opts;
        if (sl__keys_status(&keys) == SL_OK && check_options(check, opts, NULL) == refusal) {
            place = member->place;
            break;
        }
    }
    sl__arena_free(&arena);
    return place;
}

static sl_status refuse_capability(const struct check *check, sl_capability capability,
                                   struct sl__place place, const char *advice, sl_error *err)
{
    const sl_provider_info *info = check->provider ? sl_provider_describe(check->provider) : NULL;

    if (!info || info->capabilities & capability)
        return SL_OK;
    return sl__fail_at(err, SL_EUNSUPPORTED, place, advice,
                       "the %s provider lacks the capability \"%s\"", info->name,
                       sl_capability_name(capability));
}

static sl_status check_commands(const struct check *check, const struct sl__plan *plan,
                                struct sl__job_commands commands, sl_error *err)
{
    sl_status rc = SL_OK;

    for (size_t i = 0; rc == SL_OK && i < commands.count; i++) {
        const struct sl__job_command *command = &commands.items[i];

        if (command->user && !sl__same(command->user, plan->sandbox.opts.user))
            rc = refuse_capability(check, SL_CAN_USERS, command->place,
                                   "A sandbox there has one user: choose it with sandbox.user.",
                                   err);
        if (rc == SL_OK && command->shell)
            rc = refuse_capability(check, SL_CAN_SHELL, command->place,
                                   "Give the command as a list.", err);
    }
    return rc;
}

static sl_status digest_archive(struct sl__digest *digest, const char *path, sl_error *err)
{
    sl_status rc = sl__digest_tree(digest, path, err);

    if (rc != SL_OK || (rc = sl__archive_check(path, err)) != SL_EFILE)
        return rc;
    return err->status = SL_EJOB; /* with the suggestion that it has */
}

static sl_status check_pair(void *context, sl_error *err)
{
    const char *const *paths = context;

    return sl__folder_check_outside(paths[0], paths[1], err);
}

static sl_status check_outside(const struct check *check, const char *input, sl_error *err)
{
    const char *paths[] = {check->run_folder, input};

    return check->run_folder && input ? sl__offload_step(check_pair, paths, err) : SL_OK;
}

static sl_status check_copy(struct check *check, const struct sl__entry *copy,
                            sl_status (*digest)(struct sl__digest *, const char *, sl_error *),
                            sl_error *err)
{
    uint64_t *times = sl__map_put(&check->copied, sl__text(copy->host_path));

    if (!times)
        return sl__no_memory(err);
    if (++*times > 1)
        return SL_OK;

    /* Of a repository, only the last commit is used. */
    sl_status rc = digest == sl__digest_repo ? SL_OK : check_outside(check, copy->host_path, err);
    if (rc == SL_OK)
        rc = digest(check->copies, copy->host_path, err);
    return sl__locate(err, rc, copy->place);
}

static sl_status check_plan(struct check *check, const struct sl__plan *plan,
                            const struct sl__value *task, sl_error *err)
{
    const struct sl__job_commands phases[] = {plan->prepare, plan->setup,     plan->build,
                                              plan->run,     plan->grade.run, plan->teardown};
    const struct sl__entries copies[] = {plan->copies, plan->grade.copies};
    sl_status rc = check_options(check, plan->sandbox.opts, err);

    if (rc != SL_OK)
        return sl__locate(err, rc, culprit(check, task, rc));
    if (plan->cpu_time_ms > 0 && plan->cpu_time_ms != SL_UNLIMITED)
        rc = refuse_capability(check, SL_CAN_LIMIT_CPU_TIME,
                               sl__value_get(check->variant->tree, "cpu_time")->place, NULL, err);
    for (size_t i = 0; rc == SL_OK && i < SL_COUNT(phases); i++)
        rc = check_commands(check, plan, phases[i], err);
    for (size_t list = 0; list < SL_COUNT(copies); list++) {
        for (size_t i = 0; rc == SL_OK && i < copies[list].count; i++)
            rc = check_copy(check, &copies[list].items[i], sl__digest_tree, err);
    }
    for (size_t i = 0; rc == SL_OK && i < plan->archives.count; i++)
        rc = check_copy(check, &plan->archives.items[i], digest_archive, err);
    if (rc == SL_OK && plan->agent.repo.host_path)
        rc = check_copy(check, &plan->agent.repo, sl__digest_repo, err);
    return rc;
}

static sl_status check_reading(struct check *check, const struct sl__fields *fields, sl_error *err)
{
    struct sl__arena arena = {0};
    const struct sl__plan *plan = NULL;
    sl_status rc = sl__explain(err, sl__checkpoint(SL_FOREVER));

    if (rc == SL_OK)
        rc = sl__variant_plan(&plan, check->variant, fields, &arena, err);
    if (rc == SL_OK)
        rc = sl__locate(err, check_plan(check, plan, fields->task, err), fields->task->place);
    sl__arena_free(&arena);
    return rc;
}

static sl_status check_task(struct check *check, const struct sl__value *task, sl_error *err)
{
    const struct sl__plan *plan = &check->variant->plan;
    struct sl__fields fields = {task};
    sl_status rc = check_reading(check, &fields, err);

    SL_VALUE_EACH (item, plan->varies_by_case ? sl__plan_cases(plan, &fields) : NULL) {
        fields.test_case = item;
        rc = rc == SL_OK ? check_reading(check, &fields, err) : rc;
    }
    return rc;
}

sl_status sl__check_plans(struct sl__digest *copies, const struct sl__stage *stage, sl_error *err)
{
    const struct sl__plan *plan = &stage->variant->plan;
    const struct sl__data *data = stage->data;
    struct check check = {stage->variant, stage->provider, stage->registry, stage->folder, copies};
    sl_status rc = check_outside(&check, stage->variant->tasks.path, err);

    if (rc == SL_OK && !plan->varies)
        rc = check_plan(&check, plan, NULL, err);
    for (size_t i = 0; rc == SL_OK && plan->varies && i < data->task_count; i++) {
        if (data->tasks[i].samples > 0 || !data->samples)
            rc = check_task(&check, data->tasks[i].row, err);
    }
    sl__map_free(&check.copied);
    return rc;
}
