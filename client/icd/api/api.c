#include "client/icd/api/api.h"

void api_leave(const bool *unused)
{
    (void)unused;
    callbacks_run_deferred();
    driver_unlock();
}

void *api_created(cl_int status, void *object, cl_int *errcode_ret)
{
    if (errcode_ret)
        *errcode_ret = status;
    if (status == CL_SUCCESS)
        return object;
    object_release(object);
    return NULL;
}

cl_int api_retain(void *object, ObjectKind kind, cl_int error)
{
    API_ENTER();
    REQUIRE(object_is(object, kind), error);
    object_retain(object);
    return CL_SUCCESS;
}

cl_int api_release(void *object, ObjectKind kind, cl_int error)
{
    API_ENTER();
    REQUIRE(object_is(object, kind) && ((Object *)object)->references, error);
    object_release(object);
    return CL_SUCCESS;
}

cl_int info_bytes(Info info, const void *bytes, size_t size)
{
    REQUIRE(!info.value || info.size >= size, CL_INVALID_VALUE);
    if (info.value && size)
        memcpy(info.value, bytes, size);
    if (info.size_ret)
        *info.size_ret = size;
    return CL_SUCCESS;
}

cl_int info_string(Info info, const char *string)
{
    return info_bytes(info, string, strlen(string) + 1);
}

cl_int api_command(Command *command, cl_command_queue queue, cl_command_type type,
                   cl_uint wait_count, const cl_event *waits, cl_event *event_out)
{
    REQUIRE(object_is(queue, OBJECT_QUEUE), CL_INVALID_COMMAND_QUEUE);
    REQUIRE(!wait_count == !waits, CL_INVALID_EVENT_WAIT_LIST);
    for (cl_uint i = 0; i < wait_count; i++)
        REQUIRE(object_is(waits[i], OBJECT_EVENT), CL_INVALID_EVENT_WAIT_LIST);
    for (cl_uint i = 0; i < wait_count; i++)
        REQUIRE(waits[i]->context == queue->context, CL_INVALID_CONTEXT);
    *command = (Command){queue, type, waits, wait_count, .event_out = event_out};
    return queue_open(queue);
}

cl_int api_check_use(const Command *command, const Memory *memory)
{
    const Queue *queue = command->queue;
    REQUIRE(memory->context == queue->context, CL_INVALID_CONTEXT);
    REQUIRE(memory->offset % queue->context->devices[queue->slot]->alignment == 0,
            CL_MISALIGNED_SUB_BUFFER_OFFSET);
    return CL_SUCCESS;
}

cl_int api_check_host_access(const Memory *memory, bool reads, bool writes)
{
    cl_mem_flags forbidding = (reads ? CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_NO_ACCESS : 0) |
                              (writes ? CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS : 0);
    return memory->flags & forbidding ? CL_INVALID_OPERATION : CL_SUCCESS;
}

cl_int api_check_map_flags(const Memory *memory, cl_map_flags flags)
{
    REQUIRE(flags == CL_MAP_WRITE_INVALIDATE_REGION ||
                !(flags & ~(cl_map_flags)(CL_MAP_READ | CL_MAP_WRITE)),
            CL_INVALID_VALUE);
    return api_check_host_access(memory, flags & CL_MAP_READ,
                                 flags & (CL_MAP_WRITE | CL_MAP_WRITE_INVALIDATE_REGION));
}

static const cl_mem_flags device_access = CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY;
static const cl_mem_flags host_access =
    CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS;
static const cl_mem_flags placement =
    CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR;

static bool has_consistent_access(cl_mem_flags flags)
{
    return __builtin_popcountll(flags & device_access) <= 1 &&
           __builtin_popcountll(flags & host_access) <= 1;
}

cl_int api_check_memory_flags(cl_mem_flags flags, const void *host_pointer)
{
    REQUIRE(!(flags & ~(device_access | host_access | placement)) && has_consistent_access(flags),
            CL_INVALID_VALUE);
    REQUIRE(!(flags & CL_MEM_USE_HOST_PTR) || (flags & placement) == CL_MEM_USE_HOST_PTR,
            CL_INVALID_VALUE);
    REQUIRE(!host_pointer == !(flags & (CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR)),
            CL_INVALID_HOST_PTR);
    return CL_SUCCESS;
}

cl_int api_inherit_memory_flags(const Memory *parent, cl_mem_flags *flags)
{
    REQUIRE(!(*flags & ~(device_access | host_access)) && has_consistent_access(*flags),
            CL_INVALID_VALUE);
    cl_mem_flags device = *flags & device_access, host = *flags & host_access;
    cl_mem_flags parent_device = parent->flags & device_access;
    cl_mem_flags parent_host = parent->flags & host_access;
    REQUIRE(!device || device == parent_device || !parent_device ||
                parent_device == CL_MEM_READ_WRITE,
            CL_INVALID_VALUE);
    REQUIRE(!host || host == parent_host || !parent_host || host == CL_MEM_HOST_NO_ACCESS,
            CL_INVALID_VALUE);
    *flags = (device ? device : parent_device) | (host ? host : parent_host) |
             (parent->flags & placement);
    return CL_SUCCESS;
}
