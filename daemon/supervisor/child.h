/* A worker process, as the supervisor sees it. */
#pragma once

#include "daemon/common/channel.h"
#include "daemon/supervisor/arrival.h"
#include "daemon/supervisor/heartbeat_monitor.h"
#include "daemon/supervisor/kill_switch.h"
#include "daemon/supervisor/ledger.h"
#include "daemon/supervisor/log_relay.h"

typedef struct Child {
    Supervisor *supervisor;
    User *user;
    List link;
    WorkerIdentity identity; /* the pid is 0 until it has been spawned */
    uv_process_t process;
    uv_timer_t delay;
    HeartbeatMonitor monitor;
    KillSwitch kill_switch;
    int open_handles;
    Channel *channel;
    int channel_end;     /* the worker's, until it has been spawned */
    LogRelay *log_relay; /* NULL until then */
    uint64_t spawned_ns;

    bool is_ready;
    bool is_retiring; /* takes no more clients */
    bool was_told_to_stop;
    bool has_named_suspects;

    /* These are about hand-overs; see handover.h and inheritance.h. */
    struct Handover *handover;       /* in which it is a donor, or NULL */
    struct Inheritance *inheritance; /* in which it is an heir, or NULL */
    uint32_t verdicts_due;           /* as an heir */
    uint64_t asked_ns;               /* when it last asked for an heir */
    bool is_reserved;    /* it was started as an heir, and takes no other client before those */
    bool holds_arrivals; /* its clients are about to move, and new ones wait to join them */
    bool has_asked_for_rescue, has_given_up, has_handed_over;
    Lineage lineage;
    ControlFault fault;
    Counters counters; /* as last reported */

    List arrivals;        /* sent, but not yet taken over */
    uint32_t connections; /* those included */
    uint32_t adopted;     /* those left out */
    bool awaits_status, awaits_directive;
    bool has_board_line;
    uint32_t board_line;
    Lease leases[BUDGET_KIND_COUNT];
} Child;

/* Whether both are the shared worker of one user and device. */
static inline bool workers_are_alike(const WorkerIdentity *a, const WorkerIdentity *b)
{
    return !a->isolated && !b->isolated && a->uid == b->uid && a->device == b->device;
}

/* NULL on failure. */
Child *child_new(Supervisor *supervisor, WorkerIdentity identity, Error *error);
/* The running shared worker for such a client, or NULL. */
Child *child_find(const Supervisor *supervisor, WorkerIdentity wanted);
/* The worker for such a client, started if need be. */
Child *child_for(Supervisor *supervisor, WorkerIdentity wanted, Error *error);
void child_take_arrival(Child *child, Arrival *arrival);
/* Its lineage, followed by its own pid. */
Lineage child_lineage_for_heir(const Child *child);
/* Of a child whose `fault` has a cause. */
FaultRecord child_fault_record(const Child *child);
void child_stop(Child *child);
void child_kill(Child *child);
/* Kills a worker that has sent what no sound one would. `offence` goes on from "the worker". */
void child_expel(Child *child, const char *offence);
