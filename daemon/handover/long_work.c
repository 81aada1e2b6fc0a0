#include "daemon/handover/long_work.h"

#include "daemon/core/memory/pool.h"
#include "proto/checked.h"

LongWork long_work_find(const Queues *queues, const Queue *copy_queue)
{
    const Runtime *runtime = queues->runtime;
    LongWork found = {0};
    LIST_EACH (const Queue, queue, &queues->busy, link) {
        const Batch *head = queue_head(queue);
        uint64_t age_ns = runtime->now_ns - min_u64(queue->head_since_ns, runtime->now_ns);
        bool has_gone = queue->owner && queue->owner->has_gone;
        Error ignored;
        bool may_run = !device_reports_starts(runtime->info) || !head->workload.has_launch_fence ||
                       fence_state(head->fence, &ignored) != FENCE_QUEUED;
        bool is_long = head->workload.kernels && age_ns > LONG_KERNEL_NS;
        found.has_orphan |= has_gone && is_long;
        found.has_others |= !(has_gone && is_long) && queue != copy_queue;
        if (is_long && !has_gone && may_run && ticket_has_passed(head->awaits))
            found.least_ns = found.least_ns ? min_u64(found.least_ns, age_ns) : age_ns;
    }
    return found;
}

bool long_work_is_wanted(const Queue *queue)
{
    LIST_EACH (const Batch, batch, &queue->sealed, link) {
        for (size_t i = 0; i < batch->hold_count; i++) {
            const Block *block = (const Block *)batch->holds[i];
            if (block->object.type == &block_type && !block->returning &&
                block->written.queue == queue && !ticket_has_passed(block->written))
                return true;
        }
    }
    return false;
}
