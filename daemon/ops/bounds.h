/* The least and greatest element of a buffer, brought to the host in the middle of an operation. */
#pragma once

#include "daemon/ops/op.h"

typedef struct {
    double least, greatest;                  /* NaN if any element is */
    Integer least_integer, greatest_integer; /* exact, for an integer dtype */
} Bounds;

/* Waits for the device, and uses the session's stage. The buffer is real and not empty. When this
 * is done, a command that begins in the same run sees the elements that it describes. */
Step bounds_fetch(const OpCall *call, Buffer *buffer, Bounds *bounds);
