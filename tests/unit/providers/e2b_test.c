/* What only the library can ask of E2B, against the stand-in. */
#include "runtime/arena.h"
#include "runtime/socket.h"
#include "support/boxes.h"
#include "support/servers.h"

#include <stdio.h>

#define KEY "e2b_0123456789012345678901234567890123456789"

struct scene {
    struct server server;
    sl_provider *provider;
};

/* `flag` and `value` are for the stand-in. */
static struct scene begin(const char *flag, const char *value)
{
    const char *ca = certificate_file("ca.pem");
    struct scene scene = {server_start(
        "e2b_standin", (const char *[]){"--until-eof", "--certificates", server_file(""), "--set",
                                        "domain=\"e2b.test\"", flag, value, NULL})};
    struct sl__arena arena = {0};
    const char *settings[] = {
        ("api_key=" KEY),
        "retry_delay=10ms",
        sl__arena_printf(&arena, "api_url=%s", scene.server.url),
        sl__arena_printf(&arena, "sandbox_url=%s", scene.server.url),
        sl__arena_printf(&arena, "tls_ca=%s", ca),
        NULL,
    };
    sl_provider_opts opts = {.size = sizeof opts, .settings = settings};
    sl_error err;

    assert_ok(sl_provider_open(&scene.provider, "e2b", &opts, soon(), &err));
    sl__arena_free(&arena);
    return scene;
}

/* The stand-in is given the time to clear up after itself. */
static void end(struct scene *scene)
{
    char nothing;
    size_t got;
    sl_error err;

    assert_ok(sl_provider_close(scene->provider, &err));
    sl__socket_shutdown(scene->server.control);
    assert_ok(sl__socket_read(&got, scene->server.control, &nothing, 1, soon(), &err));
    server_stop(&scene->server);
}

static struct test_box open_box(const struct scene *scene, sl_sandbox_opts opts)
{
    struct test_box box = {0};
    sl_error err;

    opts.size = sizeof opts;
    assert_ok(sl_sandbox_open(&box.box, scene->provider, &opts, soon(), &err));
    return box;
}

static void pause_and_resume(const char *flag, const char *value)
{
    struct scene scene = begin(flag, value);
    struct test_box box = open_box(&scene, (sl_sandbox_opts){0});
    sl_exec_opts waiter = {
        .size = sizeof waiter,
        .shell = "echo before; echo >>starts; until [ -e go ]; do sleep 0.02; done; echo after",
    };
    sl_exec_result *result;
    sl_process *process;
    sl_error err;

    assert_ok(sl_process_start(&process, box.box, &waiter, &err));
    box_output(&box, "until [ -e starts ]; do sleep 0.02; done");
    assert_ok(sl_sandbox_pause(box.box, soon(), &err));
    assert_ok(sl_sandbox_pause(box.box, soon(), &err));
    assert_status(sl_exec(NULL, box.box, &waiter, &err), SL_EINVAL);
    assert_contains(err.message, "paused");

    struct test_box other = open_box(&scene, (sl_sandbox_opts){0});
    box_close(&other);

    assert_ok(sl_sandbox_resume(box.box, soon(), &err));
    assert_ok(sl_sandbox_resume(box.box, soon(), &err));
    assert_string_equal(box_output(&box, "touch go; cat starts"), "\n");
    assert_ok(sl_process_wait(&result, process, soon(), &err));
    assert_string_equal(result->out.data, "before\nafter\n");
    sl_exec_result_free(result);
    sl_process_close(process);

    assert_ok(sl_sandbox_pause(box.box, soon(), &err));
    box_close(&box);
    end(&scene);
}

static void a_command_goes_on_after_a_pause(void)
{
    pause_and_resume("--set", "max_sandboxes=1");
}

static void a_pause_or_a_resume_may_lose_its_reply(void)
{
    pause_and_resume("--rule",
                     "{\"fault\": \"reset-after\", \"path\": \"/(pause|connect)$\", \"times\": 2}");
}

static void a_process_can_be_closed_during_a_pause(void)
{
    struct scene scene = begin(NULL, NULL);
    struct test_box box = open_box(&scene, (sl_sandbox_opts){.cleanup_ms = 3600000});
    sl_exec_opts sleeper = {.size = sizeof sleeper, .shell = "echo $$ >pid; exec sleep 600"};
    sl_process *process;
    sl_error err;

    assert_ok(sl_process_start(&process, box.box, &sleeper, &err));
    box_output(&box, "until [ -s pid ]; do sleep 0.02; done");
    assert_ok(sl_sandbox_pause(box.box, soon(), &err));
    sl_process_close(process);
    assert_ok(sl_sandbox_resume(box.box, soon(), &err));
    box_output(&box, "while kill -0 $(cat pid); do sleep 0.02; done");
    box_close(&box);
    end(&scene);
}

static void a_resume_waits_for_room(void)
{
    struct scene scene = begin("--set", "max_sandboxes=1");
    struct test_box box = open_box(&scene, (sl_sandbox_opts){0});
    sl_error err;

    assert_ok(sl_sandbox_pause(box.box, soon(), &err));

    struct test_box other = open_box(&scene, (sl_sandbox_opts){0});
    assert_int_not_equal(sl_sandbox_resume(box.box, sl_after_ms(300), &err), SL_OK);
    box_close(&other);
    assert_ok(sl_sandbox_resume(box.box, soon(), &err));
    assert_string_equal(box_output(&box, "echo back"), "back\n");
    box_close(&box);
    end(&scene);
}

static void a_snapshot_is_an_image(void)
{
    struct scene scene = begin(NULL, NULL);
    struct test_box box = open_box(&scene, (sl_sandbox_opts){0});
    sl_sandbox_opts from = SL_SANDBOX_OPTS_INIT;
    sl_sandbox *none;
    sl_error err;

    box_output(&box, "echo saved >note");
    assert_ok(sl_sandbox_snapshot(&from.image, box.box, "prepared", soon(), &err));
    assert_string_equal(box_output(&box, "echo changed >>note; cat note"), "saved\nchanged\n");

    struct test_box copy = open_box(&scene, from);
    assert_string_equal(box_output(&copy, "cat note"), "saved\n");
    box_close(&copy);

    assert_ok(sl_snapshot_remove(scene.provider, from.image, soon(), &err));
    assert_ok(sl_snapshot_remove(scene.provider, from.image, soon(), &err));
    assert_status(sl_sandbox_open(&none, scene.provider, &from, soon(), &err), SL_EIMAGE_NOT_FOUND);
    box_close(&box);
    end(&scene);
}

static void ports_have_addresses_only_if_they_are_public(void)
{
    struct scene scene = begin(NULL, NULL);
    struct test_box closed = open_box(&scene, (sl_sandbox_opts){0});
    struct test_box public =
        open_box(&scene, (sl_sandbox_opts){.options = (const char *[]){"public_ports=true", NULL}});
    const char *address, *other;
    char expected[128];
    sl_error err;

    assert_status(sl_sandbox_address(&address, closed.box, 8080, soon(), &err), SL_EUNSUPPORTED);
    assert_ok(sl_sandbox_address(&address, public.box, 8080, soon(), &err));
    snprintf(expected, sizeof expected, "8080-%s.e2b.test:443", sl_sandbox_id(public.box));
    assert_string_equal(address, expected);
    assert_ok(sl_sandbox_address(&other, public.box, 9090, soon(), &err));
    assert_memory_equal(other, "9090-", 5);
    assert_ok(sl_sandbox_address(&other, public.box, 8080, soon(), &err));
    assert_ptr_equal(other, address); /* so asking again and again takes no memory */
    box_close(&closed);
    box_close(&public);
    end(&scene);
}

static void other_providers_refuse_to_suspend(void)
{
    struct test_box box = box_open("host", NULL, (sl_sandbox_opts){0});
    const char *snapshot;
    sl_error err;

    assert_status(sl_sandbox_pause(box.box, soon(), &err), SL_EUNSUPPORTED);
    assert_status(sl_sandbox_resume(box.box, soon(), &err), SL_EUNSUPPORTED);
    assert_status(sl_sandbox_snapshot(&snapshot, box.box, NULL, soon(), &err), SL_EUNSUPPORTED);
    assert_status(sl_snapshot_remove(box.provider, "any", soon(), &err), SL_EUNSUPPORTED);
    assert_string_equal(box_output(&box, "echo well"), "well\n");
    box_close(&box);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        task_test(a_command_goes_on_after_a_pause),
        task_test(a_pause_or_a_resume_may_lose_its_reply),
        task_test(a_process_can_be_closed_during_a_pause),
        task_test(a_resume_waits_for_room),
        task_test(a_snapshot_is_an_image),
        task_test(ports_have_addresses_only_if_they_are_public),
        task_test(other_providers_refuse_to_suspend),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
