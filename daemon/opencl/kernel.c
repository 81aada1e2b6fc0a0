#include "daemon/opencl/kernel.h"

#include "daemon/opencl/driver.h"

DeviceKernel *device_kernel_new(Device *device, DeviceProgram *program, const char *name,
                                KernelLimits *limits, Error *error)
{
    cl_int status;
    cl_kernel kernel = clCreateKernel(program, name, &status);
    if (!driver_check(status, "clCreateKernel", error))
        return NULL;
    *limits = (KernelLimits){.max_group_size = device->info.max_work_group_size};
    clGetKernelWorkGroupInfo(kernel, device->id, CL_KERNEL_WORK_GROUP_SIZE,
                             sizeof limits->max_group_size, &limits->max_group_size, NULL);
    clGetKernelWorkGroupInfo(kernel, device->id, CL_KERNEL_COMPILE_WORK_GROUP_SIZE,
                             sizeof limits->required_group, limits->required_group, NULL);
    clGetKernelWorkGroupInfo(kernel, device->id, CL_KERNEL_LOCAL_MEM_SIZE,
                             sizeof limits->local_bytes, &limits->local_bytes, NULL);
    return kernel;
}

void device_kernel_free(DeviceKernel *kernel)
{
    if (kernel)
        clReleaseKernel(kernel);
}

bool device_kernel_set(DeviceKernel *kernel, uint32_t index, const void *value, size_t size,
                       Error *error)
{
    return driver_check(clSetKernelArg(kernel, index, size, value), "clSetKernelArg", error);
}

bool device_kernel_launch(DeviceKernel *kernel, Stream *stream, const Grid *grid, Fence **fence,
                          Error *error)
{
    bool has_offset = grid->offset[0] | grid->offset[1] | grid->offset[2];
    cl_event *event;
    if (!fence_prepare(fence, &event, error))
        return false;
    cl_int status = clEnqueueNDRangeKernel(stream->queue, kernel, (cl_uint)grid->dimensions,
                                           has_offset ? grid->offset : NULL, grid->global,
                                           grid->local[0] ? grid->local : NULL, 0, NULL, event);
    fence_settle(fence, stream, status);
    /* Too many registers for the group. Were it an earlier fault, the next fence would say so. */
    if (status == CL_OUT_OF_RESOURCES)
        return error_set(error, ERROR_TOO_LARGE,
                         "the launch needs more registers or local memory than the device has "
                         "(CL_OUT_OF_RESOURCES); use a smaller local size");
    return driver_check(status, "the launch", error);
}
