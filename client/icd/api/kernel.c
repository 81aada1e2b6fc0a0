/* Kernels and their arguments. */
#include "client/icd/core/kernel.h"
#include "client/icd/api/api.h"
#include "client/icd/api/image.h"

static bool have_same_parameters(const Signature *a, const Signature *b)
{
    if (!a || !b || a->parameter_count != b->parameter_count)
        return false;
    for (cl_uint i = 0; i < a->parameter_count; i++)
        if (a->parameters[i].kind != b->parameters[i].kind ||
            a->parameters[i].size != b->parameters[i].size ||
            strcmp(a->parameters[i].type_name, b->parameters[i].type_name) != 0)
            return false;
    return true;
}

/* Checks that the kernel is the same on every device for which the program is built. */
static cl_int check_definition(const Program *program, const char *name)
{
    const Signature *first = executable_find(program_first_executable(program), name);
    bool exists = false, is_uniform = true;
    for (unsigned slot = 0; slot < program->context->device_count; slot++) {
        if (!program->executables[slot])
            continue;
        const Signature *signature = executable_find(program->executables[slot], name);
        exists |= signature != NULL;
        is_uniform &= have_same_parameters(first, signature);
    }
    REQUIRE(exists, CL_INVALID_KERNEL_NAME);
    return is_uniform ? CL_SUCCESS : CL_INVALID_KERNEL_DEFINITION;
}

static cl_int create(cl_program program, const char *name, Kernel **made)
{
    REQUIRE(object_is(program, OBJECT_PROGRAM), CL_INVALID_PROGRAM);
    REQUIRE(program_first_executable(program), CL_INVALID_PROGRAM_EXECUTABLE);
    REQUIRE(name, CL_INVALID_VALUE);
    TRY(check_definition(program, name));
    return kernel_new(program, name, made);
}

cl_kernel clCreateKernel(cl_program program, const char *kernel_name, cl_int *errcode_ret)
{
    API_ENTER();
    Kernel *kernel = NULL;
    cl_int status = create(program, kernel_name, &kernel);
    return api_created(status, kernel, errcode_ret);
}

static cl_int create_all(Program *program, const Executable *executable, cl_kernel *kernels)
{
    cl_uint count = 0;
    for (cl_uint i = 0; i < executable->kernel_count; i++) {
        const char *name = executable->kernels[i].name;
        if (check_definition(program, name) == CL_SUCCESS &&
            kernel_new(program, name, &kernels[count++]) != CL_SUCCESS) {
            while (count)
                object_release(kernels[--count]);
            return CL_OUT_OF_HOST_MEMORY;
        }
    }
    return CL_SUCCESS;
}

cl_int clCreateKernelsInProgram(cl_program program, cl_uint num_kernels, cl_kernel *kernels,
                                cl_uint *num_kernels_ret)
{
    API_ENTER();
    REQUIRE(object_is(program, OBJECT_PROGRAM), CL_INVALID_PROGRAM);
    const Executable *executable = program_first_executable(program);
    REQUIRE(executable, CL_INVALID_PROGRAM_EXECUTABLE);
    cl_uint count = 0;
    for (cl_uint i = 0; i < executable->kernel_count; i++)
        count += check_definition(program, executable->kernels[i].name) == CL_SUCCESS;
    REQUIRE(!kernels || num_kernels >= count, CL_INVALID_VALUE);
    if (kernels)
        TRY(create_all(program, executable, kernels));
    if (num_kernels_ret)
        *num_kernels_ret = count;
    return CL_SUCCESS;
}

cl_kernel clCloneKernel(cl_kernel source_kernel, cl_int *errcode_ret)
{
    API_ENTER();
    Kernel *kernel = NULL;
    cl_int status = object_is(source_kernel, OBJECT_KERNEL) ? kernel_clone(source_kernel, &kernel)
                                                            : CL_INVALID_KERNEL;
    return api_created(status, kernel, errcode_ret);
}

cl_int clRetainKernel(cl_kernel kernel)
{
    return api_retain(kernel, OBJECT_KERNEL, CL_INVALID_KERNEL);
}

cl_int clReleaseKernel(cl_kernel kernel)
{
    return api_release(kernel, OBJECT_KERNEL, CL_INVALID_KERNEL);
}

static cl_int set_buffer(Kernel *kernel, cl_uint index, size_t size, const void *value)
{
    Memory *buffer = NULL;
    REQUIRE(size == sizeof(cl_mem), CL_INVALID_ARG_SIZE);
    if (value)
        memcpy(&buffer, value, sizeof(cl_mem));
    REQUIRE(!buffer || (is_buffer(buffer) && buffer->context == kernel->program->context),
            CL_INVALID_MEM_OBJECT);
    writer_u64(kernel_begin_argument(kernel, index, "memory", buffer), buffer ? buffer->id : 0);
    return kernel_end_argument(kernel, index);
}

static cl_int set_local(Kernel *kernel, cl_uint index, size_t size, const void *value)
{
    REQUIRE(!value, CL_INVALID_ARG_VALUE);
    REQUIRE(size, CL_INVALID_ARG_SIZE);
    kernel->arguments[index].local_bytes = size;
    writer_u64(kernel_begin_argument(kernel, index, "local", NULL), size);
    return kernel_end_argument(kernel, index);
}

static cl_int set_value(Kernel *kernel, cl_uint index, size_t size, const void *value)
{
    size_t wanted = kernel->signature->parameters[index].size;
    const Device *device = kernel->program->context->devices[0];
    REQUIRE(value, CL_INVALID_ARG_VALUE);
    REQUIRE(wanted ? size == wanted
                   : size && size <= device_number(device, CL_DEVICE_MAX_PARAMETER_SIZE),
            CL_INVALID_ARG_SIZE);
    writer_bin(kernel_begin_argument(kernel, index, "bytes", NULL), value, size);
    return kernel_end_argument(kernel, index);
}

cl_int clSetKernelArg(cl_kernel kernel, cl_uint arg_index, size_t arg_size, const void *arg_value)
{
    API_ENTER();
    REQUIRE(object_is(kernel, OBJECT_KERNEL), CL_INVALID_KERNEL);
    REQUIRE(arg_index < kernel->signature->parameter_count, CL_INVALID_ARG_INDEX);
    switch (kernel->signature->parameters[arg_index].kind) {
    case PARAMETER_BUFFER:
        return set_buffer(kernel, arg_index, arg_size, arg_value);
    case PARAMETER_LOCAL:
        return set_local(kernel, arg_index, arg_size, arg_value);
    case PARAMETER_IMAGE:
        return api_set_image(kernel, arg_index, arg_size, arg_value);
    case PARAMETER_SAMPLER:
        return api_set_sampler(kernel, arg_index, arg_size, arg_value);
    default:
        return set_value(kernel, arg_index, arg_size, arg_value);
    }
}

cl_int clGetKernelInfo(cl_kernel kernel, cl_kernel_info param_name, size_t param_value_size,
                       void *param_value, size_t *param_value_size_ret)
{
    API_ENTER();
    REQUIRE(object_is(kernel, OBJECT_KERNEL), CL_INVALID_KERNEL);
    Info info = {param_value_size, param_value, param_value_size_ret};
    switch (param_name) {
    case CL_KERNEL_FUNCTION_NAME:
        return info_string(info, kernel->signature->name);
    case CL_KERNEL_NUM_ARGS:
        return INFO(info, cl_uint, kernel->signature->parameter_count);
    case CL_KERNEL_REFERENCE_COUNT:
        return INFO(info, cl_uint, kernel->object.references);
    case CL_KERNEL_CONTEXT:
        return INFO(info, cl_context, kernel->program->context);
    case CL_KERNEL_PROGRAM:
        return INFO(info, cl_program, kernel->program);
    case CL_KERNEL_ATTRIBUTES:
        return info_string(info, kernel->signature->attributes);
    default:
        return CL_INVALID_VALUE;
    }
}

/* The daemon always knows a kernel's parameters. They are withheld only from a program that chose
 * its build options and did not ask for them, as other drivers do. */
static bool offers_argument_info(const Program *program)
{
    for (unsigned slot = 0; program->source && slot < program->context->device_count; slot++) {
        const char *options = program->builds[slot].options;
        if (program->executables[slot] && options && !strstr(options, "-cl-kernel-arg-info"))
            return false;
    }
    return true;
}

cl_int clGetKernelArgInfo(cl_kernel kernel, cl_uint arg_index, cl_kernel_arg_info param_name,
                          size_t param_value_size, void *param_value, size_t *param_value_size_ret)
{
    API_ENTER();
    REQUIRE(object_is(kernel, OBJECT_KERNEL), CL_INVALID_KERNEL);
    REQUIRE(arg_index < kernel->signature->parameter_count, CL_INVALID_ARG_INDEX);
    REQUIRE(offers_argument_info(kernel->program), CL_KERNEL_ARG_INFO_NOT_AVAILABLE);
    const Parameter *parameter = &kernel->signature->parameters[arg_index];
    Info info = {param_value_size, param_value, param_value_size_ret};
    switch (param_name) {
    case CL_KERNEL_ARG_ADDRESS_QUALIFIER:
        return INFO(info, cl_kernel_arg_address_qualifier, parameter->address);
    case CL_KERNEL_ARG_ACCESS_QUALIFIER:
        return INFO(info, cl_kernel_arg_access_qualifier, parameter->access);
    case CL_KERNEL_ARG_TYPE_NAME:
        return info_string(info, parameter->type_name);
    case CL_KERNEL_ARG_TYPE_QUALIFIER:
        return INFO(info, cl_kernel_arg_type_qualifier, parameter->qualifiers);
    case CL_KERNEL_ARG_NAME:
        return info_string(info, parameter->name);
    default:
        return CL_INVALID_VALUE;
    }
}

/* A NULL device stands for the kernel's only one. */
static bool find_instance(const Kernel *kernel, const Device *device, unsigned *slot)
{
    const Context *context = kernel->program->context;
    unsigned matches = 0;
    for (unsigned i = 0; i < context->device_count; i++) {
        if (kernel->instances[i].signature && (!device || device == context->devices[i])) {
            *slot = i;
            matches++;
        }
    }
    return matches == 1;
}

cl_int clGetKernelWorkGroupInfo(cl_kernel kernel, cl_device_id device,
                                cl_kernel_work_group_info param_name, size_t param_value_size,
                                void *param_value, size_t *param_value_size_ret)
{
    API_ENTER();
    unsigned slot = 0;
    REQUIRE(object_is(kernel, OBJECT_KERNEL), CL_INVALID_KERNEL);
    REQUIRE(find_instance(kernel, device, &slot), CL_INVALID_DEVICE);
    const Signature *signature = kernel->instances[slot].signature;
    Info info = {param_value_size, param_value, param_value_size_ret};
    switch (param_name) {
    case CL_KERNEL_WORK_GROUP_SIZE:
        return INFO(info, size_t, signature->group_size);
    case CL_KERNEL_COMPILE_WORK_GROUP_SIZE:
        return info_bytes(info, signature->required_group, sizeof signature->required_group);
    case CL_KERNEL_LOCAL_MEM_SIZE:
        return INFO(info, cl_ulong, kernel_local_bytes(kernel, slot));
    case CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE:
        return INFO(info, size_t, signature->group_multiple);
    case CL_KERNEL_PRIVATE_MEM_SIZE:
        return INFO(info, cl_ulong, signature->private_bytes);
    default:
        return CL_INVALID_VALUE;
    }
}
