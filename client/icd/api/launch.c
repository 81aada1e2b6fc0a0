/* Kernel launches. The daemon answers none of them, so what it would refuse is refused here. */
#include "client/icd/api/api.h"
#include "client/icd/api/image.h"
#include "client/icd/core/kernel.h"
#include "proto/checked.h"

static cl_int check_arguments(Command *command, const Kernel *kernel, const Device *device)
{
    for (cl_uint i = 0; i < kernel->signature->parameter_count; i++) {
        const Memory *memory = kernel->arguments[i].memory;
        REQUIRE(kernel->arguments[i].encoded.length, CL_INVALID_KERNEL_ARGS);
        if (!memory)
            continue;
        REQUIRE(object_is(memory, OBJECT_MEMORY), CL_INVALID_KERNEL_ARGS);
        TRY(is_buffer(memory) ? api_check_use(command, memory)
                              : api_check_image_argument(command, kernel, i));
        REQUIRE(kernel->signature->parameters[i].address != CL_KERNEL_ARG_ADDRESS_CONSTANT ||
                    memory->size <= device->constant_bytes,
                CL_OUT_OF_RESOURCES);
    }
    return CL_SUCCESS;
}

static cl_int check_groups(const Grid *grid, const Signature *signature, const Device *device)
{
    uint64_t group = 1;
    for (cl_uint i = 0; i < 3; i++) {
        REQUIRE(!signature->required_group[0] || grid->local[i] == signature->required_group[i],
                CL_INVALID_WORK_GROUP_SIZE);
        REQUIRE(grid->local[i] <= device->item_sizes[i], CL_INVALID_WORK_ITEM_SIZE);
        REQUIRE(grid->local[i] && grid->global[i] % grid->local[i] == 0,
                CL_INVALID_WORK_GROUP_SIZE);
        group *= grid->local[i];
    }
    return group <= device->group_size ? CL_SUCCESS : CL_INVALID_WORK_GROUP_SIZE;
}

static cl_int read_grid(Grid *grid, const Signature *signature, const Device *device,
                        const size_t *offset, const size_t *global, const size_t *local)
{
    REQUIRE(grid->dimensions >= 1 && grid->dimensions <= 3, CL_INVALID_WORK_DIMENSION);
    if (!local && signature->required_group[0])
        local = signature->required_group;
    grid->has_local = local;
    for (cl_uint i = 0; i < 3; i++) {
        bool is_used = i < grid->dimensions;
        grid->global[i] = !is_used ? 1 : global ? global[i] : 0;
        grid->local[i] = is_used && local ? local[i] : 1;
        grid->offset[i] = is_used && offset ? offset[i] : 0;
        grid->has_offset |= grid->offset[i] != 0;
        REQUIRE(grid->global[i] <= device->size_max, CL_INVALID_GLOBAL_WORK_SIZE);
        REQUIRE(range_fits(grid->offset[i], grid->global[i], device->size_max),
                CL_INVALID_GLOBAL_OFFSET);
    }
    return CL_SUCCESS;
}

static cl_int launch(Command *command, Kernel *kernel, cl_uint dimensions, const size_t *offset,
                     const size_t *global, const size_t *local)
{
    const Queue *queue = command->queue;
    const Device *device = queue->context->devices[queue->slot];
    REQUIRE(object_is(kernel, OBJECT_KERNEL), CL_INVALID_KERNEL);
    REQUIRE(kernel->program->context == queue->context, CL_INVALID_CONTEXT);
    const Signature *signature = kernel->instances[queue->slot].signature;
    REQUIRE(signature, CL_INVALID_PROGRAM_EXECUTABLE);

    Grid grid = {.dimensions = dimensions};
    TRY(read_grid(&grid, signature, device, offset, global, local));
    bool is_empty = !grid.global[0] || !grid.global[1] || !grid.global[2];
    if (grid.has_local && !is_empty)
        TRY(check_groups(&grid, signature, device));
    TRY(check_arguments(command, kernel, device));
    REQUIRE(kernel_local_bytes(kernel, queue->slot) <= device->local_bytes, CL_OUT_OF_RESOURCES);
    /* Since OpenCL 2.1, a launch of no work-items is a marker. */
    return is_empty ? command_submit(command) : kernel_launch(kernel, &grid, command);
}

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint work_dim,
                              const size_t *global_work_offset, const size_t *global_work_size,
                              const size_t *local_work_size, cl_uint wait_count,
                              const cl_event *waits, cl_event *event)
{
    API_ENTER();
    Command command;
    TRY(api_command(&command, queue, CL_COMMAND_NDRANGE_KERNEL, wait_count, waits, event));
    return launch(&command, kernel, work_dim, global_work_offset, global_work_size,
                  local_work_size);
}

cl_int clEnqueueTask(cl_command_queue queue, cl_kernel kernel, cl_uint wait_count,
                     const cl_event *waits, cl_event *event)
{
    API_ENTER();
    Command command;
    TRY(api_command(&command, queue, CL_COMMAND_TASK, wait_count, waits, event));
    return launch(&command, kernel, 1, NULL, &(size_t){1}, &(size_t){1});
}
