/* Gathers the figures of every worker that a client may see.
 *
 * This worker asks the supervisor, which asks each worker for its report and passes them on. */
#pragma once

#include "daemon/core/runtime/object.h"
#include "daemon/core/runtime/task.h"

typedef struct {
    WorkerIdentity worker;
    ClientReport report;
} StatusClient;

typedef struct Status {
    Object object;
    uint64_t token;
    bool is_complete;
    List waiters;
    Writer clients;   /* an array of StatusClient */
    Writer workers;   /* an array of ControlReport */
    Writer standings; /* an array of ControlStanding */
    Writer faults;    /* an array of FaultRecord */
    Writer offenders; /* an array of OffenderReport */
    ControlTotals totals;
} Status;

typedef struct {
    Runtime *runtime;
    Status *current; /* being gathered */
    Status *next;    /* for those who asked after that one had started */
} StatusQueries;

#define STATUS_COUNT(array, type) ((array).length / sizeof(type))
/* NOLINTBEGIN(bugprone-macro-parentheses): `type` and `item` form a declaration. */
#define STATUS_EACH(type, item, array)                                                             \
    for (const type *item = (const void *)(array).bytes;                                           \
         item && (const char *)item < (array).bytes + (array).length; item++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* A reference to a status that will be taken from now on, or NULL if out of memory. All who ask
 * while one is under way share the next, since a query for each of a thousand clients would
 * overflow the channel to the supervisor. */
Status *status_request(StatusQueries *queries);
Step status_await(Status *status, Task *task);
/* For CONTROL_REPORT_CLIENTS, CONTROL_REPORT and the supervisor's CONTROL_STATUS_ messages. */
void status_on_message(StatusQueries *queries, ControlType type, const ControlMessage *message);
