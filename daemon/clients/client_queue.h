/* One of a connection's queues: its waiting messages, its halt and its answers.
 *
 * A queue runs its messages one at a time, in order, and has its own queue on the device. Queue 0
 * lasts as long as the connection. A method that belongs to no queue gets a nameless one to itself.
 *
 * A queue is active while it has messages, answers or work on the device. It then holds a reference
 * to itself, so that freeing its id loses nothing that was sent to it. */
#pragma once

#include "daemon/clients/execute.h"
#include "daemon/clients/outbox.h"
#include "daemon/clients/wait.h"

/* What a queue is charged: about what it and the driver's queue take. */
#define CLIENT_QUEUE_BYTES KIB(64)

typedef struct ClientQueue {
    Object object;
    Client *client;
    List link; /* among the client's active queues */
    Charge charge;
    /* Of a nameless queue, whose halt nobody would ever see: the queue that its message named. A
     * notification that fails here is passed on, to fail there. */
    struct ClientQueue *halts_instead;

    List messages; /* the first is the one in `call`, if it has started */
    uint64_t backlog_bytes;
    QueueState state;
    bool awaits_reader; /* it has too many unsent answers to make more */
    bool is_broken;     /* memory ran out where no error could be reported */

    Work work;
    HaltState halt;
    Outbox outbox;
    Call call;
    Wait wait;
} ClientQueue;

extern const ObjectType client_queue_type;

/* Takes over the charge, also on failure. With a charge it counts as one of the client's queues.
 * NULL if out of memory. */
ClientQueue *client_queue_new(Client *client, Charge charge);

/* Takes over the message, and runs it at once if nothing is in its way. `is_last` says that no
 * other command is likely to follow before the client waits. */
void client_queue_accept(ClientQueue *queue, Message *message, bool is_last);
/* As outbox_add(), behind the answers so far. */
void client_queue_add_answer(ClientQueue *queue, Answer answer);
/* The same for an error. */
void client_queue_add_error(ClientQueue *queue, uint64_t msgid, const Error *error);

/* These are about all of a client's queues. */

/* Sets the connection's priority, and has all its queues follow that, whatever they had. */
void client_set_priority(Client *client, Priority priority);
/* Has the driver start on the commands enqueued so far. */
void client_queues_submit(Client *client);
/* Sends the answers that are due, and lets queues that have nothing left to do go inactive. */
OutboxState client_queues_send(Client *client, Sink *sink);
/* For a full backlog. If only parked queues fill it, no later message could ever end their waits,
 * so those waits are made to fail. */
void client_queues_avoid_deadlock(Client *client);
/* For a client that has just been paused. Its waiting messages let go of all that they had got, and
 * will start afresh, except for those that must finish. */
void client_queues_pause(Client *client);
void client_queues_resume(Client *client);
/* Answers everything that is unfinished or not yet begun with this error. */
void client_queues_abort(Client *client, const Error *error);
/* Drops all messages and answers. */
void client_queues_stop(Client *client);
