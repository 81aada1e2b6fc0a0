/* How clients that all want the device fare beside each other. Nothing here asks the daemon what it
 * did: a client's time on the device is the kernels that it completed, times their length alone. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/bench/daemon.h"
#include "tests/bench/job.h"
#include "tests/bench/measures.h"
#include "tests/bench/peer.h"

#define PIPELINES 4
#define PIPELINE_SECONDS 2e-3
/* Several times the work-items that a compute unit of any device holds at once. */
#define WORDS_PER_COMPUTE_UNIT 16384
/* The second user, who needs no account. The same number serves as a group. */
#define OTHER_USER 65534

typedef enum {
    NARROW,
    WIDE
} Width;

/* A kernel, and how long it takes when it has the device to itself. */
typedef struct {
    Load load;
    Summary alone;
} Kernel;

static size_t pipeline_count(void)
{
    return bench_size(PIPELINES, 2);
}

static double window_seconds(void)
{
    return bench.quick ? 0.002 : 0.5 * bench.rounds;
}

static Kernel kernel_new(Session *direct, Width width, double seconds)
{
    size_t count = JOB_SMALL;
    if (width == WIDE && !bench.quick)
        count = bench.device.compute_units * WORDS_PER_COMPUTE_UNIT;
    direct->group_size = JOB_SMALL;
    Load load = {count, job_calibrate(direct, count, seconds)};

    Job job = job_new(direct, load.count, load.steps);
    Samples lengths = {0};
    for (size_t i = 0; i < bench_size(15, 1); i++)
        samples_add(&lengths, job_time_batch(&job, 8));
    job_check(&job);
    direct->release(direct, job.buffer);
    Kernel kernel = {load, samples_summarize(&lengths)};
    free(lengths.values);
    return kernel;
}

static void give_load(Peer *peer, Load load)
{
    peer_order(peer, (Order){.task = TASK_TAKE_LOAD});
    peer_send(peer, &load, sizeof(load));
    peer_await(peer);
}

static void finish_team(Team *team)
{
    team_run(team, (Order){.task = TASK_CHECK});
    team_stop(team);
}

/* The small job arrives at random moments, so that it meets every phase of the pipelines. */
static void report_small_job(const Row *row, const char *socket, Team *pipelines, Kernel kernel)
{
    Job job = job_new(session_clmux(socket, 0), JOB_SMALL, 1);
    job_run(&job);
    team_run(pipelines, (Order){.task = TASK_KEEP_PIPELINING});
    bench_sleep(window_seconds() / 20);

    Samples trips = {0};
    unsigned short seed[3] = {1, 2, 3};
    double deadline = bench_now() + window_seconds();
    do {
        bench_sleep(erand48(seed) * PIPELINE_SECONDS);
        samples_add(&trips, job_time_batch(&job, 1));
    } while (bench_now() < deadline);

    team_run(pipelines, (Order){.task = TASK_CHECK});
    job_check(&job);
    job.session->close(job.session);
    report_row(row, samples_summarize(&trips), kernel.alone);
    free(trips.values);
}

/* Both sides fill each pipeline once, and give the seconds until the last is empty, by kernel. */
static double time_pipelines(Team *pipelines)
{
    double start = bench_now();
    team_run(pipelines, (Order){.task = TASK_PIPELINE});
    return (bench_now() - start) / (double)(pipeline_count() * job_pipeline_depth());
}

static double time_direct_pipelines(Job *jobs)
{
    double start = bench_now();
    for (size_t launch = 0; launch < job_pipeline_depth(); launch++)
        for (size_t i = 0; i < pipeline_count(); i++)
            job_launch(&jobs[i]);
    for (size_t i = 0; i < pipeline_count(); i++)
        session_direct_flush(jobs[i].session);
    for (size_t i = 0; i < pipeline_count(); i++)
        jobs[i].session->finish(jobs[i].session);
    return (bench_now() - start) / (double)(pipeline_count() * job_pipeline_depth());
}

static void report_total_rate(const Row *row, Team *pipelines, Session *direct, Load load)
{
    Job jobs[PIPELINES];
    for (size_t i = 0; i < pipeline_count(); i++) {
        jobs[i] = job_new(session_direct_sibling(direct), load.count, load.steps);
        job_run(&jobs[i]);
    }
    /* A sample takes most of a second, so there are half as many rounds as usual. */
    Samples ours = {0}, theirs = {0};
    for (unsigned round = 0; round < bench.rounds; round += 2) {
        samples_add(&ours, time_pipelines(pipelines));
        samples_add(&theirs, time_direct_pipelines(jobs));
    }
    for (size_t i = 0; i < pipeline_count(); i++) {
        job_check(&jobs[i]);
        jobs[i].session->close(jobs[i].session);
    }
    report_row(row, samples_summarize(&ours), samples_summarize(&theirs));
    free(ours.values);
    free(theirs.values);
}

static void measure_pipelines(const Row *rows, Width width, bool is_isolated)
{
    Route route = {.socket = daemon_start(), .is_isolated = is_isolated};
    Team pipelines = team_start(route, pipeline_count());
    Session *direct = session_direct();
    Kernel kernel = kernel_new(direct, width, PIPELINE_SECONDS);
    for (size_t i = 0; i < pipelines.count; i++)
        give_load(&pipelines.peers[i], kernel.load);

    report_small_job(&rows[0], route.socket, &pipelines, kernel);
    report_total_rate(&rows[1], &pipelines, direct, kernel.load);
    finish_team(&pipelines);
    direct->close(direct);
}

void measure_pipelines_in_one_worker(const Row *rows)
{
    measure_pipelines(rows, WIDE, false);
}

void measure_pipelines_in_other_workers(const Row *rows)
{
    measure_pipelines(rows, WIDE, true);
}

void measure_narrow_pipelines(const Row *rows)
{
    measure_pipelines(rows, NARROW, false);
}

/* Two clients keep their pipelines full side by side. The row has the first one's time on the
 * device as its subject, and the second one's as its baseline. */
static void report_shares(const Row *row, const Route routes[2], const double seconds[2])
{
    Team team = {.peers = {peer_start(routes[0]), peer_start(routes[1])}, .count = 2};
    team_run(&team, (Order){.task = TASK_FIRST_RESULT});
    Session *direct = session_direct();
    Kernel kernels[2] = {kernel_new(direct, WIDE, seconds[0])};
    kernels[1] = seconds[1] == seconds[0] ? kernels[0] : kernel_new(direct, WIDE, seconds[1]);
    direct->close(direct);
    for (size_t i = 0; i < team.count; i++)
        give_load(&team.peers[i], kernels[i].load);

    Order order = {.task = TASK_PIPELINE, .deadline = bench_now() + window_seconds()};
    for (size_t i = 0; i < team.count; i++)
        peer_order(&team.peers[i], order);
    Summary shares[2];
    for (size_t i = 0; i < COUNT_OF(shares); i++) {
        double share = peer_await(&team.peers[i]) * kernels[i].alone.median;
        shares[i] = (Summary){.samples = 1, .median = share, .p99 = share, .worst = share};
    }
    finish_team(&team);
    report_row(row, shares[0], shares[1]);
}

void measure_equal_shares(const Row *rows)
{
    Route route = {.socket = daemon_start()};
    report_shares(rows, (Route[]){route, route}, (double[]){0.2e-3, 5e-3});
}

static const char *why_weights_are_unmeasured(void)
{
    if (geteuid() != 0)
        return "only root can run clients as two users";
    return daemon_has_flag("--user-weight") ? NULL : "this daemon has no --user-weight";
}

void measure_weights(const Row *rows)
{
    const char *reason = why_weights_are_unmeasured();
    if (reason) {
        report_absence(rows->title, "unmeasured", reason);
        return;
    }
    if (chmod(bench.folder, 0711) != 0)
        bench_fail("cannot let a second user into %s: %s", bench.folder, strerror(errno));
    char group[32];
    snprintf(group, sizeof(group), "--group=%d", OTHER_USER);
    const char *socket = daemon_start_with((const char *[]){group, "--user-weight=0:3", NULL});
    report_shares(rows, (Route[]){{.socket = socket}, {.socket = socket, .user = OTHER_USER}},
                  (double[]){PIPELINE_SECONDS, PIPELINE_SECONDS});
}
