/* OpenCL at its fastest: an in-order queue without profiling, no events, arguments set only when
 * they change, and memory pinned by the driver. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "tests/bench/job.h"
#include "tests/bench/session.h"

typedef struct {
    Session session;
    cl_device_id device;
    cl_context context;
    cl_command_queue queue;
    cl_program program;
    cl_kernel kernel;
    cl_mem bound_buffer;
    uint32_t bound_steps;
} Direct;

static void check(cl_int status, const char *action)
{
    if (status != CL_SUCCESS)
        bench_fail("direct OpenCL could not %s: error %d", action, status);
}

static bool is_through_clmux(cl_platform_id platform)
{
    char name[1024];
    check(clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof(name), name, NULL),
          "name a platform");
    return strcmp(name, DRIVER_PLATFORM) == 0;
}

/* The daemon numbers the devices of all platforms but clmux's own, in the loader's order. */
static cl_device_id device_at(size_t index)
{
    cl_platform_id platforms[32];
    cl_uint platform_count;
    check(clGetPlatformIDs(COUNT_OF(platforms), platforms, &platform_count), "list platforms");
    for (size_t i = 0; i < platform_count && i < COUNT_OF(platforms); i++) {
        if (is_through_clmux(platforms[i]) != (strcmp(bench.device.platform, DRIVER_PLATFORM) == 0))
            continue;
        cl_device_id devices[64];
        cl_uint count;
        if (clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, COUNT_OF(devices), devices, &count))
            continue;
        if (index < count && index < COUNT_OF(devices))
            return devices[index];
        index -= count;
    }
    bench_fail("direct OpenCL does not see the daemon's device");
}

static cl_device_id find_device(void)
{
    cl_device_id device = device_at(bench.device.index);
    char name[1024];
    check(clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof(name), name, NULL), "name a device");
    if (!strstr(name, bench.device.name))
        bench_fail("device %zu is \"%s\" to OpenCL, but \"%s\" to the daemon", bench.device.index,
                   name, bench.device.name);
    return device;
}

static cl_mem allocate(Direct *direct, cl_mem_flags flags, size_t count)
{
    cl_int status;
    cl_mem buffer = clCreateBuffer(direct->context, flags, count * sizeof(uint32_t), NULL, &status);
    check(status, "create a buffer");
    return buffer;
}

static void *direct_create(Session *session, size_t count, uint32_t fill)
{
    Direct *direct = (Direct *)session;
    cl_mem buffer = allocate(direct, CL_MEM_READ_WRITE, count);
    /* A CPU device stores one pattern at a time, so the widest is the fastest. */
    uint32_t pattern[32];
    for (size_t i = 0; i < COUNT_OF(pattern); i++)
        pattern[i] = fill;
    size_t width =
        bench.device.is_gpu || count % COUNT_OF(pattern) ? sizeof(fill) : sizeof(pattern);
    check(clEnqueueFillBuffer(direct->queue, buffer, pattern, width, 0, count * sizeof(fill), 0,
                              NULL, NULL),
          "fill a buffer");
    return buffer;
}

static void direct_release(Session *session, void *buffer)
{
    Direct *direct = (Direct *)session;
    if (direct->bound_buffer == buffer)
        direct->bound_buffer = NULL;
    check(clReleaseMemObject(buffer), "release a buffer");
}

static void direct_launch(Session *session, void *buffer, size_t count, uint32_t steps)
{
    Direct *direct = (Direct *)session;
    if (direct->bound_buffer != buffer || direct->bound_steps != steps) {
        direct->bound_buffer = buffer;
        direct->bound_steps = steps;
        check(clSetKernelArg(direct->kernel, 0, sizeof(cl_mem), &direct->bound_buffer), "bind");
        check(clSetKernelArg(direct->kernel, 1, sizeof(steps), &steps), "bind");
    }
    const size_t *local = session->group_size ? &session->group_size : NULL;
    check(clEnqueueNDRangeKernel(direct->queue, direct->kernel, 1, NULL, &count, local, 0, NULL,
                                 NULL),
          "launch a kernel");
}

void session_direct_flush(Session *session)
{
    check(clFlush(((Direct *)session)->queue), "flush");
}

static void direct_finish(Session *session)
{
    check(clFinish(((Direct *)session)->queue), "finish");
}

/* A blocking write promises only that the source is free again, not that the data has arrived. */
static void direct_write(Session *session, void *buffer, HostMemory from)
{
    check(clEnqueueWriteBuffer(((Direct *)session)->queue, buffer, CL_FALSE, 0,
                               from.count * sizeof(uint32_t), from.words, 0, NULL, NULL),
          "write a buffer");
    direct_finish(session);
}

static void direct_read(Session *session, void *buffer, size_t offset, HostMemory to)
{
    check(clEnqueueReadBuffer(((Direct *)session)->queue, buffer, CL_TRUE,
                              offset * sizeof(uint32_t), to.count * sizeof(uint32_t), to.words, 0,
                              NULL, NULL),
          "read a buffer");
}

static HostMemory direct_pin(Session *session, size_t count)
{
    Direct *direct = (Direct *)session;
    cl_mem buffer = allocate(direct, CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR, count);
    cl_int status;
    uint32_t *words = clEnqueueMapBuffer(direct->queue, buffer, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE,
                                         0, count * sizeof(uint32_t), 0, NULL, NULL, &status);
    check(status, "map pinned memory");
    return (HostMemory){words, count, buffer};
}

static void direct_close(Session *session)
{
    Direct *direct = (Direct *)session;
    direct_finish(session);
    clReleaseKernel(direct->kernel);
    clReleaseProgram(direct->program);
    clReleaseCommandQueue(direct->queue);
    clReleaseContext(direct->context);
    free(direct);
}

static Session *add_queue_and_kernel(Direct *direct)
{
    cl_int status;
    direct->queue = clCreateCommandQueue(direct->context, direct->device, 0, &status);
    check(status, "create a queue");
    direct->kernel = clCreateKernel(direct->program, JOB_KERNEL, &status);
    check(status, "create a kernel");
    return &direct->session;
}

Session *session_direct(void)
{
    Direct *direct = bench_allocate(1, sizeof(*direct));
    direct->session = (Session){.create = direct_create,
                                .release = direct_release,
                                .launch = direct_launch,
                                .finish = direct_finish,
                                .write = direct_write,
                                .read = direct_read,
                                .pin = direct_pin,
                                .close = direct_close};
    /* As in the daemon, a CPU driver's threads do not preempt the one that feeds them. */
    const struct sched_param none = {0};
    sched_setscheduler(0, SCHED_BATCH, &none);
    cl_device_id device = find_device();
    sched_setscheduler(0, SCHED_OTHER, &none);
    const char *source = job_source;
    cl_int status;
    direct->context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    check(status, "create a context");
    direct->program = clCreateProgramWithSource(direct->context, 1, &source, NULL, &status);
    check(status, "create a program");
    check(clBuildProgram(direct->program, 1, &device, NULL, NULL, NULL), "build a program");
    direct->device = device;
    return add_queue_and_kernel(direct);
}

Session *session_direct_sibling(Session *session)
{
    Direct *direct = bench_allocate(1, sizeof(*direct));
    *direct = *(Direct *)session;
    direct->bound_buffer = NULL;
    check(clRetainContext(direct->context), "share a context");
    check(clRetainProgram(direct->program), "share a program");
    return add_queue_and_kernel(direct);
}
