/* Preloaded into a daemon, this makes the real driver behave like the one that $IMITATE names. Each
 * imitation has the faults that the real thing is known to have, so a test that passes over it
 * shows both that the driver is recognised and that the workaround works. */
#define CL_TARGET_OPENCL_VERSION 120
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#include <CL/cl.h>
#include <dlfcn.h>
#include <errno.h>
#include <linux/kcmp.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

/* By name, since the library is also preloaded into programs that have no OpenCL. */
#define REAL(function) (__extension__(__typeof__(function) *) dlsym(RTLD_NEXT, #function))
#define LATE_WRITE_US 30000

#pragma GCC visibility push(default)
/* NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name) */

static bool imitates(const char *driver)
{
    const char *wanted = getenv("IMITATE");
    return wanted && strcmp(wanted, driver) == 0;
}

static cl_int answer(const void *value, size_t size, size_t room, void *out, size_t *written)
{
    if (out && room < size)
        return CL_INVALID_VALUE;
    if (out)
        memcpy(out, value, size);
    if (written)
        *written = size;
    return CL_SUCCESS;
}

cl_int clGetPlatformInfo(cl_platform_id platform, cl_platform_info key, size_t room, void *out,
                         size_t *written)
{
    const char *name = imitates("rusticl")     ? "rusticl"
                       : imitates("intel-gpu") ? "Intel(R) OpenCL Graphics"
                                               : NULL;
    if (name && key == CL_PLATFORM_NAME)
        return answer(name, strlen(name) + 1, room, out, written);
    return REAL(clGetPlatformInfo)(platform, key, room, out, written);
}

/* NVIDIA: a kernel takes larger work-groups than it is said to. */
cl_int clGetKernelWorkGroupInfo(cl_kernel kernel, cl_device_id device,
                                cl_kernel_work_group_info key, size_t room, void *out,
                                size_t *written)
{
    if (imitates("small-groups") && key == CL_KERNEL_WORK_GROUP_SIZE)
        return answer(&(size_t){2}, sizeof(size_t), room, out, written);
    return REAL(clGetKernelWorkGroupInfo)(kernel, device, key, room, out, written);
}

/* Registered as a driver itself, this is one that has no platforms, or one that crashes. */
static cl_int list_no_platforms(cl_uint room, cl_platform_id *platforms, cl_uint *count)
{
    (void)room, (void)platforms;
    if (count)
        *count = 0;
    return CL_SUCCESS;
}

void *clGetExtensionFunctionAddress(const char *name)
{
    return strcmp(name, "clIcdGetPlatformIDsKHR") == 0 ? __extension__(void *) list_no_platforms
                                                       : NULL;
}

__attribute__((constructor)) static void crash_if_asked(void)
{
    if (imitates("crash"))
        abort();
}

/* A driver that refuses a copy with the status that the copy's size spells, less 10000. */
cl_int clEnqueueCopyBuffer(cl_command_queue queue, cl_mem from, cl_mem to, size_t from_offset,
                           size_t to_offset, size_t size, cl_uint waits, const cl_event *wait_list,
                           cl_event *event)
{
    if (imitates("refusing") && size < 10000)
        return (cl_int)size - 10000;
    return REAL(clEnqueueCopyBuffer)(queue, from, to, from_offset, to_offset, size, waits,
                                     wait_list, event);
}

/* Clover: the first device is a GPU with OpenCL 1.1. */
cl_int clGetDeviceInfo(cl_device_id device, cl_device_info key, size_t room, void *out,
                       size_t *written)
{
    static const char version[] = "OpenCL 1.1 Mesa 22.3.6";
    static const cl_device_type type = CL_DEVICE_TYPE_GPU;
    static cl_device_id first;
    if (imitates("clover") && !first)
        first = device;
    if (device == first && key == CL_DEVICE_VERSION)
        return answer(version, sizeof version, room, out, written);
    if (device == first && key == CL_DEVICE_TYPE)
        return answer(&type, sizeof type, room, out, written);
    return REAL(clGetDeviceInfo)(device, key, room, out, written);
}

/* A driver that never finishes a marked source, nor pinning 32 MiB, but holds no lock meanwhile. */
static void stick_if(bool is_marked)
{
    while (is_marked && imitates("stuck"))
        sleep(1);
}

cl_program clCreateProgramWithSource(cl_context context, cl_uint count, const char **sources,
                                     const size_t *lengths, cl_int *status)
{
    static const char mark[] = "NEVER_COMPILES";
    stick_if(lengths && memmem(sources[0], lengths[0], mark, sizeof mark - 1));
    return REAL(clCreateProgramWithSource)(context, count, sources, lengths, status);
}

/* Intel's discrete GPUs: wrapped host memory takes device memory, of which there is none to spare.
 */
cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void *host,
                      cl_int *status)
{
    stick_if(host && size == 32 << 20);
    if (!imitates("intel-gpu") || !(flags & CL_MEM_USE_HOST_PTR))
        return REAL(clCreateBuffer)(context, flags, size, host, status);
    *status = CL_MEM_OBJECT_ALLOCATION_FAILURE;
    return NULL;
}

/* Intel's CPU runtime: a blocking write copies its source and returns, and happens later. */
typedef struct {
    cl_event gate, write;
    char source[];
} LateWrite;

static void *open_gate(void *data)
{
    LateWrite *late = data;
    usleep(LATE_WRITE_US);
    REAL(clSetUserEventStatus)(late->gate, CL_COMPLETE);
    REAL(clWaitForEvents)(1, &late->write);
    REAL(clReleaseEvent)(late->write);
    REAL(clReleaseEvent)(late->gate);
    free(late);
    return NULL;
}

static LateWrite *begin_late_write(cl_command_queue queue, const void *source, size_t size)
{
    cl_context context;
    LateWrite *late = malloc(sizeof *late + size);
    if (!late)
        abort();
    memcpy(late->source, source, size);
    REAL(clGetCommandQueueInfo)(queue, CL_QUEUE_CONTEXT, sizeof(cl_context), &context, NULL);
    late->gate = REAL(clCreateUserEvent)(context, NULL);
    return late;
}

static cl_int end_late_write(LateWrite *late, cl_int status, cl_event *event)
{
    pthread_t thread;
    if (status == CL_SUCCESS && event)
        REAL(clRetainEvent)(*event = late->write);
    if (status != CL_SUCCESS || pthread_create(&thread, NULL, open_gate, late) != 0)
        abort();
    pthread_detach(thread);
    return status;
}

cl_int clEnqueueWriteBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset,
                            size_t size, const void *source, cl_uint count, const cl_event *waits,
                            cl_event *event)
{
    __typeof__(clEnqueueWriteBuffer) *real = REAL(clEnqueueWriteBuffer);
    if (!blocks || !imitates("intel-cpu"))
        return real(queue, buffer, blocks, offset, size, source, count, waits, event);
    LateWrite *late = begin_late_write(queue, source, size);
    cl_int status =
        real(queue, buffer, CL_FALSE, offset, size, late->source, 1, &late->gate, &late->write);
    return end_late_write(late, status, event);
}

static size_t texel_bytes(cl_mem image)
{
    size_t bytes = 0;
    REAL(clGetImageInfo)(image, CL_IMAGE_ELEMENT_SIZE, sizeof bytes, &bytes, NULL);
    return bytes;
}

cl_int clEnqueueWriteImage(cl_command_queue queue, cl_mem image, cl_bool blocks,
                           const size_t *origin, const size_t *region, size_t row, size_t slice,
                           const void *source, cl_uint count, const cl_event *waits,
                           cl_event *event)
{
    __typeof__(clEnqueueWriteImage) *real = REAL(clEnqueueWriteImage);
    if (!blocks || !imitates("intel-cpu"))
        return real(queue, image, blocks, origin, region, row, slice, source, count, waits, event);
    LateWrite *late =
        begin_late_write(queue, source, region[0] * region[1] * region[2] * texel_bytes(image));
    cl_int status = real(queue, image, CL_FALSE, origin, region, row, slice, late->source, 1,
                         &late->gate, &late->write);
    return end_late_write(late, status, event);
}

/* NVIDIA: after a fault nothing more runs, and only events tell of it. Here the 21st launch of 77
 * work-items is the one that faults. */
static bool has_faulted;

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                              const size_t *offset, const size_t *global, const size_t *local,
                              cl_uint count, const cl_event *waits, cl_event *event)
{
    static unsigned launches;
    if (imitates("faulting") && global[0] == 77 && ++launches == 21)
        has_faulted = true;
    return REAL(clEnqueueNDRangeKernel)(queue, kernel, dimensions, offset, global, local, count,
                                        waits, event);
}

/* With "late-download", a read of 77 words without an event reaches the host only when a later
 * read has one, which is all that OpenCL promises. */
cl_int clEnqueueReadBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset,
                           size_t size, void *to, cl_uint count, const cl_event *waits,
                           cl_event *event)
{
    static cl_uint held[77];
    static void *late_target;
    if (has_faulted && !event) {
        fprintf(stderr, "a read was lost\n");
        return CL_SUCCESS;
    }
    if (imitates("late-download") && size == sizeof held && !event) {
        late_target = to;
        to = held;
    } else if (late_target && event) {
        fprintf(stderr, "a read was late\n");
        REAL(clFinish)(queue);
        memcpy(late_target, held, sizeof held);
        late_target = NULL;
    }
    return REAL(clEnqueueReadBuffer)(queue, buffer, blocks, offset, size, to, count, waits, event);
}

/* Rusticl: an offset in bytes is taken for one in texels, and asking about a kernel waits for it.
 */
cl_int clEnqueueCopyImageToBuffer(cl_command_queue queue, cl_mem image, cl_mem buffer,
                                  const size_t *origin, const size_t *region, size_t offset,
                                  cl_uint count, const cl_event *waits, cl_event *event)
{
    offset *= imitates("rusticl") ? texel_bytes(image) : 1;
    return REAL(clEnqueueCopyImageToBuffer)(queue, image, buffer, origin, region, offset, count,
                                            waits, event);
}

cl_int clGetEventInfo(cl_event event, cl_event_info key, size_t room, void *out, size_t *written)
{
    if (has_faulted && key == CL_EVENT_COMMAND_EXECUTION_STATUS)
        return answer(&(cl_int){CL_OUT_OF_RESOURCES}, sizeof(cl_int), room, out, written);
    cl_command_type type = 0;
    REAL(clGetEventInfo)(event, CL_EVENT_COMMAND_TYPE, sizeof type, &type, NULL);
    if (imitates("rusticl") && type == CL_COMMAND_NDRANGE_KERNEL)
        REAL(clWaitForEvents)(1, &event);
    return REAL(clGetEventInfo)(event, key, room, out, written);
}

/* ROCm and Mesa: what they ask of Linux as they start their threads and open a device. */
static bool works(const char *call, int failure)
{
    if (failure)
        fprintf(stderr, "%s failed: %s\n", call, strerror(failure < 0 ? errno : failure));
    return !failure;
}

static void *tune_self(void *cores)
{
    const struct sched_param none = {0};
    pthread_t self = pthread_self();
    bool all =
        works("pthread_setaffinity_np", pthread_setaffinity_np(self, sizeof(cpu_set_t), cores)) &&
        works("pthread_setschedparam", pthread_setschedparam(self, SCHED_BATCH, &none)) &&
        works("pthread_setschedprio", pthread_setschedprio(self, 0)) &&
        works("setpriority", setpriority(PRIO_PROCESS, (id_t)gettid(), 19)) &&
        works("pthread_setname_np", pthread_setname_np(self, "imitation")) &&
        works("pthread_kill", pthread_kill(self, 0));
    return all ? cores : NULL;
}

static bool start_threads_as_drivers_do(void)
{
    cpu_set_t cores;
    pthread_attr_t attributes;
    pthread_t thread;
    void *result = NULL;
    sched_getaffinity(0, sizeof cores, &cores);
    pthread_attr_init(&attributes);
    pthread_attr_setaffinity_np(&attributes, sizeof cores, &cores);
    pthread_attr_setinheritsched(&attributes, PTHREAD_EXPLICIT_SCHED);
    pthread_attr_setschedpolicy(&attributes, SCHED_OTHER);
    if (works("pthread_create", pthread_create(&thread, &attributes, tune_self, &cores)))
        pthread_join(thread, &result);
    pthread_attr_destroy(&attributes);
    return result;
}

static bool compare_descriptors_as_mesa_does(void)
{
    /* The test sets this where the host's kernel has the call. */
    return !getenv("IMITATE_KCMP") ||
           works("kcmp", (int)syscall(SYS_kcmp, getpid(), getpid(), KCMP_FILE, 2, 2));
}

cl_context clCreateContext(const cl_context_properties *properties, cl_uint count,
                           const cl_device_id *devices,
                           void (*notify)(const char *, const void *, size_t, void *), void *data,
                           cl_int *status)
{
    if (!imitates("rocm") || (start_threads_as_drivers_do() && compare_descriptors_as_mesa_does()))
        return REAL(clCreateContext)(properties, count, devices, notify, data, status);
    *status = CL_OUT_OF_HOST_MEMORY;
    return NULL;
}

/* NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name) */
