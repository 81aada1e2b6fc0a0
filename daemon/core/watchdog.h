/* Ends the worker when a kernel or a compile takes too long, since neither can be cancelled.
 *
 * A launch that has not been seen to finish quickly gets a fence to itself and is timed alone.
 * Quick ones share a fence, and their batch is allowed the time-out for each: late, but never
 * unjust. Only the batch that has been ready longest is timed, so waiting behind a neighbour does
 * not count. */
#pragma once

#include "daemon/common/report.h"
#include "daemon/core/queue.h"

#define WATCHDOG_MEMORY 4096

typedef struct {
    uv_timer_t timer;
    uint64_t ticked_ns;
    uint64_t quick[WATCHDOG_MEMORY]; /* fingerprints of launches */
} Watchdog;

void watchdog_init(Engine *engine);
/* Starts the timer if there is something to time. It stops by itself. */
void watchdog_arm(Engine *engine);
/* The queue most likely to be running a kernel, preferably one of this name. NULL if none is. */
const Queue *watchdog_find_suspect(Engine *engine, const char *kernel);
void watchdog_report_orphan(const Engine *engine, OrphanReport *report);
bool watchdog_knows_quick(const Engine *engine, uint64_t fingerprint);
void watchdog_learn(Engine *engine, const Workload *workload, uint64_t elapsed_ns);
