#include "daemon/opencl/compiler.h"

#include <stdio.h>
#include <stdlib.h>

#include "daemon/opencl/driver.h"
#include "proto/checked.h"

#define LOG_BYTES_MAX KIB(256)

static char *fetch_log(const Device *device, cl_program program)
{
    size_t size = 0;
    clGetProgramBuildInfo(program, device->id, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *whole = calloc(1, size + 1);
    if (!whole)
        return NULL;
    clGetProgramBuildInfo(program, device->id, CL_PROGRAM_BUILD_LOG, size, whole, NULL);
    char *log = strndup(whole + strspn(whole, " \n"), LOG_BYTES_MAX);
    free(whole);
    return log;
}

static DeviceProgram *finish_build(Device *device, cl_program program, const char *options,
                                   char **log, Error *error)
{
    cl_int status = clBuildProgram(program, 1, &device->id, options, NULL, NULL);
    if (log)
        *log = fetch_log(device, program);
    if (driver_check(status, "the build", error))
        return program;
    /* Whatever status a compiler picks for a bad source, the context is unharmed. */
    if (error->code != ERROR_OUT_OF_MEMORY && error->code != ERROR_UNSUPPORTED)
        error->code = ERROR_BUILD_FAILED;
    clReleaseProgram(program);
    return NULL;
}

DeviceProgram *compiler_build(Device *device, Text source, const char *options, char **log,
                              Error *error)
{
    /* To OpenCL a length of 0 means "terminated". */
    source = source.length ? source : text_of("\n");
    char *full_options;
    if (asprintf(&full_options, "-cl-kernel-arg-info %s", options) < 0) {
        error_format(error, ERROR_OUT_OF_MEMORY, "the host is out of memory");
        return NULL;
    }
    cl_int status;
    cl_program program =
        clCreateProgramWithSource(device->context, 1, &source.chars, &source.length, &status);
    if (driver_check(status, "clCreateProgramWithSource", error))
        program = finish_build(device, program, full_options, log, error);
    free(full_options);
    return program;
}

DeviceProgram *compiler_load(Device *device, Text binary, const char *options, Error *error)
{
    cl_int status;
    const unsigned char *bytes = (const unsigned char *)binary.chars;
    cl_program program = clCreateProgramWithBinary(device->context, 1, &device->id, &binary.length,
                                                   &bytes, NULL, &status);
    if (!driver_check(status, "clCreateProgramWithBinary", error))
        return NULL;
    return finish_build(device, program, options, NULL, error);
}

bool compiler_save(DeviceProgram *program, Writer *binary)
{
    size_t size = 0;
    clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL);
    unsigned char *bytes = size ? calloc(1, size) : NULL;
    bool saved = bytes && clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof bytes, &bytes,
                                           NULL) == CL_SUCCESS;
    if (saved)
        writer_raw(binary, bytes, size);
    free(bytes);
    return saved && !binary->failed;
}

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
    parameter->is_const = (qualifiers & CL_KERNEL_ARG_TYPE_CONST) ||
                          parameter->space == SPACE_CONSTANT ||
                          access == CL_KERNEL_ARG_ACCESS_READ_ONLY;
    if (access != CL_KERNEL_ARG_ACCESS_NONE)
        parameter->kind = TYPE_IMAGE;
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
    return true;
}

bool compiler_describe(DeviceProgram *program, Signatures *signatures, Error *error)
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

void compiler_release(DeviceProgram *program)
{
    if (program)
        clReleaseProgram(program);
}
