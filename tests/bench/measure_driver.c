/* One OpenCL program, run twice at once: as it is, and under `clmux exec`. Each copy times its own
 * rounds, so that passing orders to it is in no sample. */
#include <stdlib.h>

#include "tests/bench/bench.h"
#include "tests/bench/compare.h"
#include "tests/bench/daemon.h"
#include "tests/bench/measures.h"
#include "tests/bench/peer.h"

typedef struct {
    Team team; /* of one */
    Workload workload;
} Program;

static void delegate_round(void *state, Samples *samples)
{
    Program *program = state;
    Order order = {.task = TASK_ROUND, .amount = program->workload};
    size_t count = (size_t)team_run(&program->team, order);
    double *values = bench_allocate(count, sizeof(double));
    peer_receive(program->team.peers, values, count * sizeof(double));
    for (size_t i = 0; i < count; i++)
        samples_add(samples, values[i]);
    free(values);
}

/* Prints a row for each workload from `first` to `last`. */
static void compare_programs(const Row *rows, Workload first, Workload last)
{
    Program clmux = {.team = team_start((Route){daemon_start(), .uses_driver = true}, 1)};
    Program direct = {.team = team_start(ROUTE_DIRECT, 1)};
    for (Workload workload = first; workload <= last; workload++) {
        clmux.workload = direct.workload = workload;
        compare(rows++, (Contender){.state = &clmux, .delegate_round = delegate_round},
                (Contender){.state = &direct, .delegate_round = delegate_round});
    }
    team_run(&clmux.team, (Order){.task = TASK_CHECK});
    team_run(&direct.team, (Order){.task = TASK_CHECK});
    team_stop(&clmux.team);
    team_stop(&direct.team);
}

void measure_driver_launches(const Row *rows)
{
    compare_programs(rows, WORKLOAD_ROUND_TRIPS, WORKLOAD_PIPELINE);
}

void measure_driver_pauses(const Row *rows)
{
    compare_programs(rows, WORKLOAD_SHORT_PAUSES, WORKLOAD_LONG_PAUSES);
}

void measure_driver_transfers(const Row *rows)
{
    compare_programs(rows, WORKLOAD_UPLOADS, WORKLOAD_DOWNLOADS);
}
