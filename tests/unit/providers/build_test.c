#include "providers/docker/build.h"
#include "support/images.h"

#include <stdio.h>

#define MAKE_RUN(path) "mkdir -p " path "/logs; touch " path "/run.json " path "/results.jsonl;"

static char dockerfile[128];

static void in_context(struct rig *rig, const char *script)
{
    char line[2048];

    snprintf(line, sizeof line, "set -e; umask 022; mkdir -p app; cd app; %s", script);
    scratch_folder_shell(&rig->folder, line);
}

static void open_with(struct rig *rig, const char *setting, const char *script)
{
    rig_open(rig, setting);
    snprintf(dockerfile, sizeof dockerfile, "%s/app/Dockerfile", rig->folder.path);
    in_context(rig, "echo FROM x >Dockerfile");
    in_context(rig, script);
}

static sl_status build(void *rig, sl_error *err)
{
    return rig_prepare(rig, (sl_sandbox_opts){.dockerfile = dockerfile}, soon(), err);
}

/* Whether a new run, after `script`, has the engine build again. */
static bool rebuilds_after(struct rig *rig, const char *script)
{
    size_t before = count_of(rig_log(rig, ""), "\nbuild ");
    sl_error err;

    in_context(rig, script);
    rig_reopen(rig);
    assert_ok(build(rig, &err));
    return count_of(rig_log(rig, ""), "\nbuild ") > before;
}

static void the_context_arrives_whole_and_in_order(void)
{
    struct rig rig;
    sl_error err;

    open_with(&rig, NULL,
              "mkdir z empty; printf abc >z/caf\xC3\xA9; chmod 750 z/*; ln -s /etc/passwd link;"
              "mkfifo pipe; head -c 1000000 /dev/zero | tr '\\0' a >big; : >$(printf %0200d 0)");
    assert_ok(build(&rig, &err));

    const char *log = rig_log(&rig, "");
    assert_contains(log, "build Dockerfile anonymous\n");
    assert_contains(log, "00000 Dockerfile big empty link z z/caf\xC3\xA9\n");
    assert_contains(log, "entry z/caf\xC3\xA9 750 0 ba7816bf\n"); /* FIPS 180's examples */
    assert_contains(log, "entry big 644 0 cdc76e5c\n");
    assert_contains(log, "entry link 777 0 /etc/passwd\n");

    const char *name =
        sl__images_find(rig.images, &(sl_sandbox_opts){.dockerfile = dockerfile})->name;
    assert_contains(name, "sandloop-build:");
    assert_int_equal(strlen(name), strlen("sandloop-build:") + 64);
    rig_close(&rig);
}

/* Engines keep these tags, so the same content must keep its digest from release to release. */
static void the_tag_depends_on_content_alone(void)
{
    struct sl__build_tag tag;
    struct rig rig;
    sl_error err;

    open_with(&rig, NULL, "chmod 644 Dockerfile");
    assert_ok(sl__build_tag(&tag, dockerfile, &err));
    assert_string_equal(
        tag.text,
        "sandloop-build:4719be6772970abee018a7ff9d4d189a707350319c584a76aa31bdf5bb6e6c0c");
    rig_close(&rig);
}

static void only_a_change_that_the_image_could_see_rebuilds(void)
{
    struct rig rig;

    open_with(&rig, NULL, "echo 1 >a; ln -s a link; echo '*.log' >.dockerignore");
    assert_true(rebuilds_after(&rig, ":"));
    assert_false(rebuilds_after(&rig, ":"));
    assert_false(rebuilds_after(&rig, "touch -d 2001-01-01 a Dockerfile"));
    assert_false(rebuilds_after(&rig, "echo x >debug.log"));
    assert_false(rebuilds_after(&rig, "mkdir runs"));
    assert_false(rebuilds_after(&rig, MAKE_RUN("runs/first") MAKE_RUN("elsewhere")));
    assert_false(rebuilds_after(&rig, MAKE_RUN(".") "touch summary.json logs/1"));
    assert_true(rebuilds_after(&rig, "echo 2 >a"));
    assert_false(rebuilds_after(&rig, "echo 1 >a"));
    assert_true(rebuilds_after(&rig, "chmod +x a"));
    assert_true(rebuilds_after(&rig, "mv a b"));
    assert_true(rebuilds_after(&rig, "ln -sf b link"));
    assert_true(rebuilds_after(&rig, "mkdir folder"));
    assert_true(rebuilds_after(&rig, "echo RUN true >>Dockerfile"));
    assert_true(rebuilds_after(&rig, "touch runs/mine"));
    rig_log(&rig, "context .dockerignore Dockerfile b folder link runs runs/mine\n");
    rig_close(&rig);
}

static void what_is_ignored_is_neither_sent_nor_opened(void)
{
    struct rig rig;

    open_with(&rig, NULL,
              "mkdir -p locked src/deep vendor; touch secret src/a.c src/a.o src/deep/b.c vendor/v;"
              "chmod 0 secret locked; printf '*\\r\\n!**/*.c\\r\\n!vendor\\r\\n' >.dockerignore");
    assert_true(rebuilds_after(&rig, ":"));
    rig_log(&rig, "context .dockerignore Dockerfile src/a.c src/deep/b.c vendor vendor/v\n");
    assert_true(rebuilds_after(&rig, "echo '*' >Dockerfile.dockerignore"));
    rig_log(&rig, "context .dockerignore Dockerfile\n");
    assert_false(rebuilds_after(&rig, "mv Dockerfile ..; ln -s ../Dockerfile; chmod 700 locked"));
    rig_close(&rig);
}

static void bad_input_is_named_before_anything_is_sent(void)
{
    struct rig rig;
    sl_error err;

    open_with(&rig, NULL, "printf 'a\\n[b\\n' >.dockerignore");
    assert_status(build(&rig, &err), SL_ETEMPLATE);
    assert_contains(err.message, "/.dockerignore: line 2: ");

    in_context(&rig, "head -c 2000000 /dev/zero >.dockerignore");
    rig_reopen(&rig);
    assert_status(build(&rig, &err), SL_ELIMIT);

    in_context(&rig, "rm Dockerfile");
    rig_reopen(&rig);
    assert_status(build(&rig, &err), SL_EFILE_NOT_FOUND);
    assert_contains(err.message, dockerfile);

    in_context(&rig, "mkdir Dockerfile");
    rig_reopen(&rig);
    assert_status(build(&rig, &err), SL_EFILE_IS_FOLDER);
    assert_string_equal(rig_log(&rig, ""), "");
    rig_close(&rig);
}

static void a_failing_step_shows_its_last_lines(void)
{
    struct sl__buffer plan = {0};
    struct rig rig;
    sl_error err;

    sl__buffer_puts(&plan, "{'rows': [{'stream': 'Step 1/2 : FROM x'}, {'stream': '\\n'},"
                           "{'stream': 'Step 2/2 : RUN make\\n'},");
    for (int i = 0; i < 300; i++)
        sl__buffer_printf(&plan, "{'stream': 'line %d\\r\\n'},", i);
    sl__buffer_puts(&plan, "{'stream': '\\x1b[91mcc: not'}, {'stream': ' found\\n\\x1b[0m'},"
                           "{'stream': ' ---> Removed\\n'},"
                           "{'errorDetail': {'message': 'make: not found, code 127'}}]}");
    open_with(&rig, NULL, ":");
    rig_tell(&rig, "plan", plan.data);
    assert_fault(build(&rig, &err), SL_ECREATE, SL_FAULT_PERMANENT);
    assert_contains(err.message, "code 127; its last lines: ");
    assert_string_equal(strstr(err.message, "line 299"), "line 299 | cc: not found");
    assert_contains(rig.events.data, "\n0/2 Step 1/2 : FROM x\n1/2 Step 2/2 : RUN make\n");
    assert_contains(rig.events.data, "\n1/2 line 0\n");
    assert_contains(rig.events.data, "\n1/1 could not build ");
    sl__buffer_free(&plan);
    rig_close(&rig);
}

static void failures_are_told_apart(void)
{
    static const struct {
        const char *plan;
        sl_status status;
        sl_fault fault;
    } cases[] = {
        {"{'rows': [{'stream': 'Step 1/1 : FROM x\\n'}, {'error': 'manifest unknown'}]}",
         SL_EIMAGE_NOT_FOUND},
        {"{'rows': [{'stream': '[2/2] STEP 1/3: from x\\n'}, {'error': 'toomanyrequests: no'}]}",
         SL_ERATE_LIMIT, SL_FAULT_RATE_LIMIT},
        {"{'rows': [{'stream': 'Step 1/1 : FROM x\\n'}, {'error': 'unexpected EOF'}]}",
         SL_EPROVIDER, SL_FAULT_AMBIGUOUS},
        {"{'rows': [{'stream': 'Step 2/2 : COPY a b\\n'}, {'error': 'file not found'}]}",
         SL_ECREATE},
        {"{'rows': [{'error': 'dockerfile parse error line 1: unknown instruction'}]}",
         SL_ETEMPLATE},
        {"{'status': 400, 'message': 'dockerfile parse error line 1', 'early': True}",
         SL_ETEMPLATE},
        {"{'status': 500, 'early': True}", SL_EPROVIDER, SL_FAULT_AMBIGUOUS},
        {"{'then': 'cut', 'early': True}", SL_ENETWORK, SL_FAULT_AMBIGUOUS},
        {"{'then': 'lose'}", SL_EPROVIDER, SL_FAULT_AMBIGUOUS},
    };
    struct rig rig;
    sl_error err;

    open_with(&rig, NULL, "head -c 2000000 /dev/zero >big");
    for (size_t i = 0; i < SL_COUNT(cases); i++) {
        rig_reopen(&rig);
        rig_tell(&rig, "plan", cases[i].plan);
        assert_fault(build(&rig, &err), cases[i].status, cases[i].fault);
    }
    rig_close(&rig);
}

static void a_silent_build_ends(void)
{
    struct rig rig;
    sl_error err;

    open_with(&rig, "build_silence=300ms", "head -c 4000000 /dev/zero >big");
    rig_tell(&rig, "plan", "{'then': 'hold'}");
    assert_fault(build(&rig, &err), SL_ETIMEDOUT, SL_FAULT_AMBIGUOUS);
    assert_contains(err.message, "build_silence");
    rig_close(&rig);
}

/* The engine reads nothing at first, so the upload is stuck in `big` while `last` changes. */
static void a_context_that_changes_is_not_built_under_the_old_tag(void)
{
    struct rig rig;
    sl_scope *scope;
    sl_error err;

    open_with(&rig, NULL, "head -c 16000000 /dev/zero >big; echo 1 >last");
    rig_tell(&rig, "plan", "{'then': 'hold'}");
    assert_ok(sl_scope_open(&scope, &err));
    assert_ok(sl_scope_spawn(scope, build, &rig, &err));
    rig_log(&rig, "\nbuild ");
    in_context(&rig, "echo 2 >last");
    rig_tell(&rig, "release", NULL);
    assert_fault(sl_scope_close(scope, &err), SL_EFILE, SL_FAULT_REJECTED);
    assert_null(strstr(rig_log(&rig, "the context was cut"), "entry "));
    assert_ok(build(&rig, &err));
    rig_close(&rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        task_test(the_context_arrives_whole_and_in_order),
        task_test(the_tag_depends_on_content_alone),
        task_test(only_a_change_that_the_image_could_see_rebuilds),
        task_test(what_is_ignored_is_neither_sent_nor_opened),
        task_test(bad_input_is_named_before_anything_is_sent),
        task_test(a_failing_step_shows_its_last_lines),
        task_test(failures_are_told_apart),
        task_test(a_silent_build_ends),
        task_test(a_context_that_changes_is_not_built_under_the_old_tag),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
