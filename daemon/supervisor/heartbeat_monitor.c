#include "daemon/supervisor/heartbeat_monitor.h"

#include "daemon/common/clock.h"
#include "daemon/supervisor/child.h"

#define LAST_WORDS_MS 1500

/* The wait is in two halves, so that a freeze of the whole daemon can use up only one. */
static void on_half_time(uv_timer_t *timer)
{
    Child *child = timer->data;
    if (!child->monitor.is_overdue) {
        child->monitor.is_overdue = true;
        return;
    }
    uv_timer_stop(timer);
    if (!child->fault.cause[0])
        text_append(child->fault.cause, sizeof child->fault.cause,
                    "the worker was unresponsive past --worker-timeout (%g s)",
                    (double)child->supervisor->settings.worker_timeout_ns / NS_PER_SECOND);
    child_kill(child);
}

static void allow(Child *child, uint64_t milliseconds)
{
    child->monitor.is_overdue = false;
    uv_timer_start(&child->monitor.timer, on_half_time, milliseconds / 2, milliseconds / 2);
}

static bool is_watching(const Child *child)
{
    return uv_is_active((const uv_handle_t *)&child->monitor.timer);
}

void heartbeat_monitor_expect(Child *child)
{
    if (child->identity.pid && !is_watching(child))
        allow(child, child->supervisor->settings.worker_timeout_ns / NS_PER_MS);
}

void heartbeat_monitor_on_heartbeat(Child *child, uint64_t heartbeat)
{
    const Settings *settings = &child->supervisor->settings;
    /* Such a worker counts against no limit, so nothing that it says may put off its end. */
    if (child->is_retiring)
        return;
    /* A driver may hold up a call until a running kernel ends, and that kernel has its own limit.
     */
    uint64_t extra_ns = heartbeat == HEARTBEAT_COMPUTING ? settings->kernel_timeout_ns : 0;
    if (heartbeat == HEARTBEAT_ASLEEP && list_is_empty(&child->arrivals))
        uv_timer_stop(&child->monitor.timer);
    else
        allow(child, (settings->worker_timeout_ns + extra_ns) / NS_PER_MS);
}

void heartbeat_monitor_on_stop(Child *child)
{
    const Settings *settings = &child->supervisor->settings;
    allow(child, (settings->stop_timeout_ns + settings->worker_timeout_ns) / NS_PER_MS);
}

void heartbeat_monitor_on_fault(Child *child)
{
    allow(child, LAST_WORDS_MS);
}
