#include "daemon/opencl/compiler.h"

#include <stdlib.h>

#include "daemon/opencl/driver.h"
#include "proto/checked.h"

#define LOG_BYTES_MAX KIB(256)

/* NVIDIA says this of every kernel, and there is nothing that its author could do about it. */
static void drop_noise(char *log)
{
    static const char noise[] = " is a kernel, so overriding noinline attribute.";
    char *kept = log;
    for (const char *line = log; *line;) {
        size_t length = strcspn(line, "\n");
        length += line[length] == '\n';
        if (!memmem(line, length, noise, strlen(noise)))
            kept = (char *)memmove(kept, line, length) + length;
        line += length;
    }
    *kept = '\0';
}

static char *fetch_log(const Device *device, cl_program program)
{
    size_t size = 0;
    clGetProgramBuildInfo(program, device->id, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *whole = calloc(1, size + 1);
    if (!whole)
        return NULL;
    clGetProgramBuildInfo(program, device->id, CL_PROGRAM_BUILD_LOG, size, whole, NULL);
    drop_noise(whole);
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
    cl_int status;
    cl_program program =
        clCreateProgramWithSource(device->context, 1, &source.chars, &source.length, &status);
    if (driver_check(status, "clCreateProgramWithSource", error))
        program = finish_build(device, program, options, log, error);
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

void compiler_release(DeviceProgram *program)
{
    if (program)
        clReleaseProgram(program);
}
