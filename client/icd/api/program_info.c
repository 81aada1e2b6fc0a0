/* What a program says about itself and about its builds. */
#include "client/icd/api/api.h"
#include "client/icd/core/program.h"

static cl_int describe_devices(const Program *program, Info info)
{
    cl_device_id devices[DEVICES_MAX];
    for (unsigned i = 0; i < program->devices.count; i++)
        devices[i] = program->context->devices[program->devices.slots[i]];
    return info_bytes(info, (const void *)devices, program->devices.count * sizeof(cl_device_id));
}

static cl_int fetch_binaries(Program *program)
{
    cl_int status = CL_SUCCESS;
    program->readers++;
    for (unsigned i = 0; !status && !program->is_building && i < program->devices.count; i++)
        status = program_fetch_binary(program, program->devices.slots[i]);
    program->readers--;
    return status;
}

static cl_int describe_binary_sizes(Program *program, Info info)
{
    size_t sizes[DEVICES_MAX];
    TRY(info.value ? fetch_binaries(program) : CL_SUCCESS);
    for (unsigned i = 0; i < program->devices.count; i++)
        sizes[i] = clmux_value_length(program->builds[program->devices.slots[i]].binary);
    return info_bytes(info, sizes, program->devices.count * sizeof *sizes);
}

/* The value is an array of the caller's own pointers, which say where each binary goes. */
static cl_int copy_binaries(Program *program, Info info)
{
    unsigned char **targets = (unsigned char **)info.value;
    size_t size = program->devices.count * sizeof *targets;
    REQUIRE(!targets || info.size >= size, CL_INVALID_VALUE);
    TRY(targets ? fetch_binaries(program) : CL_SUCCESS);
    for (unsigned i = 0; targets && i < program->devices.count; i++) {
        const clmux_value *binary = program->builds[program->devices.slots[i]].binary;
        if (targets[i] && binary)
            memcpy(targets[i], clmux_value_string(binary), clmux_value_length(binary));
    }
    if (info.size_ret)
        *info.size_ret = size;
    return CL_SUCCESS;
}

static cl_int describe_kernel_names(const Executable *executable, Info info)
{
    Writer names = {0};
    for (cl_uint i = 0; i < executable->kernel_count; i++)
        writer_format(&names, "%s%s", i ? ";" : "", executable->kernels[i].name);
    writer_raw(&names, "", 1);
    cl_int status = names.failed ? CL_OUT_OF_HOST_MEMORY : info_string(info, names.bytes);
    writer_deinit(&names);
    return status;
}

static cl_int describe_program(Program *program, cl_program_info name, Info info)
{
    const Executable *executable = program_first_executable(program);
    switch (name) {
    case CL_PROGRAM_REFERENCE_COUNT:
        return INFO(info, cl_uint, program->object.references);
    case CL_PROGRAM_CONTEXT:
        return INFO(info, cl_context, program->context);
    case CL_PROGRAM_NUM_DEVICES:
        return INFO(info, cl_uint, program->devices.count);
    case CL_PROGRAM_DEVICES:
        return describe_devices(program, info);
    case CL_PROGRAM_SOURCE:
        return info_string(info, program->source ? program->source : "");
    case CL_PROGRAM_IL:
        return info_bytes(info, NULL, 0);
    case CL_PROGRAM_BINARY_SIZES:
        return describe_binary_sizes(program, info);
    case CL_PROGRAM_BINARIES:
        return copy_binaries(program, info);
    case CL_PROGRAM_NUM_KERNELS:
        REQUIRE(executable, CL_INVALID_PROGRAM_EXECUTABLE);
        return INFO(info, size_t, executable->kernel_count);
    case CL_PROGRAM_KERNEL_NAMES:
        REQUIRE(executable, CL_INVALID_PROGRAM_EXECUTABLE);
        return describe_kernel_names(executable, info);
    case CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT:
    case CL_PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT:
        return INFO(info, cl_bool, CL_FALSE);
    default:
        return CL_INVALID_VALUE;
    }
}

cl_int clGetProgramInfo(cl_program program, cl_program_info param_name, size_t param_value_size,
                        void *param_value, size_t *param_value_size_ret)
{
    API_ENTER();
    REQUIRE(object_is(program, OBJECT_PROGRAM), CL_INVALID_PROGRAM);
    cl_int status = describe_program(object_hold(program), param_name,
                                     (Info){param_value_size, param_value, param_value_size_ret});
    object_drop(program);
    return status;
}

cl_int clGetProgramBuildInfo(cl_program program, cl_device_id device,
                             cl_program_build_info param_name, size_t param_value_size,
                             void *param_value, size_t *param_value_size_ret)
{
    API_ENTER();
    unsigned slot;
    REQUIRE(object_is(program, OBJECT_PROGRAM), CL_INVALID_PROGRAM);
    REQUIRE(context_find_slot(program->context, device, &slot) &&
                slot_list_has(&program->devices, slot),
            CL_INVALID_DEVICE);
    const Build *build = &program->builds[slot];
    Info info = {param_value_size, param_value, param_value_size_ret};
    switch (param_name) {
    case CL_PROGRAM_BUILD_STATUS:
        return INFO(info, cl_build_status, build->status);
    case CL_PROGRAM_BUILD_OPTIONS:
        return info_string(info, build->options ? build->options : "");
    case CL_PROGRAM_BUILD_LOG:
        return info_string(info, build->log ? build->log : "");
    case CL_PROGRAM_BINARY_TYPE:
        return INFO(info, cl_program_binary_type, build->type);
    case CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE:
        return INFO(info, size_t, 0);
    default:
        return CL_INVALID_VALUE;
    }
}
