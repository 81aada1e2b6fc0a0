/* Runs calls that can block on libuv's threads, so that the loop never makes one.
 *
 * A lane is a first-come queue of jobs with its own share of those threads. A long compile
 * therefore never holds up an allocation. */
#pragma once

#include <uv.h>

#include "daemon/common/list.h"

typedef enum {
    LANE_BUILD,    /* whatever takes the compiler's lock */
    LANE_LIBRARY,  /* libraries that enqueue by themselves, one call at a time */
    LANE_ALLOCATE, /* device memory and command queues */
    LANE_PIN,
    LANE_RELEASE, /* releases may wait for running kernels */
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
} Lane;

struct Job {
    uv_work_t request;
    List link;
    Lane *lane;
    const JobType *type;
    uint64_t started_ns;
};

void lane_init(Lane *lane, uv_loop_t *loop, unsigned width);
/* `finish` never runs before this returns. */
void lane_submit(Lane *lane, Job *job, const JobType *type);
