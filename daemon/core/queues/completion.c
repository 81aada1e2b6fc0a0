#include "daemon/core/queues/completion.h"

#include <sched.h>

#include "daemon/core/queues/queue_trace.h"
#include "proto/checked.h"

/* Past this, the delay of sleeping is a percent or two of the work's own time. */
#define GPU_SPIN_NS (8 * NS_PER_MS)
#define SHORT_SPIN_NS (100 * NS_PER_US)
/* From here on, polling gives way to any thread that wants the core. */
#define YIELD_AFTER_NS (20 * NS_PER_US)
/* With a GPU and many cores, the loop polls for a client's next message for a time between these.
 * The least covers the steps of one request by a client whose caches have gone cold. */
#define PAUSE_SPIN_NS_MIN (500 * NS_PER_US)
#define PAUSE_SPIN_NS_MAX (5 * NS_PER_MS)
/* While it polls rings, the loop leaves its sockets alone for this long at a time. */
#define SOCKET_PERIOD_NS (10 * NS_PER_US)
/* A flag that is still set after this long gets an event, in case the device has faulted. */
#define FLAG_PATIENCE_NS (2 * NS_PER_MS)
#define NAP_FRACTION 128
#define NAP_NS_MIN (20 * NS_PER_US)
#define NAP_NS_MAX (5 * NS_PER_MS)

static void ring(void *alarm)
{
    uv_async_send(alarm);
}

/* Waking the loop is all it takes: every turn collects. */
static void on_alarm(uv_async_t *alarm)
{
    (void)alarm;
}

static uint64_t choose_spin(const Completion *completion, const DeviceInfo *info)
{
    if (completion->has_few_cores)
        return FEW_CORES_SPIN_NS;
    return info->type == DEVICE_CPU ? SHORT_SPIN_NS : GPU_SPIN_NS;
}

void completion_init(Completion *completion, Queues *queues)
{
    Runtime *runtime = queues->runtime;
    completion->queues = queues;
    uv_async_init(runtime->loop, &completion->alarm, on_alarm);
    completion->bell = (FenceBell){ring, &completion->alarm};
    /* A flag cannot call back. */
    completion->sleeps_on_timer = device_has_quirk(runtime->info, QUIRK_LATE_CALLBACKS) ||
                                  device_has_quirk(runtime->info, QUIRK_SLOW_EVENTS);
    if (completion->sleeps_on_timer)
        fine_timer_init(&completion->timer, runtime->loop);
    cpu_set_t cores;
    completion->has_few_cores =
        sched_getaffinity(0, sizeof cores, &cores) == 0 && CPU_COUNT(&cores) < FEW_CORES_BELOW;
    uint64_t setting = runtime->settings.spin_ns;
    completion->busy_spin_ns =
        setting == SETTING_AUTO ? choose_spin(completion, runtime->info) : setting;
    completion->idle_spin_ns = min_u64(completion->busy_spin_ns, PAUSE_SPIN_NS_MIN);
}

static void collect_from(Queue *queue)
{
    Error error;
    for (Batch *batch;
         !queue->queues->runtime->failed && (batch = LIST_FIRST(&queue->sealed, Batch, link));) {
        FenceState state = fence_state(batch->fence, &error);
        if (state == FENCE_QUEUED &&
            queue->queues->runtime->now_ns > queue->head_since_ns + FLAG_PATIENCE_NS &&
            !fence_add_event(batch->fence, &error))
            state = FENCE_FAILED;
        if (state == FENCE_FAILED)
            queue_fail(queue, "%s", error.message);
        if (state != FENCE_PASSED) {
            queue_note_head(queue, state);
            return;
        }
        if (queue->queues->runtime->tracer.is_on)
            queue_trace_head(queue);
        queue_retire(queue);
    }
}

void completion_collect(Queues *queues)
{
    LIST_EACH (Queue, queue, &queues->busy, link)
        collect_from(queue);
}

/* Waking takes longer than a small job does. So after a pause that polling could have bridged, the
 * loop polls for longer next time, and after one that it could not, for half as long. */
static void learn_from_pause(Completion *completion, uint64_t pause_ns)
{
    uint64_t least_ns = min_u64(completion->busy_spin_ns, PAUSE_SPIN_NS_MIN);
    uint64_t most_ns = min_u64(completion->busy_spin_ns, PAUSE_SPIN_NS_MAX);
    completion->idle_spin_ns = pause_ns < most_ns ? min_u64(2 * pause_ns, most_ns)
                                                  : max_u64(completion->idle_spin_ns / 2, least_ns);
}

void completion_note_activity(Completion *completion)
{
    uint64_t now_ns = completion->queues->runtime->now_ns;
    uint64_t quiet_ns = now_ns - completion->active_ns;
    if (completion->is_idle && quiet_ns > completion->idle_spin_ns)
        learn_from_pause(completion, quiet_ns);
    completion->active_ns = now_ns;
}

bool completion_may_skip_sockets(const Completion *completion, uint64_t polled_ns)
{
    return !completion->has_few_cores && uv_hrtime() - polled_ns < SOCKET_PERIOD_NS;
}

static void ask_for_callbacks(Completion *completion)
{
    Error error;
    LIST_EACH (Queue, queue, &completion->queues->busy, link) {
        Batch *batch = queue_head(queue);
        if (!batch->watched && !fence_watch(batch->fence, &completion->bell, &error))
            queue_fail(queue, "%s", error.message);
        batch->watched = true;
    }
}

static void set_timer(Completion *completion, uint64_t quiet_ns)
{
    uint64_t nap_ns = min_u64(max_u64(quiet_ns / NAP_FRACTION, NAP_NS_MIN), NAP_NS_MAX);
    fine_timer_start(&completion->timer, nap_ns);
}

/* Returns whether to go on polling. */
static bool yield_if_due(Completion *completion, uint64_t quiet_ns)
{
    const Runtime *runtime = completion->queues->runtime;
    if (!completion->has_few_cores || runtime->settings.spin_ns != SETTING_AUTO) {
        if (quiet_ns >= YIELD_AFTER_NS)
            sched_yield();
        return true;
    }
    /* With several queues busy, the kernels have a use for every core, so polling would steal one.
     */
    const List *busy = &completion->queues->busy;
    if (busy->next != busy->previous)
        return false;
    /* A yield that takes long is read as a sign that other programs need the core, and stops the
     * polling for a while. Our own long kernel would give the same sign, so do not yield to it. */
    if (!list_is_empty(busy) && completion->queues->last_batch_ns > completion->busy_spin_ns)
        return false;
    if (!spin_budget_allows_polling(&completion->spin_budget, runtime->now_ns))
        return false;
    uint64_t before_ns = uv_hrtime();
    sched_yield();
    spin_budget_note_yield(&completion->spin_budget, before_ns, uv_hrtime());
    return true;
}

bool completion_keep_polling(Completion *completion)
{
    const Runtime *runtime = completion->queues->runtime;
    bool busy = !list_is_empty(&completion->queues->busy);
    uint64_t quiet_ns = runtime->now_ns - completion->active_ns;
    completion->is_idle = !busy;
    if (quiet_ns < (busy ? completion->busy_spin_ns : completion->idle_spin_ns) &&
        yield_if_due(completion, quiet_ns))
        return true;
    if (busy && completion->sleeps_on_timer)
        set_timer(completion, quiet_ns);
    else
        ask_for_callbacks(completion);
    return runtime->failed;
}
