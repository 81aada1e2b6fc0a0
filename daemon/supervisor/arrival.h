/* A client, from accept() until a worker has taken it over. */
#pragma once

#include "daemon/common/control.h"
#include "daemon/common/descriptors.h"
#include "daemon/supervisor/user.h"

typedef struct {
    Supervisor *supervisor;
    List link;  /* among the supervisor's arrivals, then among a worker's */
    User *user; /* set while it counts among that user's arrivals */
    uv_poll_t poll;
    uint64_t connected_ns;
    uv_timer_t deadline; /* to be identified or, once refused, to read the reason */
    int open_handles;
    Error refusal; /* once it has a code, the arrival is among the refused */
    bool is_answered;
    Descriptors fds; /* the socket, and a pidfd where the system has them */
    WorkerIdentity wanted;
    bool wants_upgrade;
    unsigned attempts;
    ControlClient client;
} Arrival;

/* Takes over the socket. `received` is what an old supervisor has read from it already. */
void arrival_begin(Supervisor *supervisor, int fd, Text received);
void arrival_free(Arrival *arrival);
/* Hands the client to a worker, again if the last one died before it took over. */
void arrival_route(Arrival *arrival);
/* Whether such a client has to wait for a hand-over to end. */
bool arrivals_must_wait(const Supervisor *supervisor, WorkerIdentity wanted);
/* Routes those that have waited, and now need not. */
void arrivals_route_held(Supervisor *supervisor);
/* Answers the first message with a result, and frees the arrival. */
void arrival_answer(Arrival *arrival, Text result);
/* Answers the first message with this error, and soon frees the arrival. */
void arrival_refuse(Arrival *arrival, const Error *error);
