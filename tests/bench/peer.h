/* Another process of this program, which takes orders over a socket. It is executed afresh, since
 * a process that has touched OpenCL cannot fork and use it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#define PEER_FLAG "--peer"

/* Each is answered with one number, which is 0 unless stated. */
typedef enum {
    TASK_FIRST_RESULT, /* opens the session and checks a small job; gives the seconds for that */
    TASK_JOBS,         /* runs jobs of `amount` steps until `deadline`; gives how many */
    TASK_CHECK,        /* checks those jobs */
    TASK_UPLOAD,       /* answers, then uploads until the next order */
    TASK_COMPILE,      /* answers, then compiles new programs until the next order */
    TASK_ROUND,        /* runs a round of the Workload `amount`; gives a count, then the samples */
    TASK_RESERVE,      /* sets aside `amount` bytes of memory */
    TASK_STORE,        /* receives those bytes */
    TASK_FETCH,        /* sends them */

    TASK_TAKE_LOAD,       /* receives a Load, and makes that its job */
    TASK_PIPELINE,        /* pipelines it, once or until `deadline`; gives launches a second */
    TASK_KEEP_PIPELINING, /* answers, then pipelines it until the next order */
} Task;

/* A job in work-groups of JOB_SMALL. */
typedef struct {
    size_t count;
    uint32_t steps;
} Load;

typedef enum {
    WORKLOAD_ROUND_TRIPS,
    WORKLOAD_PIPELINE,
    WORKLOAD_SHORT_PAUSES,
    WORKLOAD_LONG_PAUSES,
    WORKLOAD_UPLOADS, /* these two move an ordinary array */
    WORKLOAD_DOWNLOADS,
} Workload;

typedef struct {
    Task task;
    uint64_t amount;
    double deadline;
} Order;

typedef struct {
    pid_t pid;
    int fd;
} Peer;

/* How a peer reaches the device. */
typedef struct {
    const char *socket; /* of a daemon; NULL for none */
    bool uses_driver;   /* the peer calls OpenCL under `clmux exec`, and not libclmux */
    bool is_isolated;   /* it asks for a worker of its own */
    uid_t user;         /* whom it runs as, and in which group; 0 for no change */
} Route;

#define ROUTE_DIRECT ((Route){0})

Peer peer_start(Route route);
void peer_order(Peer *peer, Order order);
double peer_await(Peer *peer);
void peer_send(Peer *peer, const void *bytes, size_t size);
void peer_receive(Peer *peer, void *bytes, size_t size);

typedef struct {
    Peer peers[16];
    size_t count;
} Team;

/* Returns once each peer has its first result. */
Team team_start(Route route, size_t count);
/* Gives the sum of the answers. */
double team_run(Team *team, Order order);
void team_stop(Team *team);

/* The other end: `arguments` are those after PEER_FLAG. */
_Noreturn void peer_main(char **arguments);
