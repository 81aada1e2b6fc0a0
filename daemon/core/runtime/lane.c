#include "daemon/core/runtime/lane.h"

void lane_init(Lane *lane, uv_loop_t *loop, unsigned width)
{
    *lane = (Lane){.loop = loop, .width = width};
    list_init(&lane->queued);
    list_init(&lane->running);
}

static void do_work(uv_work_t *request)
{
    Job *job = CONTAINER_OF(request, Job, request);
    job->type->work(job);
}

static void on_work_done(uv_work_t *request, int status);

static void start(Job *job)
{
    job->lane->active++;
    job->started_ns = uv_hrtime();
    list_append(&job->lane->running, &job->link);
    uv_queue_work(job->lane->loop, &job->request, do_work, on_work_done);
}

static void finish(Job *job)
{
    list_remove(&job->link);
    job->type->finish(job);
}

static void on_work_done(uv_work_t *request, int status)
{
    (void)status;
    Job *job = CONTAINER_OF(request, Job, request);
    Lane *lane = job->lane;
    finish(job);
    lane->active--;
    while (lane->active < lane->width && (job = LIST_FIRST(&lane->queued, Job, link))) {
        if (!job->type->is_wanted || job->type->is_wanted(job))
            start(job);
        else
            finish(job);
    }
}

void lane_submit(Lane *lane, Job *job, const JobType *type)
{
    job->lane = lane;
    job->type = type;
    list_init(&job->link);
    if (lane->active < lane->width && list_is_empty(&lane->queued))
        start(job);
    else
        list_append(&lane->queued, &job->link);
}
