/* The answers of one queue, in order.
 *
 * An answer is encoded as soon as its command has been enqueued, and waits here until the device
 * has finished the batch that the command is in. */
#pragma once

#include <sys/uio.h>

#include "daemon/common/counters.h"
#include "daemon/core/memory/staging.h"
#include "proto/writer.h"

typedef struct {
    uint64_t batch;
    uint64_t msgid;
    uint64_t started_ns; /* 0 if it is not timed */
    size_t text_bytes;
    HostAddress payload; /* follows the text, straight from where the device put it */
    uint64_t payload_bytes;
    int fd;
    bool starts_rings; /* nothing may follow it on the socket */
} Answer;

/* A zeroed Outbox is empty. */
typedef struct {
    Writer text;
    size_t text_start, text_end; /* of the answers that have been added */
    Writer answers;              /* an array of Answer */
    size_t first;
    uint64_t first_sent; /* bytes of it */
    uint64_t weight;     /* what counts against unsent-bytes */
    Counters *counters;  /* for the answers that are timed */
} Outbox;

typedef enum {
    OUTBOX_EMPTY,
    OUTBOX_AWAITS_DEVICE,
    OUTBOX_AWAITS_SOCKET,
    OUTBOX_STARTS_RINGS, /* such an answer has just been sent, and others may be left */
    OUTBOX_BROKEN,
} OutboxState;

/* Where answers go. `send` returns as sendmsg() does, and `attached` is a descriptor or -1. */
typedef struct Sink {
    ssize_t (*send)(struct Sink *sink, struct iovec *parts, size_t count, int attached);
} Sink;

static inline bool outbox_is_empty(const Outbox *outbox)
{
    return outbox->first == outbox->answers.length / sizeof(Answer);
}

/* The unsent answers are those from `first` on. */
size_t outbox_answer_count(const Outbox *outbox);
Answer *outbox_answer_at(const Outbox *outbox, size_t index);

void outbox_deinit(Outbox *outbox);
/* Makes an answer of what was written to `text` since the last one. Takes over the descriptor and
 * the payload's reference. False means out of memory. */
bool outbox_add(Outbox *outbox, Answer answer);
/* Adds an error that waits for no batch. */
bool outbox_add_error(Outbox *outbox, uint64_t msgid, const Error *error);
/* Sends the answers that wait for no later batch than `finished`. */
OutboxState outbox_send(Outbox *outbox, Sink *sink, uint64_t finished);
/* Turns every answer that waits for a later batch into this error. */
void outbox_fail_unfinished(Outbox *outbox, uint64_t finished, const Error *error);
