/* usage: clmux-soak [--quick] [wear | upgrades]
 *
 * Each of the two phases has a private daemon, and both run unless one is named. `wear` gives it
 * rounds of the same loads, and then kills its workers. `upgrades` upgrades it again and again
 * under busy clients, none of which may lose its connection. Both fail on a wrong result, or if the
 * supervisor or the worker grows past its size after the first round. */
#include "tests/bench/soak.h"

#include <glob.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/bench/daemon.h"
#include "tests/bench/process.h"

#define DESCRIPTOR_MARGIN 2
#define SUPERVISOR_MARGIN_KIB 1024
/* Its caches of blocks and of staging memory differ from one round to the next. */
#define WORKER_MARGIN_KIB 16384

/* A sanitizer holds freed memory back, and finds leaks by itself. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define JUDGES_MEMORY false
#else
#define JUDGES_MEMORY true
#endif

typedef struct {
    size_t descriptors;
    size_t kib; /* resident or swapped, without mapped files */
} Footprint;

typedef struct {
    Footprint supervisor, worker;
} Sample;

static Footprint footprint_of(uint64_t pid)
{
    static const char *const fields[] = {"RssAnon:", "RssShmem:", "VmSwap:"};
    char path[64], line[256];
    glob_t found;
    snprintf(path, sizeof(path), "/proc/%" PRIu64 "/fd/*", pid);
    if (glob(path, GLOB_NOSORT, NULL, &found) != 0)
        bench_fail("cannot list %s", path);
    Footprint footprint = {.descriptors = found.gl_pathc};
    globfree(&found);

    snprintf(path, sizeof(path), "/proc/%" PRIu64 "/status", pid);
    FILE *status = fopen(path, "re");
    if (!status)
        bench_fail("cannot read %s", path);
    size_t resident = 0;
    while (fgets(line, sizeof(line), status)) {
        size_t number = strtoul(line + strcspn(line, "0123456789"), NULL, 10);
        for (size_t i = 0; i < COUNT_OF(fields); i++)
            footprint.kib += strstr(line, fields[i]) ? number : 0;
        resident += strstr(line, "VmRSS:") ? number : 0;
    }
    fclose(status);
    /* Some sandboxes give only the total. */
    footprint.kib = footprint.kib ? footprint.kib : resident;
    return footprint;
}

static void await_figure(const Soak *soak, const char *path, uint64_t expected)
{
    double deadline = bench_now() + 60;
    for (uint64_t seen; (seen = session_clmux_status(soak->observer, path)) != expected;) {
        if (bench_now() > deadline)
            bench_fail("%s stays at %" PRIu64 ", not %" PRIu64, path, seen, expected);
        bench_sleep(0.01);
    }
}

static void await_emptiness(const Soak *soak)
{
    await_figure(soak, "clients", 1);
    await_figure(soak, "pool.live_bytes", 0);
    await_figure(soak, "pool.host_bytes", 0);
}

static Sample take_sample(const Soak *soak)
{
    return (Sample){footprint_of(session_clmux_status(soak->observer, "daemon.pid")),
                    footprint_of(session_clmux_status(soak->observer, "worker.pid"))};
}

static bool is_flat(Footprint first, Footprint now, size_t margin_kib)
{
    return now.descriptors <= first.descriptors + DESCRIPTOR_MARGIN &&
           (!JUDGES_MEMORY || now.kib <= first.kib + margin_kib);
}

static bool has_grown(Sample first, Sample now)
{
    return !is_flat(first.supervisor, now.supervisor, SUPERVISOR_MARGIN_KIB) ||
           !is_flat(first.worker, now.worker, WORKER_MARGIN_KIB);
}

/* `first` is zero until the first call. */
static void check_footprint(const Soak *soak, const char *stage, size_t number, Sample *first)
{
    Sample now = take_sample(soak);
    if (!first->worker.descriptors)
        *first = now;
    /* Other threads of the daemon may still be releasing what the clients held. */
    for (int tries = 0; tries < 20 && has_grown(*first, now); tries++) {
        bench_sleep(0.1);
        now = take_sample(soak);
    }
    printf("%-7s %3zu   supervisor %3zu fds %6zu KiB   worker %3zu fds %7zu KiB\n", stage, number,
           now.supervisor.descriptors, now.supervisor.kib, now.worker.descriptors, now.worker.kib);
    fflush(stdout);
    if (has_grown(*first, now))
        bench_fail("past the margins: %d descriptors, %d KiB for the supervisor, %d for the worker",
                   DESCRIPTOR_MARGIN, SUPERVISOR_MARGIN_KIB, WORKER_MARGIN_KIB);
}

static Soak start_daemon(void)
{
    Soak soak = {.socket = daemon_start_with((const char *[]){"--state-dir", bench.folder, NULL}),
                 .seed = 1};
    soak.observer = session_clmux(soak.socket, 0);
    printf("OpenCL device: %s\n", session_clmux_device(soak.observer).name);
    fflush(stdout);
    return soak;
}

static void run_wear(void)
{
    size_t rounds = bench_size(10, 2), worker_kills = bench_size(30, 1);
    size_t crowd = bench_size(1000, 20), cycles = bench_size(1000, 20);
    size_t dispatches = bench_size(100000, 2000);
    double start = bench_now();
    Soak soak = start_daemon();

    Sample first = {0};
    for (size_t round = 1; round <= rounds; round++) {
        soak_crowd(&soak, crowd);
        soak_client_kills(&soak, cycles);
        soak_dispatches(&soak, dispatches);
        await_emptiness(&soak);
        check_footprint(&soak, "round", round, &first);
    }
    await_figure(&soak, "counters.faults", 0);
    uint64_t served = session_clmux_status(soak.observer, "counters.commands.dispatch");
    for (size_t kill = 1; kill <= worker_kills; kill++) {
        soak_worker_kill(&soak);
        await_emptiness(&soak);
        check_footprint(&soak, "kill", kill, &first);
    }
    await_figure(&soak, "counters.faults", worker_kills);
    soak.observer->close(soak.observer);
    daemon_stop_all();
    printf("No wrong result in %.0f s: %zu times %zu clients at once, %zu killed at work, %" PRIu64
           " dispatches, then %zu workers killed.\n",
           bench_now() - start, rounds, crowd, rounds * cycles, served, worker_kills);
}

static void run_upgrades(void)
{
    size_t upgrades = bench_size(100, 3), in_a_row = bench_size(5, 1), clients = bench_size(100, 6);
    double start = bench_now();
    Soak soak = start_daemon();
    Residents residents = residents_start(&soak, clients);
    await_figure(&soak, "clients", residents.staying + 1);
    uint64_t live_bytes = session_clmux_status(soak.observer, "pool.live_bytes");

    Sample first = {0};
    for (size_t done = in_a_row; done <= upgrades; done += in_a_row) {
        residents_go_through_upgrades(&residents, &soak, in_a_row);
        await_figure(&soak, "clients", residents.staying + 1);
        await_figure(&soak, "pool.live_bytes", live_bytes);
        check_footprint(&soak, "upgrade", done, &first);
    }
    residents_stop(&residents, &soak);
    await_emptiness(&soak);
    soak.observer->close(soak.observer);
    daemon_stop_all();
    printf("No wrong result or lost connection in %.0f s: %zu upgrades under %zu clients, %" PRIu64
           " dispatches, %" PRIu64 " short connections. The longest pause was %.3f s.\n",
           bench_now() - start, upgrades, clients, residents.dispatches, residents.visits,
           residents.longest_pause);
}

/* `phase` is NULL for both. */
static void run(const void *phase)
{
    if (!phase || strcmp(phase, "wear") == 0)
        run_wear();
    if (!phase || strcmp(phase, "upgrades") == 0)
        run_upgrades();
}

int main(int argc, char **argv)
{
    const char *phase = NULL;
    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], "--quick") == 0)
            bench.quick = true;
        else if (!phase && (strcmp(argv[i], "wear") == 0 || strcmp(argv[i], "upgrades") == 0))
            phase = argv[i];
        else
            bench_fail("usage: clmux-soak [--quick] [wear | upgrades]");
    }
    const char *temporary = getenv("TMPDIR");
    bench_path(bench.folder, temporary && *temporary ? temporary : "/tmp", "clmux-soak-XXXXXX");
    if (!realpath("/proc/self/exe", bench.program) || !mkdtemp(bench.folder))
        bench_fail("cannot find this program, or create %s", bench.folder);

    process_become_parent();
    const char *failure = process_confine(run, phase, (unsigned)bench_size(3600, 240));
    if (failure) {
        daemon_show_log();
        fprintf(stderr, "The soak failed: %s\n", failure);
    }
    process_succeeded(process_spawn((const char *[]){"rm", "-r", bench.folder, NULL}, -1, -1, -1));
    return failure ? EXIT_FAILURE : EXIT_SUCCESS;
}
