#include "tests/bench/daemon.h"
#include "tests/bench/job.h"
#include "tests/bench/measures.h"
#include "tests/bench/peer.h"

/* Each sample is a new process. Neither side is charged for starting it. */
static double sample_first_result(void *route)
{
    Team team = {.peers = {peer_start(*(Route *)route)}, .count = 1};
    double seconds = team_run(&team, (Order){.task = TASK_FIRST_RESULT});
    team_stop(&team);
    return seconds;
}

/* This one counts from the fork, so it includes `clmux exec` and the loading of libraries. */
static double sample_start(void *route)
{
    double start = bench_now();
    Team team = team_start(*(Route *)route, 1);
    double seconds = bench_now() - start;
    team_stop(&team);
    return seconds;
}

static void compare_new_processes(const Row *row, Route route, double (*sample)(void *))
{
    compare(row, (Contender){.state = &route, .sample = sample},
            (Contender){.state = &ROUTE_DIRECT, .sample = sample});
}

void measure_first_result(const Row *rows)
{
    compare_new_processes(rows, (Route){.socket = daemon_start()}, sample_first_result);
}

void measure_driver_start(const Row *rows)
{
    compare_new_processes(rows, (Route){daemon_start(), .uses_driver = true}, sample_start);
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

static void compare_total_rates(const Row *rows, Route route)
{
    Session *session = session_direct();
    uint32_t steps = job_calibrate(session, JOB_SMALL, 50e-6);
    session->close(session);

    Workforce clmux = {team_start(route, bench_size(8, 2)), steps};
    Workforce direct = {team_start(ROUTE_DIRECT, bench_size(8, 2)), steps};
    compare(rows, (Contender){.state = &clmux, .sample = sample_total_rate},
            (Contender){.state = &direct, .sample = sample_total_rate});
    team_stop(&clmux.team);
    team_stop(&direct.team);
}

void measure_total_rate(const Row *rows)
{
    compare_total_rates(rows, (Route){.socket = daemon_start()});
}

void measure_driver_total_rate(const Row *rows)
{
    compare_total_rates(rows, (Route){daemon_start(), .uses_driver = true});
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
    Disturbed disturbed = {job_round_trips(&job), team_start((Route){.socket = socket}, 1),
                           TASK_UPLOAD};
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
