/* Brings what kernels print to the client that launched them, and to nobody else.
 *
 * Every driver writes a kernel's printf to the process's standard output, with nothing to tell
 * whose it is. So the worker's standard output is a file in memory, and clients take turns at it:
 * kernels that may print run for only one client at a time. When the last of them has finished,
 * whatever is in the file is that client's. Kernels that do not print are not held up.
 *
 * A pipe would not do. Some drivers print from the thread that waits for the kernel, which is the
 * loop, and that would block for good once the pipe was full. */
#pragma once

#include "daemon/core/queues/queue.h"
#include "proto/writer.h"

/* What one client may have printed and not yet read. The rest is dropped. */
#define PRINTED_BYTES_MAX MIB(8)

/* One client's text. It lasts until that client's kernels have finished. */
typedef struct {
    Object object;
    Writer text;
    uint64_t dropped; /* at least this many bytes */
} Printed;

/* The file is made for the first kernel that prints. */
typedef struct {
    Object turn;     /* held by the batches of the client whose turn it is */
    Printed *holder; /* that client's text, or NULL between turns */
    bool is_wanted;  /* another client waits, so the holder may not add to its turn */
    bool has_file;
    uint64_t collected; /* bytes of the file */
    List waiters;
} Printing;

void printing_init(Printing *printing);
/* NULL if out of memory. */
Printed *printed_new(void);

/* Waits until this client may launch a kernel that prints. */
Step printing_await_turn(Printing *printing, Task *task, const Printed *printed);
/* Right before that launch, with no wait since printing_await_turn(). */
Step printing_hold_turn(Printing *printing, Task *task, Printed *printed, Queue *queue);
/* Brings the client's text up to date, in case it has further kernels running on other queues. */
void printing_collect(Printing *printing, Printed *printed);
