#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/bench/soak.h"

#define TEAM 4
#define LAUNCHES_PER_CHECK 250

typedef struct {
    size_t count;
    pid_t *pids;
    int ready[2], go[2];
} Team;

typedef struct {
    Soak soak;
    Team *team;
    size_t launches;
} Member;

static unsigned random_below(Soak *soak, unsigned bound)
{
    return (unsigned)rand_r(&soak->seed) % bound;
}

static Team team_start(Soak *soak, size_t count, void (*work)(Member *), size_t launches)
{
    Team team = {.count = count, .pids = bench_allocate(count, sizeof(pid_t))};
    if (pipe(team.ready) != 0 || pipe(team.go) != 0)
        bench_fail("cannot create a pipe: %s", strerror(errno));
    for (size_t i = 0; i < count; i++) {
        Member member = {{soak->socket, NULL, random_below(soak, RAND_MAX)}, &team, launches};
        if ((team.pids[i] = fork()) < 0)
            bench_fail("cannot start client %zu: %s", i, strerror(errno));
        if (team.pids[i] == 0) {
            close(team.go[1]);
            work(&member);
            _exit(EXIT_SUCCESS);
        }
    }
    close(team.ready[1]);
    close(team.go[0]);
    return team;
}

static void team_await_ready(const Team *team)
{
    char byte;
    for (size_t i = 0; i < team->count; i++)
        if (read(team->ready[0], &byte, 1) != 1)
            bench_fail("only %zu of %zu clients got their first result", i, team->count);
}

static void team_kill(Soak *soak, const Team *team)
{
    for (size_t i = 0; i < team->count; i++) {
        usleep(random_below(soak, 500));
        kill(team->pids[i], SIGKILL);
    }
}

/* Lets the members go on, and expects each to end with one of two wait statuses. */
static void team_finish(Team *team, int expected, int also_right)
{
    close(team->go[1]);
    for (size_t i = 0; i < team->count; i++) {
        int status = -1;
        waitpid(team->pids[i], &status, 0);
        if (status != expected && status != also_right)
            bench_fail("a client ended with wait status %#x, not %#x", status, expected);
    }
    close(team->ready[0]);
    free(team->pids);
}

/* Clients differ in their steps, so that a neighbour's words are wrong ones. */
static Job begin(Member *member)
{
    Session *session = session_clmux(member->soak.socket, 0);
    Job job = job_new(session, JOB_SMALL, 1 + random_below(&member->soak, 1000));
    job_launch(&job);
    job_check(&job);
    if (write(member->team->ready[1], "", 1) != 1)
        bench_fail("cannot tell the soak: %s", strerror(errno));
    close(member->team->ready[1]);
    return job;
}

static void compute(Member *member, Job *job)
{
    for (size_t done = 1; done <= member->launches; done++) {
        job->steps = 1 + random_below(&member->soak, 4);
        job_launch(job);
        if (done % LAUNCHES_PER_CHECK == 0 || done == member->launches)
            job_check(job);
    }
}

static void work_at_once(Member *member)
{
    Job job = begin(member);
    compute(member, &job);
}

static void work_when_told(Member *member)
{
    Job job = begin(member);
    char byte;
    if (read(member->team->go[0], &byte, 1) == 0)
        compute(member, &job);
}

/* Always holds buffers and shared memory, and mostly has commands in flight. */
static void work_for_ever(Member *member)
{
    Job job = begin(member);
    Session *session = job.session;
    HostMemory shared = session->pin(session, 16384);
    for (;;) {
        uint32_t fill = random_below(&member->soak, RAND_MAX);
        shared.count = 1 + fill % 16384;
        void *buffer = session->create(session, shared.count, fill);
        compute(member, &job);
        session->read(session, buffer, 0, shared);
        for (size_t i = 0; i < shared.count; i++)
            if (shared.words[i] != fill)
                bench_fail("wrong result: word %zu is %u, not %u", i, shared.words[i], fill);
        session->release(session, buffer);
    }
}

void soak_crowd(Soak *soak, size_t clients)
{
    Team team = team_start(soak, clients, work_when_told, 4);
    team_await_ready(&team);
    uint64_t seen = session_clmux_status(soak->observer, "clients") - 1;
    if (seen != clients)
        bench_fail("the daemon counts %zu clients, not %zu", (size_t)seen, clients);
    team_finish(&team, 0, 0);
}

void soak_client_kills(Soak *soak, size_t cycles)
{
    for (size_t done = 0; done < cycles; done += TEAM) {
        Team team = team_start(soak, TEAM, work_for_ever, 8);
        team_await_ready(&team);
        team_kill(soak, &team);
        team_finish(&team, SIGKILL, SIGKILL);

        /* One more, which is likely to die while it is being admitted. */
        team = team_start(soak, 1, work_for_ever, 8);
        team_kill(soak, &team);
        team_finish(&team, SIGKILL, SIGKILL);
    }
}

void soak_dispatches(Soak *soak, size_t dispatches)
{
    Team team = team_start(soak, TEAM, work_at_once, dispatches / TEAM);
    team_finish(&team, 0, 0);
}

void soak_worker_kill(Soak *soak)
{
    const int lost = W_EXITCODE(BENCH_EXIT_LOST, 0);
    pid_t worker = (pid_t)session_clmux_status(soak->observer, "worker.pid");
    bench.expects_losses = true;
    Team busy = team_start(soak, TEAM, work_for_ever, 64);
    team_await_ready(&busy);
    usleep(random_below(soak, 50000));
    Team arriving = team_start(soak, TEAM, work_at_once, 64);
    bench.expects_losses = false;
    usleep(random_below(soak, 1000));
    if (worker <= 1 || kill(worker, SIGKILL) != 0)
        bench_fail("cannot kill the worker %d", worker);
    team_finish(&busy, lost, lost);
    team_finish(&arriving, 0, lost);

    soak->observer->close(soak->observer);
    soak->observer = session_clmux(soak->socket, 0);
    Team after = team_start(soak, TEAM, work_at_once, 64);
    team_finish(&after, 0, 0);
}
