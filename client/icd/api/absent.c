/* The entry points of the features that the platform lacks. Each gives the error that the
 * specification names for a device without that feature. A loader calls whatever is in the table,
 * so those of extensions that are not offered are here too. */
#include "client/icd/api/api.h"

/* The signatures are the specification's. */
#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters) */

static cl_int refuse(const void *object, ObjectKind kind, cl_int invalid, cl_int unsupported)
{
    API_ENTER();
    return object_is(object, kind) ? unsupported : invalid;
}

#define REFUSE(object, KIND, error) refuse(object, OBJECT_##KIND, CL_INVALID_##KIND, error)

static cl_int refuse_command(cl_command_queue queue)
{
    return refuse(queue, OBJECT_QUEUE, CL_INVALID_COMMAND_QUEUE, CL_INVALID_OPERATION);
}

static void *refuse_object(cl_context context, cl_int error, cl_int *errcode_ret)
{
    return api_created(REFUSE(context, CONTEXT, error), NULL, errcode_ret);
}

/* Sub-devices, timers, native kernels and queues on the device. */

cl_int clCreateSubDevices(cl_device_id device, const cl_device_partition_property *properties,
                          cl_uint num_devices, cl_device_id *out_devices, cl_uint *num_devices_ret)
{
    return REFUSE(device, DEVICE, CL_INVALID_VALUE);
}

cl_int clCreateSubDevicesEXT(cl_device_id device,
                             const cl_device_partition_property_ext *properties,
                             cl_uint num_entries, cl_device_id *out_devices, cl_uint *num_devices)
{
    return REFUSE(device, DEVICE, CL_INVALID_VALUE);
}

cl_int clGetDeviceAndHostTimer(cl_device_id device, cl_ulong *device_time, cl_ulong *host_time)
{
    return REFUSE(device, DEVICE, CL_INVALID_OPERATION);
}

cl_int clGetHostTimer(cl_device_id device, cl_ulong *host_time)
{
    return REFUSE(device, DEVICE, CL_INVALID_OPERATION);
}

cl_int clEnqueueNativeKernel(cl_command_queue queue, void(CL_CALLBACK *function)(void *),
                             void *args, size_t args_size, cl_uint object_count,
                             const cl_mem *objects, const void **places, cl_uint wait_count,
                             const cl_event *waits, cl_event *event)
{
    return refuse_command(queue);
}

cl_int clSetCommandQueueProperty(cl_command_queue queue, cl_command_queue_properties properties,
                                 cl_bool enable, cl_command_queue_properties *old_properties)
{
    return refuse_command(queue);
}

cl_int clSetDefaultDeviceCommandQueue(cl_context context, cl_device_id device,
                                      cl_command_queue queue)
{
    return REFUSE(context, CONTEXT, CL_INVALID_OPERATION);
}

/* Pipes. */

cl_mem clCreatePipe(cl_context context, cl_mem_flags flags, cl_uint packet_size, cl_uint packets,
                    const cl_pipe_properties *properties, cl_int *errcode_ret)
{
    return refuse_object(context, CL_INVALID_OPERATION, errcode_ret);
}

cl_int clGetPipeInfo(cl_mem pipe, cl_pipe_info name, size_t size, void *value, size_t *size_ret)
{
    return CL_INVALID_MEM_OBJECT;
}

/* Shared virtual memory. */

void *clSVMAlloc(cl_context context, cl_svm_mem_flags flags, size_t size, cl_uint alignment)
{
    return NULL;
}

void clSVMFree(cl_context context, void *pointer)
{
}

cl_int clEnqueueSVMFree(cl_command_queue queue, cl_uint count, void *pointers[],
                        void(CL_CALLBACK *function)(cl_command_queue, cl_uint, void *[], void *),
                        void *user_data, cl_uint wait_count, const cl_event *waits, cl_event *event)
{
    return refuse_command(queue);
}

cl_int clEnqueueSVMMemcpy(cl_command_queue queue, cl_bool blocking, void *target,
                          const void *source, size_t size, cl_uint wait_count,
                          const cl_event *waits, cl_event *event)
{
    return refuse_command(queue);
}

cl_int clEnqueueSVMMemFill(cl_command_queue queue, void *pointer, const void *pattern,
                           size_t pattern_size, size_t size, cl_uint wait_count,
                           const cl_event *waits, cl_event *event)
{
    return refuse_command(queue);
}

cl_int clEnqueueSVMMap(cl_command_queue queue, cl_bool blocking, cl_map_flags flags, void *pointer,
                       size_t size, cl_uint wait_count, const cl_event *waits, cl_event *event)
{
    return refuse_command(queue);
}

cl_int clEnqueueSVMUnmap(cl_command_queue queue, void *pointer, cl_uint wait_count,
                         const cl_event *waits, cl_event *event)
{
    return refuse_command(queue);
}

cl_int clEnqueueSVMMigrateMem(cl_command_queue queue, cl_uint count, const void **pointers,
                              const size_t *sizes, cl_mem_migration_flags flags, cl_uint wait_count,
                              const cl_event *waits, cl_event *event)
{
    return refuse_command(queue);
}

cl_int clSetKernelArgSVMPointer(cl_kernel kernel, cl_uint index, const void *value)
{
    return REFUSE(kernel, KERNEL, CL_INVALID_OPERATION);
}

cl_int clSetKernelExecInfo(cl_kernel kernel, cl_kernel_exec_info name, size_t size,
                           const void *value)
{
    return REFUSE(kernel, KERNEL, CL_INVALID_OPERATION);
}

/* Sub-groups, intermediate languages and destructors of program-scope variables. */

cl_int clGetKernelSubGroupInfo(cl_kernel kernel, cl_device_id device, cl_kernel_sub_group_info name,
                               size_t input_size, const void *input, size_t size, void *value,
                               size_t *size_ret)
{
    return REFUSE(kernel, KERNEL, CL_INVALID_OPERATION);
}

cl_program clCreateProgramWithIL(cl_context context, const void *il, size_t length,
                                 cl_int *errcode_ret)
{
    return refuse_object(context, CL_INVALID_OPERATION, errcode_ret);
}

cl_int clSetProgramSpecializationConstant(cl_program program, cl_uint id, size_t size,
                                          const void *value)
{
    return REFUSE(program, PROGRAM, CL_INVALID_OPERATION);
}

cl_int clSetProgramReleaseCallback(cl_program program,
                                   void(CL_CALLBACK *function)(cl_program, void *), void *user_data)
{
    return REFUSE(program, PROGRAM, CL_INVALID_OPERATION);
}

/* OpenGL and EGL. No context here was made from one of theirs, and no object from their objects. */

cl_mem clCreateFromGLBuffer(cl_context context, cl_mem_flags flags, cl_GLuint buffer,
                            cl_int *errcode_ret)
{
    return refuse_object(context, CL_INVALID_CONTEXT, errcode_ret);
}

cl_mem clCreateFromGLTexture(cl_context context, cl_mem_flags flags, cl_GLenum target,
                             cl_GLint level, cl_GLuint texture, cl_int *errcode_ret)
{
    return refuse_object(context, CL_INVALID_CONTEXT, errcode_ret);
}

cl_event clCreateEventFromGLsyncKHR(cl_context context, cl_GLsync sync, cl_int *errcode_ret)
{
    return refuse_object(context, CL_INVALID_CONTEXT, errcode_ret);
}

cl_int clGetGLObjectInfo(cl_mem memory, cl_gl_object_type *type, cl_GLuint *name)
{
    return refuse(memory, OBJECT_MEMORY, CL_INVALID_MEM_OBJECT, CL_INVALID_GL_OBJECT);
}

cl_int clGetGLTextureInfo(cl_mem memory, cl_gl_texture_info name, size_t size, void *value,
                          size_t *size_ret)
{
    return clGetGLObjectInfo(memory, NULL, NULL);
}

cl_int clEnqueueAcquireGLObjects(cl_command_queue queue, cl_uint count, const cl_mem *objects,
                                 cl_uint wait_count, const cl_event *waits, cl_event *event)
{
    return refuse(queue, OBJECT_QUEUE, CL_INVALID_COMMAND_QUEUE, CL_INVALID_CONTEXT);
}

cl_int clGetGLContextInfoKHR(const cl_context_properties *properties, cl_gl_context_info name,
                             size_t size, void *value, size_t *size_ret)
{
    return CL_INVALID_OPERATION;
}

cl_mem clCreateFromEGLImageKHR(cl_context context, CLeglDisplayKHR display, CLeglImageKHR image,
                               cl_mem_flags flags, const cl_egl_image_properties_khr *properties,
                               cl_int *errcode_ret)
{
    return refuse_object(context, CL_INVALID_OPERATION, errcode_ret);
}

cl_event clCreateEventFromEGLSyncKHR(cl_context context, CLeglSyncKHR sync, CLeglDisplayKHR display,
                                     cl_int *errcode_ret)
{
    return refuse_object(context, CL_INVALID_OPERATION, errcode_ret);
}

/* NOLINTEND(misc-unused-parameters) */
