#include "daemon/core/completion.h"

#include <sched.h>

#include "daemon/core/engine.h"
#include "proto/checked.h"

/* Past this, a callback's delay is a few percent of the kernel's own time. */
#define GPU_SPIN_NS (3 * NS_PER_MS)
#define SHORT_SPIN_NS (100 * NS_PER_US)
/* With fewer, polling takes a core from the client or from a CPU device's own threads. */
#define CORES_TO_SPIN 4

static void ring(void *alarm)
{
    uv_async_send(alarm);
}

/* Waking the loop is all it takes: every turn collects. */
static void on_alarm(uv_async_t *alarm)
{
    (void)alarm;
}

static uint64_t choose_spin(const Engine *engine)
{
    cpu_set_t cores;
    if (sched_getaffinity(0, sizeof cores, &cores) == 0 && CPU_COUNT(&cores) < CORES_TO_SPIN)
        return 0;
    return engine->info->type == DEVICE_CPU ? SHORT_SPIN_NS : GPU_SPIN_NS;
}

void completion_init(Engine *engine)
{
    Completion *completion = &engine->completion;
    uv_async_init(engine->loop, &completion->alarm, on_alarm);
    completion->bell = (FenceBell){ring, &completion->alarm};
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

bool completion_keep_polling(Engine *engine)
{
    Completion *completion = &engine->completion;
    bool busy = !list_is_empty(&engine->queues.busy);
    if (engine->now_ns - completion->active_ns <
        (busy ? completion->busy_spin_ns : completion->idle_spin_ns))
        return true;

    Error error;
    LIST_EACH (Queue, queue, &engine->queues.busy, link) {
        Batch *batch = CONTAINER_OF(queue->sealed.next, Batch, link);
        if (!batch->watched && !fence_watch(batch->fence, &completion->bell, &error)) {
            engine_fail(engine, queue, "%s", error.message);
            return true;
        }
        batch->watched = true;
    }
    return false;
}
