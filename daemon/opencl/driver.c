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
    STATUS(CL_LINKER_NOT_AVAILABLE, UNSUPPORTED),
    STATUS(CL_PROFILING_INFO_NOT_AVAILABLE, UNSUPPORTED),
    STATUS(CL_COMPILE_PROGRAM_FAILURE, BUILD_FAILED),
    STATUS(CL_LINK_PROGRAM_FAILURE, BUILD_FAILED),
    STATUS(CL_INVALID_LINKER_OPTIONS, BUILD_FAILED),
    STATUS(CL_MAP_FAILURE, OUT_OF_MEMORY),
    STATUS(CL_MEM_COPY_OVERLAP, INVALID_ARGUMENT),
    STATUS(CL_IMAGE_FORMAT_MISMATCH, INVALID_ARGUMENT),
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
    /* NVIDIA reports a fault of an earlier kernel as either of the first two. The worker
     * never passes a bad context or queue, so those statuses too mean that the device is lost. */
    STATUS(CL_OUT_OF_RESOURCES, DEVICE_ERROR),
    STATUS(CL_INVALID_COMMAND_QUEUE, DEVICE_ERROR),
    STATUS(CL_INVALID_CONTEXT, DEVICE_ERROR),
    STATUS(CL_DEVICE_NOT_AVAILABLE, DEVICE_ERROR),
    STATUS(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, DEVICE_ERROR),
};

/* The specification keeps the statuses from -30 down to here for calls that were invalid, which
 * have no effect. Those below belong to extensions, where NVIDIA has one for a faulted kernel. */
#define LAST_INVALID_STATUS (-999)

void driver_describe_failure(cl_int status, const char *call, Error *error)
{
    size_t i = 0;
    while (i < COUNT_OF(statuses) && statuses[i].status != status)
        i++;
    bool was_invalid = status <= CL_INVALID_VALUE && status >= LAST_INVALID_STATUS;
    if (i < COUNT_OF(statuses))
        error_format(error, statuses[i].code, "%s failed with %s", call, statuses[i].name);
    else
        error_format(error, was_invalid ? ERROR_INVALID_ARGUMENT : ERROR_DEVICE_ERROR,
                     "%s failed with OpenCL status %d", call, status);
    error->driver_status = status;
}
