/* Wakes the loop after a time given in nanoseconds; libuv's own timers count whole milliseconds.
 * It calls nothing, since every turn of the loop looks at all that may have become due. */
#pragma once

#include <uv.h>

typedef struct {
    int fd; /* -1 if there was none to be had, and `coarse` stands in */
    uv_poll_t poll;
    uv_timer_t coarse;
} FineTimer;

void fine_timer_init(FineTimer *timer, uv_loop_t *loop);
/* Replaces any earlier time. The delay is under a second, and not 0. */
void fine_timer_start(FineTimer *timer, uint64_t delay_ns);
