#include "daemon/opencl/registry.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdarg.h>
#include <stdlib.h>

#include "daemon/common/log.h"
#include "daemon/opencl/driver.h"

#define SYSTEM_VENDORS "/etc/OpenCL/vendors"

typedef void *FindFunction(const char *name);
typedef cl_int ListPlatforms(cl_uint room, cl_platform_id *platforms, cl_uint *count);

/* `clmux doctor` reads the lines that this file logs, to explain a daemon that does not start. */
static Registry registry;
static void *libraries[REGISTERED_DRIVERS_MAX];

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

PRINTF_LIKE(3, 4)
static void note_problem(RegisteredDriver *driver, const char *fix, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(driver->problem, sizeof driver->problem, format, arguments);
    va_end(arguments);
    driver->fix = fix;
}

static RegisteredDriver *add_entry(const char *library, const char *source)
{
    if (registry.count == REGISTERED_DRIVERS_MAX)
        return NULL;
    RegisteredDriver *driver = &registry.items[registry.count++];
    text_escape(driver->library, sizeof driver->library, text_of(library));
    text_escape(driver->source, sizeof driver->source, text_of(source));
    return driver;
}

/* The library stays open for good. If the loader could unload one that has no devices, opening it
 * again here would run its constructors twice, which LLVM answers by aborting. */
static void add_library(const char *library, const char *source)
{
    /* clmux's own driver is a client of the daemon, and offers nothing inside it. */
    if (fnmatch("libclmux*", basename(library), 0) == 0)
        return;
    RegisteredDriver *driver = add_entry(library, source);
    if (!driver)
        return;
    log_debug("loading the driver %s", library);
    libraries[driver - registry.items] = dlopen(library, RTLD_LAZY | RTLD_LOCAL);
    if (!libraries[driver - registry.items])
        note_problem(driver,
                     "reinstall or unregister that driver; if the file exists, give its folder to "
                     "the daemon's --sandbox-path and let the daemon's user read it",
                     "does not load: %s", dlerror());
}

static void add_icd_file(const char *path)
{
    Path library = {""};
    FILE *file = fopen(path, "re");
    const char *trouble = file ? "it is empty" : strerror(errno);
    if (file && fgets(library.chars, sizeof library.chars, file))
        library.chars[strcspn(library.chars, "\r\n")] = '\0';
    if (file)
        fclose(file);

    RegisteredDriver *driver;
    if (library.chars[0])
        add_library(library.chars, path);
    else if ((driver = add_entry("", path)))
        note_problem(driver, "make that file readable, with the driver's library as its one line",
                     "cannot be read: %s", trouble);
}

static int is_icd_file(const struct dirent *entry)
{
    return fnmatch("*.icd", entry->d_name, 0) == 0;
}

static bool add_folder(const char *folder)
{
    struct dirent **entries;
    int count = scandir(folder, &entries, is_icd_file, alphasort);
    if (count < 0)
        return false;
    const char *separator = folder[strlen(folder) - 1] == '/' ? "" : "/";
    for (int i = 0; i < count; i++) {
        Path path;
        if (path_format(&path, "%s%s%s", folder, separator, entries[i]->d_name))
            add_icd_file(path.chars);
        free(entries[i]);
    }
    free(entries);
    return true;
}

/* Looks wherever either of the two loaders does, ocl-icd or Khronos's. */
static void add_registered(void)
{
    Path path;
    const char *names = variable("OCL_ICD_FILENAMES");
    path_format(&path, "%s", names ? names : "");
    for (char *rest = path.chars, *name; (name = strsep(&rest, ":"));)
        if (*name)
            add_library(name, "OCL_ICD_FILENAMES");

    const char *folder = variable("OPENCL_VENDOR_PATH"), *chosen = variable("OCL_ICD_VENDORS");
    folder = folder ? folder : SYSTEM_VENDORS;
    if (add_folder(chosen ? chosen : folder) || !chosen)
        return;
    if (fnmatch("*.icd", chosen, 0) != 0)
        add_library(chosen, "OCL_ICD_VENDORS");
    else if (strchr(chosen, '/'))
        add_icd_file(chosen);
    else if (path_format(&path, "%s/%s", folder, chosen))
        add_icd_file(path.chars);
}

static ListPlatforms *find_platform_list(void *library)
{
    FindFunction *find =
        __extension__(FindFunction *) dlsym(library, "clGetExtensionFunctionAddress");
    return find ? __extension__(ListPlatforms *) find("clIcdGetPlatformIDsKHR") : NULL;
}

static const char *fix_for_no_devices(const char *library)
{
    if (strcasestr(library, "rusticl"))
        return "Mesa offers only what RUSTICL_ENABLE names in the daemon's environment, such as "
               "RUSTICL_ENABLE=radeonsi, iris, nouveau or llvmpipe";
    return "if this host has such a device, load its kernel module and let the daemon's user open "
           "its files in /dev";
}

static void count_devices(RegisteredDriver *driver, void *library, const cl_platform_id *offered,
                          cl_uint offered_count)
{
    ListPlatforms *list = find_platform_list(library);
    if (!list) {
        note_problem(driver, "reinstall or unregister it", "is no OpenCL driver");
        return;
    }
    cl_platform_id own[PLATFORMS_MAX] = {0};
    cl_uint own_count = 0;
    if (list(0, NULL, &own_count) != CL_SUCCESS || !own_count ||
        list(own_count < PLATFORMS_MAX ? own_count : PLATFORMS_MAX, own, NULL) != CL_SUCCESS)
        own_count = 0;

    bool is_offered = false;
    for (cl_uint i = 0; i < own_count && i < PLATFORMS_MAX; i++) {
        for (cl_uint j = 0; j < offered_count && j < PLATFORMS_MAX; j++) {
            cl_uint count = 0;
            if (own[i] != offered[j])
                continue;
            is_offered = true;
            if (clGetDeviceIDs(own[i], CL_DEVICE_TYPE_ALL, 0, NULL, &count) == CL_SUCCESS)
                driver->devices += count;
            break;
        }
    }
    if (own_count && !is_offered)
        note_problem(driver, "name it in a file that ends in .icd, in " SYSTEM_VENDORS,
                     "loads, but the ICD loader passes it over");
    else if (!driver->devices)
        note_problem(driver, fix_for_no_devices(driver->library), "loads, but has no devices");
}

void registry_load(void)
{
    add_registered();
    log_debug("the drivers are loaded");
    cl_platform_id offered[PLATFORMS_MAX];
    cl_uint count = 0;
    if (clGetPlatformIDs(PLATFORMS_MAX, offered, &count) != CL_SUCCESS)
        count = 0;
    for (uint32_t i = 0; i < registry.count; i++)
        if (libraries[i])
            count_devices(&registry.items[i], libraries[i], offered, count);
}

const Registry *registry_get(void)
{
    return &registry;
}

void registry_log_problems(void)
{
    for (uint32_t i = 0; i < registry.count; i++) {
        const RegisteredDriver *driver = &registry.items[i];
        /* Distributions install drivers for hardware that a host may never have. */
        if (driver->fix)
            log_write(libraries[i] ? LOG_LEVEL_INFO : LOG_LEVEL_WARNING,
                      "the driver %s%sin %s %s; fix: %s", driver->library,
                      driver->library[0] ? " " : "", driver->source, driver->problem, driver->fix);
    }
}
