#include "sandbox/owner.h"

#include "runtime/util.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static bool read_line(char *line, size_t capacity, const char *path)
{
    FILE *file = fopen(path, "re");
    size_t size = file ? fread(line, 1, capacity - 1, file) : 0;

    if (file)
        fclose(file);
    line[size > 0 && line[size - 1] == '\n' ? size - 1 : size] = '\0';
    return size > 0;
}

/* In ticks since boot, which tells a process from a later one with its pid. 0 for a zombie. */
static bool read_start_time(uint64_t *out, uint64_t pid)
{
    enum {
        FIELDS_AFTER_NAME = 20
    };
    char path[64];
    char stat[1024];

    snprintf(path, sizeof path, "/proc/%" PRIu64 "/stat", pid);
    const char *at = read_line(stat, sizeof stat, path) ? strrchr(stat, ')') : NULL;
    bool zombie = at && strncmp(at, ") Z", 3) == 0;
    for (int field = 0; at && field < FIELDS_AFTER_NAME; field++)
        at = strchr(at + 1, ' ');
    *out = at && !zombie ? strtoull(at, NULL, 10) : 0;
    return at != NULL;
}

void sl__owner_self(struct sl__owner *out)
{
    char host[65] = "";
    char machine_id[64];
    uint32_t digest = 2166136261U; /* the id itself is meant to stay on the machine */
    struct stat namespace = {0};

    gethostname(host, sizeof host - 1);
    host[strcspn(host, "/")] = '\0';
    read_line(machine_id, sizeof machine_id, "/etc/machine-id");
    for (const char *c = machine_id; *c; c++)
        digest = (digest ^ (unsigned char)*c) * 16777619U;
    stat("/proc/self/ns/pid", &namespace);

    *out = (struct sl__owner){
        .uid = geteuid(),
        .pid_namespace = namespace.st_ino,
        .pid = (uint64_t)getpid(),
    };
    snprintf(out->machine, sizeof out->machine, "%s+%08" PRIx32, host, digest);
    read_line(out->boot, sizeof out->boot, "/proc/sys/kernel/random/boot_id");
    read_start_time(&out->started, out->pid);
}

struct sl__owner_label sl__owner_format(const struct sl__owner *owner)
{
    struct sl__owner_label label;

    snprintf(label.text, sizeof label.text, "1/%s/%" PRIu64 "/%s/%" PRIu64 "/%" PRIu64 "/%" PRIu64,
             owner->machine, owner->uid, owner->boot, owner->pid_namespace, owner->pid,
             owner->started);
    return label;
}

bool sl__owner_parse(struct sl__owner *out, const char *label)
{
    int fields =
        /* NOLINTNEXTLINE(cert-err34-c): a number that overflows fails the comparison below */
        sscanf(label, "1/%127[^/]/%" SCNu64 "/%39[^/]/%" SCNu64 "/%" SCNu64 "/%" SCNu64,
               out->machine, &out->uid, out->boot, &out->pid_namespace, &out->pid, &out->started);

    return fields == 6 && out->pid > 0 && out->pid <= INT32_MAX &&
           sl__same(sl__owner_format(out).text, label);
}

enum sl__owner_state sl__owner_judge(const struct sl__owner *self, const char *label)
{
    struct sl__owner owner;
    uint64_t started;

    if (!label || !sl__owner_parse(&owner, label) || !sl__same(owner.machine, self->machine) ||
        owner.uid != self->uid || !*self->boot)
        return SL__OWNER_STRANGER;
    if (!sl__same(owner.boot, self->boot))
        return SL__OWNER_DEAD;
    if (owner.pid_namespace != self->pid_namespace)
        return SL__OWNER_STRANGER;
    if (read_start_time(&started, owner.pid))
        return started == owner.started ? SL__OWNER_ALIVE : SL__OWNER_DEAD;
    return kill((pid_t)owner.pid, 0) != 0 && errno == ESRCH ? SL__OWNER_DEAD : SL__OWNER_ALIVE;
}
