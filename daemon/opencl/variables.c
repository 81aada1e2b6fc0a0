#include "daemon/opencl/variables.h"

#include <stdlib.h>
#include <string.h>

#include "daemon/opencl/compiler.h"
#include "daemon/opencl/driver.h"

/* CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE, which the headers of OpenCL 1.2 do not have. */
#define VARIABLES_SIZE_QUERY 0x1185

static const char *const languages[VARIABLE_LANGUAGES] = {"-cl-std=CL2.0 ", "-cl-std=CL3.0 "};

/* It has a variable of each kind, and neither is as large as TRIAL_BYTES by itself. */
static const char trial[] = "global int outer[64];\n"
                            "kernel void count(global int *x)\n"
                            "{\n"
                            "    static int inner[64];\n"
                            "    x[0] = outer[x[1]]++ + inner[x[2]]++;\n"
                            "}\n";
#define TRIAL_BYTES 512

/* Clang's words for a language without such variables. A trial that fails in any other way, as on a
 * full disk, proves nothing. */
#define REFUSAL "must reside in constant address space"

/* False if the driver does not answer. */
static bool ask_size(const Device *device, cl_program program, size_t *bytes)
{
    return clGetProgramBuildInfo(program, device->id, VARIABLES_SIZE_QUERY, sizeof *bytes, bytes,
                                 NULL) == CL_SUCCESS;
}

static VariableSupport try_language(Device *device, const char *language)
{
    Error ignored;
    char *log = NULL;
    cl_program program = compiler_build(device, text_of(trial), language, &log, &ignored);
    VariableSupport support = VARIABLES_UNTRIED;
    size_t bytes = 0;
    if (program)
        support = ask_size(device, program, &bytes) && bytes >= TRIAL_BYTES ? VARIABLES_COUNTED
                                                                            : VARIABLES_UNCOUNTED;
    else if (log && strstr(log, REFUSAL))
        support = VARIABLES_REFUSED;
    compiler_release(program);
    free(log);
    return support;
}

bool variables_may_exist(Device *device, DeviceProgram *program, const char *flags)
{
    size_t i = 0;
    while (i < VARIABLE_LANGUAGES && strncmp(flags, languages[i], strlen(languages[i])) != 0)
        i++;
    if (i == VARIABLE_LANGUAGES)
        return true;
    VariableSupport support = atomic_load(&device->variable_support[i]);
    if (support == VARIABLES_UNTRIED) {
        support = try_language(device, languages[i]);
        atomic_store(&device->variable_support[i], support);
    }
    if (support == VARIABLES_REFUSED)
        return false;
    size_t bytes = 0;
    return support != VARIABLES_COUNTED || !ask_size(device, program, &bytes) || bytes != 0;
}
