/* Chooses the kind of fence that ends a batch, by the driver's quirks. See opencl/beacon.h. */
#include "daemon/core/queues/queue.h"

bool queue_has_company(const Queue *queue)
{
    const List *busy = &queue->queues->busy;
    return !list_is_empty(busy) && (busy->next != &queue->link || busy->previous != &queue->link);
}

bool queue_is_crowded(const Queue *queue)
{
    return queue_has_company(queue) &&
           device_has_quirk(queue->queues->runtime->info, QUIRK_SERIAL_MARKERS);
}

Fence *queue_mark(Queue *queue)
{
    Error error;
    Fence *fence = queue_is_crowded(queue) ? stream_mark_by_copy(queue->stream, &error)
                                           : stream_mark(queue->stream, &error);
    if (!fence)
        queue_fail(queue, "%s", error.message);
    return fence;
}

/* Only an event makes printed text visible to the host, or tells the watchdog whether a kernel has
 * started. Plain launches need neither. */
bool queue_can_end_in_flag(const Queue *queue)
{
    const Workload *workload = &queue->open->workload;
    return device_has_quirk(queue->queues->runtime->info, QUIRK_SLOW_EVENTS) && !queue->is_timed &&
           workload->plain_launches == workload->commands;
}

/* Behind other batches a flag saves nobody any waiting, and puts a copy between two kernels. */
bool queue_will_end_in_flag(const Queue *queue)
{
    return list_is_empty(&queue->sealed) && queue_can_end_in_flag(queue);
}

Fence *queue_mark_by_flag(Queue *queue)
{
    Error error;
    Fence *fence = stream_mark_by_flag(queue->stream, &error);
    if (!fence)
        queue_fail(queue, "%s", error.message);
    return fence;
}
