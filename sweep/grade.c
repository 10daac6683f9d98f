#include "sweep/grade.h"

#include "formats/units.h"
#include "formats/utf8.h"
#include "runtime/error.h"
#include "runtime/pairs.h"
#include "runtime/task.h"
#include "sweep/agent_step.h"
#include "sweep/closing.h"
#include "sweep/step.h"
#include "sweep/tree_digest.h"

#include <sandloop/files.h>

#include <stdio.h>
#include <sys/stat.h>

#define MOST_CARRIED SL_GIB /* of each path */

enum {
    LONGEST_REWARD = 1024,
};

/* Where the sample's code has been, a file that cannot be read or written is its doing. Otherwise
 * it could turn a failure into an error by locking a folder. */
static sl_status blame_sample(struct sl__scene *scene, const char *reason, sl_status rc,
                              const sl_error *failure)
{
    if (!scene->touched || rc < SL_EFILE || rc >= SL_ENETWORK ||
        failure->fault != SL_FAULT_PERMANENT)
        return rc;
    sl__fail_sample(scene->result, reason, "%s", failure->message);
    return SL_OK;
}

static sl_status pack(struct sl__parcel **parcels, struct sl__scene *scene, sl_error *err)
{
    const char *const *paths = scene->plan->grade.carry;
    sl_status rc = SL_OK;

    for (size_t i = 0; paths && paths[i] && sl__scene_goes_on(scene, rc); i++) {
        rc = sl__parcel_take(&parcels[i], scene->box, paths[i], MOST_CARRIED, err);
        rc = rc == SL_EFILE_NOT_FOUND ? SL_OK : blame_sample(scene, "carry", rc, err);
    }
    return rc;
}

/* The old one goes first, or attempts that each hold a sandbox could fill a quota for good. */
static sl_status change_sandbox(struct sl__scene *scene, sl_error *err)
{
    sl_status rc = sl__scene_collect(scene, false, err);

    sl__scene_close(scene);
    if (rc == SL_OK)
        rc = sl__scene_open(scene, err);
    if (rc == SL_OK && scene->plan->agent.given)
        return sl__agent_replay(scene, err);
    if (rc == SL_OK) {
        sl_sandbox_mark(scene->box, SL_FOREVER, NULL);
        sl__scene_enter(scene, SL_PHASE_GRADE);
    }
    return rc;
}

static sl_status move_to_fresh_sandbox(struct sl__scene *scene, sl_error *err)
{
    const char *const *paths = scene->plan->grade.carry;
    size_t count = sl__strings_count(paths);
    struct sl__parcel **parcels = sl__arena_alloc(&scene->result->arena, count, sizeof(void *));

    if (!parcels)
        return sl__no_memory(err);

    sl_status rc = pack(parcels, scene, err);
    if (sl__scene_goes_on(scene, rc))
        rc = change_sandbox(scene, err);
    for (size_t i = 0; i < count; i++) {
        if (parcels[i] && sl__scene_goes_on(scene, rc)) {
            scene->touched = true;
            rc = sl__parcel_deliver(parcels[i], scene->box, paths[i], err);
            rc = blame_sample(scene, "carry", rc, err);
        }
        sl__parcel_free(parcels[i]);
    }
    return rc;
}

struct host_path {
    const char *path;
    bool is_file;
};

static void look_at(void *context)
{
    struct host_path *host = context;
    struct stat info;

    host->is_file = stat(host->path, &info) == 0 && S_ISREG(info.st_mode);
}

/* A copy can fail at either end, and what has become of the host's files is not the sample's doing.
 */
__attribute__((noinline)) /* few attempts need its frame */
static sl_status
check_source(const char *host_path, sl_error *err)
{
    struct sl__digest unused;
    sl_status rc = sl__digest_init(&unused, err);

    if (rc == SL_OK)
        rc = sl__digest_tree(&unused, host_path, err);
    sl__digest_free(&unused);
    return rc;
}

/* A write follows a link, so one to /dev/null would leave the grader an empty test to pass. */
static sl_status place(struct sl__scene *scene, const struct sl__entry *entry, sl_error *err)
{
    struct host_path host = {entry->host_path, .is_file = true};
    sl_status rc = SL_OK;

    if (scene->touched && host.path)
        sl__offload(look_at, &host);
    if (scene->touched && host.is_file)
        rc = sl_file_remove(scene->box, entry->name, NULL, SL_FOREVER, err);
    if (rc == SL_OK)
        rc = host.path ? sl__scene_copy(scene, entry, err) : sl__scene_write(scene, entry, err);
    if (rc != SL_OK && host.path && check_source(host.path, err) != SL_OK)
        return err->status;
    return blame_sample(scene, "obstructed", rc, err);
}

sl_status sl__grade_furnish(struct sl__scene *scene, sl_error *err)
{
    const struct sl__grade *grade = &scene->plan->grade;
    const struct sl__entries lists[] = {grade->copies, grade->files};
    sl_status rc = SL_OK;

    for (size_t list = 0; list < SL_COUNT(lists); list++) {
        for (size_t i = 0; i < lists[list].count && sl__scene_goes_on(scene, rc); i++)
            rc = place(scene, &lists[list].items[i], err);
    }
    if (!grade->reward || !sl__scene_goes_on(scene, rc))
        return rc;
    rc = sl_file_remove(scene->box, grade->reward, NULL, SL_FOREVER, err);
    return blame_sample(scene, "obstructed", rc, err);
}

static void judge_reward(struct sl__result *result, const char *path, sl_bytes text)
{
    sl_bytes mark = sl__text(SL_BYTE_ORDER_MARK);
    double reward = 0;

    if (sl__bytes_equal(sl__utf8_head(text, mark.size), mark))
        text = sl__bytes_after(text, mark.size);
    if (strlen(text.data) != text.size || sl__signed_number_parse(&reward, text.data, NULL))
        sl__fail_sample(result, "no_reward", "%s does not hold one number", path);
    else if (reward < 1)
        sl__fail_sample(result, "low_reward", "the reward is %g", reward);
    else
        sl__decide(result, SL_VERDICT_PASSED, NULL);
    result->mark.reward = reward;
}

/* A reward counts if the grader reached its end, and met any `pass` that it was given. */
static sl_status read_reward(struct sl__scene *scene, sl_error *err)
{
    const struct sl__grade *grade = &scene->plan->grade;
    struct sl__result *result = scene->result;
    sl_file_opts opts = {.size = sizeof opts, .max_bytes = LONGEST_REWARD};
    bool exited = sl__same(result->reason, "exit_code") && !grade->run.items->pass.given;
    sl_bytes text;

    if (result->mark.verdict != SL_VERDICT_PASSED && !exited)
        return SL_OK;
    result->mark = (struct sl__mark){0};

    sl_status rc = sl_file_read(&text, scene->box, grade->reward, &opts, SL_FOREVER, err);
    if (rc != SL_OK)
        return blame_sample(scene, "no_reward", rc, err);
    judge_reward(result, grade->reward, text);
    sl_file_free(text);
    return SL_OK;
}

sl_status sl__grade(struct sl__scene *scene, sl_error *err)
{
    const struct sl__grade *grade = &scene->plan->grade;
    struct sl__result *result = scene->result;
    sl_status rc = SL_OK;

    result->mark = (struct sl__mark){0};
    result->graded = result->command;
    result->command = NULL;
    sl__scene_enter(scene, SL_PHASE_GRADE);
    if (grade->kill)
        rc = sl_sandbox_kill_all(scene->box, SL_FOREVER, err);
    if (rc == SL_OK && grade->fresh)
        rc = move_to_fresh_sandbox(scene, err);
    if (sl__scene_goes_on(scene, rc))
        rc = sl__grade_furnish(scene, err);
    if (!sl__scene_goes_on(scene, rc))
        return rc;
    rc = sl__steps_judged(scene, SL_PHASE_GRADE, grade->run, err);
    return rc == SL_OK && grade->reward ? read_reward(scene, err) : rc;
}
