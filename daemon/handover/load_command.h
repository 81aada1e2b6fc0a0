/* Reads the commands that a manifest wants repeated. replay.h carries them out. */
#pragma once

#include "daemon/core/commands/launch.h"
#include "daemon/handover/loader.h"

/* A range of a storage, or else of host memory. With neither, it is a value, local memory or a null
 * pointer. */
typedef struct {
    Buffer *buffer;
    HostAddress host;
    bool is_written;
    Text value; /* a pattern, or a kernel's argument. It points into the manifest. */
    uint64_t size;
} ReplayOperand;

/* The loader keeps all that this points to. */
typedef struct {
    QueueOwner *owner; /* NULL for a command of the worker's own */
    Account *account;
    Kernel *kernel; /* NULL for a move, whose operands are its target and its source */
    Grid grid;
    ReplayOperand operands[];
} ReplayCommand;

LoadRecord load_move, load_launch;
