#include "tests/bench/daemon.h"
#include "tests/bench/job.h"
#include "tests/bench/measures.h"

static void compare_small_jobs(const Row *row, Contender (*contender)(Job *))
{
    Job clmux = job_new(session_clmux(daemon_start(), 0), JOB_SMALL, 1);
    Job direct = job_new(session_direct(), JOB_SMALL, 1);
    compare(row, contender(&clmux), contender(&direct));
}

void measure_round_trip(const Row *rows)
{
    compare_small_jobs(rows, job_round_trips);
}

void measure_pipelined(const Row *rows)
{
    compare_small_jobs(rows, job_pipeline);
}

void measure_pauses(const Row *rows)
{
    Job clmux = job_new(session_clmux(daemon_start(), 0), JOB_SMALL, 1);
    Job direct = job_new(session_direct(), JOB_SMALL, 1);
    /* A service has long since moved to its rings. */
    for (int i = 0; i < 32; i++)
        job_run(&clmux);
    compare(&rows[0], job_short_pauses(&clmux), job_short_pauses(&direct));
    compare(&rows[1], job_long_pauses(&clmux), job_long_pauses(&direct));
}

void measure_long_kernel(const Row *rows)
{
    /* Wide enough to take every core of a CPU device, for which the daemon then has to compete. */
    size_t count = bench_size(16384, JOB_SMALL);
    Session *client = session_clmux(daemon_start(), 0);
    Session *context = session_direct();
    uint32_t steps = job_calibrate(context, count, 1e-3);
    Job clmux = job_new(client, count, steps);
    Job direct = job_new(context, count, steps);
    compare(rows, job_round_trips(&clmux), job_round_trips(&direct));
}
