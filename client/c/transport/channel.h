/* One connection to the daemon, for any number of threads and queues.
 *
 * A channel gathers messages into writes, and matches each answer to its request by msgid. It knows
 * nothing of objects or halts: its users choose their own ids and resume their own queues.
 *
 * Sending. Messages go out in the order of the calls, always whole: no function returns with part
 * of a message sent. A send waits only when the daemon has stopped reading.
 *
 * Receiving. A channel has no thread of its own. Of the threads that are waiting, one is the
 * reader. It takes every answer that comes and wakes the thread that it is for. Once its own answer
 * has come, it passes the job to another waiter. So a lone thread reads its answers itself, with
 * nobody to wake.
 *
 * The end. When the connection is lost, every request that has no answer completes with the cause,
 * every wait returns, and every later call returns that cause too.
 *
 * Fork. In a child, every function returns CLMUX_FORKED without taking a lock, and channel_free()
 * leaves the parent's connection as it is. */
#pragma once

#include <stdatomic.h>

#include "client/c/base/failure.h"
#include "proto/frame.h"

typedef struct Channel Channel;
typedef struct Answer Answer;

/* From the daemon's greeting. */
typedef struct {
    FrameLimits message;
    uint64_t inline_bytes, objects, client_memory, user_memory;
} Limits;

/* The place where an answer arrives. Its memory is the caller's, and must stay where it is from the
 * send until the request completes. Start from a zeroed one; once released, it can be sent again.
 */
typedef struct Request Request;
struct Request {
    /* Optional. The reader calls this when the request completes, inside channel_wait(),
     * channel_wait_until() or channel_poll() and never inside a send. Callbacks run one at a time,
     * in the order of the answers, with no lock held. One may send, and may free its request, but
     * must not wait or poll, and other answers are held up until it returns. The answer is valid
     * only during the call, and the request is never marked done and needs no release. */
    void (*on_answer)(Request *request);

    /* Set when it completes. */
    clmux_status status;  /* the daemon's verdict, or why the channel ended */
    const Value *result;  /* nil unless the status is CLMUX_OK */
    const Value *details; /* the error's map, or NULL */

    /* The channel's own. */
    atomic_bool is_done;
    uint32_t msgid;
    Request *older, *newer, *next_in_bucket;
    Answer *answer;
};

typedef struct {
    const char *method;
    Text arguments; /* one msgpack map, or empty for none */

    /* Those of these three that are set are added to the map, under their own names. */
    uint32_t queue, event;
    Text data; /* set if `chars` is not NULL; a large one is sent without a copy */

    Request *request;    /* NULL for a notification */
    bool ignores_answer; /* in place of `request`: a refusal is dropped, and halts nothing */
    bool is_urgent;      /* it is written at once, with all before it */

    uint64_t sequence; /* set by the send: the number by which a halt's details name the message */
} Message;

/* Connects and greets. Even a failure yields a channel, which has ended with the cause. It is NULL
 * only if memory ran out. Of the flags, CLMUX_ISOLATED and CLMUX_UNBUFFERED apply. */
Channel *channel_open(const clmux_options *options);
/* No other thread may be using the channel. Unanswered requests never complete. Accepts NULL. */
void channel_free(Channel *channel);
/* In a forked child, in place of that: closes the socket and the rings, and frees no memory. */
void channel_abandon(Channel *channel);

/* These never change after channel_open(). The greeting is NULL if there was none. */
const clmux_value *channel_greeting(const Channel *channel);
const Limits *channel_limits(const Channel *channel);
const char *channel_socket(const Channel *channel);
bool channel_has_feature(const Channel *channel, const char *name);

/* CLMUX_OK, CLMUX_FORKED, or why the channel ended. It takes no lock. */
clmux_status channel_status(const Channel *channel);
/* Why the channel ended, or NULL while it has not. It never changes afterwards. */
const Failure *channel_failure(const Channel *channel);
/* Copies out the reason for a status other than CLMUX_OK, and returns that status. */
clmux_status channel_explain(const Channel *channel, Failure *failure);
/* Ends the channel over an answer that makes no sense. Returns its status. */
clmux_status channel_reject_answer(Channel *channel);

/* Adds a message to the outbox, which is written by any flush or wait, when it holds 16 KiB, or
 * when a notification is added 1 ms or more after the last write. The caller's memory is free again
 * on return. A request completes exactly once if this returns CLMUX_OK, and otherwise never.
 *
 * CLMUX_TOO_LARGE and CLMUX_OUT_OF_MEMORY mean that only this message was dropped. A write that
 * finds the connection closed gives CLMUX_DISCONNECTED, and the next wait finds out why. */
clmux_status channel_send(Channel *channel, Message *message);
clmux_status channel_flush(Channel *channel);

/* Flushes, and waits for a request that has no callback. Returns its status. Several threads may
 * wait for the same one. */
clmux_status channel_wait(Channel *channel, Request *request);
/* Flushes, and waits until `is_over` returns true or the channel ends. It is asked at the start and
 * after each answer, on any thread and under the channel's lock, so it should only read atomic
 * variables that callbacks set. Returns CLMUX_OK if it was true. */
clmux_status channel_wait_until(Channel *channel, bool (*is_over)(const void *context),
                                const void *context);
/* Takes the answers that have arrived, unless another thread is reading. It neither flushes nor
 * waits for an answer, though finding out why a connection was lost can take 3 s. Returns the
 * channel's status. */
clmux_status channel_poll(Channel *channel);
/* After a send or flush has given CLMUX_DISCONNECTED, reads the daemon's last words. */
clmux_status channel_wait_for_end(Channel *channel);
/* channel_send() and channel_wait(). Release the request whatever this returns. */
clmux_status channel_call(Channel *channel, Message *message);
/* Explains any status other than CLMUX_OK from channel_send() or channel_call(). It may wait for
 * the daemon's last words, and so return a more exact status. */
clmux_status message_explain(Channel *channel, const Message *message, clmux_status status,
                             Failure *failure);

/* The daemon answers such a method whatever the state of its queue, so the answer shows neither
 * that the queue's earlier commands have finished nor that they have succeeded. */
bool method_passes_the_queue(const char *method);

/* Moves to shared-memory rings now, if the daemon offers them, no request is unanswered and queue 0
 * is idle. Without this, a channel moves by itself at the first such moment after 16 answers. */
void channel_start_rings(Channel *channel);

static inline bool request_is_done(const Request *request)
{
    return atomic_load_explicit(&request->is_done, memory_order_acquire);
}

/* The error of a completed request, with its message and details. Returns its status. */
clmux_status request_explain(const Channel *channel, const Request *request, Failure *failure);
/* The descriptor that came with the answer, now the caller's to close, or -1. */
int request_take_descriptor(Request *request);
/* Gives back the answer of a request that is done, or does nothing to one that was never sent. */
void request_release(Channel *channel, Request *request);
