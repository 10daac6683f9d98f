#include "cli/terminal.h"

#include "runtime/error.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>
#include <uv.h>

enum {
    LAST_OUTPUT_MS = 1000
};

/* The signals that end us politely are main.c's, and arrive here as a cancellation. */
static const int watched[] = {SIGWINCH, SIGCONT, SIGQUIT};

struct terminal {
    bool is_raw;
    struct termios before;
    bool resized;
    struct sl__waiters changed;
    uv_signal_t watchers[SL_COUNT(watched)];
    size_t open_watchers;
};

/* Zero, which means the default, if there is no terminal to ask. */
static struct winsize window_size(void)
{
    struct winsize size = {0};

    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0)
        ioctl(STDIN_FILENO, TIOCGWINSZ, &size);
    return size;
}

static bool make_raw(const struct terminal *terminal)
{
    struct termios raw = terminal->before;

    cfmakeraw(&raw);
    return tcsetattr(STDIN_FILENO, TCSANOW, &raw) == 0;
}

static void restore(struct terminal *terminal)
{
    if (terminal->is_raw)
        tcsetattr(STDIN_FILENO, TCSANOW, &terminal->before);
    terminal->is_raw = false;
}

static void on_signal(uv_signal_t *watcher, int number)
{
    struct terminal *terminal = watcher->data;

    if (number == SIGQUIT) {
        restore(terminal);
        uv_signal_stop(watcher);
        raise(SIGQUIT);
    }
    if (number == SIGCONT && terminal->is_raw) /* a shell has had the terminal meanwhile */
        make_raw(terminal);
    terminal->resized = true;
    sl__wake_all(&terminal->changed);
}

static void watch_signals(struct terminal *terminal)
{
    for (size_t i = 0; i < SL_COUNT(watched); i++) {
        uv_signal_t *watcher = &terminal->watchers[i];

        uv_signal_init(sl__loop(), watcher); /* it cannot fail on a loop that has one already */
        watcher->data = terminal;
        uv_signal_start(watcher, on_signal, watched[i]);
    }
    terminal->open_watchers = SL_COUNT(watched);
}

static void on_closed(uv_handle_t *watcher)
{
    struct terminal *terminal = watcher->data;

    if (--terminal->open_watchers == 0)
        free(terminal);
}

static sl_status follow_window(void *context, sl_error *err)
{
    struct sl__relay *relay = context;
    struct terminal *terminal = relay->context;

    while (terminal->resized || sl__wait(&terminal->changed, SL_FOREVER) == SL_OK) {
        struct winsize size = window_size();

        terminal->resized = false;
        sl_process_resize(relay->process, size.ws_col, size.ws_row, err);
    }
    /* We were interrupted. The kill may take a while, and a second interrupt does not wait. */
    if (!relay->result)
        restore(terminal);
    return SL_OK;
}

sl_status sl__terminal_relay(struct sl__relay *relay, sl_sandbox *box, sl_error *err)
{
    struct terminal *terminal = calloc(1, sizeof *terminal);

    if (!terminal)
        return sl__no_memory(err);
    watch_signals(terminal);

    struct winsize size = window_size();
    relay->opts.terminal = true;
    relay->opts.columns = size.ws_col;
    relay->opts.rows = size.ws_row;
    relay->companion = follow_window;
    relay->context = terminal;
    terminal->is_raw = !relay->cli->console.json &&
                       tcgetattr(STDIN_FILENO, &terminal->before) == 0 && make_raw(terminal);

    sl_status rc = sl__relay_run(relay, box, err);
    if (terminal->is_raw)
        sl__port_flush(relay->out.port, sl_after_ms(LAST_OUTPUT_MS));
    restore(terminal);
    for (size_t i = 0; i < SL_COUNT(watched); i++)
        uv_close((uv_handle_t *)&terminal->watchers[i], on_closed);
    return rc;
}
