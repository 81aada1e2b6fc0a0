/* The hand-over: how a worker's clients move to another worker, and notice only a pause.
 *
 * The *donor* is the worker that they leave, and the *heir* the one that they go to. The supervisor
 * connects the two by a socket, and decides; see supervisor/handover.h.
 *
 *     1. Prepare  The clients still run. The donor makes host copies for large buffers, and sends
 *                 an advance manifest, from which the heir builds programs and pins that memory.
 *     2. Drain    The clients are paused, each queue between two messages. What the device has been
 *                 given is allowed to finish, for as long as it makes progress.
 *     3. Copy     losses.h decides what cannot go. contents.h brings the rest to host memory.
 *     4. Deliver  The manifest goes to the heir, and the donor does nothing more by itself.
 *
 * Only the supervisor's word makes the heir serve or the donor resume, so the two never both speak
 * to a client. Until that word the donor has given nothing up, and any failure simply resumes it.
 *
 * A hand-over for an upgrade, for wear or for an orphan is called off rather than lose anything. A
 * *rescue* follows a fault, after which the donor must end in any case. It drops the clients that
 * have lost something, and hands over the others. */
#pragma once

#include "daemon/handover/contents.h"
#include "daemon/handover/heir.h"
#include "daemon/handover/wear.h"

typedef enum {
    DONOR_IDLE,
    DONOR_WAITING,   /* for the supervisor */
    DONOR_RESERVING, /* this and the next two make up the step Prepare */
    DONOR_ANNOUNCING,
    DONOR_AWAITING_HEIR,
    DONOR_DRAINING,
    DONOR_COPYING,
    DONOR_DELIVERED,
    DONOR_SPENT, /* after a fault: nothing is left to do but to tell the clients, and exit */
} DonorState;

typedef struct {
    Engine *engine;
    Heir *heir; /* this worker's own other side */
    DonorState state;
    Task task;
    uv_timer_t timer;

    Wear wear;
    uint64_t next_look_ns; /* when it next checks whether it should ask to be replaced */
    uint64_t back_off_ns;  /* how long that is put off after a hand-over is called off */
    bool has_reported_stuck, has_reported_failure, has_asked_for_rescue;
    ControlFault orphan; /* the kernel that this hand-over is to end, if any */

    /* The rest is about the present hand-over. */
    uint64_t token;
    int socket;
    Table announced; /* the serials of the memory that the advance manifest has passed */
    Queue *copy_queue;
    Directive *trace_flush; /* NULL until it has been sent */
    bool is_paused;
    uint64_t stamp;           /* the latest unfinished_stamp() */
    uint64_t since_ns;        /* when the present step began, or last made progress */
    uint64_t copies_finished; /* the last batch of `copy_queue` that was seen to finish */
    Losses losses;
    Contents contents;
} Donor;

void donor_init(Donor *donor, Engine *engine, Heir *heir);
/* For HANDOVER_PREPARE, _PAUSE and _RESUME. */
void donor_on_order(Donor *donor, const ControlHandover *order, Descriptors *fds);
/* In each turn of the loop: deals with a fault, and now and then checks whether the worker should
 * ask to be replaced. */
void donor_turn(Donor *donor);
/* Tells the supervisor of the fault. This must come before any client hears of it. */
void donor_report_fault(const Runtime *runtime);
/* What a client is told that cannot go on after the worker's fault. */
void donor_describe_fault(const Runtime *runtime, Error *error);
