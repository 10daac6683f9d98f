#include "runtime/stdio_port.h"

#include "runtime/buffer.h"
#include "runtime/error.h"
#include "runtime/task.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>
#include <uv.h>

#define QUEUE_SIZE (256 * SL_KIB)

/* The loop and the thread take turns: the thread has `batch` and `errnum` while `working` is set.
 * Whichever of them lets go of the port last frees it. */
struct sl__port {
    int fd;
    bool reads;
    pthread_t thread;
    atomic_int owners;
    uv_async_t finished;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool working;
    bool closed;
    struct sl__buffer batch;
    int errnum;

    /* The loop's alone. */
    bool handed_over; /* `working`, as far as the loop has heard */
    bool unread;      /* `batch` holds input that no call has returned */
    sl_status status;
    struct sl__buffer queue;
    struct sl__waiters turn; /* writers behind the one that waits for room */
    bool writing;
    struct sl__waiters progress;
};

static void release(struct sl__port *port)
{
    if (atomic_fetch_sub(&port->owners, 1) > 1)
        return;
    pthread_cond_destroy(&port->changed);
    pthread_mutex_destroy(&port->lock);
    sl__buffer_free(&port->batch);
    sl__buffer_free(&port->queue);
    free(port);
}

/* Another program may have made the descriptor non-blocking. */
static bool worth_retrying(int fd, short event)
{
    struct pollfd query = {.fd = fd, .events = event};

    return errno == EINTR || (errno == EAGAIN && poll(&query, 1, -1) > 0);
}

static int write_batch(struct sl__port *port)
{
    for (sl_bytes rest = sl__buffer_bytes(&port->batch); rest.size > 0;) {
        ssize_t written = write(port->fd, rest.data, rest.size);

        if (written >= 0)
            rest = sl__bytes_after(rest, (size_t)written);
        else if (!worth_retrying(port->fd, POLLOUT))
            return errno;
    }
    return 0;
}

static int read_batch(struct sl__port *port)
{
    char *room = sl__buffer_reserve(&port->batch, QUEUE_SIZE);
    ssize_t got;

    if (!room)
        return ENOMEM;
    while ((got = read(port->fd, room, QUEUE_SIZE)) < 0) {
        if (!worth_retrying(port->fd, POLLIN))
            return errno;
    }
    sl__buffer_commit(&port->batch, (size_t)got);
    return 0;
}

static void *thread_main(void *context)
{
    struct sl__port *port = context;

    pthread_mutex_lock(&port->lock);
    while (!port->closed) {
        if (!port->working) {
            pthread_cond_wait(&port->changed, &port->lock);
            continue;
        }
        pthread_mutex_unlock(&port->lock);
        port->errnum = port->reads ? read_batch(port) : write_batch(port);
        pthread_mutex_lock(&port->lock);
        port->working = false;
        if (!port->closed)
            uv_async_send(&port->finished);
    }
    pthread_mutex_unlock(&port->lock);
    release(port);
    return NULL;
}

/* Give the thread the queue to write or, for a reader, an empty buffer to fill. */
static void hand_over(struct sl__port *port)
{
    struct sl__buffer spent = port->batch;

    sl__buffer_truncate(&spent, 0);
    port->batch = port->queue;
    port->queue = spent;
    port->handed_over = true;
    pthread_mutex_lock(&port->lock);
    port->working = true;
    pthread_mutex_unlock(&port->lock);
    pthread_cond_signal(&port->changed);
}

static void on_finished(uv_async_t *handle)
{
    struct sl__port *port = handle->data;

    pthread_mutex_lock(&port->lock);
    int errnum = port->errnum;
    pthread_mutex_unlock(&port->lock);

    port->handed_over = false;
    port->unread = port->reads;
    if (errnum == EPIPE)
        port->status = SL_ECLOSED;
    else if (errnum)
        port->status = errnum == ENOSPC ? SL_EFILE_NO_SPACE : SL_ESYSTEM;
    else if (port->queue.size > 0)
        hand_over(port);
    sl__wake_all(&port->progress);
}

static void on_closed(uv_handle_t *handle)
{
    release(handle->data);
}

static int start_thread(struct sl__port *port)
{
    sigset_t all;
    sigset_t before;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int failure = pthread_create(&port->thread, NULL, thread_main, port);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return failure;
}

static sl_status open_port(struct sl__port **out, int fd, bool reads, sl_error *err)
{
    struct sl__port *port = malloc(sizeof *port);

    *out = NULL;
    if (!port)
        return sl__no_memory(err);
    *port = (struct sl__port){
        .fd = fd,
        .reads = reads,
        .owners = 2,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
    };
    /* It cannot fail: the runtime's own async handle has set the loop up for them. */
    uv_async_init(sl__loop(), &port->finished, on_finished);
    port->finished.data = port;

    int failure = start_thread(port);
    if (failure) {
        release(port);
        uv_close((uv_handle_t *)&port->finished, on_closed);
        return sl__fail_errno(err, SL_ESYSTEM, failure, "start a thread");
    }
    *out = port;
    return SL_OK;
}

sl_status sl__port_open_writer(struct sl__port **out, int fd, sl_error *err)
{
    return open_port(out, fd, false, err);
}

sl_status sl__port_open_reader(struct sl__port **out, int fd, sl_error *err)
{
    return open_port(out, fd, true, err);
}

sl_status sl__port_write(struct sl__port *port, sl_bytes bytes, sl_deadline deadline)
{
    sl_status rc = port->writing ? sl__wait(&port->turn, deadline) : SL_OK;

    if (rc != SL_OK)
        return rc;
    port->writing = true;
    while (rc == SL_OK && port->status == SL_OK && port->queue.size >= QUEUE_SIZE)
        rc = sl__wait(&port->progress, deadline);
    if (rc == SL_OK)
        rc = port->status;
    if (rc == SL_OK)
        rc = sl__buffer_append(&port->queue, bytes.data, bytes.size);
    if (rc == SL_OK && !port->handed_over)
        hand_over(port);
    port->writing = sl__wake_one(&port->turn);
    return rc;
}

sl_status sl__port_flush(struct sl__port *port, sl_deadline deadline)
{
    sl_status rc = SL_OK;

    while (rc == SL_OK && port->handed_over)
        rc = sl__wait(&port->progress, deadline);
    return rc == SL_OK ? port->status : rc;
}

bool sl__port_busy(struct sl__port *port)
{
    return port->handed_over;
}

bool sl__port_has_room(const struct sl__port *port)
{
    struct pollfd query = {.fd = port->fd, .events = POLLOUT};

    return poll(&query, 1, 0) > 0 && query.revents == POLLOUT;
}

sl_status sl__port_read(sl_bytes *out, struct sl__port *port, sl_deadline deadline)
{
    *out = (sl_bytes){0};
    if (!port->unread && !port->handed_over)
        hand_over(port);

    sl_status rc = sl__port_flush(port, deadline);
    if (rc == SL_OK) {
        *out = sl__buffer_bytes(&port->batch);
        port->unread = false;
    }
    return rc;
}

void sl__port_close(struct sl__port *port)
{
    if (!port)
        return;
    pthread_mutex_lock(&port->lock);
    port->closed = true;
    pthread_mutex_unlock(&port->lock);
    pthread_cond_signal(&port->changed);
    if (port->handed_over)
        pthread_detach(port->thread);
    else
        pthread_join(port->thread, NULL);
    uv_close((uv_handle_t *)&port->finished, on_closed);
}
