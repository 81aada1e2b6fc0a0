/* A device, some workers and their clients on a simulated clock, around the real scheduling policy.
 *
 * The device runs the commands that were ready first, as many as fit it. Workers see each
 * other only through their standings, and wake only when the real loop would. */
#pragma once

#include <stddef.h>

#include "daemon/core/queues/policy.h"

#define SIMULATED_WORKERS 8
#define SIMULATED_QUEUES 24
#define SIMULATED_DEPTH 256

typedef struct SimulatedQueue SimulatedQueue;

typedef struct {
    uint64_t number; /* within its queue, from 1 */
    uint64_t order, left_ns;
    Cost cost;
    const SimulatedQueue *awaited; /* it starts only once this queue has finished `awaited_count` */
    uint64_t awaited_count;
} SimulatedCommand;

/* A client with one queue. The test sets the fields down to `follows`. */
struct SimulatedQueue {
    size_t worker;
    uint32_t weight, width;
    uint64_t duration_ns;
    uint64_t pause_ns; /* if not 0, it waits for each burst and then pauses; else it pipelines */
    uint64_t burst;    /* with a pause: how many commands it sends before it waits for them */
    bool reconnects;   /* after each command, and so comes back as a new share; needs a pause */
    const SimulatedQueue *follows; /* each command waits for what this one has enqueued so far */

    Share share;
    DeviceTimes times;
    Flow flow;
    SimulatedCommand commands[SIMULATED_DEPTH];
    uint64_t enqueued, finished, wanted_ns;
    uint64_t used_ns, longest_response_ns, longest_gap_ns, last_finished_ns, deepest;
};

typedef struct {
    uint32_t uid;
    Policy policy;
    Standing posted;
    uint64_t wake_ns;
} SimulatedWorker;

typedef struct {
    uint64_t now_ns, last_order, busy_ns;
    size_t worker_count, queue_count;
    SimulatedWorker workers[SIMULATED_WORKERS];
    SimulatedQueue queues[SIMULATED_QUEUES];
    const Standing *intruder; /* optional: a line on the board that no sound worker would write */
} Simulation;

/* Each of these returns what it has added to a simulation that started as zeros. */
size_t simulation_add_worker(Simulation *simulation, uint32_t uid, uint32_t user_weight);
SimulatedQueue *simulation_add_queue(Simulation *simulation, size_t worker, uint64_t duration_ns);
void simulation_run(Simulation *simulation, uint64_t duration_ns);
