#include "daemon/core/engine.h"

static bool is_worker_unused(const Watchdog *watchdog)
{
    return engine_is_unused(CONTAINER_OF(watchdog, Engine, watchdog));
}

bool engine_init(Engine *engine)
{
    Runtime *runtime = &engine->runtime;
    list_init(&engine->clients);
    list_init(&engine->replay_waiters);
    engine->resources = (Resources){&engine->queues, &engine->scheduler, &engine->memory,
                                    &engine->builtins, &engine->plans};
    engine->status.runtime = runtime;
    directives_init(&engine->directives, runtime);
    engine->trace_collector.directives = &engine->directives;

    runtime_init(runtime);
    queues_init(&engine->queues, runtime);
    scheduler_init(&engine->scheduler, &engine->queues);
    completion_init(&engine->completion, &engine->queues);
    watchdog_init(&engine->watchdog, &engine->queues, is_worker_unused);
    if (!memory_init(&engine->memory, &engine->queues))
        return false;
    programs_init(&engine->programs, runtime);
    builtins_init(&engine->builtins, &engine->programs);
    plans_init(&engine->plans, runtime);
    variants_init(&engine->variants);
    printing_init(&engine->printing);
    preload_start(&engine->preload, &engine->programs);
    return true;
}

void engine_reload(Engine *engine, const Settings *fresh)
{
    settings_reload(&engine->runtime.settings, fresh);
    log_set_level((LogLevel)fresh->log_level);
    scheduler_on_new_settings(&engine->scheduler);
    memory_on_new_settings(&engine->memory);
}

void engine_advance_clock(Engine *engine)
{
    engine->runtime.now_ns = uv_hrtime();
    scheduler_begin_turn(&engine->scheduler);
}

bool engine_turn(Engine *engine)
{
    Runtime *runtime = &engine->runtime;
    engine_advance_clock(engine);
    completion_collect(&engine->queues);
    scheduler_wake_admitted(&engine->scheduler);
    if (!list_is_empty(&runtime->ready))
        completion_note_activity(&engine->completion);
    tasks_run_ready(runtime);
    watchdog_arm(&engine->watchdog);
    bool keeps_going = runtime->failed || !list_is_empty(&runtime->ready) ||
                       completion_keep_polling(&engine->completion);
    scheduler_end_turn(&engine->scheduler, !keeps_going);
    return keeps_going || !list_is_empty(&runtime->ready);
}

bool engine_is_idle(const Engine *engine)
{
    return list_is_empty(&engine->queues.busy) && !engine->queues.lent_count;
}

bool engine_is_unused(const Engine *engine)
{
    return list_is_empty(&engine->clients) && engine->memory.published.count == 0;
}
