/* Finds where one msgpack message ends, and whether it is safe to decode.
 *
 * msgpack-c allocates for whatever count a header declares, so nothing reaches it before this
 * scanner has seen the whole message within limits. The scanner allocates nothing and resumes
 * where it stopped, so each header is looked at once however the bytes arrive. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "proto/wire.h"

typedef struct {
    uint64_t bytes;
    uint64_t values;
    uint32_t depth; /* at most WIRE_DEPTH_MAX */
} FrameLimits;

/* A zeroed Frame starts a message. */
typedef struct {
    /* Bytes that the headers so far account for, which may be more than have arrived. For a
     * complete message this is its length. */
    uint64_t length;
    uint64_t values; /* declared by the containers so far */
    uint32_t depth;
    uint32_t missing[WIRE_DEPTH_MAX]; /* values still to come in each open container */
} Frame;

typedef enum {
    FRAME_INCOMPLETE,
    FRAME_COMPLETE,
    FRAME_INVALID,
    FRAME_TOO_LONG,
    FRAME_TOO_MANY_VALUES,
    FRAME_TOO_DEEP,
} FrameStatus;

static inline void frame_reset(Frame *frame)
{
    frame->length = 0;
    frame->values = 0;
    frame->depth = 0;
}

/* `bytes` is the start of the message on every call, and `available` only grows. */
FrameStatus frame_scan(Frame *frame, const FrameLimits *limits, const char *bytes,
                       size_t available);

/* The msgid of a request of which only the start can be trusted, or 0. */
uint64_t frame_peek_msgid(const char *bytes, size_t available);
