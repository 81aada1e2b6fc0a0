/* The fences that stream.h declares. */
#include <stdlib.h>

#include "daemon/opencl/beacon.h"

bool fence_prepare(Fence **fence, cl_event **event, Error *error)
{
    *event = NULL;
    if (!fence)
        return true;
    *fence = malloc(sizeof **fence);
    if (!*fence)
        return error_set(error, ERROR_OUT_OF_MEMORY, "the host is out of memory");
    **fence = (Fence){.references = 1};
    *event = &(*fence)->command;
    return true;
}

void fence_settle(Fence **fence, Stream *stream, cl_int status)
{
    if (!fence)
        return;
    Fence *made = *fence;
    if (status != CL_SUCCESS) {
        free(made);
        *fence = NULL;
        return;
    }
    made->signal = made->command;
    if (!device_has_quirk(&stream->device->info, QUIRK_BLOCKING_EVENT_QUERY))
        return;
    /* If there is no room for the marker, the command's own event is slow but still right. */
    cl_event marker;
    if (clEnqueueMarkerWithWaitList(stream->queue, 0, NULL, &marker) == CL_SUCCESS)
        made->signal = marker;
    /* Rusticl completes the events of one flush together. Without a flush for each fence, the
     * watchdog would take many short kernels for one long one. */
    clFlush(stream->queue);
}

FenceState fence_state(Fence *fence, Error *error)
{
    if (fence->flag && flag_is_cleared(fence->flag)) {
        if (beacon_sees_download(fence))
            return FENCE_PASSED;
        if (!fence_add_event(fence, error))
            return FENCE_FAILED;
    }
    if (!fence->signal)
        return FENCE_QUEUED;
    cl_int state = CL_QUEUED;
    cl_int status = clGetEventInfo(fence->signal, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state,
                                   &state, NULL);
    /* A query is no synchronisation point. This wait is one, and has nothing left to wait for. */
    if (status == CL_SUCCESS && state == CL_COMPLETE)
        status = clWaitForEvents(1, &fence->signal);
    if (!driver_check(state < 0 ? state : status, "a command on the device", error))
        return FENCE_FAILED;
    if (state == CL_COMPLETE)
        return FENCE_PASSED;
    return state == CL_RUNNING ? FENCE_RUNNING : FENCE_QUEUED;
}

bool fence_has_flag(const Fence *fence)
{
    return fence->flag;
}

bool fence_add_event(Fence *fence, Error *error)
{
    if (fence->signal)
        return true;
    Fence *mark = stream_mark_by_copy(fence->stream, error);
    if (!mark)
        return false;
    fence->command = mark->command;
    fence->signal = mark->signal;
    free(mark);
    return stream_flush(fence->stream, error);
}

static void CL_CALLBACK on_complete(cl_event event, cl_int status, void *data)
{
    (void)event, (void)status;
    FenceBell *bell = data;
    bell->ring(bell->data);
}

bool fence_watch(Fence *fence, FenceBell *bell, Error *error)
{
    return driver_check(clSetEventCallback(fence->signal, CL_COMPLETE, on_complete, bell),
                        "clSetEventCallback", error);
}

Fence *fence_ref(Fence *fence)
{
    fence->references++;
    return fence;
}

void fence_unref(Fence *fence)
{
    if (!fence || --fence->references)
        return;
    if (fence->signal != fence->command)
        clReleaseEvent(fence->signal);
    if (fence->command)
        clReleaseEvent(fence->command);
    if (fence->flag)
        flag_give_back(fence->flag);
    free(fence);
}
