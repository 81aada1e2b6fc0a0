#include "daemon/core/runtime/fine_timer.h"

#include <sys/timerfd.h>
#include <unistd.h>

#include "daemon/common/clock.h"
#include "daemon/common/files.h"
#include "daemon/common/list.h"

static void on_expired(uv_poll_t *poll, int status, int events)
{
    (void)status, (void)events;
    uint64_t expirations;
    if (read(CONTAINER_OF(poll, FineTimer, poll)->fd, &expirations, sizeof expirations) < 0)
        return; /* it has been set again since it expired */
}

static void on_coarse_expired(uv_timer_t *coarse)
{
    (void)coarse;
}

void fine_timer_init(FineTimer *timer, uv_loop_t *loop)
{
    uv_timer_init(loop, &timer->coarse);
    timer->fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
    if (timer->fd >= 0 && uv_poll_init(loop, &timer->poll, timer->fd) == 0)
        uv_poll_start(&timer->poll, UV_READABLE, on_expired);
    else
        descriptor_close(&timer->fd);
}

void fine_timer_start(FineTimer *timer, uint64_t delay_ns)
{
    if (timer->fd < 0)
        uv_timer_start(&timer->coarse, on_coarse_expired, delay_ns / NS_PER_MS + 1, 0);
    else
        timerfd_settime(timer->fd, 0, &(struct itimerspec){.it_value.tv_nsec = (long)delay_ns},
                        NULL);
}
