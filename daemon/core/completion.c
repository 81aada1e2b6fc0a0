#include "daemon/core/completion.h"

#include <sched.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "daemon/core/engine.h"
#include "proto/checked.h"

/* Past this, the delay of sleeping is a percent or two of the work's own time. */
#define GPU_SPIN_NS (8 * NS_PER_MS)
#define SHORT_SPIN_NS (100 * NS_PER_US)
/* From here on, polling gives way to any thread that wants the core. */
#define YIELD_AFTER_NS (20 * NS_PER_US)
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

static void on_timer(uv_poll_t *timer, int status, int events)
{
    (void)status, (void)events;
    uint64_t expirations;
    if (read(CONTAINER_OF(timer, Completion, timer)->timer_fd, &expirations, sizeof expirations) <
        0)
        return; /* set again since it fired */
}

static void open_timer(Completion *completion, uv_loop_t *loop)
{
    completion->timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
    if (completion->timer_fd >= 0 &&
        uv_poll_init(loop, &completion->timer, completion->timer_fd) == 0)
        uv_poll_start(&completion->timer, UV_READABLE, on_timer);
    else
        descriptor_close(&completion->timer_fd);
}

static uint64_t choose_spin(const Engine *engine)
{
    if (engine->completion.has_few_cores)
        return COURTESY_SPIN_NS;
    return engine->info->type == DEVICE_CPU ? SHORT_SPIN_NS : GPU_SPIN_NS;
}

void completion_init(Engine *engine)
{
    Completion *completion = &engine->completion;
    uv_async_init(engine->loop, &completion->alarm, on_alarm);
    completion->bell = (FenceBell){ring, &completion->alarm};
    completion->timer_fd = -1;
    if (!engine->info->unified_memory)
        open_timer(completion, engine->loop);
    cpu_set_t cores;
    completion->has_few_cores =
        sched_getaffinity(0, sizeof cores, &cores) == 0 && CPU_COUNT(&cores) < COURTESY_CORES_BELOW;
    uint64_t setting = engine->settings.spin_ns;
    completion->busy_spin_ns = setting == SETTING_AUTO ? choose_spin(engine) : setting;
    completion->idle_spin_ns = min_u64(completion->busy_spin_ns, SHORT_SPIN_NS);
}

static void collect_from(Queue *queue)
{
    Error error;
    for (Batch *batch;
         !queue->engine->failed && (batch = LIST_FIRST(&queue->sealed, Batch, link));) {
        FenceState state = fence_state(batch->fence, &error);
        if (state == FENCE_FAILED)
            engine_fail(queue->engine, queue, "%s", error.message);
        if (state != FENCE_PASSED)
            return;
        queue_retire(queue);
    }
}

void completion_collect(Engine *engine)
{
    LIST_EACH (Queue, queue, &engine->queues.busy, link)
        collect_from(queue);
}

static void ask_for_callbacks(Engine *engine)
{
    Error error;
    LIST_EACH (Queue, queue, &engine->queues.busy, link) {
        Batch *batch = CONTAINER_OF(queue->sealed.next, Batch, link);
        if (!batch->watched && !fence_watch(batch->fence, &engine->completion.bell, &error))
            engine_fail(engine, queue, "%s", error.message);
        batch->watched = true;
    }
}

static void set_timer(const Completion *completion, uint64_t quiet_ns)
{
    uint64_t nap_ns = min_u64(max_u64(quiet_ns / NAP_FRACTION, NAP_NS_MIN), NAP_NS_MAX);
    timerfd_settime(completion->timer_fd, 0, &(struct itimerspec){.it_value.tv_nsec = (long)nap_ns},
                    NULL);
}

/* Returns whether to go on polling. */
static bool yield_if_due(Engine *engine, uint64_t quiet_ns)
{
    Completion *completion = &engine->completion;
    if (!completion->has_few_cores || engine->settings.spin_ns != SETTING_AUTO) {
        if (quiet_ns >= YIELD_AFTER_NS)
            sched_yield();
        return true;
    }
    /* Several clients' work already has a use for every core. */
    const List *busy = &engine->queues.busy;
    if (busy->next != busy->previous)
        return false;
    /* A yield to a long kernel of ours would count as a loss, and end the polling for requests. */
    if (!list_is_empty(busy) && completion->last_batch_ns > completion->busy_spin_ns)
        return false;
    if (!courtesy_allows_polling(&completion->courtesy, engine->now_ns))
        return false;
    uint64_t before_ns = uv_hrtime();
    sched_yield();
    courtesy_note_yield(&completion->courtesy, before_ns, uv_hrtime());
    return true;
}

bool completion_keep_polling(Engine *engine)
{
    const Completion *completion = &engine->completion;
    bool busy = !list_is_empty(&engine->queues.busy);
    uint64_t quiet_ns = engine->now_ns - completion->active_ns;
    if (quiet_ns < (busy ? completion->busy_spin_ns : completion->idle_spin_ns) &&
        yield_if_due(engine, quiet_ns))
        return true;
    if (busy && completion->timer_fd >= 0)
        set_timer(completion, quiet_ns);
    else
        ask_for_callbacks(engine);
    return engine->failed;
}
