#include "daemon/core/runtime/timeout.h"

#include <stdlib.h>

static void on_closed(uv_handle_t *handle)
{
    free(CONTAINER_OF(handle, Timeout, timer));
}

static void timeout_destroy(Object *object)
{
    uv_close((uv_handle_t *)&((Timeout *)object)->timer, on_closed);
}

static const ObjectType timeout_type = {.name = "timeout", .destroy = timeout_destroy};

static void expire(uv_timer_t *timer)
{
    Timeout *timeout = CONTAINER_OF(timer, Timeout, timer);
    timeout->has_expired = true;
    task_wake(timeout->task);
}

Timeout *timeout_new(Task *task, uint64_t milliseconds)
{
    Timeout *timeout = calloc(1, sizeof *timeout);
    if (!timeout)
        return NULL;
    object_init(&timeout->object, &timeout_type);
    timeout->task = task;
    uv_timer_init(task->runtime->loop, &timeout->timer);
    /* The loop's clock is cached and counts whole milliseconds; neither may shorten the wait. */
    uv_update_time(task->runtime->loop);
    uv_timer_start(&timeout->timer, expire, milliseconds + 1, 0);
    return timeout;
}
