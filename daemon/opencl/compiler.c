#include "daemon/opencl/compiler.h"

#include <fnmatch.h>
#include <stdlib.h>

#include "daemon/opencl/driver.h"
#include "proto/checked.h"

#define LOG_BYTES_MAX KIB(256)

static bool is_noise(const char *line)
{
    static const char *const patterns[] = {
        "* is a kernel, so overriding noinline attribute.*",
        "Compilation started",
        "Compilation done",
        "Linking started",
        "Linking done",
        "Device build started",
        "Device build done",
        "Options used by backend compiler:*",
        "Kernel \"*\" was *vectorized*",
        "Done.",
    };
    for (size_t i = 0; i < COUNT_OF(patterns); i++)
        if (fnmatch(patterns[i], line, 0) == 0)
            return true;
    return false;
}

static void drop_noise(char *log)
{
    char *kept = log;
    for (char *rest = log, *line; (line = strsep(&rest, "\n"));) {
        if (is_noise(line))
            continue;
        size_t length = strlen(line);
        kept = (char *)memmove(kept, line, length) + length;
        if (rest)
            *kept++ = '\n';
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
    if (device_has_quirk(&device->info, QUIRK_NOISY_BUILD_LOG))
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
