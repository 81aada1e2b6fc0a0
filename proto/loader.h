/* The variables by which the OpenCL loader chooses its drivers.
 *
 * `clmux exec` points them at clmux's own driver, and keeps their earlier values under other names.
 * A daemon that inherits this environment needs the real drivers, so it puts those values back. */
#pragma once

#include <stdbool.h>
#include <string.h>

#define LOADER_DRIVER_FILE "libclmux-opencl.so"

/* ocl-icd takes a library in OCL_ICD_VENDORS as its only driver. Khronos's loader wants a folder
 * there, so it finds none, and adds the library from OCL_ICD_FILENAMES. */
static const struct {
    const char *name, *saved_as;
} loader_variables[] = {{"OCL_ICD_VENDORS", "CLMUX_SAVED_OCL_ICD_VENDORS"},
                        {"OCL_ICD_FILENAMES", "CLMUX_SAVED_OCL_ICD_FILENAMES"}};

/* Whether a variable's value, which may be NULL, names clmux's driver and no other. */
static inline bool loader_names_only_clmux(const char *value)
{
    const char *file = value && !strchr(value, ':') ? strrchr(value, '/') : NULL;
    return file && strcmp(file + 1, LOADER_DRIVER_FILE) == 0;
}
