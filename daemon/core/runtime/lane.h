/* Runs calls that can block on libuv's threads, so that the loop never makes one.
 *
 * A lane is a queue of jobs with its own share of those threads. A long compile therefore never
 * holds up an allocation.
 *
 * Jobs start in rounds, and in order of arrival within a round. A job joins the next round, unless
 * the client that waits for it has one there already. So clients take turns, however many jobs each
 * has, and no job starves. */
#pragma once

#include <uv.h>

#include "daemon/common/list.h"

typedef enum {
    LANE_BUILD,    /* whatever compiles */
    LANE_LOAD,     /* programs from the disk cache */
    LANE_LIBRARY,  /* libraries that enqueue by themselves, one call at a time */
    LANE_ALLOCATE, /* device memory, which can wait for a running kernel */
    LANE_STREAM,   /* command queues. A rescue needs one while that kernel never ends. */
    LANE_PIN,
    LANE_PIN_LARGE,   /* faulting the pages in can take seconds */
    LANE_RELEASE,     /* releases may wait for running kernels */
    LANE_NAME_LOOKUP, /* the headers of durable names' files */
    LANE_NAME_LOAD,   /* their contents */
    LANE_NAME_WRITE,  /* saving and removing them, which also waits for the user's other workers */
    LANE_COUNT
} LaneKind;

#define LANE_BUILD_WIDTH_MAX 3
#define LANE_THREADS (LANE_COUNT - 1 + LANE_BUILD_WIDTH_MAX)

typedef struct Job Job;

typedef struct {
    /* On another thread. Touches nothing that the loop may touch meanwhile. */
    void (*work)(Job *job);
    /* Back on the loop. May free the job. */
    void (*finish)(Job *job);
    /* Optional: asked before the job starts. If false, `finish` comes without `work`. */
    bool (*is_wanted)(Job *job);
} JobType;

typedef struct {
    uv_loop_t *loop;
    unsigned width, active;
    List queued, running;
    uint64_t round; /* of the job that started last */
} Lane;

struct Job {
    uv_work_t request;
    List link;
    Lane *lane;
    const JobType *type;
    const void *client; /* whose turn it uses up, or NULL; only ever compared */
    uint64_t round;
    uint64_t started_ns; /* 0 while it is queued */
};

void lane_init(Lane *lane, uv_loop_t *loop, unsigned width);
/* `finish` never runs before this returns. */
void lane_submit(Lane *lane, Job *job, const JobType *type);
/* Says that a client waits for an unfinished job. Of several, it goes by the one whose turn is
 * first. */
void lane_claim(Job *job, const void *client);
bool lane_has_job_of(const Lane *lane, const void *client);
/* Finishes the queued jobs that are no longer wanted, without waiting for their turn. */
void lane_drop_unwanted(Lane *lane);
