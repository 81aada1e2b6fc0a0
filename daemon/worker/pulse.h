/* Shows the supervisor that the loop is turning, and tells it when the worker is no longer needed.
 * See supervisor/vigil.h for the other side. */
#pragma once

#include "daemon/core/engine.h"

typedef struct {
    Engine *engine;
    uv_timer_t beat, idleness;
    PulseState reported;
    bool is_dozing_off; /* the next turn is only the last beat's */
    uint64_t turns;     /* since the last beat */
} Pulse;

void pulse_init(Pulse *pulse, Engine *engine);
/* The supervisor has sent something, and may be waiting for a sign of life. */
void pulse_on_order(Pulse *pulse);
void pulse_on_new_settings(Pulse *pulse);
/* Before a turn's work, so that the supervisor is watching if that work gets stuck. */
void pulse_begin_turn(Pulse *pulse);
void pulse_end_turn(Pulse *pulse);
