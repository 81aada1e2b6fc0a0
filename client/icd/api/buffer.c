/* Buffers and sub-buffers, and the commands on runs of their bytes. */
#include "client/icd/core/buffer.h"
#include "client/icd/api/api.h"
#include "client/icd/core/mapping.h"
#include "proto/checked.h"

#define PATTERN_BYTES_MAX 128

static cl_int create(cl_context context, const cl_mem_properties *properties, cl_mem_flags flags,
                     size_t size, void *host, Memory **made)
{
    REQUIRE(object_is(context, OBJECT_CONTEXT), CL_INVALID_CONTEXT);
    REQUIRE(!properties || !properties[0], CL_INVALID_PROPERTY);
    TRY(api_check_memory_flags(flags, host));
    bool fits = false;
    for (unsigned slot = 0; slot < context->device_count; slot++)
        fits |= size <= context->devices[slot]->allocation_bytes;
    REQUIRE(size && fits, CL_INVALID_BUFFER_SIZE);
    TRY(buffer_new(context, flags ? flags : CL_MEM_READ_WRITE, size, host, made));
    (*made)->has_property_list = properties;
    return CL_SUCCESS;
}

cl_mem clCreateBufferWithProperties(cl_context context, const cl_mem_properties *properties,
                                    cl_mem_flags flags, size_t size, void *host_ptr,
                                    cl_int *errcode_ret)
{
    API_ENTER();
    Memory *buffer = NULL;
    cl_int status = create(context, properties, flags, size, host_ptr, &buffer);
    return api_created(status, buffer, errcode_ret);
}

cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void *host_ptr,
                      cl_int *errcode_ret)
{
    return clCreateBufferWithProperties(context, NULL, flags, size, host_ptr, errcode_ret);
}

static cl_int create_part(cl_mem parent, cl_mem_flags flags, cl_buffer_create_type type,
                          const cl_buffer_region *region, Memory **made)
{
    REQUIRE(is_buffer(parent) && !parent->parent, CL_INVALID_MEM_OBJECT);
    TRY(api_inherit_memory_flags(parent, &flags));
    REQUIRE(type == CL_BUFFER_CREATE_TYPE_REGION && region, CL_INVALID_VALUE);
    REQUIRE(region->size, CL_INVALID_BUFFER_SIZE);
    REQUIRE(range_fits(region->origin, region->size, parent->size), CL_INVALID_VALUE);
    bool is_aligned = false;
    for (unsigned slot = 0; slot < parent->context->device_count; slot++)
        is_aligned |= region->origin % parent->context->devices[slot]->alignment == 0;
    REQUIRE(is_aligned, CL_MISALIGNED_SUB_BUFFER_OFFSET);
    return buffer_new_part(parent, flags, region->origin, region->size, made);
}

cl_mem clCreateSubBuffer(cl_mem buffer, cl_mem_flags flags, cl_buffer_create_type type,
                         const void *create_info, cl_int *errcode_ret)
{
    API_ENTER();
    Memory *part = NULL;
    cl_int status = create_part(buffer, flags, type, create_info, &part);
    return api_created(status, part, errcode_ret);
}

static cl_int check_range(const Command *command, const Memory *buffer, size_t offset, size_t size)
{
    REQUIRE(is_buffer(buffer), CL_INVALID_MEM_OBJECT);
    TRY(api_check_use(command, buffer));
    REQUIRE(range_fits(offset, size, buffer->size), CL_INVALID_VALUE);
    return CL_SUCCESS;
}

static HostTransfer run_of(Memory *buffer, size_t offset, size_t size, void *host, bool is_write)
{
    return (HostTransfer){buffer, is_write, {offset}, {size, 1, 1}, .host = host};
}

/* OpenCL 1.2 refuses a transfer of no bytes, but 3.0 lets it do nothing. */
static cl_int transfer(Command *command, cl_bool blocking, HostTransfer run)
{
    TRY(check_range(command, run.memory, run.origin[0], run.region[0]));
    REQUIRE(run.host, CL_INVALID_VALUE);
    TRY(api_check_host_access(run.memory, !run.is_write, run.is_write));
    if (run.region[0])
        command->transfer = run;
    command->is_blocking = blocking;
    return command_submit(command);
}

cl_int clEnqueueReadBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset,
                           size_t size, void *ptr, cl_uint wait_count, const cl_event *waits,
                           cl_event *event)
{
    API_ENTER();
    Command command;
    TRY(api_command(&command, queue, CL_COMMAND_READ_BUFFER, wait_count, waits, event));
    return transfer(&command, blocking, run_of(buffer, offset, size, ptr, false));
}

cl_int clEnqueueWriteBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset,
                            size_t size, const void *ptr, cl_uint wait_count, const cl_event *waits,
                            cl_event *event)
{
    API_ENTER();
    Command command;
    TRY(api_command(&command, queue, CL_COMMAND_WRITE_BUFFER, wait_count, waits, event));
    return transfer(&command, blocking, run_of(buffer, offset, size, (void *)ptr, true));
}

cl_int clEnqueueCopyBuffer(cl_command_queue queue, cl_mem source, cl_mem target,
                           size_t source_offset, size_t target_offset, size_t size,
                           cl_uint wait_count, const cl_event *waits, cl_event *event)
{
    API_ENTER();
    Command command;
    TRY(api_command(&command, queue, CL_COMMAND_COPY_BUFFER, wait_count, waits, event));
    TRY(check_range(&command, source, source_offset, size));
    TRY(check_range(&command, target, target_offset, size));
    REQUIRE(size, CL_INVALID_VALUE);
    REQUIRE(memory_root(source) != memory_root(target) ||
                !ranges_overlap(source->offset + source_offset, size,
                                target->offset + target_offset, size),
            CL_MEM_COPY_OVERLAP);
    return buffer_copy(&command, &(BufferBox){source, .offset = source_offset},
                       &(BufferBox){target, .offset = target_offset}, (size_t[]){size, 1, 1});
}

cl_int clEnqueueFillBuffer(cl_command_queue queue, cl_mem buffer, const void *pattern,
                           size_t pattern_size, size_t offset, size_t size, cl_uint wait_count,
                           const cl_event *waits, cl_event *event)
{
    API_ENTER();
    Command command;
    TRY(api_command(&command, queue, CL_COMMAND_FILL_BUFFER, wait_count, waits, event));
    TRY(check_range(&command, buffer, offset, size));
    REQUIRE(pattern && __builtin_popcountll(pattern_size) == 1 && pattern_size <= PATTERN_BYTES_MAX,
            CL_INVALID_VALUE);
    REQUIRE(offset % pattern_size == 0 && size % pattern_size == 0, CL_INVALID_VALUE);
    return buffer_fill(&command, buffer, offset, size, (Text){pattern, pattern_size});
}

static cl_int map(Command *command, cl_map_flags flags, HostTransfer *run)
{
    TRY(check_range(command, run->memory, run->origin[0], run->region[0]));
    REQUIRE(run->region[0], CL_INVALID_VALUE);
    TRY(api_check_map_flags(run->memory, flags));
    char *base = mapping_base(run->memory, command->queue->link, run->region[0]);
    REQUIRE(base, CL_MAP_FAILURE);
    run->host = base + run->origin[0];
    return mapping_begin(command, run, flags);
}

void *clEnqueueMapBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking,
                         cl_map_flags map_flags, size_t offset, size_t size, cl_uint wait_count,
                         const cl_event *waits, cl_event *event, cl_int *errcode_ret)
{
    API_ENTER();
    Command command;
    HostTransfer run = run_of(buffer, offset, size, NULL, false);
    cl_int status = api_command(&command, queue, CL_COMMAND_MAP_BUFFER, wait_count, waits, event);
    command.is_blocking = blocking;
    if (!status)
        status = map(&command, map_flags, &run);
    if (errcode_ret)
        *errcode_ret = status;
    return status ? NULL : run.host;
}
