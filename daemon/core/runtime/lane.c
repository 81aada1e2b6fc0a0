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
    job->lane->round = job->round;
    job->started_ns = uv_hrtime();
    list_append(&job->lane->running, &job->link);
    uv_queue_work(job->lane->loop, &job->request, do_work, on_work_done);
}

static void finish(Job *job)
{
    list_remove(&job->link);
    job->type->finish(job);
}

static bool is_wanted(Job *job)
{
    return !job->type->is_wanted || job->type->is_wanted(job);
}

static void on_work_done(uv_work_t *request, int status)
{
    (void)status;
    Job *job = CONTAINER_OF(request, Job, request);
    Lane *lane = job->lane;
    finish(job);
    lane->active--;
    while (lane->active < lane->width && (job = LIST_FIRST(&lane->queued, Job, link))) {
        if (is_wanted(job))
            start(job);
        else
            finish(job);
    }
}

static void enqueue(Job *job)
{
    List *head = &job->lane->queued, *behind = head;
    list_remove(&job->link);
    while (behind->previous != head &&
           CONTAINER_OF(behind->previous, Job, link)->round > job->round)
        behind = behind->previous;
    list_append(behind, &job->link);
}

void lane_submit(Lane *lane, Job *job, const JobType *type)
{
    job->lane = lane;
    job->type = type;
    job->client = NULL;
    job->round = lane->round + 1;
    job->started_ns = 0;
    list_init(&job->link);
    if (lane->active < lane->width && list_is_empty(&lane->queued))
        start(job);
    else
        enqueue(job);
}

/* The first round after all of the client's queued jobs. */
static uint64_t next_round_of(const Lane *lane, const void *client)
{
    uint64_t latest = lane->round;
    LIST_EACH (const Job, job, &lane->queued, link)
        if (job->client == client)
            latest = job->round;
    return latest + 1;
}

void lane_claim(Job *job, const void *client)
{
    if (!client || job->client == client)
        return;
    uint64_t round = job->started_ns ? job->round : next_round_of(job->lane, client);
    if (job->client && job->round <= round)
        return;
    job->client = client;
    if (job->round != round) {
        job->round = round;
        enqueue(job);
    }
}

static bool has_job_of(const List *jobs, const void *client)
{
    LIST_EACH (const Job, job, jobs, link)
        if (job->client == client)
            return true;
    return false;
}

bool lane_has_job_of(const Lane *lane, const void *client)
{
    return has_job_of(&lane->running, client) || has_job_of(&lane->queued, client);
}

void lane_drop_unwanted(Lane *lane)
{
    LIST_EACH (Job, job, &lane->queued, link)
        if (!is_wanted(job))
            finish(job);
}
