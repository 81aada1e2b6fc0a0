/* The pause of an upgrade, as its clients see it. */
#include <clmux.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "proto/text.h"
#include "proto/wire.h"
#include "tests/bench/crew.h"
#include "tests/bench/daemon.h"
#include "tests/bench/job.h"
#include "tests/bench/measures.h"
#include "tests/bench/upgrade.h"

#define PROBE_INTERVAL_SECONDS 0.01
/* No further upgrade is begun if it would end later than this. */
#define MEASURE_SECONDS 15

/* Set before the clients are forked. */
static const char *socket_path;
static size_t words_each;
static double *longest_gaps; /* shared, one for each client */

/* A launch of no steps changes nothing, but the whole buffer has to be on the device for it. */
static void probe(Job *large, Job *small)
{
    large->session->launch(large->session, large->buffer, JOB_SMALL, 0);
    job_run(small);
}

static double find_longest_gap(const Crew *crew, Job *large, Job *small)
{
    double longest = 0, answered = bench_now();
    do {
        bench_sleep(PROBE_INTERVAL_SECONDS);
        probe(large, small);
        double now = bench_now();
        longest = fmax(longest, now - answered);
        answered = now;
    } while (!crew_is_called(crew));
    return longest;
}

static void be_client(Crew *crew, size_t member)
{
    Session *session = session_clmux(socket_path, 0);
    session->group_size = 64;
    /* Neighbours differ in their contents. More steps would take a CPU device too long. */
    Job large = job_new(session, words_each, 1 + (uint32_t)(member % 3));
    Job small = job_new(session, JOB_SMALL, 1);
    for (;;) {
        /* Each upgrade gets new contents, so that a copy left by an earlier one would be wrong. */
        job_run(&large);
        large.steps = 1;
        probe(&large, &small);
        if (!crew_rest(crew, member))
            break;
        longest_gaps[member] = find_longest_gap(crew, &large, &small);
        crew_rest(crew, member);
    }
    job_check(&large);
    job_check(&small);
}

/* A CPU device has the contents in host memory four times over: in each worker, on their way
 * between the two, and read back at the end. */
static uint64_t choose_bytes(Session *observer)
{
    const clmux_value *info = clmux_connection_info(session_clmux_connection(observer));
    uint64_t device = clmux_value_uint(clmux_value_get(info, "device.memory_bytes"));
    uint64_t host = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    uint64_t bytes = bench_size(MIB(4096), MIB(8));
    while (bytes > MIB(8) && (bytes > device / 3 || bytes > host / 16))
        bytes /= 2;
    return bytes;
}

static Upgrade watch_upgrade(Crew *crew, Session *observer)
{
    crew_send_on(crew);
    bench_sleep(bench.quick ? 0 : 0.2);
    Upgrade upgrade = upgrade_run(observer);
    /* The new worker has still to let go of the host copies, which could hold clients up too. */
    bench_sleep(bench.quick ? 0 : 0.5);
    crew_gather(crew);
    return upgrade;
}

static void report(const Row *rows, uint64_t bytes, Samples *gaps, Samples *pauses)
{
    char title[256];
    snprintf(title, sizeof(title), "%s, %s", rows[0].title, text_bytes(bytes).chars);
    Row sized = rows[0];
    sized.title = title;
    Summary gap = samples_summarize(gaps), second = {1, 1, 1, 1};
    report_row(&sized, gap, second);
    report_row(&rows[1], gap, samples_summarize(pauses));
}

void measure_upgrade(const Row *rows)
{
    double start = bench_now();
    size_t clients = bench_size(100, 4);
    socket_path = daemon_start();
    Session *observer = session_clmux(socket_path, 0);
    uint64_t bytes = choose_bytes(observer);
    words_each = round_up(bytes / clients / sizeof(uint32_t) + 1, JOB_SMALL);
    longest_gaps = crew_share(clients, sizeof(double));
    Crew *crew = crew_start(clients, be_client);

    Samples gaps = {0}, pauses = {0};
    double round_seconds;
    do {
        double round_start = bench_now(), longest = 0;
        uint64_t resident = session_clmux_status(observer, "pool.device_bytes");
        if (resident < bytes)
            bench_fail("only %" PRIu64 " of %" PRIu64 " bytes are on the device", resident, bytes);
        Upgrade upgrade = watch_upgrade(crew, observer);
        if (upgrade.connections != clients + 1)
            bench_fail("%zu connections moved, not %zu", upgrade.connections, clients + 1);
        for (size_t i = 0; i < clients; i++)
            longest = fmax(longest, longest_gaps[i]);
        samples_add(&gaps, longest);
        /* The command prints whole milliseconds. */
        samples_add(&pauses, fmax(upgrade.pause_seconds, 0.001));
        crew_send_on(crew);
        crew_gather(crew);
        round_seconds = bench_now() - round_start;
    } while (gaps.count < bench.rounds && bench_now() + round_seconds < start + MEASURE_SECONDS);

    crew_dismiss(crew);
    observer->close(observer);
    report(rows, bytes, &gaps, &pauses);
    free(gaps.values);
    free(pauses.values);
}
