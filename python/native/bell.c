#include "bell.h"

#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

struct bell *bell_open(struct engine *engine)
{
    struct bell *bell = calloc(1, sizeof *bell);

    if (!bell)
        return NULL;
    bell->engine = engine;
    bell->holders = 1;
    bell->fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (bell->fd >= 0)
        return bell;
    free(bell);
    return NULL;
}

static void release(struct bell *bell)
{
    if (--bell->holders == 0)
        free(bell);
}

void bell_close(struct bell *bell)
{
    engine_lock(bell->engine);
    bell->closed = true;
    engine_unlock(bell->engine);

    close(bell->fd);
    SL_LIST_EACH (link, &bell->rung)
        watch_free(SL_CONTAINER(link, struct watch, link));
    release(bell); /* NOLINT(clang-analyzer-unix.Malloc): this is a hold of its own */
}

struct sl__list bell_take(struct bell *bell)
{
    eventfd_t rings;

    engine_lock(bell->engine);
    struct sl__list rung = bell->rung;
    bell->rung = (struct sl__list){0};
    eventfd_read(bell->fd, &rings);
    engine_unlock(bell->engine);
    return rung;
}

struct watch *watch_make(struct bell *bell, uint64_t token)
{
    struct watch *watch = malloc(sizeof *watch);

    if (watch) {
        *watch = (struct watch){.bell = bell, .token = token};
        bell->holders++;
    }
    return watch;
}

void watch_free(struct watch *watch)
{
    release(watch->bell);
    free(watch);
}

void watch_ring(struct watch *watch)
{
    struct bell *bell = watch->bell;

    if (bell->closed) {
        watch_free(watch);
        return;
    }
    if (!bell->rung.first)
        eventfd_write(bell->fd, 1);
    sl__list_append(&bell->rung, &watch->link);
}
