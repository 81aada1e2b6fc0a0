/* Gathers the figures of every worker that a client may see, by way of the supervisor. */
#pragma once

#include "daemon/core/engine.h"

typedef struct {
    WorkerIdentity worker;
    ClientReport report;
} CensusClient;

typedef struct Census {
    Object object;
    Engine *engine;
    uint64_t token;
    bool is_complete;
    List waiters;
    Writer clients;   /* an array of CensusClient */
    Writer workers;   /* an array of ControlReport */
    Writer standings; /* an array of ControlStanding */
    Writer faults;    /* an array of FaultRecord */
    ControlTotals totals;
} Census;

#define CENSUS_COUNT(array, type) ((array).length / sizeof(type))
/* NOLINTBEGIN(bugprone-macro-parentheses): `type` and `item` form a declaration. */
#define CENSUS_EACH(type, item, array)                                                             \
    for (const type *item = (const void *)(array).bytes;                                           \
         item && (const char *)item < (array).bytes + (array).length; item++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* All who ask while one census is under way share the next: one for each of a thousand clients
 * would overflow the channel. NULL if out of memory. */
Census *census_start(Engine *engine);
Step census_await(Census *census, Task *task);
/* For CONTROL_REPORT_ASK, _REPORT_CLIENTS, _REPORT, _STATUS_WORKER, _STATUS_FAULT and _STATUS_DONE.
 */
void census_on_message(Engine *engine, ControlType type, const ControlMessage *message);
