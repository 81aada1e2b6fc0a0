/* The table through which a loader reaches every entry point. Only the entries for Direct3D, which
 * no loader on Linux calls, are empty. */
#include "client/icd/core/object.h"

#define ENTRY(name) .name = (name)

const cl_icd_dispatch dispatch_table = {
    /* platform.c */
    ENTRY(clGetPlatformInfo),
    ENTRY(clGetExtensionFunctionAddress),
    ENTRY(clGetExtensionFunctionAddressForPlatform),
    ENTRY(clUnloadPlatformCompiler),
    ENTRY(clUnloadCompiler),
    ENTRY(clGetDeviceIDs),
    .clGetPlatformIDs = clIcdGetPlatformIDsKHR,

    /* device.c */
    ENTRY(clGetDeviceInfo),
    ENTRY(clRetainDevice),
    ENTRY(clReleaseDevice),
    .clRetainDeviceEXT = clRetainDevice,
    .clReleaseDeviceEXT = clReleaseDevice,

    /* context.c */
    ENTRY(clCreateContext),
    ENTRY(clCreateContextFromType),
    ENTRY(clRetainContext),
    ENTRY(clReleaseContext),
    ENTRY(clGetContextInfo),
    ENTRY(clSetContextDestructorCallback),

    /* queue.c */
    ENTRY(clCreateCommandQueue),
    ENTRY(clCreateCommandQueueWithProperties),
    ENTRY(clRetainCommandQueue),
    ENTRY(clReleaseCommandQueue),
    ENTRY(clGetCommandQueueInfo),
    ENTRY(clFlush),
    ENTRY(clFinish),
    ENTRY(clEnqueueMarkerWithWaitList),
    ENTRY(clEnqueueBarrierWithWaitList),
    ENTRY(clEnqueueMarker),
    ENTRY(clEnqueueBarrier),
    ENTRY(clEnqueueWaitForEvents),

    /* event.c */
    ENTRY(clCreateUserEvent),
    ENTRY(clSetUserEventStatus),
    ENTRY(clRetainEvent),
    ENTRY(clReleaseEvent),
    ENTRY(clWaitForEvents),
    ENTRY(clGetEventInfo),
    ENTRY(clGetEventProfilingInfo),
    ENTRY(clSetEventCallback),

    /* memory.c */
    ENTRY(clRetainMemObject),
    ENTRY(clReleaseMemObject),
    ENTRY(clGetMemObjectInfo),
    ENTRY(clSetMemObjectDestructorCallback),
    ENTRY(clEnqueueUnmapMemObject),
    ENTRY(clEnqueueMigrateMemObjects),

    /* buffer.c */
    ENTRY(clCreateBufferWithProperties),
    ENTRY(clCreateBuffer),
    ENTRY(clCreateSubBuffer),
    ENTRY(clEnqueueReadBuffer),
    ENTRY(clEnqueueWriteBuffer),
    ENTRY(clEnqueueCopyBuffer),
    ENTRY(clEnqueueFillBuffer),
    ENTRY(clEnqueueMapBuffer),

    /* rectangle.c */
    ENTRY(clEnqueueReadBufferRect),
    ENTRY(clEnqueueWriteBufferRect),
    ENTRY(clEnqueueCopyBufferRect),

    /* program.c */
    ENTRY(clCreateProgramWithSource),
    ENTRY(clCreateProgramWithBinary),
    ENTRY(clCreateProgramWithBuiltInKernels),
    ENTRY(clRetainProgram),
    ENTRY(clReleaseProgram),
    ENTRY(clBuildProgram),
    ENTRY(clCompileProgram),
    ENTRY(clLinkProgram),

    /* program_info.c */
    ENTRY(clGetProgramInfo),
    ENTRY(clGetProgramBuildInfo),

    /* image.c */
    ENTRY(clGetSupportedImageFormats),
    ENTRY(clCreateImageWithProperties),
    ENTRY(clCreateImage),
    ENTRY(clCreateImage2D),
    ENTRY(clCreateImage3D),
    ENTRY(clGetImageInfo),

    /* image_commands.c */
    ENTRY(clEnqueueReadImage),
    ENTRY(clEnqueueWriteImage),
    ENTRY(clEnqueueFillImage),
    ENTRY(clEnqueueCopyImage),
    ENTRY(clEnqueueCopyImageToBuffer),
    ENTRY(clEnqueueCopyBufferToImage),
    ENTRY(clEnqueueMapImage),

    /* sampler.c */
    ENTRY(clCreateSampler),
    ENTRY(clCreateSamplerWithProperties),
    ENTRY(clRetainSampler),
    ENTRY(clReleaseSampler),
    ENTRY(clGetSamplerInfo),

    /* kernel.c */
    ENTRY(clCreateKernel),
    ENTRY(clCreateKernelsInProgram),
    ENTRY(clCloneKernel),
    ENTRY(clRetainKernel),
    ENTRY(clReleaseKernel),
    ENTRY(clSetKernelArg),
    ENTRY(clGetKernelInfo),
    ENTRY(clGetKernelArgInfo),
    ENTRY(clGetKernelWorkGroupInfo),

    /* launch.c */
    ENTRY(clEnqueueNDRangeKernel),
    ENTRY(clEnqueueTask),

    /* absent.c */
    ENTRY(clCreateSubDevices),
    ENTRY(clCreateSubDevicesEXT),
    ENTRY(clGetDeviceAndHostTimer),
    ENTRY(clGetHostTimer),
    ENTRY(clEnqueueNativeKernel),
    ENTRY(clSetCommandQueueProperty),
    ENTRY(clSetDefaultDeviceCommandQueue),
    ENTRY(clCreatePipe),
    ENTRY(clGetPipeInfo),
    ENTRY(clSVMAlloc),
    ENTRY(clSVMFree),
    ENTRY(clEnqueueSVMFree),
    ENTRY(clEnqueueSVMMemcpy),
    ENTRY(clEnqueueSVMMemFill),
    ENTRY(clEnqueueSVMMap),
    ENTRY(clEnqueueSVMUnmap),
    ENTRY(clEnqueueSVMMigrateMem),
    ENTRY(clSetKernelArgSVMPointer),
    ENTRY(clSetKernelExecInfo),
    ENTRY(clGetKernelSubGroupInfo),
    ENTRY(clCreateProgramWithIL),
    ENTRY(clSetProgramSpecializationConstant),
    ENTRY(clSetProgramReleaseCallback),
    ENTRY(clCreateFromGLBuffer),
    ENTRY(clCreateFromGLTexture),
    ENTRY(clCreateEventFromGLsyncKHR),
    ENTRY(clGetGLObjectInfo),
    ENTRY(clGetGLTextureInfo),
    ENTRY(clEnqueueAcquireGLObjects),
    ENTRY(clGetGLContextInfoKHR),
    ENTRY(clCreateFromEGLImageKHR),
    ENTRY(clCreateEventFromEGLSyncKHR),
    .clGetKernelSubGroupInfoKHR = clGetKernelSubGroupInfo,
    .clCreateFromGLRenderbuffer = clCreateFromGLBuffer,
    .clCreateFromGLTexture2D = clCreateFromGLTexture,
    .clCreateFromGLTexture3D = clCreateFromGLTexture,
    .clEnqueueReleaseGLObjects = clEnqueueAcquireGLObjects,
    .clEnqueueAcquireEGLObjectsKHR = clEnqueueAcquireGLObjects,
    .clEnqueueReleaseEGLObjectsKHR = clEnqueueAcquireGLObjects,
};
