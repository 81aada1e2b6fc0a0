/* The inside of a channel, for the files that implement channel.h.
 *
 * There are two locks. A sender holds the outbox's for as long as its write takes, which may be
 * long. The inbox's is never held across a sleep, so answers keep coming while a sender is stuck.
 * Whoever needs both takes the outbox's first. */
#pragma once

#include <pthread.h>
#include <sys/un.h>

#include "client/c/transport/channel.h"
#include "client/c/transport/stream.h"

/* Msgids run from 1 to this and then start again. 0 marks the daemon's parting error. */
#define MSGID_MAX (UINT32_C(1) << 30)
/* Shared by all requests whose answers are ignored. */
#define MSGID_IGNORED (MSGID_MAX + 1)

#define INBOX_BUCKETS 256

/* One response, with the memory that its values point into. Released ones are used again. */
struct Answer {
    Writer bytes;
    msgpack_zone zone;
    uint64_t msgid;
    const Value *result;
    WireError error; /* its status is CLMUX_OK if there is none */
    int descriptor;
    Answer *next_spare;
};

typedef struct {
    pthread_mutex_t lock;   /* over all of this, and the stream's sending half */
    Writer writer;          /* whole messages that have not been written yet */
    atomic_bool has_unsent; /* lets a waiter skip the lock when there is nothing to flush */
    uint64_t sequence;      /* of the latest message */
    uint64_t written_ns;
    bool is_unbuffered;

    uint64_t rings_after;     /* this many answers; 0 for never */
    bool queue_0_may_be_busy; /* a notification has followed its latest request */
} Outbox;

typedef struct Waiter Waiter;

typedef struct {
    pthread_mutex_t lock; /* over all of this */

    /* Unanswered requests, in the order sent and by msgid. */
    Request *oldest, *newest;
    Request *buckets[INBOX_BUCKETS];
    uint64_t asked, answered;
    uint64_t ignored_due; /* answers with MSGID_IGNORED that are still to come */

    /* The reader keeps its job while it runs a callback, but lets go of the stream. So the stream's
     * receiving half is the reader's while `is_receiving`, and otherwise goes with the lock. */
    bool has_reader, is_receiving;
    Waiter *waiters; /* the threads that sleep because another one reads */
    void *offered_rings;

    Answer *spare_answers;
    unsigned spare_count;
} Inbox;

struct Channel {
    Stream stream;
    Outbox outbox;
    Inbox inbox;

    _Atomic clmux_status status; /* set once, under the inbox's lock and after `failure` */
    Failure failure;

    unsigned generation;
    Limits limits;
    clmux_value *greeting;
    struct sockaddr_un address;
};

/* Ends the channel with this cause, unless it has ended before. Empties `cause`, and returns the
 * channel's status. The next reader completes the unanswered requests. */
clmux_status channel_end(Channel *channel, Failure *cause);
/* The same for a failed stream. */
clmux_status channel_end_over(Channel *channel, StreamStatus cause);

/* Sets the outbox's `rings_after` from the greeting and the environment. */
void outbox_plan_rings(Channel *channel);

/* Notes that an answer is due, for `request` or, if that is NULL, to be ignored. Returns the msgid
 * to send, or 0 if the channel has ended. */
uint32_t inbox_expect(Channel *channel, Request *request);
/* channel_wait() without the flush. */
clmux_status inbox_wait(Channel *channel, Request *request);
/* For a sender that waits for room: takes in what has arrived, unless the reader is doing that. */
StreamStatus inbox_absorb(Channel *channel, bool *is_left_to_reader);
/* Whether nobody reads and no answer is due. Also gives the number of answers so far. */
bool inbox_is_quiet(Inbox *inbox, uint64_t *answered);
/* If the next answer is no error, the stream moves to these rings before anyone reads again. That
 * falls to the reader, who need not be the thread that asked. NULL withdraws the offer. */
void inbox_offer_rings(Inbox *inbox, void *memory);
void inbox_deinit(Inbox *inbox);
