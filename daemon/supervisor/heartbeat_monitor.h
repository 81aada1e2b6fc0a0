/* Kills a worker whose loop is stuck. See worker/heartbeat.h for the other side.
 *
 * The timer runs only while the worker says that it is awake, or has been sent something that must
 * wake it. So an idle daemon has no timer at all. */
#pragma once

#include <uv.h>

#include "daemon/common/control.h"

typedef struct Child Child;

typedef struct {
    uv_timer_t timer;
    bool is_overdue;
} HeartbeatMonitor;

/* The worker has been given a reason to wake. */
void heartbeat_monitor_expect(Child *child);
void heartbeat_monitor_on_heartbeat(Child *child, uint64_t heartbeat);
/* The worker has been told to exit. */
void heartbeat_monitor_on_stop(Child *child);
/* The worker has said that it is about to exit. */
void heartbeat_monitor_on_fault(Child *child);
