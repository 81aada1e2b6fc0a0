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
        "remark: <unknown>:0:0: *",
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

/* Takes over the program, which a failed link may not have made. */
static DeviceProgram *conclude(Device *device, cl_program program, cl_int status, const char *step,
                               char **log, Error *error)
{
    if (log) {
        free(*log);
        *log = program ? fetch_log(device, program) : NULL;
    }
    if (driver_check(status, step, error))
        return program;
    /* Whatever status a compiler picks for a bad source, the context is unharmed. */
    if (error->code != ERROR_OUT_OF_MEMORY && error->code != ERROR_UNSUPPORTED)
        error->code = ERROR_BUILD_FAILED;
    compiler_release(program);
    return NULL;
}

static cl_program create_from_source(Device *device, Text source, Error *error)
{
    /* To OpenCL a length of 0 means "terminated". */
    source = source.length ? source : text_of("\n");
    cl_int status;
    cl_program program =
        clCreateProgramWithSource(device->context, 1, &source.chars, &source.length, &status);
    return driver_check(status, "clCreateProgramWithSource", error) ? program : NULL;
}

/* The options as the driver gets them, for the caller to free. NULL if the host has no memory. */
static char *adapt_options(const Device *device, const char *options)
{
    static const char wanted[] = "-cl-std=CL2.0", offered[] = "-cl-std=CL3.0";
    char *adapted = strdup(options);
    if (adapted && device_has_quirk(&device->info, QUIRK_FALSE_OPENCL_C_2))
        for (char *at = adapted; (at = strstr(at, wanted)); at++)
            if (at == adapted || at[-1] == ' ')
                memcpy(at, offered, sizeof offered - 1);
    return adapted;
}

static DeviceProgram *finish_build(Device *device, cl_program program, const char *options,
                                   char **log, Error *error)
{
    char *adapted = adapt_options(device, options);
    cl_int status = adapted ? clBuildProgram(program, 1, &device->id, adapted, NULL, NULL)
                            : CL_OUT_OF_HOST_MEMORY;
    free(adapted);
    return conclude(device, program, status, "the build", log, error);
}

DeviceProgram *compiler_build(Device *device, Text source, const char *options, char **log,
                              Error *error)
{
    cl_program program = create_from_source(device, source, error);
    return program ? finish_build(device, program, options, log, error) : NULL;
}

static DeviceProgram *compile(Device *device, Text source, const char *options, char **log,
                              Error *error)
{
    cl_program program = create_from_source(device, source, error);
    if (!program)
        return NULL;
    char *adapted = adapt_options(device, options);
    cl_int status =
        adapted ? clCompileProgram(program, 1, &device->id, adapted, 0, NULL, NULL, NULL, NULL)
                : CL_OUT_OF_HOST_MEMORY;
    free(adapted);
    return conclude(device, program, status, "the compile", log, error);
}

/* Builds or compiles the units from `first` up to `end` as one source. */
static DeviceProgram *translate(const Compilation *compilation, const Amendment *amendment,
                                size_t first, size_t end, bool builds, char **log, Error *error)
{
    Writer source = {0}, options = {0};
    writer_append(&source, amendment->prefix);
    for (size_t i = first; i < end; i++) {
        writer_append(&source, compilation->units[i].source);
        if (i == amendment->suffixed_unit)
            writer_append(&source, amendment->suffix);
    }
    writer_format(&options, "%s%s%c", amendment->omits_descriptions ? "" : "-cl-kernel-arg-info ",
                  compilation->units[first].options, '\0');
    DeviceProgram *program = NULL;
    if (source.failed || options.failed)
        error_format(error, ERROR_OUT_OF_MEMORY, "the host is out of memory");
    else
        program = (builds ? compiler_build : compile)(compilation->device, writer_contents(&source),
                                                      options.bytes, log, error);
    writer_deinit(&source);
    writer_deinit(&options);
    return program;
}

static DeviceProgram *link_units(const Compilation *compilation, const Amendment *amendment,
                                 char **log, Error *error)
{
    Device *device = compilation->device;
    cl_program *objects = calloc(compilation->unit_count, sizeof(cl_program)), linked = NULL;
    if (!objects) {
        error_format(error, ERROR_OUT_OF_MEMORY, "the host is out of memory");
        return NULL;
    }
    bool can_share = !device_has_quirk(&device->info, QUIRK_LOCKING_LINK);
    size_t count = 0;
    for (; count < compilation->unit_count; count++) {
        cl_program ready = can_share ? compilation->units[count].object : NULL;
        bool is_amended = amendment->prefix.length || amendment->omits_descriptions ||
                          (amendment->suffix.length && count == amendment->suffixed_unit);
        if (ready && !is_amended && clRetainProgram(ready) == CL_SUCCESS)
            objects[count] = ready;
        else if (!(objects[count] =
                       translate(compilation, amendment, count, count + 1, false, log, error)))
            break;
    }
    if (count == compilation->unit_count) {
        cl_int status;
        /* Given even empty options, PoCL would no longer describe the parameters. */
        const char *options = compilation->goal == GOAL_LINK_LIBRARY ? "-create-library" : NULL;
        linked = clLinkProgram(device->context, 1, &device->id, options, (cl_uint)count, objects,
                               NULL, NULL, &status);
        linked = conclude(device, linked, status, "the link", log, error);
    }
    while (count)
        clReleaseProgram(objects[--count]);
    free((void *)objects);
    return linked;
}

DeviceProgram *compiler_make(const Compilation *compilation, const Amendment *amendment, char **log,
                             Error *error)
{
    BuildGoal goal = compilation->goal;
    if (goal_is_link(goal))
        return link_units(compilation, amendment, log, error);
    return translate(compilation, amendment, 0, compilation->unit_count, goal == GOAL_BUILD, log,
                     error);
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
