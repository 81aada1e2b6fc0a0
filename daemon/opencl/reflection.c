#include "daemon/opencl/reflection.h"

#include <stdio.h>
#include <stdlib.h>

#include "daemon/opencl/compiler.h"
#include "daemon/opencl/driver.h"
#include "daemon/opencl/type_probe.h"

/* Given to a kernel that has no parameter, in a build that is only looked at. */
#define PLACEHOLDER "clmux_placeholder"

static void query_name(cl_kernel kernel, cl_uint index, cl_kernel_arg_info what, char *out,
                       size_t size)
{
    char whole[1024] = "?";
    clGetKernelArgInfo(kernel, index, what, sizeof whole, whole, NULL);
    text_escape(out, size, text_of(whole));
}

static bool describe_parameter(cl_kernel kernel, cl_uint index, Parameter *parameter, Error *error)
{
    cl_kernel_arg_address_qualifier space = 0;
    cl_kernel_arg_access_qualifier access = CL_KERNEL_ARG_ACCESS_NONE;
    cl_kernel_arg_type_qualifier qualifiers = 0;
    cl_int status = clGetKernelArgInfo(kernel, index, CL_KERNEL_ARG_ADDRESS_QUALIFIER, sizeof space,
                                       &space, NULL);
    if (!driver_check(status, "reading a kernel's signature", error))
        return false;
    clGetKernelArgInfo(kernel, index, CL_KERNEL_ARG_ACCESS_QUALIFIER, sizeof access, &access, NULL);
    clGetKernelArgInfo(kernel, index, CL_KERNEL_ARG_TYPE_QUALIFIER, sizeof qualifiers, &qualifiers,
                       NULL);
    query_name(kernel, index, CL_KERNEL_ARG_NAME, parameter->name, sizeof parameter->name);
    query_name(kernel, index, CL_KERNEL_ARG_TYPE_NAME, parameter->type, sizeof parameter->type);

    parameter->space = space == CL_KERNEL_ARG_ADDRESS_GLOBAL     ? SPACE_GLOBAL
                       : space == CL_KERNEL_ARG_ADDRESS_CONSTANT ? SPACE_CONSTANT
                       : space == CL_KERNEL_ARG_ADDRESS_LOCAL    ? SPACE_LOCAL
                                                                 : SPACE_PRIVATE;
    parameter->is_const =
        (qualifiers & CL_KERNEL_ARG_TYPE_CONST) || parameter->space == SPACE_CONSTANT;
    if (access != CL_KERNEL_ARG_ACCESS_NONE) {
        parameter->kind = TYPE_IMAGE;
        parameter->is_const = access == CL_KERNEL_ARG_ACCESS_READ_ONLY;
    }
    parameter_classify(parameter);
    return true;
}

static bool describe_kernel(cl_kernel kernel, Signatures *all, Signature *signature, Error *error)
{
    cl_uint count = 0;
    clGetKernelInfo(kernel, CL_KERNEL_NUM_ARGS, sizeof count, &count, NULL);
    if (clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, sizeof signature->name, signature->name,
                        NULL) != CL_SUCCESS)
        return error_set(error, ERROR_TOO_LARGE, "a kernel's name is longer than %d bytes",
                         KERNEL_NAME_SIZE - 1);
    if (count > KERNEL_PARAMETERS_MAX)
        return error_set(error, ERROR_TOO_LARGE,
                         "kernel %s has %u parameters, past the limit of %d; use a struct",
                         text_quote(text_of(signature->name)).chars, count, KERNEL_PARAMETERS_MAX);

    Parameter *grown =
        reallocarray(all->parameters, all->parameter_count + count + 1, sizeof *grown);
    if (!grown)
        return error_set(error, ERROR_OUT_OF_MEMORY, "the host is out of memory");
    all->parameters = grown;
    signature->first_parameter = all->parameter_count;
    signature->parameter_count = count;
    memset(grown + all->parameter_count, 0, count * sizeof *grown);
    for (cl_uint i = 0; i < count; i++)
        if (!describe_parameter(kernel, i, &grown[all->parameter_count++], error))
            return false;
    if (count == 1 && strcmp(grown[all->parameter_count - 1].name, PLACEHOLDER) == 0) {
        signature->parameter_count = 0;
        all->parameter_count--;
    }
    return true;
}

static bool describe_program(DeviceProgram *program, Signatures *signatures, Error *error)
{
    cl_uint count = 0;
    if (!driver_check(clCreateKernelsInProgram(program, 0, NULL, &count), "listing kernels", error))
        return false;
    if (count == 0)
        return true;

    cl_kernel *kernels = calloc(count, sizeof(cl_kernel));
    signatures->kernels = calloc(count, sizeof *signatures->kernels);
    bool described = kernels && signatures->kernels
                         ? driver_check(clCreateKernelsInProgram(program, count, kernels, NULL),
                                        "creating kernels", error)
                         : error_set(error, ERROR_OUT_OF_MEMORY, "the host is out of memory");
    signatures->kernel_count = described ? count : 0;
    for (cl_uint i = 0; i < signatures->kernel_count; i++) {
        described =
            described && describe_kernel(kernels[i], signatures, &signatures->kernels[i], error);
        clReleaseKernel(kernels[i]);
    }
    free(kernels);
    return described;
}

static DeviceProgram *build_described(Device *device, Text source, const char *options, char **log,
                                      Signatures *signatures, Error *error)
{
    char *full_options;
    if (asprintf(&full_options, "-cl-kernel-arg-info %s", options) < 0) {
        error_format(error, ERROR_OUT_OF_MEMORY, "the host is out of memory");
        return NULL;
    }
    DeviceProgram *program = compiler_build(device, source, full_options, log, error);
    free(full_options);
    if (program && describe_program(program, signatures, error))
        return program;
    compiler_release(program);
    return NULL;
}

/* A macro for each kernel without parameters, which gives it one. */
static void write_placeholder_macros(DeviceProgram *program, Writer *code)
{
    cl_uint count = 0;
    clCreateKernelsInProgram(program, 0, NULL, &count);
    cl_kernel *kernels = calloc(count + 1, sizeof(cl_kernel));
    if (!kernels || clCreateKernelsInProgram(program, count, kernels, NULL) != CL_SUCCESS)
        count = 0;
    for (cl_uint i = 0; i < count; i++) {
        char name[KERNEL_NAME_SIZE] = "", macro[3 * KERNEL_NAME_SIZE] = "";
        cl_uint parameters = 0;
        clGetKernelInfo(kernels[i], CL_KERNEL_FUNCTION_NAME, sizeof name, name, NULL);
        clGetKernelInfo(kernels[i], CL_KERNEL_NUM_ARGS, sizeof parameters, &parameters, NULL);
        clReleaseKernel(kernels[i]);
        if (parameters == 0)
            text_append(macro, sizeof macro, "#define %s(none) %s(int " PLACEHOLDER ")\n", name,
                        name);
        writer_raw(code, macro, strlen(macro));
    }
    free(kernels);
}

/* Asked to describe a kernel without parameters, NVIDIA's compiler writes PTX that its assembler
 * refuses. So the program that runs is built without descriptions, and an amended one with them. */
static DeviceProgram *build_twice(Device *device, Text source, const char *options, char **log,
                                  Signatures *signatures, Error *error)
{
    free(*log);
    *log = NULL;
    DeviceProgram *program = compiler_build(device, source, options, log, error);
    if (!program)
        return NULL;
    Writer code = {0};
    write_placeholder_macros(program, &code);
    writer_raw(&code, source.chars, source.length);
    DeviceProgram *amended = NULL;
    if (code.failed)
        error_format(error, ERROR_OUT_OF_MEMORY, "the host is out of memory");
    else
        amended = build_described(device, (Text){code.bytes, code.length}, options, NULL,
                                  signatures, error);
    writer_deinit(&code);
    compiler_release(amended ? amended : program);
    return amended ? program : NULL;
}

DeviceProgram *reflection_build(Device *device, Text source, const char *options, char **log,
                                Signatures *signatures, Error *error)
{
    DeviceProgram *program = build_described(device, source, options, log, signatures, error);
    if (!program && error->code == ERROR_BUILD_FAILED && *log && strstr(*log, "ptx input"))
        program = build_twice(device, source, options, log, signatures, error);
    if (program)
        type_probe_resolve(device, source, options, signatures);
    return program;
}
