/* Moves boxes of elements between host memory and a buffer or an image.
 *
 * A *piece* is a box that goes in one request, by one of three routes: straight from or to shared
 * memory that the program has from a map, through a staging block, or inside the message. A short
 * transfer is one piece, and nobody need wait for it. A long one needs a thread to see it through:
 * a run of bytes takes libclmux's pipeline with its copying threads, and any other shape is cut
 * into pieces. */
#pragma once

#include "client/icd/core/event.h"
#include "client/icd/core/memory.h"

/* Whether transfer_send() returns without waiting for the device. */
bool transfer_is_short(const Link *link, const HostTransfer *transfer);
/* Whether a read that the queue has sent must land in host memory before this can be sent. */
bool transfer_needs_earlier_read(const Queue *queue, const HostTransfer *transfer);

/* Sends the transfer as command `sequence`. A failure on the daemon's side fails the queue.
 * `profiled` is the event to be given timestamps, or NULL. Unlocks. */
cl_int transfer_send(Queue *queue, uint64_t sequence, const HostTransfer *transfer, Event *profiled,
                     bool may_wait);
/* Makes a transfer that belongs to no queue, and waits for it. Unlocks. */
cl_int transfer_now(Link *link, const HostTransfer *transfer);
