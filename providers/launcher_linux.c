#include "providers/launcher.h"

#include "guest/image.h"
#include "providers/gateway.h"
#include "runtime/child.h"
#include "runtime/error.h"
#include "runtime/socket.h"
#include "runtime/task.h"

#include <errno.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    FAREWELL_MS = 60 * 1000
};

struct sl__launcher {
    const char *program;
    sl_semaphore *turn; /* to use the socket, which a restart replaces */
    struct sl__child *process;
    struct sl__socket *control;
    unsigned generation;
};

size_t sl__core_count(void)
{
    cpu_set_t cores;

    if (sched_getaffinity(0, sizeof cores, &cores) == 0)
        return (size_t)CPU_COUNT(&cores);
    return (size_t)sysconf(_SC_NPROCESSORS_ONLN); /* more cores than the set holds */
}

sl_status sl__launcher_check(const sl_sandbox_opts *opts, sl_error *err)
{
    if (sl__same(opts->exec, "engine"))
        return sl_fail(err, SL_EPROVIDER_FEATURE, "exec: engine is only for containers");
    return sl__gateway_check(opts, err);
}

/* The embedded guest as a file in memory, or -1. */
static int open_embedded(void)
{
    enum {
        EXECUTABLE = 0x10
    }; /* needed by some kernels since 6.3, and refused by older ones */
    sl_bytes image = sl__guest_image();
    int fd = memfd_create("sandloop-guest", MFD_CLOEXEC | EXECUTABLE);

    if (fd < 0 && errno == EINVAL)
        fd = memfd_create("sandloop-guest", MFD_CLOEXEC);
    if (fd >= 0 && write(fd, image.data, image.size) != (ssize_t)image.size) {
        close(fd);
        return -1;
    }
    return fd;
}

static sl_status spawn(struct sl__launcher *launcher, int far_end, sl_error *err)
{
    int embedded = launcher->program ? -1 : open_embedded();
    char path[64];

    if (!launcher->program && embedded < 0)
        return sl__fail_errno(err, SL_ESYSTEM, errno, "load the launcher");
    snprintf(path, sizeof path, "/proc/self/fd/%d", embedded);

    struct sl__child_spec spec = {
        .program = launcher->program ? launcher->program : path,
        .argv = (const char *[]){"sandloop-guest", "launch-" SL_VERSION, NULL},
        .env = (const char *[]){NULL},
        .stdio = {far_end, -1, -1},
    };
    sl_status rc = sl__child_spawn(&launcher->process, &spec, err);
    if (embedded >= 0)
        close(embedded);
    if (rc != SL_OK && launcher->program)
        rc = sl_fail(err, SL_EPROVIDER_CONFIG, "launcher %s: %s", launcher->program, err->message);
    return rc;
}

static void stop(struct sl__launcher *launcher)
{
    int exit_code;

    sl__socket_close(launcher->control);
    launcher->control = NULL;
    if (launcher->process)
        sl__child_wait(&exit_code, launcher->process, sl_after_ms(FAREWELL_MS));
    sl__child_close(launcher->process);
    launcher->process = NULL;
}

static bool is_running(const struct sl__launcher *launcher)
{
    return launcher->control && !sl__socket_hung_up(launcher->control);
}

static sl_status restart(struct sl__launcher *launcher, sl_error *err)
{
    int far_end;

    stop(launcher);
    launcher->generation++;

    sl_status rc = sl__socket_pair(&launcher->control, &far_end, SOCK_SEQPACKET, err);
    if (rc == SL_OK) {
        rc = spawn(launcher, far_end, err);
        close(far_end);
    }
    return rc;
}

/* `packet` is freed. */
static sl_status request(struct sl__launcher *launcher, struct sl__buffer *packet, int fd,
                         sl_deadline deadline, sl_error *err)
{
    sl_status rc = packet->status ? packet->status : sl_semaphore_acquire(launcher->turn, deadline);

    if (sl__explain(err, rc) == SL_OK) {
        if (!is_running(launcher))
            rc = restart(launcher, err);
        if (rc == SL_OK)
            rc = sl__socket_send_fd(launcher->control, sl__buffer_bytes(packet), fd, deadline, err);
        if (rc == SL_ECLOSED) {
            rc = sl_fail(err, SL_ECREATE, "the launcher has died");
            sl__error_classify(err, SL_FAULT_REJECTED);
        }
        sl_semaphore_release(launcher->turn);
    }
    sl__buffer_free(packet);
    return rc;
}

sl_status sl__launcher_open(struct sl__launcher **out, const char *program, sl_error *err)
{
    struct sl__launcher *launcher = calloc(1, sizeof *launcher);

    *out = NULL;
    if (!launcher || sl_semaphore_open(&launcher->turn, 1, err) != SL_OK) {
        free(launcher);
        return sl__no_memory(err);
    }
    launcher->program = program;
    *out = launcher;
    return SL_OK;
}

void sl__launcher_close(struct sl__launcher *launcher)
{
    if (!launcher)
        return;
    stop(launcher);
    sl_semaphore_close(launcher->turn);
    free(launcher);
}

sl_status sl__launcher_adopt(struct sl__launcher *launcher, const char *folder,
                             sl_deadline deadline, sl_error *err)
{
    struct sl__buffer packet = {0};

    sl__append_frame(&packet, SL__ADOPT, 0, (sl_bytes){folder, strlen(folder) + 1});
    return request(launcher, &packet, -1, deadline, err);
}

sl_status sl__launcher_ask(unsigned *generation, struct sl__launcher *launcher,
                           struct sl__buffer *packet, int fd, sl_deadline deadline, sl_error *err)
{
    sl_status rc = request(launcher, packet, fd, deadline, err);

    *generation = launcher->generation;
    return rc;
}

bool sl__launcher_lives(const struct sl__launcher *launcher, unsigned generation)
{
    return generation == launcher->generation && is_running(launcher);
}
