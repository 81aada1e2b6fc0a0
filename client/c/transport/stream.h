/* Moves bytes and descriptors over the socket or the rings, and cuts what arrives into messages.
 *
 * A stream has a sending half and a receiving half. They share no mutable state, so one thread may
 * send while another receives, but each half is for one thread at a time.
 *
 * With rings, the socket carries only descriptors and bells. A bell is a byte that means nothing,
 * sent to wake the other end. Only the receiving half reads the socket. */
#pragma once

#include "proto/frame.h"
#include "proto/ring.h"
#include "proto/spin_budget.h"
#include "proto/writer.h"

typedef struct {
    int fd;
    uint64_t spin_ns;
    bool has_few_cores;
    void *ring_memory; /* NULL until the rings start */
    Rings rings;

    /* The rest is the receiving half's. */
    char *input;
    size_t start, end, capacity;
    Frame frame;
    Writer descriptors; /* ints that no answer has taken yet, oldest first */
    SpinBudget spin_budget;
    uint64_t recent_waits_ns[2];
    uint64_t socket_checked_ns;
} Stream;

typedef enum {
    STREAM_OK,
    STREAM_IDLE, /* there is no more input, or no more room, for now */
    STREAM_CLOSED,
    STREAM_GARBLED,
    STREAM_NO_MEMORY,
} StreamStatus;

void stream_init(Stream *stream, int fd);
void stream_deinit(Stream *stream);
/* In place of stream_deinit(), gives up only the socket and the rings. */
void stream_close(Stream *stream);
/* Takes over the mapping. Neither half may be in use. */
void stream_start_rings(Stream *stream, void *memory);
/* Ends the connection, even while a child holds a copy of the descriptor. From any thread. What has
 * arrived can still be received, and after that both halves give STREAM_CLOSED. */
void stream_hang_up(const Stream *stream);
/* Polls until the flag is set, for as long as that is cheaper than sleeping. From any thread. */
void stream_poll_flag(const Stream *stream, const atomic_bool *flag);

/* Sends what fits without blocking, and takes it off the parts. STREAM_OK means all of it. */
StreamStatus stream_send(Stream *stream, struct iovec parts[2]);
/* Sleeps until there may be room, or input if that is watched, or for a time that grows with the
 * number of rounds in which nothing has moved. */
StreamStatus stream_await_room(Stream *stream, bool watches_input, unsigned idle_rounds);

/* Moves the next message into `storage`, whose old contents are lost. */
StreamStatus stream_receive(Stream *stream, bool may_block, Writer *storage, Text *message);
/* Keeps what has arrived for later calls of stream_receive(), without blocking. */
StreamStatus stream_absorb(Stream *stream);
/* For a message that says it brings one. It is -1 if this process had no room for it. */
StreamStatus stream_take_descriptor(Stream *stream, int *descriptor);
