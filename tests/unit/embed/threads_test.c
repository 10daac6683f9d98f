/* Two runtimes on two threads. CI also runs this under ThreadSanitizer. */
#include "providers/program.h"
#include "support/servers.h"
#include "work.h"

#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>

#ifndef __has_feature
#define __has_feature(feature) 0
#endif

enum {
    LETTERS = 200
};

struct host {
    sl_loop *loop;
    sl_runtime *runtime;
    sl_task_fn fn;
    struct host *other;
    const struct server *server;
    const char *ca_file;
    sl_semaphore *mail;
};

static void note_done(void *context, const sl_error *outcome)
{
    check_status(outcome->status, SL_OK, outcome, __FILE__, __LINE__);
    sl_runtime_close(((struct host *)context)->runtime, NULL, NULL);
}

static void *run_host(void *context)
{
    struct host *host = context;
    sl_error err;

    assert_ok(sl_task_start(NULL, host->runtime, host->fn, note_done, host, &err));
    while (sl_loop_runtime(host->loop)) {
        poll(&(struct pollfd){.fd = sl_loop_descriptor(host->loop), .events = POLLIN}, 1, -1);
        assert_ok(sl_loop_step(host->loop, &err));
    }
    sl_semaphore_close(host->mail);
    return NULL;
}

static void run_two(struct host model)
{
    struct host hosts[2] = {model, model};
    pthread_t threads[2];
    sl_error err;

    for (int i = 0; i < 2; i++) {
        assert_ok(sl_loop_open(&hosts[i].loop, &err));
        assert_ok(sl_semaphore_open(&hosts[i].mail, 0, &err));
        hosts[i].runtime = sl_loop_runtime(hosts[i].loop);
        hosts[i].other = &hosts[!i];
    }
    for (int i = 0; i < 2; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, run_host, &hosts[i]), 0);
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
    /* ThreadSanitizer does not see libuv close a descriptor, and takes its reuse for a race. */
    for (int i = 0; i < 2; i++)
        assert_ok(sl_loop_close(hosts[i].loop, &err));
}

static sl_status use_sandboxes(void *host SL_UNUSED, sl_error *err SL_UNUSED)
{
    use_a_provider("local");
    use_a_provider("host");
    return SL_OK;
}

static void both_use_sandboxes(void **state SL_UNUSED)
{
    run_two((struct host){.fn = use_sandboxes});
}

static sl_status run_jobs(void *host SL_UNUSED, sl_error *err SL_UNUSED)
{
    run_a_job();
    return SL_OK;
}

static void both_run_jobs(void **state SL_UNUSED)
{
    run_two((struct host){.fn = run_jobs});
}

static void deliver(void *host)
{
    sl_semaphore_release(((struct host *)host)->mail);
}

/* Each closes its runtime as soon as it has the other's last letter. */
static sl_status correspond(void *context, sl_error *err SL_UNUSED)
{
    struct host *host = context;

    for (int i = 0; i < LETTERS; i++) {
        assert_int_equal(sl_runtime_post(host->other->runtime, deliver, host->other), SL_OK);
        assert_int_equal(sl_semaphore_acquire(host->mail, soon()), SL_OK);
    }
    return SL_OK;
}

static void each_posts_to_the_other(void **state SL_UNUSED)
{
    run_two((struct host){.fn = correspond});
}

static sl_status visit(void *context, sl_error *err)
{
    const struct host *host = context;
    sl_status rc = SL_OK;
    char url[64];

    snprintf(url, sizeof url, "https://localhost:%d", host->server->port);
    for (int i = 0; rc == SL_OK && i < 5; i++) {
        struct sl__http_opts opts = {url, {.ca_file = host->ca_file}};
        struct sl__http *http = client_of(host->server, opts);
        struct sl__http_request request = {.target = "/echo"};
        struct sl__http_response response;

        rc = sl__http_call(&response, http, &request, soon(), err);
        sl__http_response_free(&response);
        sl__http_close(http);
    }
    return rc;
}

static void *visit_on_two_threads(void *server)
{
    run_two((struct host){.fn = visit, .server = server, .ca_file = server_file("ca.pem")});
    return NULL;
}

static void both_speak_tls(void)
{
    struct server server = mock_start((struct mock_opts){.certificate = "server"});
    pthread_t thread; /* a task may not run loops */

    assert_int_equal(pthread_create(&thread, NULL, visit_on_two_threads, &server), 0);
    pthread_join(thread, NULL);
    server_stop(&server);
}

/* Relaxed, so that it orders nothing in the sanitizer's eyes. */
static void meet(atomic_int *arrived)
{
    atomic_fetch_add_explicit(arrived, 1, memory_order_relaxed);
    while (atomic_load_explicit(arrived, memory_order_relaxed) < 2)
        sched_yield();
}

static sl_status race_on_purpose(void *context, sl_error *err SL_UNUSED)
{
    static atomic_int before;
    static atomic_int after;
    static volatile int shared;
    const struct host *host = context;
    bool goes_first = host < host->other;

    sl_yield();
    meet(&before);
    if (goes_first)
        shared++;
    meet(&after);
    if (!goes_first)
        shared++;
    return SL_OK;
}

#if defined(__SANITIZE_THREAD__) || __has_feature(thread_sanitizer)
static void a_planted_race_is_reported(void)
{
    struct sl__buffer report = {0};
    struct sl__program program = {
        .argv = (const char *[]){"sh", "-c", "/proc/$PPID/exe race 2>&1", NULL},
        .on_output = sl__collect_output,
        .context = &report,
    };
    sl_error err;

    assert_ok(sl__program_run(&program, soon(), &err));
    assert_int_not_equal(program.exit_code, 0);
    assert_contains(report.data, "ThreadSanitizer: data race");
    assert_contains(report.data, "race_on_purpose");
    sl__buffer_free(&report);
}
#define UNDER_TSAN
#endif

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(both_use_sandboxes),      cmocka_unit_test(both_run_jobs),
        cmocka_unit_test(each_posts_to_the_other), task_test(both_speak_tls),
#ifdef UNDER_TSAN
        task_test(a_planted_race_is_reported),
#endif
    };

    setenv("CMOCKA_TEST_ABORT", "1", 1); /* assertions run on other stacks */
    if (argc > 1 && sl__same(argv[1], "race")) {
        run_two((struct host){.fn = race_on_purpose});
        return 0;
    }
    return cmocka_run_group_tests(tests, NULL, NULL);
}
