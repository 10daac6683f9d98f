#include "processes.h"

#include "guest.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* One that is stuck in the kernel can never run again, so it need not be waited for. */
enum {
    DYING_US = 2 * 1000 * 1000,
    PAUSE_US = 500
};

/* The fields of /proc/PID/stat, counted from the one after the state. */
enum {
    PARENT,
    USER_TICKS = 10,
    CHILD_SYSTEM_TICKS = 13,
    THREADS = 16,
    PAGES = 20,
    FIELDS
};

static DIR *open_threads(pid_t pid)
{
    char path[64];

    snprintf(path, sizeof path, "/proc/%d/task", pid);
    return opendir(path);
}

static pid_t other_thread(pid_t pid)
{
    pid_t found = pid;
    DIR *threads = open_threads(pid);

    if (!threads)
        return pid;
    for (const struct dirent *entry; found == pid && (entry = readdir(threads));) {
        if (entry->d_name[0] != '.')
            found = (pid_t)number(entry->d_name);
    }
    closedir(threads);
    return found;
}

static bool read_stat(uint64_t fields[FIELDS], char *state, pid_t pid)
{
    char path[64];
    char text[1024];

    snprintf(path, sizeof path, "/proc/%d/stat", pid);
    read_text(text, sizeof text, AT_FDCWD, path);

    char *at = strrchr(text, ')'); /* the name before it may hold anything */
    if (!at || strlen(at) < 4)
        return false;
    *state = at[2];
    at += 3;
    for (size_t i = 0; i < FIELDS; i++)
        fields[i] = strtoull(at, &at, 10);
    return true;
}

static bool read_process(struct process *out, pid_t pid)
{
    uint64_t fields[FIELDS];
    uint64_t ticks = 0;
    pid_t thread = pid;
    char state;

    if (!read_stat(fields, &state, pid))
        return false;
    bool dead = state == 'Z' && fields[THREADS] <= 1;
    if (state == 'Z' && !dead) { /* its memory shows only through a thread that still runs */
        thread = other_thread(pid);
        read_stat(fields, &state, thread);
    }
    for (size_t i = USER_TICKS; i <= CHILD_SYSTEM_TICKS; i++)
        ticks += fields[i];
    *out = (struct process){
        .pid = pid,
        .parent = (pid_t)fields[PARENT],
        .dead = dead,
        .runnable = state == 'R',
        .live_thread = thread,
        .cpu_ms = ticks * 1000 / (uint64_t)sysconf(_SC_CLK_TCK),
        .resident = fields[PAGES] * (uint64_t)sysconf(_SC_PAGESIZE),
    };
    return true;
}

static int by_pid(const void *key, const void *item)
{
    return *(const pid_t *)key - ((const struct process *)item)->pid;
}

static pid_t find_branch(struct process_table table, const struct process *process, pid_t self)
{
    /* Bounded, since a table that was read while pids were reused could hold a cycle. */
    for (size_t steps = 0; process && steps < table.count; steps++) {
        if (process->branch)
            return process->branch;
        /* In a warm sandbox, the one process whose parent is outside is a keeper. */
        if (process->parent == self || (process->parent == 0 && surroundings.warm_parent >= 0))
            return process->pid;
        process = bsearch(&process->parent, table.items, table.count, sizeof *process, by_pid);
    }
    return 0;
}

struct process_table survey_processes(void)
{
    static struct process_table table;
    static size_t capacity;
    pid_t self = getpid();
    DIR *proc = opendir("/proc");

    table.count = 0;
    if (!proc)
        return table;
    for (const struct dirent *entry; (entry = readdir(proc));) { /* in order of pid */
        pid_t pid = (pid_t)number(entry->d_name);

        if (table.count == capacity) {
            capacity = 2 * capacity + 16;
            table.items = resize(table.items, capacity, sizeof *table.items);
        }
        if (pid > 0 && pid != self && read_process(&table.items[table.count], pid))
            table.count++;
    }
    closedir(proc);
    for (size_t i = 0; i < table.count; i++)
        table.items[i].branch = find_branch(table, &table.items[i], self);
    return table;
}

uint64_t cpu_ms_of(pid_t branch, struct process_table table)
{
    uint64_t used = 0;

    for (size_t i = 0; i < table.count; i++)
        used += table.items[i].branch == branch ? table.items[i].cpu_ms : 0;
    return used;
}

/* The longest wait of its threads that the branch's own `cpu_us` does not explain. */
static uint64_t unexplained_wait_us(pid_t pid, uint64_t cpu_us)
{
    char path[NAME_MAX + sizeof "/schedstat"];
    uint64_t longest = 0;
    DIR *threads = open_threads(pid);

    if (!threads)
        return 0;
    for (const struct dirent *entry; (entry = readdir(threads));) {
        char text[128];
        char *rest;

        snprintf(path, sizeof path, "%s/schedstat", entry->d_name);
        if (entry->d_name[0] == '.' || !read_text(text, sizeof text, dirfd(threads), path))
            continue;
        uint64_t ran = strtoull(text, &rest, 10) / 1000;
        uint64_t waited = number(rest) / 1000;
        uint64_t others_ran = cpu_us > ran ? cpu_us - ran : 0;

        if (waited > others_ran + longest)
            longest = waited - others_ran;
    }
    closedir(threads);
    return longest;
}

uint64_t cpu_wait_us_of(pid_t branch)
{
    struct process_table table = survey_processes();
    uint64_t cpu_us = 1000 * cpu_ms_of(branch, table);
    uint64_t longest = 0;

    for (const struct process *p = table.items; p < table.items + table.count; p++) {
        if (p->branch != branch)
            continue;
        if (syscall(SYS_sched_getscheduler, p->pid) == SCHED_IDLE)
            return 0; /* a flood that was sent to the back of the queue */

        uint64_t waited = unexplained_wait_us(p->pid, cpu_us);
        longest = waited > longest ? waited : longest;
    }
    return longest;
}

/* Nothing is reaped until the end. So a fork bomb finds no free slots, and a process that dodges
 * each survey by forking and exiting leaves a growing count of corpses. */
void kill_strays(bool (*spared)(pid_t child))
{
    uint64_t give_up = now_us() + DYING_US;

    for (size_t before = 0;;) {
        struct process_table table = survey_processes();
        size_t strays = 0;
        size_t alive = 0;

        for (const struct process *p = table.items; p < table.items + table.count; p++) {
            if (!p->branch || spared(p->branch))
                continue;
            strays++;
            if (!p->dead && kill(p->pid, SIGKILL) == 0)
                alive++;
        }
        if (strays == before && (alive == 0 || now_us() > give_up))
            return;
        if (alive > 0)
            usleep(PAUSE_US);
        before = strays;
    }
}
