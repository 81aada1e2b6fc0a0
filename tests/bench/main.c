/* clmux beside direct OpenCL, on one device in one run.
 *
 * This process never touches OpenCL. It forks a process for each measure, which starts its own
 * daemon and peers, so a measure that fails or hangs costs only its own rows. */
#include <errno.h>
#include <ftw.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/bench/daemon.h"
#include "tests/bench/job.h"
#include "tests/bench/measures.h"
#include "tests/bench/peer.h"
#include "tests/bench/process.h"

#define EXIT_USAGE 2

static unsigned timeout_seconds;
static Device *probed_device; /* shared with the process that finds it */

static void print_help(void)
{
    puts("usage: clmux-bench [OPTION...] [MEASURE...]\n\n"
         "Runs the measures whose names contain a MEASURE, or all. Each has a private daemon:\n"
         "the clmuxd in $CLMUX_BIN_DIR, or else the one beside this program. The exit status\n"
         "is 1 after a failure or a wrong result, and never depends on speed.\n\n"
         "  --device DEVICE    an index, a type or part of a name\n"
         "  --rounds N         turns that each side takes (default 6)\n"
         "  --timeout SECONDS  for one measure (default 5 a round, and at least 30)\n"
         "  --quick            reduced sizes, to check results alone\n"
         "  --json             one JSON object for each row\n\n"
         "Measures:");
    for (size_t i = 0; i < measure_count; i++)
        for (size_t j = 0; j < COUNT_OF(measures[i].rows) && measures[i].rows[j].title; j++)
            printf("  %-18s %s\n", j == 0 ? measures[i].name : "", measures[i].rows[j].title);
}

static unsigned parse_count(const char *option, const char *text)
{
    char *end;
    long count = strtol(text, &end, 10);
    if (*end || count < 1 || count > 100000) {
        fprintf(stderr, "clmux-bench: %s must be from 1 to 100000, not \"%s\"\n", option, text);
        exit(EXIT_USAGE);
    }
    return (unsigned)count;
}

static void parse_options(int argc, char **argv)
{
    static const struct option options[] = {{"device", required_argument, NULL, 'd'},
                                            {"rounds", required_argument, NULL, 'r'},
                                            {"timeout", required_argument, NULL, 't'},
                                            {"quick", no_argument, NULL, 'q'},
                                            {"json", no_argument, NULL, 'j'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    for (int option; (option = getopt_long(argc, argv, "h", options, NULL)) != -1;) {
        switch (option) {
        case 'd':
            bench.wanted_device = optarg;
            break;
        case 'r':
            bench.rounds = parse_count("--rounds", optarg);
            break;
        case 't':
            timeout_seconds = parse_count("--timeout", optarg);
            break;
        case 'q':
            bench.quick = true;
            break;
        case 'j':
            bench.json = true;
            break;
        case 'h':
            print_help();
            exit(EXIT_SUCCESS);
        default:
            exit(EXIT_USAGE);
        }
    }
    if (!bench.rounds)
        bench.rounds = bench.quick ? 1 : 6;
    if (!timeout_seconds)
        timeout_seconds = bench.rounds > 6 ? 5 * bench.rounds : 30;
}

static void check_filters(char **filters)
{
    for (; *filters; filters++) {
        size_t i = 0;
        while (i < measure_count && !strstr(measures[i].name, *filters))
            i++;
        if (i == measure_count) {
            fprintf(stderr, "clmux-bench: no measure matches \"%s\"; see --help\n", *filters);
            exit(EXIT_USAGE);
        }
    }
}

static bool is_selected(const Measure *measure, char **filters)
{
    for (char **filter = filters; *filter; filter++)
        if (strstr(measure->name, *filter))
            return true;
    return !*filters;
}

static void create_folder(void)
{
    const char *temporary = getenv("TMPDIR");
    bench_path(bench.folder, temporary && *temporary ? temporary : "/tmp", "clmux-bench-XXXXXX");
    if (!mkdtemp(bench.folder))
        bench_fail("cannot create %s: %s", bench.folder, strerror(errno));
    /* Every run starts with the drivers' caches empty, and leaves nothing in the user's. */
    char cache[PATH_MAX];
    bench_path(cache, bench.folder, "driver-cache");
    setenv("POCL_CACHE_DIR", cache, 1);
    setenv("CUDA_CACHE_PATH", cache, 1);
    /* Nor does a daemon under test get to see the durable names of whoever runs it. */
    setenv("STATE_DIRECTORY", cache, 1);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status;
    (void)type;
    (void)walk;
    remove(path);
    return 0;
}

/* Also warms both sides' compile caches, so that a measure does not depend on those before it. */
static void probe(const void *unused)
{
    (void)unused;
    const char *socket = daemon_start();
    Session *session = session_clmux(socket, 0);
    bench.device = *probed_device = session_clmux_device(session);
    session->close(session);
    Team clmux = team_start((Route){.socket = socket}, 1), direct = team_start(ROUTE_DIRECT, 1);
    team_stop(&clmux);
    team_stop(&direct);
    daemon_stop_all();
}

static void run_measure(const void *argument)
{
    const Measure *measure = argument;
    measure->run(measure->rows);
    daemon_stop_all();
}

static bool attempt(const char *name, void (*work)(const void *), const void *argument)
{
    const char *failure = process_confine(work, argument, timeout_seconds);
    if (failure && !process_interruption()) {
        report_absence(name, "failed", failure);
        daemon_show_log();
    }
    return !failure;
}

static bool run_measures(char **filters)
{
    bench.table = "Failures";
    if (!attempt("start", probe, NULL))
        return false;
    bench.device = *probed_device;
    report_heading();
    bool passed = true;
    for (size_t i = 0; i < measure_count && !process_interruption(); i++) {
        bench.table = measures[i].table;
        if (is_selected(&measures[i], filters))
            passed &= attempt(measures[i].name, run_measure, &measures[i]);
    }
    return passed;
}

int main(int argc, char **argv)
{
    if (argc > 2 && strcmp(argv[1], PEER_FLAG) == 0)
        peer_main(argv + 2);
    parse_options(argc, argv);
    check_filters(argv + optind);

    if (!realpath("/proc/self/exe", bench.program))
        bench_fail("cannot find this program's own path: %s", strerror(errno));
    probed_device =
        mmap(NULL, sizeof(Device), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (probed_device == MAP_FAILED)
        bench_fail("cannot map memory: %s", strerror(errno));

    process_become_parent();
    create_folder();
    bool passed = run_measures(argv + optind);
    nftw(bench.folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    if (process_interruption())
        return 128 + process_interruption();
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
