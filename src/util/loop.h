/* An event loop. It sleeps until a descriptor is ready or a timer is due. */
#pragma once

#include "util/clock.h"
#include "util/error.h"

struct loop;

/* The caller owns a watch or a timer, and must withdraw it before freeing it. */
struct watch {
    int fd;
    void (*ready)(void *data); /* also called on hang-up */
    void *data;
};

struct timer {
    void (*due)(void *data);
    void *data;
    uint64_t at; /* the loop's own */
};

struct loop *loop_new(void);
void loop_free(struct loop *loop);

/* False if the descriptor is not one that can be waited for. */
bool loop_watch(struct loop *loop, struct watch *watch);
void loop_unwatch(struct loop *loop, const struct watch *watch);

/* Fires once, when clock_now reaches `at`. Replaces any earlier time; NEVER withdraws the timer. */
void loop_set_timer(struct loop *loop, struct timer *timer, uint64_t at);

/* Sleeps no longer than `deadline`, and then serves at most one watch and one timer. */
void loop_turn(struct loop *loop, uint64_t deadline);
