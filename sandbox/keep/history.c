#include "sandbox/keep/history.h"

#include "feedback/mask.h"
#include "runtime/error.h"
#include "runtime/pairs.h"
#include "sandbox/keep/rows.h"
#include "sandbox/process.h"

#include <stdlib.h>

enum {
    MOST_COMMANDS = 1000, /* the latest */
    LONGEST_COMMAND = 8 * 1024,
};

struct note {
    struct sl__link link;
    uint64_t started_us;
    sl_kept_command command;
    bool is_cut; /* within its last argument */
    struct sl__arena strings;
};

static struct note *note_of(struct sl__link *link)
{
    return SL_CONTAINER(link, struct note, link);
}

static void free_note(struct note *note)
{
    if (note)
        sl__arena_free(&note->strings);
    free(note);
}

static void forget_oldest(struct sl__history *history)
{
    struct sl__link *oldest = history->commands.first;

    sl__list_remove(&history->commands, oldest);
    history->count--;
    free_note(note_of(oldest));
}

static void copy_argv(struct note *note, const char *const *argv)
{
    size_t count = SL_MIN(sl__strings_count(argv), (size_t)LONGEST_COMMAND + 1);
    const char **copy = sl__arena_alloc(&note->strings, count + 1, sizeof *copy);
    size_t room = LONGEST_COMMAND;

    for (size_t i = 0; copy && i < count && !note->is_cut; i++) {
        size_t size = strnlen(argv[i], room);

        copy[i] = sl__arena_bytes(&note->strings, (sl_bytes){argv[i], size});
        note->is_cut = size == room;
        room -= size + 1;
    }
    note->command.argv = copy;
}

static void describe(struct note *note, const sl_process *process)
{
    const struct sl__command_event *end = &process->end;

    note->started_us = process->started_us;
    note->command = (sl_kept_command){
        .phase = sl__arena_string(&note->strings, process->outlet.origin.phase),
        .cwd = sl__arena_string(&note->strings, process->command.cwd),
        .user = sl__arena_string(&note->strings, process->command.user),
        .ending = end->ending ? end->ending : SL_ENDED_CANCELLED,
        .exit_code = end->ending == SL_ENDED_EXITED ? end->number : -1,
        .signal = end->ending == SL_ENDED_SIGNALLED ? end->number : 0,
        .duration_ms = end->duration_us / 1000,
    };
    copy_argv(note, process->command.argv);
}

void sl__history_note(const sl_process *process)
{
    if (!process->started_us || process->unlisted || !process->box->order.opts.registry)
        return;

    struct sl__history *history = &process->box->history;
    struct note *note = calloc(1, sizeof *note);
    if (note)
        describe(note, process);
    if (!note || note->strings.failed) {
        history->failed = true;
        free_note(note);
        return;
    }

    struct sl__link *later = NULL;
    for (struct sl__link *link = history->commands.last;
         link && note_of(link)->started_us > note->started_us; link = link->previous)
        later = link;
    sl__list_insert(&history->commands, &note->link, later);
    if (++history->count > MOST_COMMANDS)
        forget_oldest(history);
}

void sl__history_omit(sl_process *process)
{
    process->unlisted = true;
}

/* A cut may have gone through a secret. */
static const char *masked(struct sl__arena *arena, const char *text, bool is_cut,
                          const char *const *secrets)
{
    if (!text)
        return NULL;

    sl_capture capture = {text, strlen(text), strlen(text), is_cut};
    arena->failed |= !sl__mask_capture(&capture, arena, secrets);
    return is_cut ? sl__arena_printf(arena, "%s...", capture.data) : capture.data;
}

static bool write_note(struct sl__buffer *out, const struct note *note, const char *const *secrets)
{
    struct sl__arena arena = {0};
    sl_kept_command command = note->command;
    size_t count = sl__strings_count(command.argv);
    const char **argv = sl__arena_alloc(&arena, count + 1, sizeof *argv);

    for (size_t i = 0; argv && i < count; i++)
        argv[i] = masked(&arena, command.argv[i], note->is_cut && i + 1 == count, secrets);
    command.argv = argv;
    command.cwd = masked(&arena, command.cwd, false, secrets);

    bool whole = !arena.failed;
    if (whole)
        sl__command_write(out, &command);
    sl__arena_free(&arena);
    return whole;
}

sl_status sl__history_write(struct sl__buffer *out, const struct sl__history *history,
                            const char *const *secrets, sl_error *err)
{
    bool whole = !history->failed;

    SL_LIST_EACH (link, &history->commands)
        whole = whole && write_note(out, note_of(link), secrets);
    return whole ? sl__explain(err, out->status) : sl__no_memory(err);
}

void sl__history_free(struct sl__history *history)
{
    SL_LIST_EACH (link, &history->commands)
        free_note(note_of(link));
    *history = (struct sl__history){0};
}
