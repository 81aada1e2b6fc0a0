#include "daemon/opencl/memory.h"

#include <stdlib.h>
#include <sys/mman.h>

#include "daemon/opencl/driver.h"
#include "proto/checked.h"

/* From here up a CPU device's memory is mapped, which makes it lazily zero and returnable. */
#define MAPPED_FROM KIB(128)
#define HUGE_PAGE MIB(2)

struct Backing {
    void *start;
    size_t mapped_size; /* 0 for heap memory */
};

static void CL_CALLBACK backing_free(cl_mem memory, void *data)
{
    (void)memory;
    Backing *backing = data;
    if (backing->mapped_size)
        munmap(backing->start, backing->mapped_size);
    else
        free(backing->start);
    free(backing);
}

/* Returns zeroed memory, aligned for the device, somewhere inside the backing. */
static void *backing_allocate(Backing *backing, uint64_t size, uint64_t alignment)
{
    if (size < MAPPED_FROM) {
        backing->start = calloc(1, size + alignment);
    } else {
        alignment = size >= HUGE_PAGE ? HUGE_PAGE : alignment;
        void *start = mmap(NULL, size + alignment, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (start == MAP_FAILED)
            return NULL;
        *backing = (Backing){start, size + alignment};
        madvise(start, backing->mapped_size, MADV_HUGEPAGE);
    }
    uintptr_t address = (uintptr_t)backing->start;
    return address ? (char *)backing->start + (round_up(address, alignment) - address) : NULL;
}

Backing *backing_new(const Device *device, uint64_t size, void **host, Error *error)
{
    Backing *backing = calloc(1, sizeof *backing);
    *host = backing ? backing_allocate(backing, size, device->info.slice_alignment) : NULL;
    if (*host)
        return backing;
    free(backing);
    error_format(error, ERROR_OUT_OF_MEMORY, "the host has no room for %s", text_bytes(size).chars);
    return NULL;
}

cl_mem backing_attach(Backing *backing, cl_mem memory, Error *error)
{
    if (memory && driver_check(clSetMemObjectDestructorCallback(memory, backing_free, backing),
                               "clSetMemObjectDestructorCallback", error))
        return memory;
    device_memory_free(memory);
    backing_free(NULL, backing);
    return NULL;
}

static DeviceMemory *new_plain(Device *device, uint64_t size, Error *error)
{
    void *host;
    Backing *backing = backing_new(device, size, &host, error);
    return backing ? backing_attach(backing, device_memory_wrap(device, host, size, error), error)
                   : NULL;
}

bool device_memory_is_plain(const Device *device)
{
    return device->info.type == DEVICE_CPU && device->info.unified_memory;
}

/* A blocking write may return as soon as its source has been copied. Left at that, it could land
 * after a client's first write, which is on another queue. */
bool device_finish_allocation(cl_int status, cl_event write, const char *action, Error *error)
{
    if (status != CL_SUCCESS)
        return driver_check_allocation(status, action, error);
    status = clWaitForEvents(1, &write);
    if (status == CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST)
        clGetEventInfo(write, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL);
    clReleaseEvent(write);
    return driver_check_allocation(status, action, error);
}

DeviceMemory *device_memory_new(Device *device, uint64_t size, Error *error)
{
    if (device_memory_is_plain(device))
        return new_plain(device, size, error);

    cl_int status;
    cl_mem memory = clCreateBuffer(device->context, CL_MEM_READ_WRITE, size, NULL, &status);
    if (!driver_check_allocation(status, "clCreateBuffer", error))
        return NULL;
    static const char zero = 0;
    cl_event write = NULL;
    status = clEnqueueWriteBuffer(device->allocation_queue, memory, CL_TRUE, 0, 1, &zero, 0, NULL,
                                  &write);
    if (device_finish_allocation(status, write, "allocating device memory", error))
        return memory;
    clReleaseMemObject(memory);
    return NULL;
}

bool device_needs_pinning(const Device *device)
{
    return !device->info.unified_memory && !device_has_quirk(&device->info, QUIRK_COSTLY_PINNING);
}

DeviceMemory *device_memory_wrap(Device *device, void *host, uint64_t size, Error *error)
{
    cl_int status;
    cl_mem memory = clCreateBuffer(device->context, CL_MEM_READ_WRITE | CL_MEM_USE_HOST_PTR, size,
                                   host, &status);
    return driver_check_allocation(status, "clCreateBuffer", error) ? memory : NULL;
}

DeviceMemory *device_memory_slice(DeviceMemory *whole, uint64_t offset, uint64_t size, Error *error)
{
    cl_int status;
    cl_mem slice = clCreateSubBuffer(whole, CL_MEM_READ_WRITE, CL_BUFFER_CREATE_TYPE_REGION,
                                     &(cl_buffer_region){offset, size}, &status);
    return driver_check_allocation(status, "clCreateSubBuffer", error) ? slice : NULL;
}

void device_memory_free(DeviceMemory *memory)
{
    if (memory)
        clReleaseMemObject(memory);
}
