#include "support/images.h"

#include <stdio.h>

#define DIGEST "sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define DOWNLOADING(id, current)                                                                   \
    "{'id': '" id "', 'status': 'Downloading', 'progressDetail': {'current': " #current            \
    ", 'total': 100}}"

static void the_newest_shared_version_is_used(void)
{
    const char *const cases[][3] = {
        {"1.12", "1.41", "v1.41"}, {"1.44", "1.52", "v1.52"}, {"1.44", "1.100", "v1.52"}};
    struct rig rig;
    sl_error err;

    for (size_t i = 0; i < SL_COUNT(cases); i++) {
        rig_start(&rig, cases[i][0], cases[i][1], NULL);
        assert_ok(sl__engine_open(&rig.engine, &rig.settings, soon(), &err));
        rig_reopen(&rig);
        assert_ok(rig_pull(&rig, "app", &err));
        rig_log(&rig, cases[i][2]);
        rig_close(&rig);
    }
}

static void no_shared_version_names_both_ranges(void)
{
    const char *const cases[][3] = {{"1.12", "1.39", "1.12 to 1.39"},
                                    {"1.60", "1.70", "1.60 to 1.70"},
                                    {"2.0", "2.1", "2.0 to 2.1"}};
    struct rig rig;
    sl_error err;

    for (size_t i = 0; i < SL_COUNT(cases); i++) {
        rig_start(&rig, cases[i][0], cases[i][1], NULL);
        assert_fault(sl__engine_open(&rig.engine, &rig.settings, soon(), &err),
                     SL_EPROVIDER_VERSION, SL_FAULT_PERMANENT);
        assert_contains(err.message, cases[i][2]);
        assert_contains(err.message, "1.40 to 1.52");
        rig_close(&rig);
    }
}

static void an_image_that_is_there_is_inspected_once(void)
{
    sl_sandbox_opts opts = {.image = "team/user-app:1"};
    struct rig rig;
    sl_error err;

    rig_open(&rig, NULL);
    rig_tell(&rig, "have", opts.image);
    assert_null(sl__images_find(rig.images, &opts));
    assert_ok(rig_pull(&rig, opts.image, &err));
    assert_ok(rig_pull(&rig, opts.image, &err));
    assert_string_equal(rig_log(&rig, ""), "inspect team/user-app:1 v1.44\n");
    assert_string_equal(rig.events.data, "\n");

    const struct sl__image *image = sl__images_find(rig.images, &opts);
    assert_string_equal(image->id, "sha256:id-of-team/user-app:1");
    assert_string_equal(image->name, opts.image);
    assert_string_equal(image->user, "app");

    rig_tell(&rig, "prune", NULL);
    sl__images_forget(rig.images, &opts);
    assert_ok(rig_pull(&rig, opts.image, &err));
    rig_log(&rig, "pull team/user-app:1");
    assert_string_equal(image->user, "app");
    rig_close(&rig);
}

static void a_pull_always_names_one_version(void)
{
    struct rig rig;
    sl_error err;

    rig_open(&rig, NULL);
    assert_ok(rig_pull(&rig, "app", &err));
    assert_ok(rig_pull(&rig, "registry.test:5000/a/b", &err));
    assert_ok(rig_pull(&rig, "[::1]:5000/c:v2", &err));
    assert_ok(rig_pull(&rig, "d@" DIGEST, &err));
    rig_log(&rig, "pull app:latest anonymous\n");
    rig_log(&rig, "pull registry.test:5000/a/b:latest ");
    rig_log(&rig, "pull [::1]:5000/c:v2 ");
    rig_log(&rig, "pull d@" DIGEST " ");
    assert_string_equal(sl__images_find(rig.images, &(sl_sandbox_opts){.image = "app"})->user, "");
    rig_close(&rig);
}

static void what_cannot_be_pulled_is_not_tried(void)
{
    struct rig rig;
    sl_error err;

    rig_open(&rig, NULL);
    assert_status(rig_pull(&rig, NULL, &err), SL_EPROVIDER_CONFIG);
    assert_status(rig_pull(&rig, "../containers/x", &err), SL_EINVAL);
    assert_string_equal(rig_log(&rig, ""), "");
    assert_fault(rig_pull(&rig, DIGEST, &err), SL_EIMAGE_NOT_FOUND, SL_FAULT_PERMANENT);
    assert_null(strstr(rig_log(&rig, ""), "pull"));
    rig_close(&rig);
}

static void an_image_that_was_missing_is_found_later(void)
{
    struct rig rig;
    sl_error err;

    rig_open(&rig, "image_retry=1ms");
    assert_status(rig_pull(&rig, DIGEST, &err), SL_EIMAGE_NOT_FOUND);
    rig_tell(&rig, "have", DIGEST);
    sl_sleep_until(sl_after_ms(2));
    assert_ok(rig_pull(&rig, DIGEST, &err));
    rig_close(&rig);
}

static void only_a_permanent_failure_is_remembered(void)
{
    static const struct {
        const char *plan;
        sl_status status;
        sl_fault fault;
    } cases[] = {
        {"{'status': 404, 'message': 'pull access denied for x, repository does not exist or may "
         "require login: denied: requested access to the resource is denied'}",
         SL_EIMAGE_NOT_FOUND},
        {"{'status': 404, 'message': 'gone'}", SL_EIMAGE_NOT_FOUND},
        {"{'status': 500, 'message': 'reading manifest 1: manifest unknown'}", SL_EIMAGE_NOT_FOUND},
        {"{'rows': [{'error': 'no matching manifest for linux/amd64'}]}", SL_EIMAGE_NOT_FOUND},
        {"{'status': 500, 'message': 'Head x: no basic auth credentials'}", SL_EAUTH_MISSING},
        {"{'rows': [{'errorDetail': {'message': 'unauthorized: no'}}]}", SL_EAUTH_MISSING},
        {"{'status': 500, 'message': 'x509: certificate has expired'}", SL_ETLS},
        {"{'rows': [{'error': 'write /x: no space left on device'}]}", SL_EFILE_NO_SPACE},
        {"{'status': 429, 'message': 'not found'}", SL_ERATE_LIMIT, SL_FAULT_RATE_LIMIT},
        {"{'status': 500, 'message': 'toomanyrequests: wait'}", SL_ERATE_LIMIT,
         SL_FAULT_RATE_LIMIT},
        {"{'rows': [{'status': 'Pulling'}, {'errorDetail': {'message': 'toomanyrequests'}}]}",
         SL_ERATE_LIMIT, SL_FAULT_RATE_LIMIT},
        {"{'status': 500, 'message': 'Get h:4290/v2/unauthorized/toomanyrequests/tags: EOF'}",
         SL_EPROVIDER, SL_FAULT_AMBIGUOUS},
        {"{'rows': [{'errorDetail': {}}]}", SL_EPROVIDER, SL_FAULT_AMBIGUOUS},
        {"{'rows': [{'status': 'Pulling'}], 'then': 'cut'}", SL_ENETWORK, SL_FAULT_AMBIGUOUS},
        {"{'then': 'lose'}", SL_EPROVIDER, SL_FAULT_AMBIGUOUS},
    };
    struct rig rig;
    sl_error err;

    rig_open(&rig, NULL);
    for (size_t i = 0; i < SL_COUNT(cases); i++) {
        char name[32];

        snprintf(name, sizeof name, "case%zu", i);
        rig_tell(&rig, "plan", cases[i].plan);
        assert_fault(rig_pull(&rig, name, &err), cases[i].status, cases[i].fault);
        assert_contains(err.message, name);
        assert_status(rig_pull(&rig, name, &err),
                      cases[i].fault == SL_FAULT_PERMANENT ? cases[i].status : SL_OK);
    }
    assert_contains(rig.events.data, "1/1 could not pull case0\n");
    rig_close(&rig);
}

/* The pull goes on with nobody waiting for it. */
static void start_pull(struct rig *rig, const char *image)
{
    sl_error err;

    assert_status(rig_prepare(rig, (sl_sandbox_opts){.image = image}, sl_now(), &err),
                  SL_ETIMEDOUT);
}

static void progress_is_summed_and_throttled(void)
{
    struct sl__buffer plan = {0};
    struct rig rig;
    sl_error err;

    rig_open(&rig, NULL);
    rig_tell(&rig, "plan",
             "{'pause': 0.01, 'then': 'repeat', 'rows': [" DOWNLOADING("a", 10) "," DOWNLOADING(
                 "b", 30) ", {'id': 'a', 'status': 'Download complete'}]}");
    start_pull(&rig, "slow");
    rig_await_event(&rig, "/200 pulling slow\n");
    assert_contains(rig.events.data, "\n0/0 pulling slow\n");
    rig_reopen(&rig);

    sl__buffer_puts(&plan, "{'rows': [");
    for (int i = 0; i < 2000; i++)
        sl__buffer_printf(&plan, "{'id': 'a', 'progressDetail': {'current': %d}},", i);
    sl__buffer_puts(&plan, "]}");
    rig_tell(&rig, "plan", plan.data);
    assert_ok(rig_pull(&rig, "fast", &err));
    assert_in_range(count_of(rig.events.data, "pulling fast"), 1, 200);
    assert_contains(rig.events.data, "\n1/1 pulled fast\n");
    sl__buffer_free(&plan);
    rig_close(&rig);
}

static void a_pull_that_gets_nowhere_ends(void)
{
    struct rig rig;
    sl_error err;

    rig_open(&rig, "pull_silence=300ms");
    rig_tell(&rig, "plan", "{'rows': [" DOWNLOADING("a", 10) "], 'then': 'stall'}");
    assert_fault(rig_pull(&rig, "app", &err), SL_ETIMEDOUT, SL_FAULT_AMBIGUOUS);
    assert_contains(err.message, "pull_silence");

    rig_tell(&rig, "plan", "{'rows': [" DOWNLOADING("a", 10) "], 'pause': 0.01, 'then': 'repeat'}");
    assert_fault(rig_pull(&rig, "app", &err), SL_ETIMEDOUT, SL_FAULT_AMBIGUOUS);
    rig_close(&rig);
}

static void a_slow_pull_outlasts_the_limit_on_silence(void)
{
    struct sl__buffer plan = {0};
    struct rig rig;
    sl_error err;

    sl__buffer_puts(&plan, "{'pause': 0.05, 'rows': [");
    for (int i = 0; i < 50; i++)
        sl__buffer_printf(&plan, "{'id': 'a', 'progressDetail': {'current': %d}},", i);
    sl__buffer_puts(&plan, "]}");
    rig_open(&rig, "pull_silence=2s");
    rig_tell(&rig, "plan", plan.data);

    sl_status rc = rig_pull(&rig, "app", &err);
    if (rc != SL_ETIMEDOUT || rig.longest_lull_ms < 2000) /* a stalled machine is a true silence */
        assert_ok(rc);
    sl__buffer_free(&plan);
    rig_close(&rig);
}

static sl_status wait_for_app(void *context, sl_error *err)
{
    return rig_pull(context, "app", err);
}

static sl_scope *start_waiters(struct rig *rig, sl_task_fn fn, size_t count)
{
    sl_scope *scope;
    sl_error err;

    assert_ok(sl_scope_open(&scope, &err));
    while (count-- > 0)
        assert_ok(sl_scope_spawn(scope, fn, rig, &err));
    return scope;
}

static void one_pull_serves_all_and_outlives_its_starter(void)
{
    struct rig rig;
    sl_error err;

    rig_open(&rig, NULL);
    rig_tell(&rig, "plan", "{'then': 'hold'}");

    sl_scope *starter = start_waiters(&rig, wait_for_app, 1);
    sl_scope *others = start_waiters(&rig, wait_for_app, 200);
    rig_log(&rig, "pull app");
    sl_scope_cancel(starter);
    assert_ok(sl_scope_close(starter, &err));
    assert_status(rig_prepare(&rig, (sl_sandbox_opts){.image = "app"}, sl_after_ms(10), &err),
                  SL_ETIMEDOUT);
    assert_ok(rig_pull(&rig, "other", &err));
    rig_tell(&rig, "release", NULL);
    assert_ok(sl_scope_close(others, &err));
    assert_int_equal(count_of(rig_log(&rig, ""), "pull app"), 1);
    rig_close(&rig);
}

static sl_status expect_rate_limit(void *context, sl_error *unused SL_UNUSED)
{
    sl_error err;

    assert_fault(rig_pull(context, "app", &err), SL_ERATE_LIMIT, SL_FAULT_RATE_LIMIT);
    return SL_OK;
}

static void all_who_wait_share_one_failure(void)
{
    struct rig rig;
    sl_error err;

    rig_open(&rig, NULL);
    rig_tell(&rig, "plan", "{'status': 429}");
    assert_ok(sl_scope_close(start_waiters(&rig, expect_rate_limit, 50), &err));
    assert_int_equal(count_of(rig_log(&rig, ""), "pull app"), 1);
    rig_close(&rig);
}

static void closing_stops_a_pull(void)
{
    struct rig rig;

    rig_open(&rig, NULL);
    /* The pause outlasts the throttle, so an event shows that the engine has written all. */
    rig_tell(&rig, "plan", "{'rows': [" DOWNLOADING("a", 10) "], 'pause': 0.3, 'then': 'stall'}");
    start_pull(&rig, "app");
    rig_await_event(&rig, "10/100 pulling app");
    rig_reopen(&rig);
    assert_contains(rig.events.data, "could not pull app");
    rig_log(&rig, "the client left");
    rig_close(&rig);
}

static void a_bad_limit_is_refused(void)
{
    struct rig rig;
    sl_error err;

    rig_start(&rig, "1.24", "1.44", "build_silence=soon");
    assert_status(sl__images_open(&rig.images, &rig.engine, &rig.settings, &err),
                  SL_EPROVIDER_CONFIG);
    assert_contains(err.message, "build_silence");
    rig_close(&rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        task_test(the_newest_shared_version_is_used),
        task_test(no_shared_version_names_both_ranges),
        task_test(an_image_that_is_there_is_inspected_once),
        task_test(a_pull_always_names_one_version),
        task_test(what_cannot_be_pulled_is_not_tried),
        task_test(an_image_that_was_missing_is_found_later),
        task_test(only_a_permanent_failure_is_remembered),
        task_test(progress_is_summed_and_throttled),
        task_test(a_pull_that_gets_nowhere_ends),
        task_test(a_slow_pull_outlasts_the_limit_on_silence),
        task_test(one_pull_serves_all_and_outlives_its_starter),
        task_test(all_who_wait_share_one_failure),
        task_test(closing_stops_a_pull),
        task_test(a_bad_limit_is_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
