/* What the methods on buffers have in common. */
#pragma once

#include "daemon/clients/call.h"
#include "daemon/core/runtime/timeout.h"
#include "daemon/methods/range.h"

static inline const uint64_t *arg_optional(const Arg *arg)
{
    return arg->given ? &arg->number : NULL;
}

Step arg_shape(Call *call, const Arg *arg, Shape *shape);
/* The index of the argument among `choices`, which end with NULL. Absent means the first. */
Step arg_choice(Call *call, const char *name, const Arg *arg, const char *const *choices,
                unsigned *index);

/* Where a result goes. A zeroed Output has not been looked up yet. */
typedef struct {
    bool is_resolved;
    Buffer *existing; /* the writable buffer that `out` names, or NULL if it is to be created */
    Buffer *made; /* the new buffer, or a temporary for an existing one that overlaps an input */
} Output;

/* After this, creating the buffer cannot fail for lack of an id. */
Step output_resolve(Call *call, const Arg *id, Output *output);
/* Gives the buffer for the command to write. If `overlaps`, that is not the existing one, but the
 * command copies it there at its end. */
Step output_prepare(Call *call, Output *output, bool overlaps, Dtype dtype, const Shape *shape,
                    Buffer **target);
/* Writes the method's result, and gives a new buffer its id. */
void output_describe(Call *call, const Arg *id, const Output *output);

/* The optional `timeout` of a wait, in seconds. */
Step arg_timeout(Call *call, const Arg *arg, double *seconds);
/* Starts the time-out on its first call. Tells whether the time is up. */
Step timeout_check(Call *call, double seconds, Timeout **timeout, bool *has_expired);

/* The number of elements in a `data` argument. */
Step data_count(Call *call, const Value *data, Dtype dtype, uint64_t *count);
/* Gets `bytes` of counted data into memory that the device can copy from. `address` is a
 * field of the handler's progress. */
Step data_stage(Call *call, const Value *data, Dtype dtype, uint64_t bytes, HostAddress *address);
/* Checks that `bytes` at `shm_offset` lie inside the shared memory. */
Step shm_resolve(Call *call, const Arg *shm, const Arg *shm_offset, uint64_t bytes,
                 HostAddress *address);

/* Comes first in every method on published names. A client that was moved out as an offender has
 * not asked for names of its own, so it must first get to the worker that has its user's. And a
 * worker that has just inherited names must first bring their contents up to date. */
Step require_expected_names(Call *call);

/* dtype, shape, count and bytes */
void layout_write(const Layout *layout, MapWriter *map);
/* Starts the result that describes a buffer, to which the caller may add. */
MapWriter buffer_describe(Call *call, uint64_t id, const Buffer *buffer);
/* Gives the buffer an id (0 to have one picked), and describes it. */
MapWriter buffer_register(Call *call, uint64_t id, Buffer *buffer);
