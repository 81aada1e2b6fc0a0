/* Shows the supervisor that the loop is turning, and tells it when the worker is no longer needed.
 * See supervisor/heartbeat_monitor.h for the other side. */
#pragma once

#include "daemon/core/engine.h"

typedef struct {
    Engine *engine;
    uv_timer_t beat, idleness;
    HeartbeatState reported;
    bool is_dozing_off; /* the next turn is only the last beat's */
    uint64_t turns;     /* since the last beat */
} Heartbeat;

void heartbeat_init(Heartbeat *heartbeat, Engine *engine);
/* The supervisor has sent something, and may be waiting for a sign of life. */
void heartbeat_on_order(Heartbeat *heartbeat);
void heartbeat_on_new_settings(Heartbeat *heartbeat);
/* Before a turn's work, so that the supervisor is watching if that work gets stuck. */
void heartbeat_begin_turn(Heartbeat *heartbeat);
void heartbeat_end_turn(Heartbeat *heartbeat);
