/* A command queue: one of the daemon's queues, and how far it has come.
 *
 * Commands are numbered from 1 and run in that order, so progress is three numbers: the last
 * command that was `enqueued`, that was `sent`, and that is known to be `done`. Commands are
 * notifications and cost no answer. The driver learns of completion only when someone wants to
 * know, from a *checkpoint*: a request whose answer proves that everything before it has run.
 *
 * A failure that the daemon reports late is final. The daemon's queue stays halted, every command
 * not yet known to be done fails, and so does every later one. A program therefore cannot read
 * what a skipped command should have written. */
#pragma once

#include "client/icd/core/context.h"

typedef struct Command Command;
typedef struct Piece Piece;

/* When command `sequence` is done, so is the `event` of another queue for which it waited. */
typedef struct Dependency {
    uint64_t sequence;
    Event *event;
    STAILQ_ENTRY(Dependency) entry;
} Dependency;

struct _cl_command_queue {
    Object object;
    Context *context;
    unsigned slot;
    Link *link;
    uint32_t id; /* 0 once the program has released it and its commands are done */
    cl_command_queue_properties properties;
    cl_queue_properties property_list[5]; /* as the program gave it */
    size_t property_count;
    int priority_step; /* from the connection's priority: -1, 0 or 1 */

    uint64_t enqueued, sent;
    uint64_t asked; /* the last command that a checkpoint covers */
    _Atomic uint64_t done;
    _Atomic cl_int failure;

    TAILQ_HEAD(, _cl_event) events; /* the unfinished ones, in order; not held */
    Event *last_sent;               /* the event of command `sent`, if it is among them */
    /* The program has waited for an event with later commands behind it, and so for those too. From
     * then on, each event that it keeps gets a mark and a checkpoint. */
    bool marks_events;
    STAILQ_HEAD(, Dependency) dependencies;
    TAILQ_HEAD(, _cl_event) profiled; /* see profile.h */
    size_t profiled_count;

    /* Work that the host has to do when answers come. */
    TAILQ_HEAD(, Piece) reads;
    bool may_have_printed; /* since the last `output.read` was sent */
    size_t unread_outputs;
    _Atomic size_t pieces; /* of transfers, unanswered */

    /* Commands that cannot be sent yet. See command.h. */
    STAILQ_HEAD(, Command) held;
    bool is_busy;          /* a thread is sending its commands */
    uint64_t doomed_until; /* by the context's clock: what was enqueued by then is terminated */
    Job runner;
};

/* Unlocks. */
cl_int queue_new(Context *context, unsigned slot, cl_command_queue_properties properties,
                 int priority_step, Queue **made);

/* Makes sure that it has an id, since a program can get a released queue back from an event.
 * Unlocks. */
cl_int queue_open(Queue *queue);
/* Takes one of the program's references. Unlocks. */
void queue_release(Queue *queue);

/* CL_SUCCESS, or why the queue can run no more commands. */
cl_int queue_status(Queue *queue);
/* Whether the commands sent so far need the host before they count as complete. */
bool queue_has_host_work(const Queue *queue);

/* Sends a checkpoint unless one covers everything sent. */
void queue_confirm(Queue *queue);
/* `sync {resume: false}`, which does nothing but get answered or profiled. */
Message queue_empty_command(const Queue *queue);
/* Sends a command that does nothing but get profiled, and gives the id of its event. */
cl_int queue_send_timestamp(Queue *queue, uint32_t *event_id);
/* Asks for what kernels have printed, if any may have. It comes before any other request. */
void queue_collect_output(Queue *queue);

/* Sends a checkpoint now and then if the commands since the last one use up anything. */
void queue_limit_unconfirmed(Queue *queue);
/* Makes sure that what was enqueued completes with no further call from the program. The caller or
 * the program holds the queue. */
void queue_flush(Queue *queue);
/* Waits until this command is done or the queue has failed. Unlocks. */
cl_int queue_await(Queue *queue, uint64_t sequence);

/* Takes the verdict on a request which proves that the commands up to `sequence` have run. */
void queue_take_verdict(Queue *queue, uint64_t sequence, const Request *request, cl_int status);
void queue_advance(Queue *queue, uint64_t sequence);
/* `reason` is for the program's user, or NULL if the failure has been explained already. */
void queue_fail(Queue *queue, cl_int status, const char *reason);
/* Has the device make command `sequence` wait for an event of another queue on the same link. */
cl_int queue_depend(Queue *queue, uint64_t sequence, Event *event);
