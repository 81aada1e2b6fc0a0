#include "daemon/opencl/device.h"

#include <stdlib.h>
#include <unistd.h>

#include "daemon/opencl/beacon.h"
#include "daemon/opencl/in_place.h"
#include "daemon/opencl/registry.h"

#define QUERY(id, name, field) clGetDeviceInfo(id, name, sizeof(field), &(field), NULL)

_Static_assert(sizeof(size_t) == sizeof(uint64_t), "sizes pass to the driver without conversion");

static uint32_t find_devices(cl_device_id ids[DEVICES_MAX])
{
    cl_platform_id platforms[PLATFORMS_MAX];
    cl_uint platform_count = 0;
    if (clGetPlatformIDs(PLATFORMS_MAX, platforms, &platform_count) != CL_SUCCESS)
        return 0;

    uint32_t count = 0;
    for (cl_uint i = 0; i < platform_count && i < PLATFORMS_MAX && count < DEVICES_MAX; i++) {
        cl_uint room = DEVICES_MAX - count, found = 0;
        if (clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, room, ids + count, &found) ==
            CL_SUCCESS)
            count += found < room ? found : room;
    }
    return count;
}

static cl_platform_id platform_of(cl_device_id id)
{
    cl_platform_id platform = NULL;
    clGetDeviceInfo(id, CL_DEVICE_PLATFORM, sizeof(cl_platform_id), &platform, NULL);
    return platform;
}

static void query_string(cl_device_id id, cl_device_info name, char *out, size_t size)
{
    char whole[1024] = "";
    if (name == CL_DEVICE_PLATFORM)
        clGetPlatformInfo(platform_of(id), CL_PLATFORM_NAME, sizeof whole, whole, NULL);
    else
        clGetDeviceInfo(id, name, sizeof whole, whole, NULL);
    text_escape(out, size, text_of(whole + strspn(whole, " ")));
}

static bool query_flag(cl_device_id id, cl_device_info name)
{
    cl_bool flag = CL_FALSE;
    QUERY(id, name, flag);
    return flag;
}

static DeviceType query_type(cl_device_id id)
{
    cl_device_type type = 0;
    QUERY(id, CL_DEVICE_TYPE, type);
    /* CPU comes first: simulators claim every type at once. */
    if (type & CL_DEVICE_TYPE_CPU)
        return DEVICE_CPU;
    if (type & CL_DEVICE_TYPE_GPU)
        return DEVICE_GPU;
    return type & CL_DEVICE_TYPE_ACCELERATOR ? DEVICE_ACCELERATOR : DEVICE_OTHER;
}

/* A version reads "OpenCL MAJOR.MINOR", and then whatever the vendor likes. */
static bool is_obsolete(const char *version)
{
    return strncmp(version, "OpenCL 1.0", strlen("OpenCL 1.0")) == 0 ||
           strncmp(version, "OpenCL 1.1", strlen("OpenCL 1.1")) == 0;
}

static void describe(cl_device_id id, DeviceInfo *info)
{
    info->type = query_type(id);
    query_string(id, CL_DEVICE_NAME, info->name, sizeof info->name);
    query_string(id, CL_DEVICE_PLATFORM, info->platform, sizeof info->platform);
    query_string(id, CL_DEVICE_VENDOR, info->vendor, sizeof info->vendor);
    query_string(id, CL_DRIVER_VERSION, info->driver, sizeof info->driver);
    query_string(id, CL_DEVICE_VERSION, info->version, sizeof info->version);
    info->is_obsolete = is_obsolete(info->version);
    QUERY(id, CL_DEVICE_MAX_COMPUTE_UNITS, info->compute_units);
    QUERY(id, CL_DEVICE_ADDRESS_BITS, info->address_bits);
    QUERY(id, CL_DEVICE_GLOBAL_MEM_SIZE, info->memory_bytes);
    QUERY(id, CL_DEVICE_MAX_MEM_ALLOC_SIZE, info->max_buffer_bytes);
    QUERY(id, CL_DEVICE_LOCAL_MEM_SIZE, info->local_memory_bytes);
    QUERY(id, CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE, info->max_constant_bytes);
    QUERY(id, CL_DEVICE_MAX_WORK_GROUP_SIZE, info->max_work_group_size);
    QUERY(id, CL_DEVICE_MAX_WORK_ITEM_SIZES, info->max_work_item_sizes);
    QUERY(id, CL_DEVICE_IMAGE2D_MAX_WIDTH, info->max_image2d[0]);
    QUERY(id, CL_DEVICE_IMAGE2D_MAX_HEIGHT, info->max_image2d[1]);
    QUERY(id, CL_DEVICE_IMAGE3D_MAX_WIDTH, info->max_image3d[0]);
    QUERY(id, CL_DEVICE_IMAGE3D_MAX_HEIGHT, info->max_image3d[1]);
    QUERY(id, CL_DEVICE_IMAGE3D_MAX_DEPTH, info->max_image3d[2]);
    info->unified_memory = query_flag(id, CL_DEVICE_HOST_UNIFIED_MEMORY);
    info->images = query_flag(id, CL_DEVICE_IMAGE_SUPPORT);

    cl_uint alignment_bits = 0;
    QUERY(id, CL_DEVICE_MEM_BASE_ADDR_ALIGN, alignment_bits);
    info->slice_alignment = alignment_bits >= 1024 ? alignment_bits / 8 : 128;

    char extensions[16384] = "";
    QUERY(id, CL_DEVICE_EXTENSIONS, extensions);
    info->fp16 = strstr(extensions, "cl_khr_fp16");
    info->fp64 = strstr(extensions, "cl_khr_fp64");
    if (strstr(extensions, "cl_nv_device_attribute_query")) {
        cl_uint major = 0, minor = 0;
        QUERY(id, CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV, major);
        QUERY(id, CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV, minor);
        info->cuda_capability = 10 * major + minor;
    }
    cl_device_fp_config single = 0;
    clGetDeviceInfo(id, CL_DEVICE_SINGLE_FP_CONFIG, sizeof single, &single, NULL);
    info->exact_division = single & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT;
}

static void apply_quirks(DeviceInfo *info, const Settings *settings)
{
    info->quirks = quirks_of_driver(info->platform, info->driver) | settings->driver_quirks.added;
    if (settings->assume_discrete) {
        info->unified_memory = false;
        info->quirks |= quirks_of_assumed_gpu();
    }
    info->quirks &= ~settings->driver_quirks.removed;
    if (device_has_quirk(info, QUIRK_NO_FP64))
        info->fp64 = false;
}

void device_list_load(DeviceList *list, const Settings *settings)
{
    cl_device_id ids[DEVICES_MAX];
    memset(list, 0, sizeof *list);
    registry_load();
    list->count = find_devices(ids);
    for (uint32_t i = 0; i < list->count; i++) {
        list->items[i].index = i;
        describe(ids[i], &list->items[i]);
        apply_quirks(&list->items[i], settings);
    }
}

/* The driver's threads are running by now and may be reading the environment, whose array setenv()
 * could free. So the process gets a longer copy, and the old one stays. */
static void add_variable(char *assignment)
{
    /* The copies are chained, so that a leak checker sees that they are kept on purpose. */
    static struct Environment {
        struct Environment *older;
        char *variables[];
    } * newest;
    size_t count = 0;
    while (environ[count])
        count++;
    struct Environment *longer = calloc(1, sizeof *longer + (count + 2) * sizeof(char *));
    if (!longer)
        return;
    memcpy((void *)longer->variables, (void *)environ, count * sizeof(char *));
    longer->variables[count] = assignment;
    longer->older = newest;
    newest = longer;
    __atomic_store_n(&environ, longer->variables, __ATOMIC_RELEASE);
}

void device_stop_specializing(void)
{
    static char generic[] = "POCL_WORK_GROUP_SPECIALIZATION=0";
    add_variable(generic);
}

Device *device_open(const DeviceInfo *info, Error *error)
{
    cl_device_id ids[DEVICES_MAX];
    Device *device = info->index < find_devices(ids) ? calloc(1, sizeof *device) : NULL;
    if (!device) {
        error_format(error, ERROR_DEVICE_ERROR, "%s is no longer available", info->name);
        return NULL;
    }
    static char safe_method[] = "POCL_WORK_GROUP_METHOD=cbs";
    if (device_has_quirk(info, QUIRK_MISCOMPILED_BARRIERS) && !getenv("POCL_WORK_GROUP_METHOD"))
        add_variable(safe_method);
    static char safe_passes[] = "CL_CONFIG_LLVM_OPTIONS=-disable-x86-scalar-to-vector";
    if (device_has_quirk(info, QUIRK_MISCOMPILED_NOT) && !getenv("CL_CONFIG_LLVM_OPTIONS"))
        add_variable(safe_passes);
    device->info = *info;
    device->id = ids[info->index];

    cl_int status;
    cl_context_properties properties[] = {CL_CONTEXT_PLATFORM,
                                          (cl_context_properties)platform_of(device->id), 0};
    device->context = clCreateContext(properties, 1, &device->id, NULL, NULL, &status);
    if (driver_check(status, "clCreateContext", error)) {
        device->allocation_queue = clCreateCommandQueue(device->context, device->id, 0, &status);
        if (driver_check(status, "clCreateCommandQueue", error) && beacon_open(device, error)) {
            device_prepare_images(device);
            device_try_working_in_place(device);
            return device;
        }
        clReleaseContext(device->context);
    }
    free(device);
    return NULL;
}
