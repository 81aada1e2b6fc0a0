/* What the supervisor remembers about an admitted user. Kept apart, so that one user's faults and
 * log lines neither delay another's workers nor push out another's records. */
#pragma once

#include "daemon/common/control.h"
#include "daemon/supervisor/offenders.h"
#include "daemon/supervisor/supervisor.h"

#define USER_FAULTS_KEPT 16

/* The trace that a user is recording. It is all zero while there is none. */
typedef struct {
    struct Child *collector;  /* the worker of the client that started it */
    uint64_t collector_token; /* by which that worker knows it */
    ControlDirective order;   /* that started it, for workers that come later */
    uint32_t spans_left;
    bool is_stopping;
} UserTrace;

typedef struct {
    List link;
    uint32_t uid;
    uint32_t arrivals; /* that have not been routed yet */
    uint64_t refusals; /* of connections */
    Counters retired;  /* of workers that have gone */

    uint64_t fault_count;
    FaultRecord faults[USER_FAULTS_KEPT]; /* a ring */
    unsigned early_deaths;                /* of shared workers, in a row */
    Offenders offenders;

    uint64_t logged_since_ns, logged_bytes;
    UserTrace trace;
} User;

/* NULL for one who has never been admitted. */
User *user_find(const Supervisor *supervisor, uint32_t uid);
/* NULL if out of memory. Lasts as long as the supervisor. */
User *user_for(Supervisor *supervisor, uint32_t uid);
/* Root and the daemon's owner, who are always admitted and see every user's status. */
bool user_is_privileged(uint32_t uid);
void user_record_fault(User *user, const FaultRecord *record, uint64_t worker_lifetime_ns);
/* How long the user's next shared worker has to wait before it starts. */
uint64_t user_back_off_ms(const User *user);
