#include "daemon/core/engine.h"

#include <stdio.h>

bool engine_init(Engine *engine)
{
    const Settings *settings = &engine->settings;
    list_init(&engine->ready);
    list_init(&engine->sessions);
    list_init(&engine->queues.busy);
    list_init(&engine->queues.spare);
    list_init(&engine->queues.bare);
    list_init(&engine->queues.spare_batches);
    engine->now_ns = uv_hrtime();

    /* PoCL compiles under one lock, so more threads would only lengthen each build. */
    unsigned builders = engine->info->type == DEVICE_CPU ? 1 : LANE_BUILD_WIDTH_MAX;
    for (int lane = 0; lane < LANE_COUNT; lane++)
        lane_init(&engine->lanes[lane], engine->loop, lane == LANE_BUILD ? builders : 1);

    budget_init(&engine->budgets[BUDGET_DEVICE], engine, BUDGET_DEVICE,
                device_memory_limit(engine->info, settings));
    budget_init(&engine->budgets[BUDGET_HOST], engine, BUDGET_HOST, settings->host_memory);
    budget_init(&engine->budgets[BUDGET_USER], engine, BUDGET_USER, settings->user_memory);
    relief_init(engine);
    pool_init(engine);
    staging_init(engine);
    completion_init(engine);
    watchdog_init(engine);
    programs_init(engine);
    list_init(&engine->plans.all);
    names_init(&engine->published);
    if (!residency_init(engine))
        return false;
    warm_up_start(engine);
    preload_start(engine);
    return true;
}

void engine_reload(Engine *engine, const Settings *fresh)
{
    settings_reload(&engine->settings, fresh);
    log_set_level((LogLevel)fresh->log_level);
    engine->budgets[BUDGET_DEVICE].limit = device_memory_limit(engine->info, fresh);
    engine->budgets[BUDGET_HOST].limit = fresh->host_memory;
    engine->budgets[BUDGET_USER].limit = fresh->user_memory;
    pool_on_new_settings(engine);
}

bool engine_turn(Engine *engine)
{
    engine->now_ns = uv_hrtime();
    completion_collect(engine);

    /* Tasks woken from here on wait for the next turn, so that sockets are served in between. */
    List due;
    list_init(&due);
    list_append_all(&due, &engine->ready);
    if (!list_is_empty(&due))
        engine->completion.active_ns = engine->now_ns;
    for (Task *task; !engine->failed && (task = LIST_FIRST(&due, Task, link));) {
        list_remove(&task->link);
        task->run(task);
    }
    list_append_all(&engine->ready, &due);

    watchdog_arm(engine);
    return engine->failed || !list_is_empty(&engine->ready) || completion_keep_polling(engine);
}

bool engine_is_idle(const Engine *engine)
{
    return list_is_empty(&engine->queues.busy) && !engine->lanes[LANE_LIBRARY].active;
}

void engine_fail(Engine *engine, const Queue *suspect, const char *format, ...)
{
    if (engine->failed)
        return;
    engine->failed = true;
    ControlFault *fault = &engine->fault;
    va_list args;
    va_start(args, format);
    vsnprintf(fault->cause, sizeof fault->cause, format, args);
    va_end(args);

    if (!suspect)
        return;
    fault->client_pid = suspect->client_pid;
    const Batch *batch = list_is_empty(&suspect->sealed)
                             ? suspect->open
                             : CONTAINER_OF(suspect->sealed.next, Batch, link);
    if (batch && batch->workload.kernel_name)
        text_escape(fault->kernel, sizeof fault->kernel, text_of(batch->workload.kernel_name));
}
