/* Keeping through the library. The end-to-end tests have the rest. */
#include "runtime/buffer.h"
#include "sandbox/keep/saved.h"
#include "support/boxes.h"

#include <sandloop/keep.h>

struct scene {
    struct scratch_folder folder;
    sl_registry *registry;
    struct test_box box;
    sl_kept *kept;
    struct sl__buffer seen;
};

static void begin(struct scene *scene)
{
    sl_error err;

    *scene = (struct scene){scratch_folder_make()};
    assert_ok(
        sl_registry_open(&scene->registry, scratch_folder_path(&scene->folder, "kept"), &err));
    scene->box = box_open("local", NULL, (sl_sandbox_opts){.registry = scene->registry});
}

static sl_status try_to_keep(sl_kept_id *out, struct scene *scene, sl_keep_opts opts, sl_error *err)
{
    sl_sandbox *box = scene->box.box;

    opts.size = sizeof opts;
    scene->box.box = NULL;
    return sl_sandbox_keep(out, box, &opts, soon(), err);
}

static void keep(struct scene *scene, sl_keep_opts opts)
{
    sl_kept_id id;
    sl_error err;

    assert_ok(try_to_keep(&id, scene, opts, &err));
    assert_ok(sl_kept_open(&scene->kept, scene->registry, id.text, &err));
}

static void end(struct scene *scene)
{
    sl_kept_close(scene->kept);
    box_close(&scene->box);
    sl_registry_close(scene->registry);
    sl__buffer_free(&scene->seen);
    scratch_folder_remove(&scene->folder);
}

static sl_status see_command(void *seen, const sl_kept_command *command, sl_error *err SL_UNUSED)
{
    return sl__buffer_printf(seen, "%s %s\n", sl_ending_name(command->ending), command->argv[2]);
}

static sl_status see_change(void *seen, const sl_kept_change *change, sl_error *err SL_UNUSED)
{
    return sl__buffer_printf(seen, "%s %s\n", change->change, change->path);
}

static void history_is_in_the_order_of_starts(void)
{
    sl_exec_opts server = {.size = sizeof server, .shell = "sleep 600"};
    struct scene scene;
    sl_process *process;
    sl_error err;

    begin(&scene);
    assert_ok(sl_process_start(&process, scene.box.box, &server, &err));
    box_shell(&scene.box, "kill -9 $$");
    sl_process_close(process);
    keep(&scene, (sl_keep_opts){0});
    assert_ok(sl_kept_history(scene.kept, see_command, &scene.seen, &err));
    assert_string_equal(scene.seen.data, "cancelled sleep 600\nsignalled kill -9 $$\n");
    end(&scene);
}

/* SL_EDATA is also what a damaged file of the registry gives, inside the library. */
static sl_status object(const char *words, sl_error *err)
{
    assert_non_null(err);
    return words ? sl_fail(err, SL_EDATA, "%s", words) : SL_EDATA;
}

static sl_status object_to_entry(void *words, const sl_kept_info *info SL_UNUSED, sl_error *err)
{
    return object(words, err);
}

static sl_status object_to_command(void *words, const sl_kept_command *it SL_UNUSED, sl_error *err)
{
    return object(words, err);
}

static sl_status object_to_change(void *words, const sl_kept_change *it SL_UNUSED, sl_error *err)
{
    return object(words, err);
}

static void expect_objection(const struct scene *scene, char *words, const char *message)
{
    sl_error errors[3] = {0};

    assert_int_equal(sl_kept_list(scene->registry, object_to_entry, words, NULL), SL_EDATA);
    assert_int_equal(sl_kept_history(scene->kept, object_to_command, words, NULL), SL_EDATA);
    assert_int_equal(sl_kept_diff(scene->kept, object_to_change, words, NULL), SL_EDATA);
    sl_kept_list(scene->registry, object_to_entry, words, &errors[0]);
    sl_kept_history(scene->kept, object_to_command, words, &errors[1]);
    sl_kept_diff(scene->kept, object_to_change, words, &errors[2]);
    for (size_t i = 0; i < SL_COUNT(errors); i++) {
        assert_int_equal(errors[i].status, SL_EDATA);
        assert_string_equal(errors[i].message, message);
    }
}

static void a_visitors_failure_comes_back_as_it_was(void)
{
    struct scene scene;

    begin(&scene);
    box_output(&scene.box, "touch a");
    keep(&scene, (sl_keep_opts){0});
    expect_objection(&scene, (char[]){"enough"}, "enough");
    expect_objection(&scene, NULL, sl_status_describe(SL_EDATA)->meaning);
    end(&scene);
}

static void a_cut_through_a_secret_leaves_no_piece_of_it(void)
{
    struct sl__buffer script = {0};
    struct scene scene;
    sl_error err;

    begin(&scene);
    sl__buffer_puts(&script, ": ");
    while (script.size < 20 * SL_KIB)
        sl__buffer_puts(&script, "QRSTUVWXYZQRSTUVWXYZ0123456789a");
    box_output(&scene.box, script.data);
    keep(&scene, (sl_keep_opts){
                     .secrets = (const char *[]){"KEY=QRSTUVWXYZQRSTUVWXYZ0123456789a", NULL},
                     .env = (const char *[]){"A=QRSTUVWXYZQRSTUVWXYZ0123456789a!", "B=b", NULL},
                 });
    assert_ok(sl_kept_history(scene.kept, see_command, &scene.seen, &err));
    assert_string_equal(scene.seen.data, "exited : ***...\n");
    assert_string_equal(sl_kept_describe(scene.kept)->env[0], "B=b");
    assert_null(sl_kept_describe(scene.kept)->env[1]);
    sl__buffer_free(&script);
    end(&scene);
}

static void the_latest_mark_counts(void)
{
    struct scene scene;
    sl_error err;

    begin(&scene);
    assert_ok(sl_sandbox_mark(scene.box.box, soon(), &err));
    box_output(&scene.box, "head -c 1000000 /dev/urandom >large; echo 1 >a; echo 1 >b");
    assert_ok(sl_sandbox_mark(scene.box.box, soon(), &err));
    box_output(&scene.box, "echo 2 >a; touch b c");
    keep(&scene, (sl_keep_opts){0});
    assert_ok(sl_kept_diff(scene.kept, see_change, &scene.seen, &err));
    assert_string_equal(scene.seen.data, "modified a\nadded c\n");
    end(&scene);
}

static void a_mark_that_fails_costs_only_the_diff(void)
{
    struct scene scene;
    sl_error err;

    begin(&scene);
    box_output(&scene.box, "truncate -s 1T sparse");
    assert_status(sl_sandbox_mark(scene.box.box, soon(), &err), SL_EFILE_TOO_LARGE);
    box_output(&scene.box, "rm sparse");
    keep(&scene, (sl_keep_opts){0});
    assert_status(sl_kept_diff(scene.kept, see_change, &scene.seen, &err), SL_EKEPT);
    assert_contains(err.message, "no baseline");
    end(&scene);
}

static void one_handle_holds_it_until_it_leaves(void)
{
    struct scene scene;
    sl_sandbox *box;
    sl_kept *other;
    sl_error err;

    begin(&scene);
    keep(&scene, (sl_keep_opts){0});
    assert_ok(sl_kept_enter(&box, scene.kept, scene.box.provider, soon(), &err));
    assert_ok(sl_kept_open(&other, scene.registry, sl_kept_describe(scene.kept)->id, &err));
    assert_true(sl_kept_describe(other)->held);
    assert_status(sl_kept_enter(&box, other, scene.box.provider, soon(), &err), SL_EKEPT);
    assert_status(sl_kept_stop(other, NULL, soon(), &err), SL_EKEPT);
    assert_status(sl_kept_forget(scene.kept, &err), SL_EKEPT);
    assert_ok(sl_kept_leave(scene.kept, &err));
    assert_ok(sl_kept_stop(other, NULL, soon(), &err));
    assert_status(sl_kept_enter(&box, scene.kept, scene.box.provider, soon(), &err),
                  SL_EKEPT_NOT_FOUND);
    sl_kept_close(other);
    end(&scene);
}

static void stopping_removes_the_paths_that_it_owns(void)
{
    struct scene scene;
    sl_error err;

    begin(&scene);
    scratch_folder_shell(&scene.folder, "mkdir -p owned/deep other && ln -s ../other owned/link");
    keep(&scene, (sl_keep_opts){.owned_paths = (const char *[]){
                                    scratch_folder_path(&scene.folder, "owned"), NULL}});
    scratch_folder_shell(&scene.folder, "test -d owned");
    assert_ok(sl_kept_stop(scene.kept, NULL, soon(), &err));
    scratch_folder_shell(&scene.folder, "test \"$(echo * kept/*)\" = 'kept other kept/*'");
    end(&scene);
}

static void it_cannot_own_the_registry(void)
{
    struct scene scene;
    sl_error err;

    begin(&scene);
    sl_keep_opts opts = {.owned_paths = (const char *[]){scene.folder.path, NULL}};
    assert_status(try_to_keep(NULL, &scene, opts, &err), SL_EINVAL);
    scratch_folder_shell(&scene.folder, "test -z \"$(ls -A)\"");
    end(&scene);
}

static void hard_links_count_as_the_copies_that_they_become(void)
{
    struct sl__pictured items[] = {
        {{SL__TREE_FILE, 0644, 4, .path = "a", .link = ""}},
        {{SL__TREE_HARD_LINK, .path = "b", .link = "a"}},
    };
    struct sl__picture picture = {items, SL_COUNT(items), .file = -1, .most_contents = 7};
    sl_error err;

    assert_ok(sl__picture_develop(&picture, &err));
    assert_status(sl__picture_save(&picture, -1, &err), SL_EFILE_TOO_LARGE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        task_test(history_is_in_the_order_of_starts),
        task_test(a_visitors_failure_comes_back_as_it_was),
        task_test(a_cut_through_a_secret_leaves_no_piece_of_it),
        task_test(the_latest_mark_counts),
        task_test(a_mark_that_fails_costs_only_the_diff),
        task_test(one_handle_holds_it_until_it_leaves),
        task_test(stopping_removes_the_paths_that_it_owns),
        task_test(it_cannot_own_the_registry),
        task_test(hard_links_count_as_the_copies_that_they_become),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
