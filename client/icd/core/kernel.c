#include "client/icd/core/kernel.h"

#include <stdlib.h>

#include "client/icd/core/buffer.h"
#include "proto/checked.h"

/* The daemon refuses more work-groups than this, since drivers count them in 32 bits. */
#define GROUPS_MAX INT32_MAX

static void deinit(void *object)
{
    Kernel *kernel = object;
    for (cl_uint i = 0; kernel->arguments && i < kernel->signature->parameter_count; i++) {
        writer_deinit(&kernel->arguments[i].encoded);
        object_unwatch(kernel->arguments[i].memory);
    }
    free(kernel->arguments);
    free(kernel->uses);
    kernel->program->attached_kernels--;
    object_drop(kernel->program);
}

cl_int kernel_new(Program *program, const char *name, Kernel **made)
{
    unsigned slots = program->context->device_count;
    Kernel *kernel = *made =
        object_new(OBJECT_KERNEL, sizeof *kernel + slots * sizeof(KernelInstance), deinit);
    if (!kernel)
        return CL_OUT_OF_HOST_MEMORY;
    kernel->program = object_hold(program);
    program->attached_kernels++;
    for (unsigned slot = 0; slot < slots; slot++) {
        const Executable *executable = program->executables[slot];
        Signature *signature = executable ? executable_find(executable, name) : NULL;
        kernel->instances[slot].signature = signature;
        kernel->signature = kernel->signature ? kernel->signature : signature;
    }
    if (!kernel->signature)
        return CL_INVALID_KERNEL_NAME;
    kernel->arguments = calloc(kernel->signature->parameter_count + 1, sizeof(Argument));
    kernel->uses = calloc(kernel->signature->parameter_count + 1, sizeof(Use));
    return kernel->arguments && kernel->uses ? CL_SUCCESS : CL_OUT_OF_HOST_MEMORY;
}

cl_int kernel_clone(const Kernel *original, Kernel **made)
{
    TRY(kernel_new(original->program, original->signature->name, made));
    for (cl_uint i = 0; i < original->signature->parameter_count; i++) {
        const Argument *from = &original->arguments[i];
        Argument *to = &(*made)->arguments[i];
        to->memory = object_watch(from->memory);
        to->local_bytes = from->local_bytes;
        writer_raw(&to->encoded, from->encoded.bytes, from->encoded.length);
        TRY(kernel_end_argument(*made, i));
    }
    return CL_SUCCESS;
}

Writer *kernel_begin_argument(Kernel *kernel, cl_uint index, const char *form, Memory *memory)
{
    Argument *argument = &kernel->arguments[index];
    object_watch(memory);
    object_unwatch(argument->memory);
    argument->memory = memory;
    writer_rewind(&argument->encoded, 0);
    writer_map(&argument->encoded, 1);
    writer_string(&argument->encoded, form);
    return &argument->encoded;
}

cl_int kernel_end_argument(Kernel *kernel, cl_uint index)
{
    Writer *encoded = &kernel->arguments[index].encoded;
    if (!encoded->failed)
        return CL_SUCCESS;
    writer_rewind(encoded, 0);
    return CL_OUT_OF_HOST_MEMORY;
}

cl_ulong kernel_local_bytes(const Kernel *kernel, unsigned slot)
{
    uint64_t bytes = kernel->instances[slot].signature->local_bytes;
    for (cl_uint i = 0; i < kernel->signature->parameter_count; i++)
        if (!checked_add(bytes, kernel->arguments[i].local_bytes, &bytes))
            return UINT64_MAX;
    return bytes;
}

static bool only_reads(const Parameter *parameter)
{
    return parameter->qualifiers & CL_KERNEL_ARG_TYPE_CONST ||
           parameter->access == CL_KERNEL_ARG_ACCESS_READ_ONLY;
}

static size_t write_arguments(Kernel *kernel, Writer *writer)
{
    size_t use_count = 0;
    writer_array(writer, kernel->signature->parameter_count);
    for (cl_uint i = 0; i < kernel->signature->parameter_count; i++) {
        const Argument *argument = &kernel->arguments[i];
        writer_raw(writer, argument->encoded.bytes, argument->encoded.length);
        if (argument->memory)
            kernel->uses[use_count++] =
                (Use){argument->memory,
                      only_reads(&kernel->signature->parameters[i]) ? ACCESS_READ : ACCESS_WRITE};
    }
    return use_count;
}

static bool may_have_too_many_groups(const Grid *grid)
{
    uint64_t groups = 1;
    for (cl_uint i = 0; i < grid->dimensions; i++)
        if (grid->offset[i] + grid->global[i] > INT64_MAX ||
            !checked_mul(groups, grid->global[i] / grid->local[i], &groups))
            return true;
    return groups > GROUPS_MAX;
}

cl_int kernel_launch(Kernel *kernel, const Grid *grid, Command *command)
{
    const Executable *executable = kernel->program->executables[command->queue->slot];
    Signature *signature = kernel->instances[command->queue->slot].signature;
    MapWriter map = arguments_begin();
    writer_u64(map_key(&map, "program"), executable->id);
    writer_string(map_key(&map, "kernel"), kernel->signature->name);
    size_t use_count = write_arguments(kernel, map_key(&map, "args"));
    write_sizes(&map, "global", grid->global, grid->dimensions);
    if (grid->has_local)
        write_sizes(&map, "local", grid->local, grid->dimensions);
    if (grid->has_offset)
        write_sizes(&map, "offset", grid->offset, grid->dimensions);
    command->subject = kernel;
    command->may_print = executable->prints;

    /* A kernel's limit on its groups proves nothing: NVIDIA reports 256 for kernels that take 1024,
     * and programs find the real limit by trying. */
    size_t group = grid->local[0] * grid->local[1] * grid->local[2];
    command->is_doubtful |= group > max_u64(signature->group_size, signature->proven_group) ||
                            may_have_too_many_groups(grid);
    TRY(command_submit_message(command, message_of("dispatch", &map), kernel->uses, use_count));
    if (command->was_accepted)
        signature->proven_group = max_u64(signature->proven_group, group);
    return CL_SUCCESS;
}
