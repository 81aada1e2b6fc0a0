/* A connection's answers, in order. Each is encoded at once, and sent when the device has finished
 * the batch that it waits for. */
#pragma once

#include "daemon/common/counters.h"
#include "daemon/core/staging.h"
#include "daemon/worker/link.h"
#include "proto/writer.h"

typedef struct {
    uint64_t batch;
    uint64_t msgid;
    uint64_t started_ns; /* 0 if it is not timed */
    size_t text_bytes;
    HostAddress payload; /* follows the text, straight from where the device put it */
    uint64_t payload_bytes;
    int fd;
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
    OUTBOX_BROKEN,
} OutboxState;

void outbox_deinit(Outbox *outbox);
/* Makes an answer of what was written to `text` since the last one. Takes over the descriptor and
 * the payload's reference. False means out of memory. */
bool outbox_add(Outbox *outbox, Answer answer);
/* Sends the answers that wait for no later batch than `finished`. */
OutboxState outbox_send(Outbox *outbox, Link *link, uint64_t finished);
/* Turns every answer that waits for a later batch into this error. */
void outbox_fail_unfinished(Outbox *outbox, uint64_t finished, const Error *error);
