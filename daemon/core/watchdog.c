#include "daemon/core/watchdog.h"

#include "daemon/core/engine.h"
#include "proto/checked.h"

#define QUICK_NS (10 * NS_PER_MS)
#define TICK_MS_MAX 250

static const LaneKind compiling_lanes[] = {LANE_BUILD, LANE_LIBRARY};

void watchdog_init(Engine *engine)
{
    uv_timer_init(engine->loop, &engine->watchdog.timer);
}

bool watchdog_knows_quick(const Engine *engine, uint64_t fingerprint)
{
    return engine->watchdog.quick[fingerprint % WATCHDOG_MEMORY] == fingerprint;
}

void watchdog_learn(Engine *engine, const Workload *workload, uint64_t elapsed_ns)
{
    uint64_t *quick = engine->watchdog.quick;
    if (workload->fingerprint > WORKLOAD_NEVER_QUICK && elapsed_ns < QUICK_NS)
        quick[workload->fingerprint % WATCHDOG_MEMORY] = workload->fingerprint;
    else if (!workload->fingerprint && workload->kernels &&
             elapsed_ns > 10 * QUICK_NS * workload->kernels)
        memset(quick, 0, sizeof engine->watchdog.quick);
}

static const Batch *head_of(const Queue *queue)
{
    return CONTAINER_OF(queue->sealed.next, Batch, link);
}

static Queue *longest_ready(Engine *engine, uint64_t now)
{
    Queue *oldest = NULL;
    LIST_EACH (Queue, queue, &engine->queues.busy, link) {
        if (!ticket_has_passed(head_of(queue)->workload.awaits))
            queue->head_since_ns = now;
        else if (!oldest || queue->head_since_ns < oldest->head_since_ns)
            oldest = queue;
    }
    return oldest;
}

const Queue *watchdog_find_suspect(Engine *engine, const char *kernel)
{
    completion_collect(engine);
    const Queue *suspect = NULL;
    int strongest = 0;
    LIST_EACH (Queue, queue, &engine->queues.busy, link) {
        const Batch *head = head_of(queue);
        if (!head->workload.kernels || !ticket_has_passed(head->workload.awaits))
            continue;
        Error ignored;
        int evidence = 1 + (fence_state(head->fence, &ignored) == FENCE_RUNNING) +
                       2 * (strcmp(head->workload.kernel_name, kernel) == 0);
        if (evidence > strongest) {
            strongest = evidence;
            suspect = queue;
        }
    }
    return suspect;
}

void watchdog_report_orphan(const Engine *engine, OrphanReport *report)
{
    LIST_EACH (const Queue, queue, &engine->queues.busy, link) {
        const char *kernel = head_of(queue)->workload.kernel_name;
        if (queue->in_use || !kernel || queue->running_ns <= engine->settings.orphan_timeout_ns)
            continue;
        *report = (OrphanReport){.running_ns = queue->running_ns, .client_pid = queue->client_pid};
        text_escape(report->kernel, sizeof report->kernel, text_of(kernel));
    }
}

/* PoCL compiles a kernel for each new work-group size before it counts as running. */
static bool may_be_compiling(const Engine *engine, const Batch *batch)
{
    Error ignored;
    return engine->info->type == DEVICE_CPU && batch->workload.fingerprint &&
           fence_state(batch->fence, &ignored) == FENCE_QUEUED;
}

static double seconds(uint64_t nanoseconds)
{
    return (double)nanoseconds / NS_PER_SECOND;
}

static void time_queue(Engine *engine, Queue *queue, uint64_t elapsed_ns)
{
    const Settings *settings = &engine->settings;
    const Workload *workload = &head_of(queue)->workload;
    /* A library's fence follows its kernels and never shows them running, so they get both limits.
     */
    bool must_be_running = workload->fingerprint == WORKLOAD_NEVER_QUICK &&
                           queue->compiling_ns + elapsed_ns > settings->build_timeout_ns;
    bool is_compiling = !must_be_running && may_be_compiling(engine, head_of(queue));
    *(is_compiling ? &queue->compiling_ns : &queue->running_ns) += elapsed_ns;

    uint64_t shares = max_u64(workload->kernels ? workload->kernels : workload->commands, 1);
    if (queue->running_ns / shares > settings->kernel_timeout_ns)
        engine_fail(engine, queue, "a kernel ran past --kernel-timeout (%g s)",
                    seconds(settings->kernel_timeout_ns));
    else if (queue->running_ns > settings->orphan_timeout_ns && engine_is_unused(engine))
        engine_fail(engine, queue,
                    "a kernel outlived its client and ran past --orphan-timeout (%g s)",
                    seconds(settings->orphan_timeout_ns));
    else if (queue->compiling_ns > settings->build_timeout_ns)
        engine_fail(engine, queue, "a kernel's first launch took past --build-timeout (%g s)",
                    seconds(settings->build_timeout_ns));
}

static bool has_work(const Engine *engine)
{
    return !list_is_empty(&engine->queues.busy) || engine->lanes[LANE_BUILD].active ||
           engine->lanes[LANE_LIBRARY].active;
}

static void tick(uv_timer_t *timer)
{
    Engine *engine = CONTAINER_OF(timer, Engine, watchdog.timer);
    completion_collect(engine);
    uint64_t now = uv_hrtime();
    Queue *queue = engine->failed ? NULL : longest_ready(engine, now);
    if (queue)
        time_queue(engine, queue, now - max_u64(engine->watchdog.ticked_ns, queue->head_since_ns));
    engine->watchdog.ticked_ns = now;

    for (size_t i = 0; i < COUNT_OF(compiling_lanes); i++) {
        const Job *job = LIST_FIRST(&engine->lanes[compiling_lanes[i]].running, Job, link);
        if (job && now - job->started_ns > engine->settings.build_timeout_ns)
            engine_fail(engine, NULL, "a build ran past --build-timeout (%g s)",
                        seconds(engine->settings.build_timeout_ns));
    }
    if (!has_work(engine))
        uv_timer_stop(timer);
}

void watchdog_arm(Engine *engine)
{
    Watchdog *watchdog = &engine->watchdog;
    if (!has_work(engine) || uv_is_active((uv_handle_t *)&watchdog->timer))
        return;
    uint64_t shortest =
        min_u64(engine->settings.kernel_timeout_ns, engine->settings.build_timeout_ns);
    uint64_t tick_ms = min_u64(shortest / NS_PER_MS / 16 + 1, TICK_MS_MAX);
    watchdog->ticked_ns = engine->now_ns;
    uv_timer_start(&watchdog->timer, tick, tick_ms, tick_ms);
}
