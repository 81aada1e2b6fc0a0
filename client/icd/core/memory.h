/* What buffers, sub-buffers and images have in common.
 *
 * The contents live in the daemon. Even with CL_MEM_USE_HOST_PTR, the program's memory is only
 * where a map puts them, as on a discrete GPU. In a context with several devices an object has a
 * replica on each device that has used it, and the contents move, whole, to the one that needs
 * them. */
#pragma once

#include "client/icd/core/context.h"
#include "client/icd/core/shared_memory.h"

/* A box of an object's elements, and its place in host memory. Axes are in the order x, y, z. */
typedef struct {
    Memory *memory;
    bool is_write; /* from the host to the object */
    size_t origin[3], region[3];
    size_t pitch[2]; /* of a buffer's rows and slices; unused if the region is one row */
    char *host;      /* of the box's first element */
    size_t host_pitch[2];
} HostTransfer;

/* What differs between buffers and images. */
typedef struct {
    /* Makes the replica on one link, under `memory->id`. A parent's is there already. Unlocks. */
    cl_int (*create)(Memory *memory, Link *link);
    const char *read_method, *write_method;
    /* Writes the arguments of those methods that name the object and the box. */
    void (*describe)(const HostTransfer *box, MapWriter *map);
} MemoryType;

typedef struct Mapping Mapping;

struct _cl_mem {
    Object object;
    const MemoryType *type;
    Context *context;
    cl_mem_object_type object_type;
    cl_mem_flags flags;
    bool has_property_list; /* it was made with an empty one */

    size_t size; /* in bytes */
    size_t element_size, extent[3];
    Memory *parent;     /* whose contents it shares */
    size_t offset;      /* into the parent, in bytes */
    char *host_pointer; /* with CL_MEM_USE_HOST_PTR */

    uint32_t id;
    uint64_t replicas; /* the slots on which it exists */
    uint64_t current;  /* without a parent: the slots that have its contents; none if unwritten */

    /* See mapping.h. */
    LIST_HEAD(, Mapping) mappings;
    char *shadow;
    SharedBlock *shadow_block;
};

/* An object of `struct_size` bytes that starts with a Memory, or NULL. Set its sizes next, and then
 * call memory_create(). `parent` may be NULL. */
Memory *memory_new(Context *context, const MemoryType *type, size_t struct_size, Memory *parent);
/* Makes the first replica. `contents` may be NULL; its box is the whole object. Unlocks. */
cl_int memory_create(Memory *memory, const HostTransfer *contents);
/* The whole object, tightly packed at `host`. */
HostTransfer memory_whole(Memory *memory, void *host, bool is_write);

/* The object that owns the contents: this one, or its furthest parent. */
Memory *memory_root(Memory *memory);

typedef enum {
    ACCESS_READ,
    ACCESS_WRITE,   /* perhaps only a part */
    ACCESS_DISCARD, /* the present contents do not matter */
} Access;

typedef struct {
    Memory *memory;
    Access access;
} Use;

/* Brings an object to a device for a command that is sent next. Unlocks. */
cl_int memory_gather(Use use, unsigned slot);
