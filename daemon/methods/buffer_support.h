/* What the methods on buffers have in common. */
#pragma once

#include "daemon/methods/method.h"

/* A checked run of elements. */
typedef struct {
    uint64_t count;
    uint64_t offset_bytes, bytes;
} Range;

/* `count` elements from `offset`, or with a NULL count all from there on. `prefix` starts the name
 * of the offset argument in an error. */
Step range_resolve(Call *call, const Buffer *buffer, const char *prefix, uint64_t offset,
                   const uint64_t *count, Range *range);

static inline const uint64_t *arg_optional(const Arg *arg)
{
    return arg->given ? &arg->number : NULL;
}

Step arg_shape(Call *call, const Arg *arg, Shape *shape);
/* The index of the argument among `choices`, which end with NULL. Absent means the first. */
Step arg_choice(Call *call, const char *name, const Arg *arg, const char *const *choices,
                unsigned *index);

/* The writable buffer that an `out` names, or NULL if it is to be created, which then will work. */
Step arg_out(Call *call, const Arg *id, Buffer **out);

/* The number of elements in a `data` argument. */
Step data_count(Call *call, const Value *data, Dtype dtype, uint64_t *count);
/* Gets `bytes` of counted data into memory that the device can copy from. */
Step data_stage(Call *call, const Value *data, Dtype dtype, uint64_t bytes, HostAddress *address);
/* Checks that `bytes` at `shm_offset` lie inside the shared memory. */
Step shm_resolve(Call *call, const Arg *shm, const Arg *shm_offset, uint64_t bytes,
                 HostAddress *address);

/* dtype, shape, count and bytes */
void layout_write(const Layout *layout, MapWriter *map);
/* Starts the result that describes a buffer, to which the caller may add. */
MapWriter buffer_describe(Call *call, uint64_t id, const Buffer *buffer);
/* Gives the buffer an id (0 to have one picked), and describes it. */
MapWriter buffer_register(Call *call, uint64_t id, Buffer *buffer);
/* The result for an arg_out(): the existing buffer, or else the one made, which gets the id. */
void out_describe(Call *call, const Arg *id, const Buffer *existing, Buffer *made);
