/* Private to this folder: the OpenCL API itself, and its status codes as wire errors. */
#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <CL/cl_ext.h>
#include <stdatomic.h>

#include "daemon/common/device_info.h"
#include "daemon/opencl/image.h"

#define PLATFORMS_MAX 16

/* What a driver does with program-scope variables in one version of OpenCL C; see variables.h. */
typedef enum {
    VARIABLES_UNTRIED,
    VARIABLES_REFUSED,
    VARIABLES_COUNTED,
    VARIABLES_UNCOUNTED,
} VariableSupport;

#define VARIABLE_LANGUAGES 2

struct Device {
    DeviceInfo info;
    cl_device_id id;
    cl_context context;
    cl_command_queue allocation_queue; /* shared by the lanes; see device_finish_allocation() */
    cl_mem beacon;                     /* what beacon.c copies from, or NULL */
    bool has_buffers_in_place, has_images_in_place; /* see in_place.h */
    ImageOffer *image_offers;
    size_t image_offer_count;
    size_t max_image_layers, max_buffer_image_width;
    cl_sampler samplers[ADDRESS_MODE_COUNT][2][2]; /* by address, is_linear and is_normalized */
    _Atomic VariableSupport variable_support[VARIABLE_LANGUAGES];
};

struct Stream {
    const Device *device;
    cl_command_queue queue;
};

/* See beacon.h. */
typedef struct {
    _Alignas(4) atomic_bool is_set;
    bool is_taken;
} Flag;

typedef struct {
    const uint32_t *words;
    uint64_t size;
    uint32_t pattern;
} Download;

struct Fence {
    /* A fence with a flag has no events until fence_add_event(). */
    Flag *flag;
    Stream *stream;
    Download download; /* empty, unless it comes from stream_read_with_flag() */
    cl_event command;
    /* What is polled and waited for: `command`, or with QUIRK_BLOCKING_EVENT_QUERY a marker. */
    cl_event signal;
    uint32_t references;
};

/* These two go around an enqueue whose caller may want a fence, that is, whose `fence` may be NULL.
 * The first makes the fence and gives the enqueue its `event` argument. The second takes the
 * enqueue's status, and leaves `*fence` either complete or NULL. */
bool fence_prepare(Fence **fence, cl_event **event, Error *error);
void fence_settle(Fence **fence, Stream *stream, cl_int status);

/* Zeroed memory of the daemon's own, for a CPU device to work on. */
typedef struct Backing Backing;
/* Sets `host` to where its bytes start. NULL on failure. */
Backing *backing_new(const Device *device, uint64_t size, void **host, Error *error);
/* Has the backing freed along with the memory object over it, which may be NULL. Returns that
 * object, or NULL after freeing both. */
cl_mem backing_attach(Backing *backing, cl_mem memory, Error *error);

/* Takes the status and the event of the write on `allocation_queue` that makes new memory real,
 * and waits until that write has completed. */
bool device_finish_allocation(cl_int status, cl_event write, const char *action, Error *error);

void driver_describe_failure(cl_int status, const char *call, Error *error);

/* A status that means the context is ruined becomes ERROR_DEVICE_ERROR; nothing else does. */
static inline bool driver_check(cl_int status, const char *call, Error *error)
{
    if (status != CL_SUCCESS)
        driver_describe_failure(status, call, error);
    return status == CL_SUCCESS;
}

/* While allocating, CL_OUT_OF_RESOURCES means what it says rather than an earlier fault. */
static inline bool driver_check_allocation(cl_int status, const char *call, Error *error)
{
    return driver_check(status == CL_OUT_OF_RESOURCES ? CL_MEM_OBJECT_ALLOCATION_FAILURE : status,
                        call, error);
}
