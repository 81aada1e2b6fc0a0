#include "daemon/worker/pulse.h"

#include "proto/checked.h"

#define BEAT_MS_MAX 500

void pulse_init(Pulse *pulse, Engine *engine)
{
    *pulse = (Pulse){.engine = engine};
    uv_timer_init(engine->runtime.loop, &pulse->beat);
    uv_timer_init(engine->runtime.loop, &pulse->idleness);
}

static PulseState waking_state(const Engine *engine)
{
    return engine_is_idle(engine) ? PULSE_AWAKE : PULSE_COMPUTING;
}

static void report(Pulse *pulse, PulseState state)
{
    pulse->reported = state;
    channel_send_token(pulse->engine->runtime.supervisor, CONTROL_PULSE, state);
}

static void on_beat(uv_timer_t *timer)
{
    Pulse *pulse = CONTAINER_OF(timer, Pulse, beat);
    /* One turn is the last beat's own. */
    if (pulse->turns > 1)
        report(pulse, waking_state(pulse->engine));
    else
        report(pulse, PULSE_ASLEEP);
    pulse->turns = 0;
    if (pulse->reported == PULSE_ASLEEP) {
        pulse->is_dozing_off = true;
        uv_timer_stop(timer);
    }
}

void pulse_on_order(Pulse *pulse)
{
    pulse->is_dozing_off = false;
}

/* The next turn starts the count again. */
void pulse_on_new_settings(Pulse *pulse)
{
    uv_timer_stop(&pulse->idleness);
}

void pulse_begin_turn(Pulse *pulse)
{
    pulse->turns++;
    if (pulse->reported != PULSE_ASLEEP)
        return;
    bool is_own_turn = pulse->is_dozing_off && list_is_empty(&pulse->engine->runtime.ready);
    pulse->is_dozing_off = false;
    if (is_own_turn)
        return;
    uint64_t beat_ms =
        min_u64(pulse->engine->runtime.settings.worker_timeout_ns / NS_PER_MS / 8, BEAT_MS_MAX);
    pulse->turns = 1;
    report(pulse, waking_state(pulse->engine));
    uv_timer_start(&pulse->beat, on_beat, beat_ms, beat_ms);
}

/* The supervisor decides: only it knows whether a client is on its way. */
static void on_idle_too_long(uv_timer_t *timer)
{
    channel_send_token(CONTAINER_OF(timer, Pulse, idleness)->engine->runtime.supervisor,
                       CONTROL_UNUSED, 0);
}

void pulse_end_turn(Pulse *pulse)
{
    const Engine *engine = pulse->engine;
    if (pulse->reported == PULSE_AWAKE && waking_state(engine) == PULSE_COMPUTING)
        report(pulse, PULSE_COMPUTING);

    bool is_counting = uv_is_active((uv_handle_t *)&pulse->idleness);
    if (is_counting == engine_is_unused(engine))
        return;
    if (is_counting)
        uv_timer_stop(&pulse->idleness);
    else
        uv_timer_start(&pulse->idleness, on_idle_too_long,
                       engine->runtime.settings.worker_idle_ns / NS_PER_MS, 0);
}
