/* Preloaded into a client, to measure any of them in the same way. At exit it writes to the file
 * that METER_FILE names: CPU seconds, peak resident bytes, and the longest stall in seconds, which
 * is the longest that the main thread ran between two polls. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <time.h>
#include <unistd.h>

static double woke;
static double longest;

/* The thread's own clock leaves out the time that the simulator had the core. */
static double seconds(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static int is_main_thread(void)
{
    static _Thread_local int answer = -1;

    if (answer < 0)
        answer = gettid() == getpid();
    return answer;
}

int epoll_pwait(int epfd, struct epoll_event *events, int maxevents, int timeout,
                const sigset_t *ss)
{
    static __typeof__(epoll_pwait) *real;

    if (!real)
        real = (__typeof__(real))dlsym(RTLD_NEXT, "epoll_pwait");
    if (!is_main_thread())
        return real(epfd, events, maxevents, timeout, ss);

    double ran = seconds(CLOCK_THREAD_CPUTIME_ID) - woke;
    if (woke > 0 && ran > longest)
        longest = ran;

    int count = real(epfd, events, maxevents, timeout, ss);
    woke = seconds(CLOCK_THREAD_CPUTIME_ID);
    return count;
}

int epoll_wait(int epfd, struct epoll_event *events, int maxevents, int timeout)
{
    return epoll_pwait(epfd, events, maxevents, timeout, NULL);
}

/* getrusage() would count the peak of the process that started this one. */
static unsigned long peak_bytes(void)
{
    FILE *status = fopen("/proc/self/status", "re");
    unsigned long peak = 0;
    char line[256];

    while (status && fgets(line, sizeof line, status)) {
        if (strncmp(line, "VmHWM:", strlen("VmHWM:")) == 0)
            peak = 1024 * strtoul(line + strlen("VmHWM:"), NULL, 10);
    }
    if (status)
        fclose(status);
    return peak;
}

__attribute__((destructor)) static void report(void)
{
    const char *path = getenv("METER_FILE");
    FILE *file = path ? fopen(path, "we") : NULL;

    if (file) {
        fprintf(file, "%f %lu %f\n", seconds(CLOCK_PROCESS_CPUTIME_ID), peak_bytes(), longest);
        fclose(file);
    }
}
