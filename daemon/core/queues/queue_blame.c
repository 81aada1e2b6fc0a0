/* Names the kernel and the clients that a fault may be due to. */
#include "daemon/core/queues/queue.h"

static bool has_kernels(const Queue *queue)
{
    LIST_EACH (const Batch, batch, &queue->sealed, link)
        if (batch->workload.kernels)
            return true;
    return queue->open && queue->open->workload.kernels;
}

static void add_suspect(Suspects *suspects, const Queue *queue)
{
    if (!queue->owner || !has_kernels(queue) || suspects->count > SUSPECTS_MAX)
        return;
    for (uint32_t i = 0; i < suspects->count; i++)
        if (suspects->pids[i] == queue->owner->pid)
            return;
    if (suspects->count < SUSPECTS_MAX)
        suspects->pids[suspects->count] = queue->owner->pid;
    suspects->count++;
}

void queue_convict(const Queue *queue)
{
    Suspects *suspects = &queue->queues->runtime->suspects;
    suspects->count = 0;
    add_suspect(suspects, queue);
}

void queue_blame(const Queue *queue, ControlFault *fault)
{
    /* A ruined context fails the commands of every queue, so any unfinished kernel may be the
     * cause. */
    queue_convict(queue);
    LIST_EACH (const Queue, other, &queue->queues->busy, link)
        add_suspect(&queue->queues->runtime->suspects, other);
    fault->client_pid = queue->owner ? queue->owner->pid : 0;
    const Batch *batch = list_is_empty(&queue->sealed) ? queue->open : queue_head(queue);
    if (batch && batch->workload.kernel_name)
        text_escape(fault->kernel, sizeof fault->kernel, text_of(batch->workload.kernel_name));
}

void queue_fail(const Queue *queue, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    if (runtime_vfail(queue->queues->runtime, format, args))
        queue_blame(queue, &queue->queues->runtime->fault);
    va_end(args);
}
