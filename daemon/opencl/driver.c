#include "daemon/opencl/driver.h"

#include "proto/checked.h"

#define STATUS(status, code)                                                                       \
    {                                                                                              \
#status, status, ERROR_##code                                                              \
    }

static const struct {
    const char *name;
    cl_int status;
    ErrorCode code;
} statuses[] = {
    STATUS(CL_MEM_OBJECT_ALLOCATION_FAILURE, OUT_OF_MEMORY),
    STATUS(CL_OUT_OF_HOST_MEMORY, OUT_OF_MEMORY),
    STATUS(CL_INVALID_BUFFER_SIZE, TOO_LARGE),
    STATUS(CL_INVALID_IMAGE_SIZE, TOO_LARGE),
    STATUS(CL_COMPILER_NOT_AVAILABLE, UNSUPPORTED),
    STATUS(CL_KERNEL_ARG_INFO_NOT_AVAILABLE, UNSUPPORTED),
    STATUS(CL_IMAGE_FORMAT_NOT_SUPPORTED, UNSUPPORTED),
    STATUS(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, UNSUPPORTED),
    STATUS(CL_INVALID_OPERATION, UNSUPPORTED),
    STATUS(CL_BUILD_PROGRAM_FAILURE, BUILD_FAILED),
    STATUS(CL_INVALID_BINARY, BUILD_FAILED),
    STATUS(CL_INVALID_BUILD_OPTIONS, BUILD_FAILED),
    STATUS(CL_INVALID_COMPILER_OPTIONS, BUILD_FAILED),
    STATUS(CL_INVALID_PROGRAM_EXECUTABLE, BUILD_FAILED),
    STATUS(CL_INVALID_KERNEL_NAME, BUILD_FAILED),
    STATUS(CL_INVALID_KERNEL_DEFINITION, BUILD_FAILED),
    STATUS(CL_INVALID_VALUE, INVALID_ARGUMENT),
    STATUS(CL_INVALID_ARG_SIZE, INVALID_ARGUMENT),
    STATUS(CL_INVALID_ARG_VALUE, INVALID_ARGUMENT),
    STATUS(CL_INVALID_KERNEL_ARGS, INVALID_ARGUMENT),
    STATUS(CL_INVALID_MEM_OBJECT, INVALID_ARGUMENT),
    STATUS(CL_INVALID_SAMPLER, INVALID_ARGUMENT),
    STATUS(CL_MISALIGNED_SUB_BUFFER_OFFSET, INVALID_ARGUMENT),
    STATUS(CL_INVALID_WORK_DIMENSION, INVALID_ARGUMENT),
    STATUS(CL_INVALID_WORK_GROUP_SIZE, INVALID_ARGUMENT),
    STATUS(CL_INVALID_WORK_ITEM_SIZE, INVALID_ARGUMENT),
    STATUS(CL_INVALID_GLOBAL_OFFSET, INVALID_ARGUMENT),
    STATUS(CL_INVALID_GLOBAL_WORK_SIZE, INVALID_ARGUMENT),
    /* NVIDIA reports a fault of an earlier kernel as either of these two. */
    STATUS(CL_OUT_OF_RESOURCES, DEVICE_ERROR),
    STATUS(CL_INVALID_COMMAND_QUEUE, DEVICE_ERROR),
    STATUS(CL_DEVICE_NOT_AVAILABLE, DEVICE_ERROR),
    STATUS(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, DEVICE_ERROR),
};

void driver_describe_failure(cl_int status, const char *call, Error *error)
{
    for (size_t i = 0; i < COUNT_OF(statuses); i++) {
        if (statuses[i].status == status) {
            error_format(error, statuses[i].code, "%s failed with %s", call, statuses[i].name);
            return;
        }
    }
    error_format(error, ERROR_DEVICE_ERROR, "%s failed with OpenCL status %d", call, status);
}
