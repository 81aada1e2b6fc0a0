#include "tests/bench/job.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#define MULTIPLIER 1664525
#define SEED 12345
#define QUOTE(text) #text
#define QUOTED(macro) QUOTE(macro)

/* clang-format off */
const char job_source[] =
    "kernel void " JOB_KERNEL "(global uint *words, uint steps) {\n"
    "    uint i = get_global_id(0), word = words[i];\n"
    "    while (steps--) word = word * " QUOTED(MULTIPLIER) "u + (2 * i + 1);\n"
    "    words[i] = word;\n"
    "}\n";
/* clang-format on */

Job job_new(Session *session, size_t count, uint32_t steps)
{
    return (Job){session, session->create(session, count, SEED), count, steps, 0};
}

void job_launch(Job *job)
{
    job->session->launch(job->session, job->buffer, job->count, job->steps);
    job->steps_taken += job->steps;
}

void job_run(Job *job)
{
    job_launch(job);
    job->session->finish(job->session);
}

/* Any number of steps turns a word into `scale * word + increments * increment`. */
typedef struct {
    uint32_t scale;
    uint32_t increments;
} Jump;

static Jump jump_then(Jump first, Jump second)
{
    return (Jump){first.scale * second.scale, first.increments * second.scale + second.increments};
}

static Jump jump_ahead(uint64_t steps)
{
    Jump jump = {1, 0};
    for (Jump power = {MULTIPLIER, 1}; steps; steps /= 2, power = jump_then(power, power))
        if (steps % 2)
            jump = jump_then(jump, power);
    return jump;
}

void job_check(Job *job)
{
    HostMemory host = {bench_allocate(job->count, sizeof(uint32_t)), job->count, NULL};
    job->session->read(job->session, job->buffer, 0, host);
    Jump jump = jump_ahead(job->steps_taken);
    for (uint32_t i = 0; i < job->count; i++) {
        uint32_t expected = jump.scale * SEED + jump.increments * (2 * i + 1);
        if (host.words[i] != expected)
            bench_fail("wrong result: word %u is %u, not %u, after %" PRIu64 " steps", i,
                       host.words[i], expected, job->steps_taken);
    }
    free(host.words);
}

double job_time_batch(Job *job, size_t launches)
{
    double start = bench_now();
    for (size_t i = 0; i < launches; i++)
        job_launch(job);
    job->session->finish(job->session);
    return (bench_now() - start) / (double)launches;
}

uint32_t job_calibrate(Session *session, size_t count, double seconds)
{
    Job job = job_new(session, count, 1);
    /* The cost of launching makes early guesses fall short. */
    for (size_t guess = 0; guess < bench_size(12, 1); guess++) {
        double a = job_time_batch(&job, 8), b = job_time_batch(&job, 8),
               c = job_time_batch(&job, 8);
        double median = fmax(fmin(a, b), fmin(fmax(a, b), c));
        job.steps = (uint32_t)fmin(ceil(job.steps * seconds / median), 1e8);
    }
    job_check(&job);
    session->release(session, job.buffer);
    return job.steps;
}

static double sample_round_trip(void *job)
{
    return job_time_batch(job, 1);
}

static double sample_pipeline(void *job)
{
    return job_time_batch(job, bench_size(4000, 100));
}

static void end_round(void *job)
{
    job_check(job);
}

Contender job_round_trips(Job *job)
{
    return (Contender){.state = job, .sample = sample_round_trip, .end_round = end_round};
}

Contender job_pipeline(Job *job)
{
    return (Contender){.state = job, .sample = sample_pipeline, .end_round = end_round};
}

static double sample_after_short_pause(void *job)
{
    bench_sleep(0.003);
    return sample_round_trip(job);
}

static double sample_after_long_pause(void *job)
{
    bench_sleep(0.03);
    return sample_round_trip(job);
}

Contender job_short_pauses(Job *job)
{
    return (Contender){.state = job, .sample = sample_after_short_pause, .end_round = end_round};
}

Contender job_long_pauses(Job *job)
{
    return (Contender){.state = job,
                       .sample = sample_after_long_pause,
                       .end_round = end_round,
                       .round_seconds = 0.15};
}
