/* The features that the platform lacks say so, both in their queries and in their calls. */
#include "tests/icd/support.h"

#include <CL/cl_icd.h>

static void CL_CALLBACK never(void *unused)
{
    (void)unused;
    fail();
}

TEST(usual, the_table_has_every_entry_but_those_of_direct3d)
{
    const cl_icd_dispatch *table;
    void *entries[sizeof *table / sizeof(void *)];
    memcpy(&table, platform, sizeof(void *));
    memcpy(entries, table, sizeof entries);
    for (size_t i = 0; i < COUNT_OF(entries); i++) {
        size_t at = i * sizeof(void *);
        bool is_direct3d = (at >= offsetof(cl_icd_dispatch, clGetDeviceIDsFromD3D10KHR) &&
                            at < offsetof(cl_icd_dispatch, clSetEventCallback)) ||
                           (at >= offsetof(cl_icd_dispatch, clGetDeviceIDsFromD3D11KHR) &&
                            at < offsetof(cl_icd_dispatch, clCreateFromEGLImageKHR));
        if (!is_direct3d && !entries[i])
            fail_msg("entry %zu is empty", i);
    }
}

TEST(usual, shared_virtual_memory_is_absent)
{
    char bytes[8];
    void *pointer = bytes;
    cl_kernel kernel = MADE(clCreateKernel(program, "advance", &error));
    ANSWERS(cl_bitfield, 0, clGetDeviceInfo, device, CL_DEVICE_SVM_CAPABILITIES);
    assert_null(clSVMAlloc(context, 0, 64, 0));
    clSVMFree(context, NULL);
    FAILS(clEnqueueSVMFree(queue, 1, &pointer, NULL, NULL, NO_EVENTS), CL_INVALID_OPERATION);
    FAILS(clEnqueueSVMMemcpy(queue, CL_TRUE, bytes, bytes + 4, 4, NO_EVENTS), CL_INVALID_OPERATION);
    FAILS(clEnqueueSVMMemFill(queue, bytes, "", 1, 8, NO_EVENTS), CL_INVALID_OPERATION);
    FAILS(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_READ, bytes, 8, NO_EVENTS), CL_INVALID_OPERATION);
    FAILS(clEnqueueSVMUnmap(queue, bytes, NO_EVENTS), CL_INVALID_OPERATION);
    FAILS(clEnqueueSVMMigrateMem(queue, 1, (const void **)&pointer, NULL, 0, NO_EVENTS),
          CL_INVALID_OPERATION);
    FAILS(clSetKernelArgSVMPointer(kernel, 0, bytes), CL_INVALID_OPERATION);
    FAILS(clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_SVM_PTRS, sizeof pointer, &pointer),
          CL_INVALID_OPERATION);
    FAILS(clEnqueueSVMUnmap((cl_command_queue)context, bytes, NO_EVENTS), CL_INVALID_COMMAND_QUEUE);
    OK(clReleaseKernel(kernel));
}

TEST(usual, the_other_optional_features_are_absent)
{
    const cl_device_partition_property equally[] = {CL_DEVICE_PARTITION_EQUALLY, 1, 0};
    cl_ulong time;
    cl_uint count;
    cl_mem buffer = new_buffer(8);
    cl_kernel kernel = MADE(clCreateKernel(program, "advance", &error));
    ANSWERS(cl_uint, 0, clGetDeviceInfo, device, CL_DEVICE_PARTITION_MAX_SUB_DEVICES);
    FAILS(clCreateSubDevices(device, equally, 0, NULL, &count), CL_INVALID_VALUE);
    ANSWERS(cl_ulong, 0, clGetPlatformInfo, platform, CL_PLATFORM_HOST_TIMER_RESOLUTION);
    FAILS(clGetHostTimer(device, &time), CL_INVALID_OPERATION);
    FAILS(clGetDeviceAndHostTimer(device, &time, &time), CL_INVALID_OPERATION);
    ANSWERS(cl_bitfield, CL_EXEC_KERNEL, clGetDeviceInfo, device, CL_DEVICE_EXECUTION_CAPABILITIES);
    FAILS(clEnqueueNativeKernel(queue, never, NULL, 0, 0, NULL, NULL, NO_EVENTS),
          CL_INVALID_OPERATION);
    ANSWERS(cl_bitfield, 0, clGetDeviceInfo, device, CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES);
    FAILS(clSetDefaultDeviceCommandQueue(context, device, queue), CL_INVALID_OPERATION);
    FAILS(clSetCommandQueueProperty(queue, CL_QUEUE_PROFILING_ENABLE, CL_TRUE, NULL),
          CL_INVALID_OPERATION);
    ANSWERS(cl_bool, CL_FALSE, clGetDeviceInfo, device, CL_DEVICE_PIPE_SUPPORT);
    REFUSED(clCreatePipe(context, 0, 4, 4, NULL, &error), CL_INVALID_OPERATION);
    FAILS(clGetPipeInfo(buffer, CL_PIPE_PACKET_SIZE, 0, NULL, NULL), CL_INVALID_MEM_OBJECT);
    ANSWERS(cl_uint, 0, clGetDeviceInfo, device, CL_DEVICE_MAX_NUM_SUB_GROUPS);
    FAILS(clGetKernelSubGroupInfo(kernel, device, CL_KERNEL_MAX_NUM_SUB_GROUPS, 0, NULL, 0, NULL,
                                  NULL),
          CL_INVALID_OPERATION);
    ANSWERS_TEXT("", clGetDeviceInfo, device, CL_DEVICE_IL_VERSION);
    REFUSED(clCreateProgramWithIL(context, "spirv", 5, &error), CL_INVALID_OPERATION);
    FAILS(clSetProgramSpecializationConstant(program, 0, 1, ""), CL_INVALID_OPERATION);
    FAILS(clSetProgramReleaseCallback(program, NULL, NULL), CL_INVALID_OPERATION);

    REFUSED(clCreateFromGLBuffer(context, 0, 1, &error), CL_INVALID_CONTEXT);
    REFUSED(clCreateFromGLTexture(context, 0, 0, 0, 1, &error), CL_INVALID_CONTEXT);
    FAILS(clGetGLObjectInfo(buffer, NULL, NULL), CL_INVALID_GL_OBJECT);
    FAILS(clGetGLTextureInfo(buffer, CL_GL_MIPMAP_LEVEL, 0, NULL, NULL), CL_INVALID_GL_OBJECT);
    FAILS(clEnqueueAcquireGLObjects(queue, 1, &buffer, NO_EVENTS), CL_INVALID_CONTEXT);
    OK(clReleaseKernel(kernel));
    OK(clReleaseMemObject(buffer));
}
