#include "daemon/core/commands/slicing.h"

#include <stdlib.h>

static Step enqueue_slices(Slicer *slicer)
{
    Queue *queue = slicer->queue;
    for (; slicer->done < slicer->count; slicer->done++) {
        /* The command as a whole has been admitted, which goes for its first slice. */
        if (slicer->done)
            TRY(scheduler_admit(slicer->scheduler, queue, &slicer->task, slicer->width));
        TRY(slicer->enqueue(slicer, slicer->done));
        if (slicer->done + 1 < slicer->count) {
            queue_checkpoint(queue);
            queue_submit(queue);
        }
    }
    return STEP_DONE;
}

static void run(Task *task)
{
    Slicer *slicer = CONTAINER_OF(task, Slicer, task);
    Step step = enqueue_slices(slicer);
    if (step == STEP_WAIT)
        return;
    /* The result already counts as written, so nobody may get to read it. */
    if (step == STEP_FAILED)
        queue_fail(slicer->queue, "%s", task->error.message);
    else
        queue_take_back(slicer->queue);
    task_reset(task);
    if (slicer->deinit)
        slicer->deinit(slicer);
    free(slicer);
}

void slicer_start(Slicer *slicer, Work *work)
{
    slicer->queue = work->queue;
    slicer->scheduler = work->scheduler;
    slicer->done = 0;
    task_init(&slicer->task, work->task.runtime, run);
    queue_lend(work->queue);
    task_wake(&slicer->task);
}
