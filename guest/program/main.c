/* One static program with three parts to play: the launcher of local sandboxes, the first process
 * of a container, and a guest that its host comes back to (relay.h). */
#include "attach_text.h"
#include "plan.h"
#include "relay.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The argument ties the program to its library, for a copy that is installed as a file. */
#define LAUNCH "launch-" SL_VERSION

/* Commands would inherit an ignored signal. glibc's posix_spawn leaves two so, which are its own
 * and which libc's sigaction therefore refuses to touch. */
static void default_all_signals(void)
{
    const uint64_t default_action[4] = {0};

    for (int signal = 1; signal < NSIG; signal++)
        syscall(SYS_rt_sigaction, signal, default_action, NULL, sizeof(uint64_t));
}

int main(int argc, char **argv)
{
    default_all_signals();
    if (argc == 2 && strcmp(argv[1], LAUNCH) == 0)
        run_launcher();
    if (argc == 2 && strcmp(argv[1], "serve") == 0) {
        serve((struct surroundings){
            .from_host = STDIN_FILENO,
            .to_host = STDOUT_FILENO,
            .cgroup_entry = -1,
            .warm_parent = -1,
            .oom_events = open_oom_events(),
            .oom_score = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC),
        });
    }
    if (argc == 5 && strcmp(argv[1], "attach") == 0)
        return attach(argv[2], (struct attachment){number(argv[3]), number(argv[4])}, true);
    if (argc == 6 && strcmp(argv[1], "attach-text") == 0)
        return attach_text(argv[2], (struct attachment){number(argv[3]), number(argv[4])},
                           number(argv[5]));
    if (argc == 5 && strcmp(argv[1], "reside") == 0)
        return reside(argv[2], number(argv[3]), number(argv[4]));
    if (argc == 5 && strcmp(argv[1], "visit") == 0) /* attach, to a relay that resides */
        return attach(argv[2], (struct attachment){number(argv[3]), number(argv[4])}, false);
    fputs("This is part of sandloop " SL_VERSION ", which starts it itself.\n", stderr);
    return 2;
}
