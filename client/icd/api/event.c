/* Events. */
#include "client/icd/api/api.h"
#include "client/icd/core/profile.h"

typedef void(CL_CALLBACK *EventCallback)(cl_event event, cl_int status, void *user_data);

cl_event clCreateUserEvent(cl_context context, cl_int *errcode_ret)
{
    API_ENTER();
    if (!object_is(context, OBJECT_CONTEXT))
        return api_created(CL_INVALID_CONTEXT, NULL, errcode_ret);
    Event *event = event_new_user(context);
    return api_created(event ? CL_SUCCESS : CL_OUT_OF_HOST_MEMORY, event, errcode_ret);
}

cl_int clSetUserEventStatus(cl_event event, cl_int execution_status)
{
    API_ENTER();
    REQUIRE(object_is(event, OBJECT_EVENT) && !event->queue, CL_INVALID_EVENT);
    REQUIRE(execution_status <= CL_COMPLETE, CL_INVALID_VALUE);
    REQUIRE(!event_is_finished(event), CL_INVALID_OPERATION);
    event_set_status(event, execution_status);
    return CL_SUCCESS;
}

cl_int clRetainEvent(cl_event event)
{
    return api_retain(event, OBJECT_EVENT, CL_INVALID_EVENT);
}

cl_int clReleaseEvent(cl_event event)
{
    return api_release(event, OBJECT_EVENT, CL_INVALID_EVENT);
}

cl_int clWaitForEvents(cl_uint num_events, const cl_event *events)
{
    API_ENTER();
    REQUIRE(num_events && events, CL_INVALID_VALUE);
    for (cl_uint i = 0; i < num_events; i++) {
        REQUIRE(object_is(events[i], OBJECT_EVENT), CL_INVALID_EVENT);
        REQUIRE(events[i]->context == events[0]->context, CL_INVALID_CONTEXT);
    }
    /* A callback may release an event meanwhile. */
    for (cl_uint i = 0; i < num_events; i++)
        object_hold(events[i]);
    /* The last is usually the latest, and waiting for it settles the others. */
    bool has_failed = false;
    for (cl_uint i = num_events; i-- > 0;) {
        event_await(events[i]);
        has_failed |= events[i]->status < 0;
        object_drop(events[i]);
    }
    return has_failed ? CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST : CL_SUCCESS;
}

static cl_int polled_status(Event *event)
{
    event_poll(object_hold(event));
    cl_int status = event->status;
    object_drop(event);
    return status;
}

cl_int clGetEventInfo(cl_event event, cl_event_info param_name, size_t param_value_size,
                      void *param_value, size_t *param_value_size_ret)
{
    API_ENTER();
    REQUIRE(object_is(event, OBJECT_EVENT), CL_INVALID_EVENT);
    Info info = {param_value_size, param_value, param_value_size_ret};
    switch (param_name) {
    case CL_EVENT_COMMAND_QUEUE:
        return INFO(info, cl_command_queue, event->queue);
    case CL_EVENT_CONTEXT:
        return INFO(info, cl_context, event->context);
    case CL_EVENT_COMMAND_TYPE:
        return INFO(info, cl_command_type, event->type);
    case CL_EVENT_COMMAND_EXECUTION_STATUS:
        return INFO(info, cl_int, polled_status(event));
    case CL_EVENT_REFERENCE_COUNT:
        return INFO(info, cl_uint, event->object.references);
    default:
        return CL_INVALID_VALUE;
    }
}

cl_int clGetEventProfilingInfo(cl_event event, cl_profiling_info param_name,
                               size_t param_value_size, void *param_value,
                               size_t *param_value_size_ret)
{
    API_ENTER();
    REQUIRE(object_is(event, OBJECT_EVENT), CL_INVALID_EVENT);
    REQUIRE(event->queue && event->queue->properties & CL_QUEUE_PROFILING_ENABLE &&
                polled_status(event) == CL_COMPLETE,
            CL_PROFILING_INFO_NOT_AVAILABLE);
    REQUIRE(param_name >= CL_PROFILING_COMMAND_QUEUED &&
                param_name <= CL_PROFILING_COMMAND_COMPLETE,
            CL_INVALID_VALUE);
    TRY(profile_fetch(event));
    /* The queries are numbered as the times are, and with no child kernels the last two agree. */
    cl_uint index = param_name == CL_PROFILING_COMMAND_COMPLETE
                        ? TIME_ENDED
                        : param_name - CL_PROFILING_COMMAND_QUEUED;
    return INFO(((Info){param_value_size, param_value, param_value_size_ret}), cl_ulong,
                event->times[index]);
}

static void invoke(const Callback *callback)
{
    ((EventCallback)callback->function)(callback->subject, callback->status, callback->user_data);
}

cl_int clSetEventCallback(cl_event event, cl_int status, EventCallback pfn_notify, void *user_data)
{
    API_ENTER();
    REQUIRE(object_is(event, OBJECT_EVENT), CL_INVALID_EVENT);
    REQUIRE(pfn_notify && (status == CL_SUBMITTED || status == CL_RUNNING || status == CL_COMPLETE),
            CL_INVALID_VALUE);
    return event_add_callback(event, &(Callback){invoke, (void (*)(void))pfn_notify,
                                                 .user_data = user_data, .status = status});
}
