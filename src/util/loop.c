#include "util/loop.h"

#include "util/deadline.h"
#include "util/each.h"

#include <errno.h>
#include <sys/epoll.h>
#include <unistd.h>

struct loop {
    int epoll;
    GPtrArray *timers; /* those that are set; there are few */
};

struct loop *loop_new(void)
{
    struct loop *loop = g_new0(struct loop, 1);

    loop->epoll = epoll_create1(EPOLL_CLOEXEC);
    if (loop->epoll < 0)
        g_error("cannot wait for events: %s", g_strerror(errno));
    loop->timers = g_ptr_array_new();
    return loop;
}

void loop_free(struct loop *loop)
{
    close(loop->epoll);
    g_ptr_array_unref(loop->timers);
    g_free(loop);
}

bool loop_watch(struct loop *loop, struct watch *watch)
{
    struct epoll_event event = { .events = EPOLLIN, .data.ptr = watch };

    return epoll_ctl(loop->epoll, EPOLL_CTL_ADD, watch->fd, &event) == 0;
}

void loop_unwatch(struct loop *loop, const struct watch *watch)
{
    epoll_ctl(loop->epoll, EPOLL_CTL_DEL, watch->fd, NULL);
}

void loop_set_timer(struct loop *loop, struct timer *timer, uint64_t at)
{
    g_ptr_array_remove_fast(loop->timers, timer);
    timer->at = at;
    if (at != NEVER)
        g_ptr_array_add(loop->timers, timer);
}

static struct timer *earliest(const struct loop *loop)
{
    struct timer *first = NULL;

    for_each_pointer(struct timer, timer, loop->timers)
        if (!first || timer->at < first->at)
            first = timer;
    return first;
}

void loop_turn(struct loop *loop, uint64_t deadline)
{
    const struct timer *first = earliest(loop);
    struct epoll_event event;

    /* One at a time, so that a handler may free any watch. epoll takes them in turn. */
    if (epoll_wait(loop->epoll, &event, 1,
                   milliseconds_until(first ? MIN(first->at, deadline) : deadline)) == 1) {
        const struct watch *watch = event.data.ptr;

        watch->ready(watch->data);
    }

    struct timer *timer = earliest(loop);
    if (timer && timer->at <= clock_now()) {
        loop_set_timer(loop, timer, NEVER);
        timer->due(timer->data);
    }
}
