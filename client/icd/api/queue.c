/* Command queues, and the commands that only order others. */
#include "client/icd/api/api.h"
#include "client/icd/api/capabilities.h"
#include "client/icd/core/overtaking.h"

static cl_int create(cl_context context, cl_device_id device,
                     cl_command_queue_properties properties, int priority_step, Queue **made)
{
    unsigned slot;
    REQUIRE(object_is(context, OBJECT_CONTEXT), CL_INVALID_CONTEXT);
    REQUIRE(context_find_slot(context, device, &slot), CL_INVALID_DEVICE);
    REQUIRE(!(properties & ~(cl_command_queue_properties)QUEUE_PROPERTIES), CL_INVALID_VALUE);
    return queue_new(context, slot, properties, priority_step, made);
}

cl_command_queue clCreateCommandQueue(cl_context context, cl_device_id device,
                                      cl_command_queue_properties properties, cl_int *errcode_ret)
{
    API_ENTER();
    Queue *queue = NULL;
    cl_int status = create(context, device, properties, 0, &queue);
    return api_created(status, queue, errcode_ret);
}

typedef struct {
    cl_command_queue_properties bits;
    int priority_step;
    size_t length; /* of the list, without its final 0 */
} Properties;

static cl_int read_priority(cl_queue_properties hint, int *step)
{
    *step = (hint == CL_QUEUE_PRIORITY_HIGH_KHR) - (hint == CL_QUEUE_PRIORITY_LOW_KHR);
    return *step || hint == CL_QUEUE_PRIORITY_MED_KHR ? CL_SUCCESS : CL_INVALID_VALUE;
}

/* A queue on the device is a valid wish that cannot be met; anything else is a mistake. */
static cl_int read_properties(const cl_queue_properties *list, Properties *found)
{
    const cl_command_queue_properties on_device =
        CL_QUEUE_ON_DEVICE | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
    bool has_bits = false, has_size = false, has_priority = false;
    for (; list && list[0]; list += 2, found->length += 2) {
        bool *seen;
        if (list[0] == CL_QUEUE_PROPERTIES) {
            seen = &has_bits;
            found->bits = list[1];
        } else if (list[0] == CL_QUEUE_PRIORITY_KHR) {
            seen = &has_priority;
            TRY(read_priority(list[1], &found->priority_step));
        } else {
            seen = &has_size;
            REQUIRE(list[0] == CL_QUEUE_SIZE, CL_INVALID_VALUE);
        }
        REQUIRE(!*seen, CL_INVALID_VALUE);
        *seen = true;
    }
    REQUIRE((found->bits & on_device) != on_device, CL_INVALID_QUEUE_PROPERTIES);
    return has_size ? CL_INVALID_VALUE : CL_SUCCESS;
}

static cl_int create_with_list(cl_context context, cl_device_id device,
                               const cl_queue_properties *list, Queue **made)
{
    Properties found = {0};
    REQUIRE(object_is(context, OBJECT_CONTEXT), CL_INVALID_CONTEXT);
    REQUIRE(context_find_slot(context, device, NULL), CL_INVALID_DEVICE);
    TRY(read_properties(list, &found));
    TRY(create(context, device, found.bits, found.priority_step, made));
    if (list) {
        (*made)->property_count = found.length + 1;
        memcpy((*made)->property_list, list, (*made)->property_count * sizeof *list);
    }
    return CL_SUCCESS;
}

cl_command_queue clCreateCommandQueueWithProperties(cl_context context, cl_device_id device,
                                                    const cl_queue_properties *properties,
                                                    cl_int *errcode_ret)
{
    API_ENTER();
    Queue *queue = NULL;
    cl_int status = create_with_list(context, device, properties, &queue);
    return api_created(status, queue, errcode_ret);
}

cl_int clRetainCommandQueue(cl_command_queue command_queue)
{
    return api_retain(command_queue, OBJECT_QUEUE, CL_INVALID_COMMAND_QUEUE);
}

cl_int clReleaseCommandQueue(cl_command_queue queue)
{
    API_ENTER();
    REQUIRE(object_is(queue, OBJECT_QUEUE) && queue->object.references, CL_INVALID_COMMAND_QUEUE);
    queue_release(queue);
    return CL_SUCCESS;
}

cl_int clGetCommandQueueInfo(cl_command_queue queue, cl_command_queue_info param_name,
                             size_t param_value_size, void *param_value,
                             size_t *param_value_size_ret)
{
    API_ENTER();
    REQUIRE(object_is(queue, OBJECT_QUEUE), CL_INVALID_COMMAND_QUEUE);
    Info info = {param_value_size, param_value, param_value_size_ret};
    switch (param_name) {
    case CL_QUEUE_CONTEXT:
        return INFO(info, cl_context, queue->context);
    case CL_QUEUE_DEVICE:
        return INFO(info, cl_device_id, queue->context->devices[queue->slot]);
    case CL_QUEUE_REFERENCE_COUNT:
        return INFO(info, cl_uint, queue->object.references);
    case CL_QUEUE_PROPERTIES:
        return INFO(info, cl_command_queue_properties, queue->properties);
    case CL_QUEUE_PROPERTIES_ARRAY:
        return info_bytes(info, queue->property_list,
                          queue->property_count * sizeof(cl_queue_properties));
    case CL_QUEUE_DEVICE_DEFAULT:
        return INFO(info, cl_command_queue, NULL);
    case CL_QUEUE_SIZE:
        return CL_INVALID_COMMAND_QUEUE;
    default:
        return CL_INVALID_VALUE;
    }
}

cl_int clFlush(cl_command_queue queue)
{
    API_ENTER();
    REQUIRE(object_is(queue, OBJECT_QUEUE), CL_INVALID_COMMAND_QUEUE);
    queue_flush(queue);
    return queue_status(queue) ? CL_OUT_OF_RESOURCES : CL_SUCCESS;
}

cl_int clFinish(cl_command_queue queue)
{
    API_ENTER();
    REQUIRE(object_is(queue, OBJECT_QUEUE), CL_INVALID_COMMAND_QUEUE);
    /* Another thread's commands may yet pass the held ones, so their numbers are no goal. */
    if (queue->is_busy && queue_is_out_of_order(queue))
        return command_submit(&(Command){queue, CL_COMMAND_MARKER, .is_blocking = true})
                   ? CL_OUT_OF_RESOURCES
                   : CL_SUCCESS;
    return queue_status(queue) || queue_await(queue, queue->enqueued) ? CL_OUT_OF_RESOURCES
                                                                      : CL_SUCCESS;
}

/* Commands run in the order sent, so a marker and a barrier are both one that does nothing. */
static cl_int enqueue_nothing(cl_command_queue queue, cl_command_type type, cl_uint wait_count,
                              const cl_event *waits, cl_event *event)
{
    Command command;
    TRY(api_command(&command, queue, type, wait_count, waits, event));
    return command_submit(&command);
}

cl_int clEnqueueMarkerWithWaitList(cl_command_queue queue, cl_uint wait_count,
                                   const cl_event *waits, cl_event *event)
{
    API_ENTER();
    return enqueue_nothing(queue, CL_COMMAND_MARKER, wait_count, waits, event);
}

cl_int clEnqueueBarrierWithWaitList(cl_command_queue queue, cl_uint wait_count,
                                    const cl_event *waits, cl_event *event)
{
    API_ENTER();
    return enqueue_nothing(queue, CL_COMMAND_BARRIER, wait_count, waits, event);
}

cl_int clEnqueueMarker(cl_command_queue queue, cl_event *event)
{
    API_ENTER();
    REQUIRE(object_is(queue, OBJECT_QUEUE), CL_INVALID_COMMAND_QUEUE);
    REQUIRE(event, CL_INVALID_VALUE);
    return enqueue_nothing(queue, CL_COMMAND_MARKER, 0, NULL, event);
}

cl_int clEnqueueBarrier(cl_command_queue queue)
{
    return clEnqueueBarrierWithWaitList(queue, 0, NULL, NULL);
}

cl_int clEnqueueWaitForEvents(cl_command_queue queue, cl_uint num_events, const cl_event *events)
{
    API_ENTER();
    REQUIRE(object_is(queue, OBJECT_QUEUE), CL_INVALID_COMMAND_QUEUE);
    REQUIRE(num_events && events, CL_INVALID_VALUE);
    cl_int status = enqueue_nothing(queue, CL_COMMAND_BARRIER, num_events, events, NULL);
    return status == CL_INVALID_EVENT_WAIT_LIST ? CL_INVALID_EVENT : status;
}
