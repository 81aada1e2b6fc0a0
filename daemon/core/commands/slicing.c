#include "daemon/core/commands/slicing.h"

#include <stdlib.h>

static Step enqueue_slices(Slicer *slicer)
{
    Queue *queue = slicer->queue;
    for (; slicer->done < slicer->count; slicer->done++) {
        TRY(scheduler_admit(slicer->scheduler, queue, &slicer->task, slicer->width));
        TRY(slicer->enqueue(slicer, slicer->done));
        if (slicer->done + 1 < slicer->count) {
            queue_checkpoint(queue);
            queue_submit(queue);
        }
    }
    return STEP_DONE;
}

static void slicer_free(Slicer *slicer)
{
    task_reset(&slicer->task);
    if (slicer->deinit)
        slicer->deinit(slicer);
    free(slicer);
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
    slicer_free(slicer);
}

Step slicer_start(Slicer *slicer, Work *work)
{
    slicer->queue = work->queue;
    slicer->scheduler = work->scheduler;
    slicer->done = 1;
    task_init(&slicer->task, work->task.runtime, run);
    /* The command's admission goes for its first slice. If the driver refuses that, nothing has
     * changed yet, and the command fails as it would have in one piece. */
    Step step = slicer->enqueue(slicer, 0);
    if (step == STEP_FAILED)
        work->task.error = slicer->task.error;
    if (step == STEP_FAILED || slicer->count == 1) {
        slicer_free(slicer);
        return step;
    }
    queue_checkpoint(work->queue);
    queue_lend(work->queue);
    task_wake(&slicer->task);
    return STEP_DONE;
}
