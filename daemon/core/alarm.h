/* Wakes a task after a time, as long as the alarm is still referenced. */
#pragma once

#include <uv.h>

#include "daemon/core/object.h"
#include "daemon/core/task.h"

typedef struct {
    Object object;
    uv_timer_t timer;
    Task *task;
    bool has_rung;
} Alarm;

/* NULL if out of memory. */
Alarm *alarm_new(Task *task, uint64_t milliseconds);
