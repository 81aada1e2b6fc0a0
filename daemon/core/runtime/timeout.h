/* Wakes a task after a time. Dropping the last reference cancels it. */
#pragma once

#include <uv.h>

#include "daemon/core/runtime/object.h"
#include "daemon/core/runtime/task.h"

typedef struct {
    Object object;
    uv_timer_t timer;
    Task *task;
    bool has_expired;
} Timeout;

/* NULL if out of memory. */
Timeout *timeout_new(Task *task, uint64_t milliseconds);
