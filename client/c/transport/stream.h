/* Moves bytes and descriptors over the socket or the rings, and cuts what arrives into messages. */
#pragma once

#include "proto/courtesy.h"
#include "proto/frame.h"
#include "proto/ring.h"
#include "proto/text.h"

typedef struct {
    int fd;
    int descriptor; /* the first one received and not yet taken, or -1 */

    void *ring_memory; /* once set, the socket carries only bells and descriptors */
    Rings rings;

    char *input;
    size_t start, end, capacity;
    Frame frame;

    uint64_t spin_ns;
    bool has_few_cores;
    Courtesy courtesy;
    uint64_t recent_waits_ns[2];
} Stream;

typedef enum {
    STREAM_OK,
    STREAM_CLOSED,
    STREAM_GARBLED,
    STREAM_NO_MEMORY,
} StreamStatus;

void stream_init(Stream *stream, int fd);
void stream_deinit(Stream *stream);
/* Takes over the mapping. */
void stream_start_rings(Stream *stream, void *memory);

/* Sends both parts whole, and keeps what arrives meanwhile. Once it has reported STREAM_CLOSED,
 * stream_receive() gives the daemon's last words without blocking. */
StreamStatus stream_send(Stream *stream, Text head, Text tail);
/* Waits for a message, which is valid until the next call on the stream. */
StreamStatus stream_receive(Stream *stream, Text *message);

/* -1 if none has arrived. */
int stream_take_descriptor(Stream *stream);
void stream_drop_descriptor(Stream *stream);
