/* Two daemons take turns, one lightly and one heavily loaded. */
#include <stdlib.h>
#include <sys/resource.h>

#include "tests/bench/daemon.h"
#include "tests/bench/job.h"
#include "tests/bench/measures.h"

/* Clients that have each used the device and hold a buffer. The first is the one observed. */
typedef struct {
    const char *socket;
    Job *jobs;
    size_t count;
} Crowd;

static Job client_join(const char *socket)
{
    Job job = job_new(session_clmux(socket, 0), JOB_SMALL, 1);
    job_launch(&job);
    job_check(&job);
    return job;
}

static Crowd crowd_new(const char *socket, size_t count)
{
    Crowd crowd = {socket, bench_allocate(count, sizeof(Job)), count};
    for (size_t i = 0; i < count; i++)
        crowd.jobs[i] = client_join(socket);
    return crowd;
}

static void crowd_free(Crowd *crowd)
{
    for (size_t i = 0; i < crowd->count; i++) {
        job_check(&crowd->jobs[i]);
        crowd->jobs[i].session->close(crowd->jobs[i].session);
    }
    free(crowd->jobs);
}

/* A disconnect has no answer. It shows in the round trip that another client makes right behind it,
 * since one thread serves both, so the sample is the two together. */
static double sample_disconnect(void *state)
{
    Crowd *crowd = state;
    Job leaver = client_join(crowd->socket);
    double start = bench_now();
    leaver.session->close(leaver.session);
    job_run(&crowd->jobs[0]);
    return bench_now() - start;
}

static void await_departures(void *state)
{
    Crowd *crowd = state;
    double deadline = bench_now() + 10;
    while (session_clmux_status(crowd->jobs[0].session, "clients") != crowd->count)
        if (bench_now() > deadline)
            bench_fail("the daemon does not list exactly the %zu clients that stay", crowd->count);
}

static Contender crowd_disconnects(Crowd *crowd)
{
    return (Contender){.state = crowd, .sample = sample_disconnect, .end_round = await_departures};
}

static void allow_all_descriptors(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

void measure_many_clients(const Row *rows)
{
    const char *busy = daemon_start(), *quiet = daemon_start();
    allow_all_descriptors(); /* only now, so that the daemons start with the usual limit */
    Crowd many = crowd_new(busy, bench_size(1000, 20));
    Crowd few = crowd_new(quiet, bench_size(10, 2));
    compare(&rows[0], job_round_trips(many.jobs), job_round_trips(few.jobs));
    compare(&rows[1], crowd_disconnects(&many), crowd_disconnects(&few));
    crowd_free(&many);
    crowd_free(&few);
}

/* The job's buffer is made halfway, where a search from either end would be slow to find it. */
static Job job_among_buffers(const char *socket, size_t count)
{
    Session *session = session_clmux(socket, 0);
    for (size_t i = 0; i < count / 2; i++)
        job_new(session, JOB_SMALL, 1);
    Job job = job_new(session, JOB_SMALL, 1);
    for (size_t i = count / 2 + 1; i < count; i++)
        job_new(session, JOB_SMALL, 1);
    if (session_clmux_status(session, "pool.live_bytes") != count * JOB_SMALL * sizeof(uint32_t))
        bench_fail("the daemon does not hold exactly the %zu buffers created", count);
    return job;
}

void measure_many_buffers(const Row *rows)
{
    const char *busy = daemon_start(), *quiet = daemon_start();
    Job many = job_among_buffers(busy, bench_size(100000, 1000));
    Job few = job_among_buffers(quiet, bench_size(1000, 10));
    compare(&rows[0], job_round_trips(&many), job_round_trips(&few));
    compare(&rows[1], job_pipeline(&many), job_pipeline(&few));
}
