#include "daemon/core/alarm.h"

#include <stdlib.h>

#include "daemon/core/engine.h"

static void on_closed(uv_handle_t *handle)
{
    free(CONTAINER_OF(handle, Alarm, timer));
}

static void alarm_destroy(Object *object)
{
    uv_close((uv_handle_t *)&((Alarm *)object)->timer, on_closed);
}

static const ObjectType alarm_type = {.name = "alarm", .destroy = alarm_destroy};

static void ring(uv_timer_t *timer)
{
    Alarm *alarm = CONTAINER_OF(timer, Alarm, timer);
    alarm->has_rung = true;
    task_wake(alarm->task);
}

Alarm *alarm_new(Task *task, uint64_t milliseconds)
{
    Alarm *alarm = calloc(1, sizeof *alarm);
    if (!alarm)
        return NULL;
    object_init(&alarm->object, &alarm_type);
    alarm->task = task;
    uv_timer_init(task->engine->loop, &alarm->timer);
    /* The loop's clock is cached and counts whole milliseconds; neither may shorten the wait. */
    uv_update_time(task->engine->loop);
    uv_timer_start(&alarm->timer, ring, milliseconds + 1, 0);
    return alarm;
}
