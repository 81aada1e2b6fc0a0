#include "daemon/core/commands/slicing.h"

#include <stdlib.h>

static void note_results(Slicer *slicer, const Access *access)
{
    slicer->result_count = 0;
    for (size_t i = 0; i < access->count; i++) {
        if (!(access->modes[i] & ACCESS_REPLACE))
            continue;
        if (slicer->result_count < SLICER_RESULTS_MAX)
            slicer->results[slicer->result_count] = access->storages[i]->block;
        slicer->result_count++;
    }
}

/* Whatever else takes a block from its storage first waits for the block's writer. So if one of
 * these is returning to the pool, its storage has been freed. */
static bool is_wanted(const Slicer *slicer)
{
    if (!slicer->queue->owner->has_gone || slicer->result_count > SLICER_RESULTS_MAX)
        return true;
    for (size_t i = 0; i < slicer->result_count; i++)
        if (!slicer->results[i]->returning)
            return true;
    return false;
}

static Step enqueue_slices(Slicer *slicer)
{
    Queue *queue = slicer->queue;
    for (; slicer->done < slicer->count && is_wanted(slicer); slicer->done++) {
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

Step slicer_start(Slicer *slicer, const Access *access)
{
    Work *work = access->work;
    note_results(slicer, access);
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
