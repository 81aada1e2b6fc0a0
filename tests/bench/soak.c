/* usage: clmux-soak [--quick]
 *
 * Wears a private daemon with rounds of the same loads, and then kills its workers. It fails on a
 * wrong result, or if the supervisor or the worker grows past its size after the first round. */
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

static Sample sample_at_rest(const Soak *soak)
{
    await_figure(soak, "clients", 1);
    await_figure(soak, "pool.live_bytes", 0);
    await_figure(soak, "pool.host_bytes", 0);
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
    Sample now = sample_at_rest(soak);
    if (!first->worker.descriptors)
        *first = now;
    /* Other threads of the daemon may still be releasing what the clients held. */
    for (int tries = 0; tries < 20 && has_grown(*first, now); tries++) {
        bench_sleep(0.1);
        now = sample_at_rest(soak);
    }
    printf("%-5s %2zu   supervisor %3zu fds %6zu KiB   worker %3zu fds %7zu KiB\n", stage, number,
           now.supervisor.descriptors, now.supervisor.kib, now.worker.descriptors, now.worker.kib);
    fflush(stdout);
    if (has_grown(*first, now))
        bench_fail("past the margins: %d descriptors, %d KiB for the supervisor, %d for the worker",
                   DESCRIPTOR_MARGIN, SUPERVISOR_MARGIN_KIB, WORKER_MARGIN_KIB);
}

static void run(const void *unused)
{
    (void)unused;
    size_t rounds = bench_size(10, 2), worker_kills = bench_size(30, 1);
    size_t crowd = bench_size(1000, 20), cycles = bench_size(1000, 20);
    size_t dispatches = bench_size(100000, 2000);
    double start = bench_now();
    Soak soak = {.socket = daemon_start(), .seed = 1};
    soak.observer = session_clmux(soak.socket, 0);
    printf("OpenCL device: %s\n", session_clmux_device(soak.observer).name);

    Sample first = {0};
    for (size_t round = 1; round <= rounds; round++) {
        soak_crowd(&soak, crowd);
        soak_client_kills(&soak, cycles);
        soak_dispatches(&soak, dispatches);
        check_footprint(&soak, "round", round, &first);
    }
    await_figure(&soak, "counters.faults", 0);
    uint64_t served = session_clmux_status(soak.observer, "counters.commands.dispatch");
    for (size_t kill = 1; kill <= worker_kills; kill++) {
        soak_worker_kill(&soak);
        check_footprint(&soak, "kill", kill, &first);
    }
    await_figure(&soak, "counters.faults", worker_kills);
    soak.observer->close(soak.observer);
    daemon_stop_all();
    printf("No wrong result in %.0f s: %zu times %zu clients at once, %zu killed at work, %" PRIu64
           " dispatches, then %zu workers killed.\n",
           bench_now() - start, rounds, crowd, rounds * cycles, served, worker_kills);
}

int main(int argc, char **argv)
{
    bench.quick = argc == 2 && strcmp(argv[1], "--quick") == 0;
    if (argc > 1 && !bench.quick)
        bench_fail("usage: clmux-soak [--quick]");
    const char *temporary = getenv("TMPDIR");
    bench_path(bench.folder, temporary && *temporary ? temporary : "/tmp", "clmux-soak-XXXXXX");
    if (!realpath("/proc/self/exe", bench.program) || !mkdtemp(bench.folder))
        bench_fail("cannot find this program, or create %s", bench.folder);

    process_become_parent();
    const char *failure = process_confine(run, NULL, (unsigned)bench_size(3600, 240));
    if (failure) {
        daemon_show_log();
        fprintf(stderr, "The soak failed: %s\n", failure);
    }
    process_succeeded(process_spawn((const char *[]){"rm", "-r", bench.folder, NULL}, -1, -1, -1));
    return failure ? EXIT_FAILURE : EXIT_SUCCESS;
}
