/* One launch of a kernel: its arguments, and putting it on a queue now or later. */
#pragma once

#include "daemon/core/commands/access.h"
#include "daemon/core/commands/slicing.h"

/* A buffer as a kernel sees it, from its first element on. */
typedef struct {
    Buffer *buffer;
    AccessMode mode;
    bool is_storage;            /* the kernel sees all of the buffer's storage instead */
    const ImageFormat *overlay; /* set if the kernel sees the buffer as an IMAGE_1D_BUFFER */
    Buffer *stand_in;           /* an aligned copy, for a view that the device cannot address */
    DeviceMemory *memory;
    uint64_t serial;     /* identifies `memory`, or is 0 */
    DeviceAddress place; /* where `memory` starts in its block */
    uint64_t bytes;
} Binding;

typedef enum {
    ARGUMENT_VALUE,
    ARGUMENT_LOCAL,
    ARGUMENT_BUFFER,
} ArgumentKind;

typedef struct {
    ArgumentKind kind;
    const void *value;      /* of ARGUMENT_VALUE */
    uint64_t size;          /* of that, or of local memory */
    const Binding *binding; /* of ARGUMENT_BUFFER; NULL for a null pointer */
} Argument;

#define ARGUMENT_OF(variable) ((Argument){ARGUMENT_VALUE, &(variable), sizeof(variable), NULL})
#define ARGUMENT_BOUND(bound) ((Argument){ARGUMENT_BUFFER, NULL, 0, (bound)})
#define ARGUMENT_LOCAL_BYTES(bytes) ((Argument){ARGUMENT_LOCAL, NULL, (bytes), NULL})

typedef struct {
    Kernel *kernel; /* whose program the queue's open batch holds */
    const Argument *arguments;
    const Grid *grid;
    bool wants_fence; /* nothing is likely to follow it in its batch */
    Event *timed;     /* optional: takes its start from this launch */
} Launch;

typedef struct {
    DeviceAddress place; /* of a buffer; without `memory` it is a null pointer */
    uint64_t size;
    ArgumentKind kind;
    bool is_written;
} JournalArgument;

/* A launch as the journal has it. The bytes of its values follow the last argument, in order. One
 * with an image or a sampler has no entry. */
typedef struct {
    JournalEntry entry;
    const Kernel *kernel;
    Grid grid;
    JournalArgument arguments[];
} JournalLaunch;

bool launch_enqueue(const Launch *launch, Queue *queue, Error *error);

/* Launches that are kept, with copies of their arguments, to be enqueued as slices. */
typedef struct {
    Object object;
    Writer launches; /* an array of pointers, private to launch.c */
} Recording;

/* NULL if out of memory. */
Recording *recording_new(void);
/* False if out of memory. */
bool recording_add(Recording *recording, const Launch *launch);
/* Likewise, for a copy that follows at least one launch. */
bool recording_add_copy(Recording *recording, DeviceAddress to, DeviceAddress from, uint64_t size);
/* As slicer_start(), with each entry as a slice. Fails only before any has been enqueued. */
Step recording_play(Recording *recording, const Access *access);
