#include "watchdog.h"

#include "command.h"
#include "guest.h"
#include "processes.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Looks come sooner as a limit nears: about when a fast program could first reach it. */
enum {
    SOONEST_MS = 10,
    LATEST_MS = 250,
    FILLED_PER_MS = 4 * 1024 * 1024,
    BUSY_CORES = 4,
    /* More runnable processes than this, beyond one a core, is a flood. */
    CROWD = 32,
};

static uint64_t least(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static uint64_t size_of_files(void)
{
    struct statfs root;

    return statfs("/", &root) == 0 ? (root.f_blocks - root.f_bfree) * (uint64_t)root.f_bsize : 0;
}

/* Pages that processes share count once, and those of programs and libraries not at all. */
static uint64_t exact_memory(struct process_table table)
{
    uint64_t files = size_of_files();
    uint64_t own = 0;
    uint64_t shared = 0;

    for (const struct process *p = table.items; p < table.items + table.count; p++) {
        char path[64];
        char text[2048];

        if (p->parent == 0 && has_warm_keeper()) /* that keeper: its pages are the warm parent's */
            continue;
        snprintf(path, sizeof path, "/proc/%d/smaps_rollup", p->live_thread);
        if (!read_text(text, sizeof text, AT_FDCWD, path) && errno == EACCES)
            own += p->resident;
        own += 1024 * (number_after(text, "Pss_Anon:") + number_after(text, "SwapPss:"));
        shared += 1024 * number_after(text, "Pss_Shmem:");
    }
    return own + (shared > files ? shared : files); /* a mapped file is in both */
}

static uint64_t memory_in_use(struct process_table table)
{
    uint64_t rough = size_of_files();

    for (size_t i = 0; i < table.count; i++)
        rough += table.items[i].resident;
    return rough > settings.sampled_memory ? exact_memory(table) : rough;
}

/* A flood gets only the time that nothing else wants, so that other sandboxes do not time out. */
static void demote_flood(struct process_table table)
{
    const struct sched_param no_priority = {0};
    size_t runnable = 0;

    for (size_t i = 0; i < table.count; i++)
        runnable += table.items[i].branch && table.items[i].runnable;
    if (runnable <= CROWD || runnable <= CROWD + (size_t)sysconf(_SC_NPROCESSORS_ONLN))
        return;
    for (const struct process *p = table.items; p < table.items + table.count; p++) {
        if (p->branch && p->branch != p->pid)
            syscall(SYS_sched_setscheduler, p->pid, SCHED_IDLE, &no_priority);
    }
}

/* Returns the milliseconds until the next look. Given an empty table, it only plans one. */
static uint64_t look(struct process_table table)
{
    /* A parent and its vfork child show the same memory for a moment, so it takes two looks. */
    static bool was_over;
    uint64_t memory = settings.sampled_memory ? memory_in_use(table) : 0;
    bool is_over = memory > settings.sampled_memory;
    uint64_t pause = LATEST_MS;

    if (settings.sampled_memory)
        pause = is_over ? 0 : least(pause, (settings.sampled_memory - memory) / FILLED_PER_MS);
    demote_flood(table);

    for (struct command *command = commands; command; command = command->next) {
        if (!command->keeper)
            continue;
        if (command->is_warm) /* only its parent would hear that the command has stopped it */
            kill(command->keeper, SIGCONT);

        bool timed = command->cpu_limit_ms && !command->ended;
        uint64_t used = timed ? cpu_ms_of(command->keeper, table) : 0;

        if ((is_over && was_over) || used > command->cpu_limit_ms) {
            command_kill(command, is_over ? SL__GUEST_OUT_OF_MEMORY : SL__GUEST_CPU_TIME);
            table.count = 0; /* the kill has reused it */
            pause = 0;
        } else if (timed) {
            pause = least(pause, (command->cpu_limit_ms - used) / BUSY_CORES);
        }
    }
    was_over = is_over && table.count > 0;
    return pause > SOONEST_MS ? pause : SOONEST_MS;
}

uint64_t enforce_limits(void)
{
    static uint64_t due = NEVER;
    const struct command *running = commands;

    while (running && !running->keeper)
        running = running->next;
    if (!running)
        due = NEVER;
    else if (due == NEVER)
        due = now_us() + 1000 * look((struct process_table){0});
    else if (now_us() >= due)
        due = 1000 * look(survey_processes()) + now_us();
    return due;
}
