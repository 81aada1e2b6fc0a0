#include "daemon/core/queues/watchdog.h"

#include "daemon/core/queues/completion.h"
#include "proto/checked.h"

#define TICK_MS_MAX 250
/* The evidence against a queue whose oldest batch is running, and ends in the kernel that crashed.
 */
#define RUNS_THAT_KERNEL 4

static const LaneKind compiling_lanes[] = {LANE_BUILD, LANE_LOAD, LANE_LIBRARY};

void watchdog_init(Watchdog *watchdog, Queues *queues, bool (*is_worker_unused)(const Watchdog *))
{
    *watchdog = (Watchdog){.queues = queues, .is_worker_unused = is_worker_unused};
    uv_timer_init(queues->runtime->loop, &watchdog->timer);
}

static Queue *longest_ready(Queues *queues, uint64_t now)
{
    Queue *oldest = NULL;
    LIST_EACH (Queue, queue, &queues->busy, link) {
        if (!ticket_has_passed(queue_head(queue)->awaits))
            queue->head_since_ns = now;
        else if (!oldest || queue->head_since_ns < oldest->head_since_ns)
            oldest = queue;
    }
    return oldest;
}

/* Whether this queue's kernel is more likely than the oldest work to be what occupies the device.
 * Only a CPU driver says reliably that a kernel is running. */
static bool may_have_overtaken(const Queue *queue, const Queue *oldest)
{
    const Batch *head = queue_head(queue);
    Error ignored;
    return head->workload.kernels && ticket_has_passed(head->awaits) &&
           (!queue_head(oldest)->workload.kernels ||
            (queue->queues->runtime->info->type == DEVICE_CPU &&
             fence_state(head->fence, &ignored) == FENCE_RUNNING));
}

/* NULL if there is none, or if the oldest work is such a kernel itself. */
static Queue *find_overtaker(Queues *queues, const Queue *oldest)
{
    Queue *found = NULL;
    LIST_EACH (Queue, queue, &queues->busy, link)
        if ((!found || queue->head_since_ns < found->head_since_ns) &&
            may_have_overtaken(queue, oldest))
            found = queue;
    return found == oldest ? NULL : found;
}

const Queue *watchdog_find_suspect(Queues *queues, const char *kernel, bool *is_certain)
{
    completion_collect(queues);
    *is_certain = false;
    const Queue *suspect = NULL;
    int strongest = 0;
    LIST_EACH (Queue, queue, &queues->busy, link) {
        const Batch *head = queue_head(queue);
        if (!head->workload.kernels || !ticket_has_passed(head->awaits))
            continue;
        Error ignored;
        int evidence = 1 + (fence_state(head->fence, &ignored) == FENCE_RUNNING) +
                       2 * (strcmp(head->workload.kernel_name, kernel) == 0);
        if (evidence == strongest && queue->owner != suspect->owner)
            *is_certain = false;
        if (evidence > strongest) {
            *is_certain = evidence == RUNS_THAT_KERNEL;
            strongest = evidence;
            suspect = queue;
        }
    }
    return suspect;
}

const Queue *watchdog_find_orphan(const Queues *queues)
{
    LIST_EACH (const Queue, queue, &queues->busy, link)
        if (queue->owner && queue->owner->has_gone && queue_head(queue)->workload.kernel_name &&
            queue->running_ns > queues->runtime->settings.orphan_timeout_ns)
            return queue;
    return NULL;
}

#define ORPHAN_CAUSE "a kernel outlived its client and ran past --orphan-timeout"

static void describe_timeout(ControlFault *fault, const char *cause, uint64_t limit_ns)
{
    *fault = (ControlFault){0};
    text_append(fault->cause, sizeof fault->cause, "%s (%g s)", cause,
                (double)limit_ns / NS_PER_SECOND);
}

void watchdog_describe_orphan(const Queue *orphan, ControlFault *fault)
{
    describe_timeout(fault, ORPHAN_CAUSE, orphan->queues->runtime->settings.orphan_timeout_ns);
    queue_blame(orphan, fault);
}

void watchdog_report_orphan(const Queues *queues, OrphanReport *report)
{
    const Queue *queue = watchdog_find_orphan(queues);
    if (!queue)
        return;
    *report = (OrphanReport){.running_ns = queue->running_ns, .client_pid = queue->owner->pid};
    text_escape(report->kernel, sizeof report->kernel,
                text_of(queue_head(queue)->workload.kernel_name));
}

/* PoCL compiles a kernel for each new work-group size before it counts as running. */
static bool may_be_compiling(const Runtime *runtime, const Batch *batch)
{
    Error ignored;
    return device_has_quirk(runtime->info, QUIRK_COMPILES_AT_LAUNCH) &&
           batch->workload.fingerprint && fence_state(batch->fence, &ignored) == FENCE_QUEUED;
}

static void declare_stuck(Watchdog *watchdog, const Queue *queue, const char *cause,
                          uint64_t limit_ns)
{
    Runtime *runtime = watchdog->queues->runtime;
    runtime->is_stuck = true;
    describe_timeout(&runtime->fault, cause, limit_ns);
    watchdog->stuck_queue = queue;
    if (queue)
        queue_blame(queue, &runtime->fault);
}

/* While the contents are being copied, whatever is still running has been given up already. */
static bool is_timing(const Runtime *runtime)
{
    return !runtime->failed && !runtime->is_stuck && !runtime->is_frozen;
}

/* The queue gets `allowance` times the kernel time-out. */
static void time_queue(Watchdog *watchdog, Queue *queue, uint64_t now, uint64_t allowance)
{
    const Runtime *runtime = queue->queues->runtime;
    uint64_t elapsed_ns = now - max_u64(watchdog->ticked_ns, queue->head_since_ns);
    const Settings *settings = &runtime->settings;
    const Workload *workload = &queue_head(queue)->workload;
    /* A library's fence is a marker behind its kernels, so it stays queued while they run, just as
     * if they were still compiling. They are therefore given both time-outs, one after the other.
     */
    bool must_be_running = workload->fingerprint == WORKLOAD_NEVER_QUICK &&
                           queue->compiling_ns + elapsed_ns > settings->build_timeout_ns;
    bool is_compiling = !must_be_running && may_be_compiling(runtime, queue_head(queue));
    *(is_compiling ? &queue->compiling_ns : &queue->running_ns) += elapsed_ns;

    uint64_t shares = max_u64(workload->kernels ? workload->kernels : workload->commands, 1);
    if (queue->running_ns / (shares * allowance) > settings->kernel_timeout_ns)
        declare_stuck(watchdog, queue, "a kernel ran past --kernel-timeout",
                      settings->kernel_timeout_ns);
    else if (queue->running_ns > settings->orphan_timeout_ns &&
             watchdog->is_worker_unused(watchdog))
        declare_stuck(watchdog, queue, ORPHAN_CAUSE, settings->orphan_timeout_ns);
    else if (queue->compiling_ns > settings->build_timeout_ns)
        declare_stuck(watchdog, queue, "a kernel's first launch took past --build-timeout",
                      settings->build_timeout_ns);
    /* A first launch may only have been waiting for another client's compile. */
    if (runtime->is_stuck && !is_compiling)
        queue_convict(queue);
}

/* A driver may let a kernel overtake older work of another queue. If that kernel never ends, the
 * older work must not take the blame, so it gets twice the time while such a kernel runs. */
static void time_queues(Watchdog *watchdog, uint64_t now)
{
    const Runtime *runtime = watchdog->queues->runtime;
    Queue *oldest = longest_ready(watchdog->queues, now);
    if (!oldest)
        return;
    Queue *overtaker = find_overtaker(watchdog->queues, oldest);
    if (overtaker)
        time_queue(watchdog, overtaker, now, 1);
    if (is_timing(runtime))
        time_queue(watchdog, oldest, now, overtaker ? 2 : 1);
}

static bool has_work(const Queues *queues)
{
    const Runtime *runtime = queues->runtime;
    return !list_is_empty(&queues->busy) || runtime->lanes[LANE_BUILD].active ||
           runtime->lanes[LANE_LOAD].active || runtime->lanes[LANE_LIBRARY].active;
}

static void tick(uv_timer_t *timer)
{
    Watchdog *watchdog = CONTAINER_OF(timer, Watchdog, timer);
    Queues *queues = watchdog->queues;
    Runtime *runtime = queues->runtime;
    runtime->now_ns = uv_hrtime();
    policy_advance(&queues->policy, runtime->now_ns);
    completion_collect(queues);
    uint64_t now = uv_hrtime();
    /* Builds come first, since an endless one also holds up the compiles of first launches. */
    for (size_t i = 0; i < COUNT_OF(compiling_lanes); i++) {
        const Job *job = LIST_FIRST(&runtime->lanes[compiling_lanes[i]].running, Job, link);
        uint64_t limit_ns = runtime->settings.build_timeout_ns;
        if (job && is_timing(runtime) && now - job->started_ns > limit_ns) {
            watchdog->stuck_job = job;
            declare_stuck(watchdog, NULL, "a build ran past --build-timeout", limit_ns);
        }
    }
    if (is_timing(runtime))
        time_queues(watchdog, now);
    watchdog->ticked_ns = now;

    if (!has_work(queues))
        uv_timer_stop(timer);
}

void watchdog_arm(Watchdog *watchdog)
{
    const Queues *queues = watchdog->queues;
    const Runtime *runtime = queues->runtime;
    if (!has_work(queues) || uv_is_active((uv_handle_t *)&watchdog->timer))
        return;
    uint64_t shortest =
        min_u64(runtime->settings.kernel_timeout_ns, runtime->settings.build_timeout_ns);
    uint64_t tick_ms = min_u64(shortest / NS_PER_MS / 16 + 1, TICK_MS_MAX);
    watchdog->ticked_ns = runtime->now_ns;
    uv_timer_start(&watchdog->timer, tick, tick_ms, tick_ms);
}
