#include "feedback/profile.h"
#include "feedback/sink.h"
#include "feedback/style.h"
#include "support/harness.h"

#include <fcntl.h>
#include <pty.h>
#include <stdlib.h>
#include <unistd.h>

/* A profile, and the far end of what it writes to. */
struct screen {
    int ends[2];
    struct sl__port *port, *reader;
    struct sl__profile *profile;
    struct sl__origin origin;
    struct sl__buffer text;
};

static void open_screen(struct screen *screen, enum sl__profile_kind kind, bool terminal)
{
    sl_error err;

    *screen = (struct screen){0};
    if (terminal)
        assert_int_equal(openpty(&screen->ends[0], &screen->ends[1], NULL, NULL, NULL), 0);
    else
        assert_int_equal(pipe(screen->ends), 0);
    assert_ok(sl__port_open_reader(&screen->reader, screen->ends[0], &err));
    assert_ok(sl__port_open_writer(&screen->port, screen->ends[1], &err));
    assert_ok(sl__profile_open(&screen->profile,
                               &(struct sl__profile_opts){kind, screen->port, screen->ends[1], 50},
                               &err));
    screen->origin.sink = sl__profile_sink(screen->profile);
}

static void await_text(struct screen *screen, const char *text)
{
    sl_deadline deadline = soon();
    sl_bytes got;

    while (!strstr(sl__buffer_bytes(&screen->text).data, text)) {
        if (sl__port_read(&got, screen->reader, deadline) != SL_OK)
            assert_contains(screen->text.data, text);
        sl__buffer_append(&screen->text, got.data, got.size);
    }
}

/* Leaves all that was shown in `text`, for the caller to free. */
static void close_screen(struct screen *screen)
{
    sl__profile_close(screen->profile);
    assert_int_equal(sl__port_write(screen->port, sl__text("<end>"), soon()), SL_OK);
    await_text(screen, "<end>");
    assert_int_equal(sl__port_flush(screen->port, soon()), SL_OK);
    sl__port_close(screen->port);
    sl__port_close(screen->reader);
    close(screen->ends[0]);
    close(screen->ends[1]);
}

static size_t count(const char *text, const char *part)
{
    size_t found = 0;

    for (; (text = strstr(text, part)); text++)
        found++;
    return found;
}

static void start_run(struct screen *screen, uint64_t total)
{
    sl__emit(&screen->origin,
             (sl_event){.kind = SL_EVENT_RUN_STARTED, .message = "my run", .total = total});
}

static void attempt(struct screen *screen, const char *id, sl_verdict verdict, const char *message)
{
    struct sl__origin origin = {screen->origin.sink, id, "run"};
    sl_error lost = {SL_ELOST};

    sl__emit(&origin, (sl_event){.kind = SL_EVENT_ATTEMPT_STARTED});
    if (verdict != SL_VERDICT_PASSED)
        sl__emit(&origin, (sl_event){.kind = SL_EVENT_FAILURE,
                                     .verdict = verdict,
                                     .message = message,
                                     .error = verdict == SL_VERDICT_ERROR ? &lost : NULL});
    sl__emit(&origin, (sl_event){.kind = SL_EVENT_ATTEMPT_ENDED, .verdict = verdict});
}

static void pull(struct screen *screen, uint64_t done)
{
    sl__emit(&screen->origin, (sl_event){.kind = SL_EVENT_PROGRESS,
                                         .key = "pull",
                                         .message = "pulling x",
                                         .done = done,
                                         .total = 100});
}

static void plain_lines_are_stable(void)
{
    struct screen screen;

    open_screen(&screen, SL_PROFILE_CI, false);
    for (uint64_t done = 0; done <= 100; done++)
        pull(&screen, done);
    start_run(&screen, 4);
    attempt(&screen, "a/0", SL_VERDICT_PASSED, NULL);
    attempt(&screen, "b\n::error::", SL_VERDICT_FAILED, "\033[31m");
    attempt(&screen, "c/0", SL_VERDICT_ERROR, "lost");
    await_text(&screen, "sandloop progress key=pull done=0 total=100 message=\"pulling x\"\n"
                        "sandloop progress key=pull done=100 total=100 message=\"pulling x\"\n"
                        "sandloop start name=\"my run\" total=4\n"
                        "sandloop failure verdict=failed attempt=\"b\\n::error::\" phase=run"
                        " message=\"\\x1b[31m\"\n"
                        "sandloop failure verdict=error attempt=c/0 phase=run code=E3005"
                        " message=lost\n"
                        "sandloop heartbeat done=3 total=4 passed=1 failed=1 timeout=0 error=1"
                        " elapsed_ms=");
    sl__emit(&screen.origin, (sl_event){.kind = SL_EVENT_RUN_ENDED});
    close_screen(&screen);
    assert_contains(screen.text.data, "\nsandloop end done=3 total=4 passed=1 failed=1 timeout=0");
    sl__buffer_free(&screen.text);
}

static void failures_and_warnings_are_kept_few(void)
{
    struct screen screen;

    open_screen(&screen, SL_PROFILE_AGENT, false);
    for (int i = 0; i < 100; i++) {
        attempt(&screen, "a", SL_VERDICT_TIMEOUT, "slow");
        sl__warn(&screen.origin, "same", "number %d", i);
        sl__warn(&screen.origin, NULL, "unlike %d", i);
    }
    attempt(&screen, "b", SL_VERDICT_ERROR, "still shown");
    close_screen(&screen);
    assert_int_equal(count(screen.text.data, "verdict=timeout"), 5);
    assert_int_equal(count(screen.text.data, "verdict=error"), 1);
    assert_int_equal(count(screen.text.data, "key=same"), 2);
    assert_contains(screen.text.data, "sandloop warning key=same count=100 message=\"number 0\"\n"
                                      "sandloop omitted failures=95 warnings=51 lines=0\n");
    sl__buffer_free(&screen.text);
}

static void a_stalled_reader_holds_nothing_up(void)
{
    static char backlog[512 * SL_KIB];
    struct screen screen;

    open_screen(&screen, SL_PROFILE_CI, false);
    memset(backlog, '.', sizeof backlog);
    for (int i = 0; i < 2; i++)
        sl__port_write(screen.port, (sl_bytes){backlog, sizeof backlog}, soon());
    for (int i = 0; i < 20; i++)
        attempt(&screen, "a", SL_VERDICT_FAILED, "dropped");

    sl_bytes got;
    for (size_t taken = 0; taken < 2 * sizeof backlog; taken += got.size)
        assert_int_equal(sl__port_read(&got, screen.reader, soon()), SL_OK);
    close_screen(&screen);
    assert_string_equal(screen.text.data, "sandloop omitted failures=0 warnings=0 lines=20\n<end>");
    sl__buffer_free(&screen.text);
}

static void show_a_run_to_a_person(struct screen *screen, bool terminal)
{
    open_screen(screen, SL_PROFILE_HUMAN, terminal);
    start_run(screen, 4);
    attempt(screen, "a", SL_VERDICT_PASSED, NULL);
    attempt(screen, "b", SL_VERDICT_FAILED, "\033]0;title\a");
    pull(screen, 25);
    await_text(screen, " 25% pulling x");
    await_text(screen, "50.0% passed");
    await_text(screen, " left");
    close_screen(screen);
    assert_contains(screen->text.data, "b (run): \\x1b]0;title\\x07");
}

static void a_terminal_is_redrawn_and_left_clean(void)
{
    struct screen screen;

    setenv("TERM", "xterm", 1);
    unsetenv("NO_COLOR");
    show_a_run_to_a_person(&screen, true);
    assert_contains(screen.text.data, "\033[31mfailed\033[0m");
    assert_contains(screen.text.data, "\r\033[K\033[A\033[K<end>");
    sl__buffer_free(&screen.text);

    setenv("NO_COLOR", "1", 1);
    show_a_run_to_a_person(&screen, true);
    assert_int_equal(count(screen.text.data, "\033[0m"), 0);
    sl__buffer_free(&screen.text);
}

static void a_pipe_or_a_dumb_terminal_gets_no_escapes(void)
{
    struct screen screen;

    setenv("TERM", "dumb", 1);
    for (int terminal = 0; terminal < 2; terminal++) {
        show_a_run_to_a_person(&screen, terminal);
        assert_int_equal(count(screen.text.data, "\033"), 0);
        sl__buffer_free(&screen.text);
    }
}

static size_t columns_of(const struct sl__buffer *text)
{
    size_t columns = 0;

    for (size_t i = 0; i < text->size; i++)
        columns += (text->data[i] & 0xC0) != 0x80;
    return columns;
}

static void the_bar_fits_every_width(void **state SL_UNUSED)
{
    struct sl__tally tally = {.total = 8000, .done = 2010, .rate = 100};
    struct sl__activity activity = {"k", "pulling a long name, and more of it, and more", 7, 9};
    struct sl__page page = {0};

    tally.verdicts[SL_VERDICT_PASSED] = 500;
    tally.verdicts[SL_VERDICT_ERROR] = 10;
    for (size_t columns = 0; columns < 200; columns++) {
        sl__draw_run(&page, &tally, columns);
        assert_true(columns_of(&page.text) <= columns);
        if (columns == 79)
            assert_contains(page.text.data, "░  2010/8000  25.0% passed  10 errors  100/s  1m");
        sl__buffer_truncate(&page.text, 0);
        sl__draw_activity(&page, &activity, columns);
        assert_true(columns_of(&page.text) <= columns);
        sl__buffer_truncate(&page.text, 0);
    }
    sl__buffer_free(&page.text);
}

static void the_profile_suits_the_reader(void **state SL_UNUSED)
{
    static const char *const not_ci[] = {"", "0", "false", "False"};
    int master, terminal, file = open("/dev/null", O_WRONLY);

    assert_int_equal(openpty(&master, &terminal, NULL, NULL, NULL), 0);
    setenv("CI", "true", 1);
    assert_int_equal(sl__profile_choose(terminal), SL_PROFILE_HUMAN);
    assert_int_equal(sl__profile_choose(file), SL_PROFILE_CI);
    for (size_t i = 0; i < SL_COUNT(not_ci); i++) {
        setenv("CI", not_ci[i], 1);
        assert_int_equal(sl__profile_choose(file), SL_PROFILE_AGENT);
    }
    close(master);
    close(terminal);
    close(file);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        task_test(plain_lines_are_stable),
        task_test(failures_and_warnings_are_kept_few),
        task_test(a_stalled_reader_holds_nothing_up),
        task_test(a_terminal_is_redrawn_and_left_clean),
        task_test(a_pipe_or_a_dumb_terminal_gets_no_escapes),
        cmocka_unit_test(the_bar_fits_every_width),
        cmocka_unit_test(the_profile_suits_the_reader),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
