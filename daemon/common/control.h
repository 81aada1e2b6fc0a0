/* The messages between the supervisor and its children.
 *
 * Both ends are the same executable, so messages are plain structs, one to a packet. On a CPU
 * device a kernel can take over its worker: the supervisor trusts no index or string in them. */
#pragma once

#include "daemon/common/counters.h"
#include "daemon/common/device_info.h"
#include "daemon/common/lineage.h"
#include "daemon/common/log.h"
#include "daemon/common/report.h"
#include "daemon/common/settings.h"
#include "daemon/common/span.h"

/* Where a child finds its end of the channel. */
#define CONTROL_FD 3
#define CONTROL_CLIENTS_PER_PACKET 32
/* The size of a device's board; see core/queues/board.h. */
#define CONTROL_BOARD_LINES 1023
#define CONTROL_BOARD_BYTES KIB(64)
#define CONTROL_SPANS_PER_PACKET 64
/* The first worker is started with this: it lists the devices, and takes the default one. */
#define CONTROL_DEVICE_UNKNOWN UINT32_MAX

typedef enum {
    BUDGET_DEVICE, /* blocks on one device, cached ones included; shared by that device's workers */
    BUDGET_HOST,   /* shared memory and host copies; shared by all workers */
    BUDGET_USER,   /* objects at the sizes asked for; shared by one user's workers */
    BUDGET_KIND_COUNT
} BudgetKind;

typedef struct {
    Settings settings;
    WorkerIdentity identity;
    char device_name[sizeof((DeviceInfo *)0)->name];
    int32_t supervisor_pid;
    uint64_t daemon_started_ns;
} ControlStart;

/* Comes with the client's socket and, where there is one, a pidfd of its process. */
typedef struct {
    int32_t pid;
    char name[16]; /* of the process */
    bool is_niced;
    uint32_t length;
    char received[WIRE_HELLO_BYTES]; /* what the supervisor has already read from the socket */
} ControlClient;

typedef enum {
    HEARTBEAT_ASLEEP, /* no more heartbeats until something happens */
    HEARTBEAT_AWAKE,
    HEARTBEAT_COMPUTING,
} HeartbeatState;

typedef struct {
    uint32_t level; /* a LogLevel */
    char text[LOG_LINE_BYTES];
} ControlLog;

#define SUSPECTS_MAX 32

/* The processes of which one has caused a fault. There are none if the cause may lie elsewhere. */
typedef struct {
    uint32_t count; /* past SUSPECTS_MAX if there were too many to list */
    int32_t pids[SUSPECTS_MAX];
} Suspects;

typedef struct {
    char cause[256];
    char kernel[128];
    int32_t client_pid;
} ControlFault;

typedef struct {
    WorkerIdentity worker;
    ControlFault fault;
    uint64_t at_ns;
    int64_t unix_time;
    Lineage lineage;
} FaultRecord;

typedef struct {
    uint64_t token;
    FaultRecord record;
} ControlPastFault;

typedef struct {
    uint64_t token;
    OffenderReport report;
} ControlOffender;

typedef enum {
    WORKER_STARTING,
    WORKER_RUNNING,
    WORKER_STOPPING,
    WORKER_UNRESPONSIVE,
} WorkerState;

typedef struct {
    uint64_t token;
    WorkerIdentity identity;
    WorkerState state;
    uint32_t connections;
    uint64_t uptime_ns;
} ControlStanding;

typedef struct {
    uint64_t token;
    Counters counters;
    uint64_t faults, refusals;
} ControlTotals;

typedef struct {
    uint32_t kind; /* a BudgetKind */
    uint64_t bytes;
    uint64_t spare_bytes;    /* ask: welcome on top, to save asking again soon */
    uint64_t least_lease;    /* ask: what the lease must reach, whatever it loses meanwhile */
    uint64_t idle_before_ns; /* ask, squeeze: buffers last used before this may be spilled */
    uint64_t own_bytes;      /* call: what the worker's own ask lacks, for its cache to make up */
    uint64_t others_bytes;   /* grant: what the other workers hold */
    uint64_t oldest_use_ns;  /* squeezed: of the buffers left on the device, or UINT64_MAX */
    uint32_t device_is_full; /* ask, squeeze: the driver has no room, even if the ledger has */
    uint32_t is_overdrawn;   /* squeeze: the limit has been lowered below what is granted */
} ControlBudget;

typedef struct {
    uint64_t token;
    uint32_t count;
    WorkerIdentity identity;
    ClientReport items[CONTROL_CLIENTS_PER_PACKET];
} ControlClients;

typedef struct {
    uint64_t token;
    WorkerIdentity identity;
    WorkerReport report;
} ControlReport;

typedef enum {
    DIRECTIVE_PRIORITY,
    DIRECTIVE_KILL,
    DIRECTIVE_START_TRACE,
    DIRECTIVE_STOP_TRACE,
    DIRECTIVE_FLUSH_TRACE, /* send the spans that have been gathered, and go on */
    DIRECTIVE_KIND_COUNT
} DirectiveKind;

typedef struct {
    uint64_t token;
    uint32_t kind; /* a DirectiveKind */
    int32_t pid;   /* whose connections are meant */
    uint32_t priority;
    uint32_t span_limit;
    int32_t asker_pid; /* only for the message to a killed client */
    /* The supervisor fills these in. */
    uint32_t asker_uid;
    uint64_t started_ns;
} ControlDirective;

typedef struct {
    uint64_t token;
    uint32_t clients; /* that it applied to */
    /* The supervisor fills these in. */
    uint32_t unresponsive; /* workers */
    bool is_refused;       /* the user's trace is another worker's */
    uint64_t started_ns;   /* of that trace */
} ControlOutcome;

typedef struct {
    uint64_t token; /* of the directive that started the trace */
    uint32_t count;
    Span items[CONTROL_SPANS_PER_PACKET];
} ControlSpans;

/* The steps of a hand-over; see handover/donor.h. */
typedef enum {
    /* From the donor. */
    HANDOVER_ASK,      /* it wants an heir */
    HANDOVER_GIVE_UP,  /* after a fault: it has nothing to hand over */
    HANDOVER_PREPARED, /* it is ready to pause */
    HANDOVER_REFUSE,   /* it cannot go on with this hand-over */
    /* To the donor. */
    HANDOVER_PREPARE, /* comes with a socket that leads to the heir */
    HANDOVER_PAUSE,
    HANDOVER_RESUME, /* the hand-over is off, and the clients are still its own */
    HANDOVER_LEAVE,  /* the clients are the heir's */
    /* From the heir, which sends exactly one of these for each HANDOVER_INHERIT. */
    HANDOVER_ACCEPT,
    HANDOVER_REJECT,
    /* To the heir. */
    HANDOVER_INHERIT, /* comes with a socket that leads to the donor */
    HANDOVER_SERVE,
    HANDOVER_ABANDON,
} HandoverStep;

typedef struct {
    uint64_t token;                     /* of the hand-over, once there is one */
    uint32_t step;                      /* a HandoverStep */
    uint32_t wants_shared_worker;       /* ask: instead of a new one like itself */
    uint32_t connections;               /* accept */
    uint32_t awaits_exit;               /* accept: it must not serve until the donor has ended */
    uint64_t leases[BUDGET_KIND_COUNT]; /* accept, reject: what it has added to its own */
    char reason[512];                   /* ask, refuse, reject, resume */
} ControlHandover;

/* X(type, member of ControlMessage) */
#define CONTROL_TYPES(X)                                                                           \
    X(DEVICES, devices)         /* first worker: what it found */                                  \
    X(START, start)             /* supervisor: the first message to a worker */                    \
    X(READY, token)             /* worker: the device is open */                                   \
    X(SETTINGS, settings)       /* supervisor: they have been reloaded */                          \
    X(STOP, token)              /* supervisor: finish running work and exit */                     \
    X(SUSPECTS, suspects)       /* worker: who may have caused its fault; comes first */           \
    X(FAULT, fault)             /* worker: why it is about to exit */                              \
    X(CLIENT, client)           /* supervisor: serve this connection */                            \
    X(ADOPTED, token)           /* worker: has taken the oldest connection sent to it */           \
    X(DECLINED, token)          /* worker: has no descriptors for that connection */               \
    X(HEARTBEAT, token)         /* worker: a HeartbeatState */                                     \
    X(UNUSED, token)            /* worker: has held nothing for --worker-idle */                   \
    X(PARDON, token)            /* worker: this pid is moved out, and cannot get to names */       \
    X(LOG, log)                 /* worker: a line for the log */                                   \
    X(CLOSED, token)            /* worker: a connection has ended */                               \
    X(BUDGET_ASK, budget)       /* worker: needs more; one ask of a kind at a time */              \
    X(BUDGET_GRANT, budget)     /* supervisor: the answer; 0 bytes is a refusal */                 \
    X(BUDGET_RETURN, budget)    /* worker: gives some back */                                      \
    X(BUDGET_SQUEEZE, budget)   /* supervisor: another worker needs this much */                   \
    X(BUDGET_SQUEEZED, budget)  /* worker: has returned what it could */                           \
    X(BUDGET_AMEND, budget)     /* worker: its ask has become smaller */                           \
    X(BUDGET_WITHDRAW, budget)  /* worker: wants its ask answered now, with nothing */             \
    X(BUDGET_PASS_ASK, budget)  /* worker: needs this out of turn; replaces the last, 0 cancels */ \
    X(BUDGET_PASS, budget)      /* supervisor: grants that, once it fits */                        \
    X(BUDGET_CALL, budget)      /* supervisor: would welcome this much unused memory; no reply */  \
    X(STATUS_ASK, token)        /* worker: a client wants status; one ask at a time */             \
    X(REPORT_ASK, token)        /* supervisor: send your figures */                                \
    X(REPORT_CLIENTS, clients)  /* worker, then relayed to the one that asked */                   \
    X(REPORT, report)           /* the same; ends one worker's figures */                          \
    X(COUNTERS, counters)       /* worker: its totals, before a report and before it exits */      \
    X(STATUS_WORKER, standing)  /* supervisor: its own view of one worker */                       \
    X(STATUS_FAULT, past_fault) /* supervisor: one recent fault */                                 \
    X(STATUS_OFFENDER, offender) /* supervisor: one program that is moved out */                   \
    X(STATUS_DONE, totals)       /* supervisor: that was all */                                    \
    X(BOARD, token)              /* supervisor: your line on the attached board */                 \
    X(DIRECTIVE_ASK, directive)  /* worker: a client wants this done; one ask at a time */         \
    X(DIRECTIVE, directive)      /* supervisor: do it */                                           \
    X(DIRECTIVE_REPLY, outcome)  /* worker: has done it */                                         \
    X(DIRECTIVE_DONE, outcome)   /* supervisor: the sum of the replies */                          \
    X(SPANS, spans)              /* worker, then relayed to the one that collects the trace */     \
    X(HANDOVER, handover)        /* either */

typedef enum {
#define X(type, member) CONTROL_##type,
    CONTROL_TYPES(X)
#undef X
    CONTROL_TYPE_COUNT
} ControlType;

typedef union {
    uint64_t token;
    DeviceList devices;
    ControlStart start;
    Settings settings;
    ControlClient client;
    Suspects suspects;
    ControlFault fault;
    ControlBudget budget;
    ControlClients clients;
    ControlReport report;
    ControlLog log;
    Counters counters;
    ControlStanding standing;
    ControlPastFault past_fault;
    ControlOffender offender;
    ControlTotals totals;
    ControlDirective directive;
    ControlOutcome outcome;
    ControlSpans spans;
    ControlHandover handover;
} ControlMessage;
