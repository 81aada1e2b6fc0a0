/* Devices. Most queries get the real driver's answer. The exceptions are what belongs to the API
 * rather than to the hardware, the features that the driver lacks, and the program's budget. */
#include <stdio.h>

#include "client/icd/api/api.h"
#include "client/icd/api/capabilities.h"
#include "client/icd/api/platform.h"
#include "proto/checked.h"

typedef struct {
    cl_device_info name;
    size_t size;
    uint64_t value;
} FixedAnswer;

#define FIXED(name, type, value)                                                                   \
    {                                                                                              \
        name, sizeof(type), value                                                                  \
    }
#define EMPTY_LIST(name)                                                                           \
    {                                                                                              \
        name, 0, 0                                                                                 \
    }
#define EMPTY_STRING(name)                                                                         \
    {                                                                                              \
        name, 1, 0                                                                                 \
    }

static const FixedAnswer fixed_answers[] = {
    FIXED(CL_DEVICE_NUMERIC_VERSION, cl_version, API_VERSION),
    FIXED(CL_DEVICE_REFERENCE_COUNT, cl_uint, 1),
    FIXED(CL_DEVICE_EXECUTION_CAPABILITIES, cl_device_exec_capabilities, CL_EXEC_KERNEL),
    FIXED(CL_DEVICE_QUEUE_ON_HOST_PROPERTIES, cl_command_queue_properties, QUEUE_PROPERTIES),
    /* Whatever the hardware, a map copies. */
    FIXED(CL_DEVICE_HOST_UNIFIED_MEMORY, cl_bool, CL_FALSE),
    EMPTY_STRING(CL_DEVICE_BUILT_IN_KERNELS),
    EMPTY_LIST(CL_DEVICE_BUILT_IN_KERNELS_WITH_VERSION),
    EMPTY_STRING(CL_DEVICE_IL_VERSION),
    EMPTY_LIST(CL_DEVICE_ILS_WITH_VERSION),

    FIXED(CL_DEVICE_PARENT_DEVICE, cl_device_id, 0),
    FIXED(CL_DEVICE_PARTITION_MAX_SUB_DEVICES, cl_uint, 0),
    FIXED(CL_DEVICE_PARTITION_PROPERTIES, cl_device_partition_property, 0),
    FIXED(CL_DEVICE_PARTITION_AFFINITY_DOMAIN, cl_device_affinity_domain, 0),
    EMPTY_LIST(CL_DEVICE_PARTITION_TYPE),

    /* The optional features of OpenCL 3.0 that need more than a compiler. */
    FIXED(CL_DEVICE_SVM_CAPABILITIES, cl_device_svm_capabilities, 0),
    FIXED(CL_DEVICE_PREFERRED_PLATFORM_ATOMIC_ALIGNMENT, cl_uint, 0),
    FIXED(CL_DEVICE_PREFERRED_GLOBAL_ATOMIC_ALIGNMENT, cl_uint, 0),
    FIXED(CL_DEVICE_PREFERRED_LOCAL_ATOMIC_ALIGNMENT, cl_uint, 0),
    FIXED(CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES, cl_device_device_enqueue_capabilities, 0),
    FIXED(CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES, cl_command_queue_properties, 0),
    FIXED(CL_DEVICE_QUEUE_ON_DEVICE_PREFERRED_SIZE, cl_uint, 0),
    FIXED(CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE, cl_uint, 0),
    FIXED(CL_DEVICE_MAX_ON_DEVICE_QUEUES, cl_uint, 0),
    FIXED(CL_DEVICE_MAX_ON_DEVICE_EVENTS, cl_uint, 0),
    FIXED(CL_DEVICE_PIPE_SUPPORT, cl_bool, CL_FALSE),
    FIXED(CL_DEVICE_MAX_PIPE_ARGS, cl_uint, 0),
    FIXED(CL_DEVICE_PIPE_MAX_ACTIVE_RESERVATIONS, cl_uint, 0),
    FIXED(CL_DEVICE_PIPE_MAX_PACKET_SIZE, cl_uint, 0),
    FIXED(CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE, size_t, 0),
    FIXED(CL_DEVICE_GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE, size_t, 0),
    FIXED(CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT, cl_bool, CL_FALSE),
    FIXED(CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS, cl_uint, 0),
    FIXED(CL_DEVICE_IMAGE_PITCH_ALIGNMENT, cl_uint, 0),
    FIXED(CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT, cl_uint, 0),
    FIXED(CL_DEVICE_MAX_NUM_SUB_GROUPS, cl_uint, 0),
    FIXED(CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS, cl_bool, CL_FALSE),
};

/* A driver of OpenCL 1.2 does not know these queries, or need not. */
static const FixedAnswer fallback_answers[] = {
    FIXED(CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE, size_t, 1),
    FIXED(CL_DEVICE_DOUBLE_FP_CONFIG, cl_device_fp_config, 0),
};

static cl_int answer_from(const FixedAnswer *table, size_t count, cl_device_info name, Info info)
{
    for (size_t i = 0; i < count; i++)
        if (table[i].name == name)
            return info_bytes(info, &table[i].value, table[i].size);
    return CL_DEVICE_NOT_FOUND;
}

static cl_int answer_as_driver(const Device *device, cl_device_info name, Info info)
{
    cl_int status = answer_from(fixed_answers, COUNT_OF(fixed_answers), name, info);
    if (status != CL_DEVICE_NOT_FOUND)
        return status;
    const Attribute *attribute = device_attribute(device, name);
    if (attribute)
        return info_bytes(info, attribute->value, attribute->size);
    status = answer_from(fallback_answers, COUNT_OF(fallback_answers), name, info);
    return status == CL_DEVICE_NOT_FOUND ? CL_INVALID_VALUE : status;
}

/* The real driver's version stays at the start, where programs parse it. */
static cl_int answer_driver_version(const Device *device, Info info)
{
    char text[512];
    snprintf(text, sizeof text, "%.400s clmux " CLMUX_RELEASE,
             device_text(device, CL_DRIVER_VERSION));
    return info_string(info, text);
}

static cl_int answer(const Device *device, cl_device_info name, Info info)
{
    switch (name) {
    case CL_DEVICE_VERSION:
        return info_string(info, API_VERSION_TEXT);
    case CL_DRIVER_VERSION:
        return answer_driver_version(device, info);
    case CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED:
        return info_string(info, "v0000-01-01-00");
    case CL_DEVICE_OPENCL_C_VERSION:
        return info_string(info, "OpenCL C 1.2 ");
    case CL_DEVICE_OPENCL_C_ALL_VERSIONS:
        return answer_language_versions(device, info);
    case CL_DEVICE_OPENCL_C_FEATURES:
        return answer_language_features(device, info);
    case CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES:
        return INFO(info, cl_device_atomic_capabilities, offered_atomics(device));
    case CL_DEVICE_ATOMIC_FENCE_CAPABILITIES:
        return INFO(info, cl_device_atomic_capabilities,
                    offered_atomics(device) | CL_DEVICE_ATOMIC_ORDER_ACQ_REL);
    case CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT:
        return INFO(info, cl_bool, offers_feature(device, FEATURE_GENERIC_ADDRESS_SPACE));
    case CL_DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT:
        return INFO(info, cl_bool, offers_feature(device, FEATURE_WORK_GROUP_FUNCTIONS));
    case CL_DEVICE_EXTENSIONS:
        return answer_extension_names(device, info);
    case CL_DEVICE_EXTENSIONS_WITH_VERSION:
        return answer_extensions(device, info);
    case CL_DEVICE_GLOBAL_MEM_SIZE:
        return INFO(info, cl_ulong, device->memory_bytes);
    case CL_DEVICE_MAX_MEM_ALLOC_SIZE:
        return INFO(info, cl_ulong, device->allocation_bytes);
    case CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE:
        return INFO(info, cl_ulong, device->constant_bytes);
    default:
        return answer_as_driver(device, name, info);
    }
}

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info param_name, size_t param_value_size,
                       void *param_value, size_t *param_value_size_ret)
{
    API_ENTER();
    REQUIRE(object_is(device, OBJECT_DEVICE), CL_INVALID_DEVICE);
    Info info = {param_value_size, param_value, param_value_size_ret};
    /* These two need no connection to the device. */
    if (param_name == CL_DEVICE_TYPE)
        return INFO(info, cl_device_type, device->type);
    if (param_name == CL_DEVICE_PLATFORM)
        return INFO(info, cl_platform_id, platform_get());
    TRY(device_describe(device));
    return answer(device, param_name, info);
}

/* There are only root devices, which have no count. */
cl_int clRetainDevice(cl_device_id device)
{
    return object_is(device, OBJECT_DEVICE) ? CL_SUCCESS : CL_INVALID_DEVICE;
}

cl_int clReleaseDevice(cl_device_id device)
{
    return clRetainDevice(device);
}
