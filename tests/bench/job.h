/* The benchmark's only kernel steps a random number generator in each word of a buffer. The host
 * can jump ahead by any number of steps, so one read shows whether every launch ran exactly once.
 */
#pragma once

#include "tests/bench/compare.h"
#include "tests/bench/session.h"

#define JOB_KERNEL "advance"
#define JOB_SMALL 256

extern const char job_source[];

typedef struct {
    Session *session;
    void *buffer;
    size_t count;
    uint32_t steps; /* of the next launch */
    uint64_t steps_taken;
} Job;

/* The launches that a busy client sends before it waits. */
static inline size_t job_pipeline_depth(void)
{
    return bench_size(100, 4);
}

Job job_new(Session *session, size_t count, uint32_t steps);
void job_launch(Job *job);
/* Launches and waits. */
void job_run(Job *job);
/* Launches this many times and waits. Gives the seconds that one launch took. */
double job_time_batch(Job *job, size_t launches);
/* Reads the buffer back, and fails unless each word is right. */
void job_check(Job *job);

/* The steps at which a launch over `count` words keeps the device busy for `seconds`. */
uint32_t job_calibrate(Session *session, size_t count, double seconds);

/* These sample the seconds that one launch takes. */
Contender job_round_trips(Job *job);
Contender job_pipeline(Job *job);
/* Round trips with a sleep before each, of 3 ms and of 30 ms. */
Contender job_short_pauses(Job *job);
Contender job_long_pauses(Job *job);
