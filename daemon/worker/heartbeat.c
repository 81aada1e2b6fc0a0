#include "daemon/worker/heartbeat.h"

#include "proto/checked.h"

#define BEAT_MS_MAX 500

void heartbeat_init(Heartbeat *heartbeat, Engine *engine)
{
    *heartbeat = (Heartbeat){.engine = engine};
    uv_timer_init(engine->runtime.loop, &heartbeat->beat);
    uv_timer_init(engine->runtime.loop, &heartbeat->idleness);
}

static HeartbeatState waking_state(const Engine *engine)
{
    return engine_is_idle(engine) ? HEARTBEAT_AWAKE : HEARTBEAT_COMPUTING;
}

static void report(Heartbeat *heartbeat, HeartbeatState state)
{
    heartbeat->reported = state;
    channel_send_token(heartbeat->engine->runtime.supervisor, CONTROL_HEARTBEAT, state);
}

static void on_beat(uv_timer_t *timer)
{
    Heartbeat *heartbeat = CONTAINER_OF(timer, Heartbeat, beat);
    /* One turn is the last beat's own. */
    if (heartbeat->turns > 1)
        report(heartbeat, waking_state(heartbeat->engine));
    else
        report(heartbeat, HEARTBEAT_ASLEEP);
    heartbeat->turns = 0;
    if (heartbeat->reported == HEARTBEAT_ASLEEP) {
        heartbeat->is_dozing_off = true;
        uv_timer_stop(timer);
    }
}

void heartbeat_on_order(Heartbeat *heartbeat)
{
    heartbeat->is_dozing_off = false;
}

/* The next turn starts the count again. */
void heartbeat_on_new_settings(Heartbeat *heartbeat)
{
    uv_timer_stop(&heartbeat->idleness);
}

void heartbeat_begin_turn(Heartbeat *heartbeat)
{
    heartbeat->turns++;
    if (heartbeat->reported != HEARTBEAT_ASLEEP)
        return;
    bool is_own_turn = heartbeat->is_dozing_off && list_is_empty(&heartbeat->engine->runtime.ready);
    heartbeat->is_dozing_off = false;
    if (is_own_turn)
        return;
    uint64_t beat_ms =
        min_u64(heartbeat->engine->runtime.settings.worker_timeout_ns / NS_PER_MS / 8, BEAT_MS_MAX);
    heartbeat->turns = 1;
    report(heartbeat, waking_state(heartbeat->engine));
    uv_timer_start(&heartbeat->beat, on_beat, beat_ms, beat_ms);
}

/* The supervisor decides: only it knows whether a client is on its way. */
static void on_idle_too_long(uv_timer_t *timer)
{
    channel_send_token(CONTAINER_OF(timer, Heartbeat, idleness)->engine->runtime.supervisor,
                       CONTROL_UNUSED, 0);
}

void heartbeat_end_turn(Heartbeat *heartbeat)
{
    const Engine *engine = heartbeat->engine;
    if (heartbeat->reported == HEARTBEAT_AWAKE && waking_state(engine) == HEARTBEAT_COMPUTING)
        report(heartbeat, HEARTBEAT_COMPUTING);

    bool is_counting = uv_is_active((uv_handle_t *)&heartbeat->idleness);
    if (is_counting == engine_is_unused(engine))
        return;
    if (is_counting)
        uv_timer_stop(&heartbeat->idleness);
    else
        uv_timer_start(&heartbeat->idleness, on_idle_too_long,
                       engine->runtime.settings.worker_idle_ns / NS_PER_MS, 0);
}
