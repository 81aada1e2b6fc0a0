/* The least and greatest element of a buffer, brought to the host in the middle of an operation. */
#pragma once

#include "daemon/ops/lines.h"

typedef struct {
    double least, greatest;                  /* NaN if any element is */
    Integer least_integer, greatest_integer; /* exact, for an integer dtype */
} Bounds;

typedef struct {
    Buffer *partials, *result;
    HostAddress staged; /* gets the greatest element, and then the least */
    bool is_enqueued;
    uint64_t version; /* of the buffer at that time */
} BoundsProgress;

/* Waits for the device. The buffer is real and not empty. When this is done, a command that begins
 * in the same run sees the elements that it describes. */
Step bounds_fetch(const OpCall *call, Buffer *buffer, BoundsProgress *progress, Bounds *bounds);
