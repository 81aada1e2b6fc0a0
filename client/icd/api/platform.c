/* The platform, and the three functions by which a loader finds it. */
#include "client/icd/api/platform.h"
#include "client/icd/api/api.h"

#define EXPORTED __attribute__((visibility("default")))

Platform *api_platform(cl_platform_id platform)
{
    if (!platform)
        return platform_get();
    return object_is(platform, OBJECT_PLATFORM) ? platform : NULL;
}

EXPORTED cl_int clIcdGetPlatformIDsKHR(cl_uint num_entries, cl_platform_id *platforms,
                                       cl_uint *num_platforms)
{
    API_ENTER();
    REQUIRE(platforms ? num_entries > 0 : num_platforms != NULL, CL_INVALID_VALUE);
    Platform *platform = platform_get();
    if (num_platforms)
        *num_platforms = platform ? 1 : 0;
    if (platforms && platform)
        platforms[0] = platform;
    return platform ? CL_SUCCESS : CL_PLATFORM_NOT_FOUND_KHR;
}

EXPORTED cl_int clGetPlatformInfo(cl_platform_id platform, cl_platform_info param_name,
                                  size_t param_value_size, void *param_value,
                                  size_t *param_value_size_ret)
{
    static const cl_name_version extension = {CL_MAKE_VERSION(1, 0, 0), "cl_khr_icd"};
    API_ENTER();
    REQUIRE(api_platform(platform), CL_INVALID_PLATFORM);
    Info info = {param_value_size, param_value, param_value_size_ret};
    switch (param_name) {
    case CL_PLATFORM_PROFILE:
        return info_string(info, "FULL_PROFILE");
    case CL_PLATFORM_VERSION:
        return info_string(info, API_VERSION_TEXT);
    case CL_PLATFORM_NUMERIC_VERSION:
        return INFO(info, cl_version, API_VERSION);
    case CL_PLATFORM_NAME:
    case CL_PLATFORM_VENDOR:
        return info_string(info, "clmux");
    case CL_PLATFORM_EXTENSIONS:
        return info_string(info, extension.name);
    case CL_PLATFORM_EXTENSIONS_WITH_VERSION:
        return info_bytes(info, &extension, sizeof extension);
    case CL_PLATFORM_HOST_TIMER_RESOLUTION:
        return INFO(info, cl_ulong, 0);
    case CL_PLATFORM_ICD_SUFFIX_KHR:
        return info_string(info, "CLMUX");
    default:
        return CL_INVALID_VALUE;
    }
}

/* ISO C has no cast from a function pointer to a void pointer, but POSIX makes them alike. */
static void *address_of(void (*function)(void))
{
    void *address;
    memcpy(&address, &function, sizeof address);
    return address;
}

EXPORTED void *clGetExtensionFunctionAddress(const char *func_name)
{
    if (func_name && strcmp(func_name, "clIcdGetPlatformIDsKHR") == 0)
        return address_of((void (*)(void))clIcdGetPlatformIDsKHR);
    /* This is no extension, but ocl-icd asks for it here. */
    if (func_name && strcmp(func_name, "clGetPlatformInfo") == 0)
        return address_of((void (*)(void))clGetPlatformInfo);
    return NULL;
}

void *clGetExtensionFunctionAddressForPlatform(cl_platform_id platform, const char *func_name)
{
    return object_is(platform, OBJECT_PLATFORM) ? clGetExtensionFunctionAddress(func_name) : NULL;
}

/* The compiler is the daemon's, so there is none to unload here. */
cl_int clUnloadPlatformCompiler(cl_platform_id platform)
{
    return object_is(platform, OBJECT_PLATFORM) ? CL_SUCCESS : CL_INVALID_PLATFORM;
}

cl_int clUnloadCompiler(void)
{
    return CL_SUCCESS;
}

cl_int api_select_devices(const Platform *platform, cl_device_type type, Device **devices,
                          cl_uint *count)
{
    const cl_device_type known = CL_DEVICE_TYPE_DEFAULT | CL_DEVICE_TYPE_CPU | CL_DEVICE_TYPE_GPU |
                                 CL_DEVICE_TYPE_ACCELERATOR | CL_DEVICE_TYPE_CUSTOM;
    REQUIRE(type == CL_DEVICE_TYPE_ALL || (type && !(type & ~known)), CL_INVALID_DEVICE_TYPE);
    *count = 0;
    for (unsigned i = 0; i < platform->device_count; i++)
        if (type & platform->devices[i]->type || (i == 0 && type & CL_DEVICE_TYPE_DEFAULT))
            devices[(*count)++] = platform->devices[i];
    return *count ? CL_SUCCESS : CL_DEVICE_NOT_FOUND;
}

cl_int clGetDeviceIDs(cl_platform_id platform, cl_device_type device_type, cl_uint num_entries,
                      cl_device_id *devices, cl_uint *num_devices)
{
    API_ENTER();
    REQUIRE(platform = api_platform(platform), CL_INVALID_PLATFORM);
    REQUIRE(devices ? num_entries > 0 : num_devices != NULL, CL_INVALID_VALUE);
    Device *found[DEVICES_MAX];
    cl_uint count = 0;
    cl_int status = api_select_devices(platform, device_type, found, &count);
    for (cl_uint i = 0; devices && i < count && i < num_entries; i++)
        devices[i] = found[i];
    if (num_devices)
        *num_devices = count;
    return status;
}
