#include "tests/bench/daemon.h"
#include "tests/bench/job.h"
#include "tests/bench/measures.h"
#include "tests/bench/peer.h"

/* Each sample is a new process. Neither side is charged for starting it. */
static double sample_first_result(void *state)
{
    const char **socket = state;
    Team team = {.peers = {peer_start(*socket)}, .count = 1};
    double seconds = team_run(&team, (Order){.task = TASK_FIRST_RESULT});
    team_stop(&team);
    return seconds;
}

void measure_first_result(const Row *rows)
{
    const char *socket = daemon_start(), *no_socket = NULL;
    compare(rows, (Contender){.state = (void *)&socket, .sample = sample_first_result},
            (Contender){.state = (void *)&no_socket, .sample = sample_first_result});
}

typedef struct {
    Team team;
    uint32_t steps;
} Workforce;

static double sample_total_rate(void *state)
{
    Workforce *force = state;
    double start = bench_now();
    Order order = {TASK_JOBS, force->steps, start + (bench.quick ? 0.002 : 0.1)};
    double jobs = team_run(&force->team, order);
    double seconds = bench_now() - start;
    team_run(&force->team, (Order){.task = TASK_CHECK});
    return seconds / jobs;
}

void measure_total_rate(const Row *rows)
{
    const char *socket = daemon_start();
    Session *session = session_direct();
    uint32_t steps = job_calibrate(session, JOB_SMALL, 50e-6);
    session->close(session);

    Workforce clmux = {team_start(socket, bench_size(8, 2)), steps};
    Workforce direct = {team_start(NULL, bench_size(8, 2)), steps};
    compare(rows, (Contender){.state = &clmux, .sample = sample_total_rate},
            (Contender){.state = &direct, .sample = sample_total_rate});
    team_stop(&clmux.team);
    team_stop(&direct.team);
}

typedef struct {
    Contender alone;
    Team neighbour;
    Task task;
} Disturbed;

static void disturbance_begin(void *state)
{
    Disturbed *disturbed = state;
    team_run(&disturbed->neighbour, (Order){.task = disturbed->task});
}

static double sample_disturbed(void *state)
{
    const Contender *alone = &((Disturbed *)state)->alone;
    return alone->sample(alone->state);
}

static void disturbance_end(void *state)
{
    Disturbed *disturbed = state;
    team_run(&disturbed->neighbour, (Order){.task = TASK_CHECK});
    disturbed->alone.end_round(disturbed->alone.state);
}

void measure_neighbours(const Row *rows)
{
    const char *socket = daemon_start();
    Job job = job_new(session_clmux(socket, 0), JOB_SMALL, 1);
    Disturbed disturbed = {job_round_trips(&job), team_start(socket, 1), TASK_UPLOAD};
    /* Its rounds are long enough to span a compile. */
    Contender beside = {.state = &disturbed,
                        .sample = sample_disturbed,
                        .begin_round = disturbance_begin,
                        .end_round = disturbance_end,
                        .round_seconds = 0.2};
    compare(&rows[0], beside, disturbed.alone);
    disturbed.task = TASK_COMPILE;
    compare(&rows[1], beside, disturbed.alone);
    team_stop(&disturbed.neighbour);
}
