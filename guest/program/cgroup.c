/* A memory cgroup for one sandbox. Only commands join it, so the guest is never its victim. */
#include "outbox.h"
#include "plan.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

struct cgroup_files {
    const char *limit, *swap_limit, *entry, *events;
};

/* Joining through "tasks" spares version 1 a lock that takes milliseconds. */
static const struct cgroup_files version_1 = {
    "memory.limit_in_bytes", "memory.memsw.limit_in_bytes", "tasks", "memory.oom_control"};
static const struct cgroup_files version_2 = {"memory.max", "memory.swap.max", "cgroup.procs",
                                              "memory.events"};

static bool configure(struct plan *plan, int folder)
{
    const struct cgroup_files *files = plan->cgroup_v2 ? &version_2 : &version_1;
    uint64_t swap_limit = plan->cgroup_v2 ? 0 : plan->memory; /* version 1 counts both together */
    bool counts_swap = faccessat(folder, files->swap_limit, F_OK, 0) == 0;

    if (!write_text(folder, files->limit, "%" PRIu64, plan->memory) ||
        (counts_swap && !write_text(folder, files->swap_limit, "%" PRIu64, swap_limit)))
        return false;
    plan->surroundings.cgroup_entry = openat(folder, files->entry, O_WRONLY | O_CLOEXEC);
    plan->surroundings.oom_events = openat(folder, files->events, O_RDONLY | O_CLOEXEC);
    return plan->surroundings.cgroup_entry >= 0 && plan->surroundings.oom_events >= 0;
}

bool make_cgroup(struct plan *plan)
{
    int folder = mkdir(plan->cgroup, 0755) == 0 ? open(plan->cgroup, O_PATH | O_CLOEXEC) : -1;
    bool made = folder >= 0 && configure(plan, folder);

    if (!made)
        refuse(plan->channel, SL__REFUSED_SYSTEM, "make cgroup %s", plan->cgroup);
    close_if_open(&folder);
    return made;
}
