#include "client/icd/core/command.h"

#include <stdlib.h>

#include "client/icd/core/overtaking.h"
#include "client/icd/core/transfer.h"
#include "proto/checked.h"

#define TERMINATED CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST

/* Whether the order of the messages, or the device, can make `queue` wait for the event. */
static bool daemon_can_wait(const Queue *queue, const Event *event)
{
    const Queue *other = event->queue;
    return other == queue || (other && other->link == queue->link &&
                              event->status == CL_SUBMITTED && !queue_has_host_work(other));
}

static Event *failed_dependency(const Command *command)
{
    for (size_t i = 0; i < command->wait_count; i++)
        if (command->waits[i]->status < 0)
            return command->waits[i];
    return NULL;
}

/* An event for which the host has to wait before the command can be sent, or NULL. */
static Event *obstacle(const Command *command)
{
    if (failed_dependency(command))
        return NULL;
    for (size_t i = 0; i < command->wait_count; i++) {
        Event *event = command->waits[i];
        if (!event_is_finished(event) && !daemon_can_wait(command->queue, event))
            return event;
    }
    return NULL;
}

static bool needs_earlier_read(const Command *command)
{
    const HostTransfer *box = command->transfer.memory ? &command->transfer : &command->unmapped;
    return box->memory && transfer_needs_earlier_read(command->queue, box);
}

static bool can_send_at_once(const Command *command)
{
    const Queue *queue = command->queue;
    if (queue->is_busy || obstacle(command) || needs_earlier_read(command))
        return false;
    if (!command->transfer.memory || command->is_blocking ||
        transfer_is_short(queue->link, &command->transfer))
        return true;
    /* With nothing before it, a long write takes its caller no longer than the copy does. */
    return command->transfer.is_write && queue->done == queue->sent && command->wait_count == 0;
}

/* A copy that owns all that it refers to. Its lists follow it in the same allocation. */
static Command *command_copy(const Command *model)
{
    size_t waits_bytes = model->wait_count * sizeof(Event *);
    size_t uses_bytes = model->use_count * sizeof(Use);
    Text arguments = model->message.arguments;
    Command *command = malloc(sizeof *command + waits_bytes + uses_bytes + arguments.length);
    if (!command)
        return NULL;
    Event **waits = (Event **)(command + 1);
    Use *uses = (Use *)(waits + model->wait_count);
    *command = *model;
    command->waits = waits;
    command->uses = uses;
    for (size_t i = 0; i < model->wait_count; i++)
        waits[i] = object_hold(model->waits[i]);
    for (size_t i = 0; i < model->use_count; i++)
        uses[i] = (Use){object_hold(model->uses[i].memory), model->uses[i].access};
    if (arguments.length)
        command->message.arguments.chars =
            memcpy(uses + model->use_count, arguments.chars, arguments.length);
    object_hold(command->transfer.memory);
    object_hold(command->unmapped.memory);
    object_hold(command->subject);
    object_hold(command->event);
    return command;
}

static void command_free(Command *command)
{
    for (size_t i = 0; i < command->wait_count; i++)
        object_drop(command->waits[i]);
    for (size_t i = 0; i < command->use_count; i++)
        object_drop(command->uses[i].memory);
    object_drop(command->transfer.memory);
    object_drop(command->unmapped.memory);
    object_drop(command->subject);
    object_drop(command->event);
    free(command);
}

static bool is_profiled(const Command *command)
{
    return command->event_out && command->queue->properties & CL_QUEUE_PROFILING_ENABLE;
}

static cl_int send_message(Command *command)
{
    Queue *queue = command->queue;
    if (!command->message.method)
        return is_profiled(command) ? queue_send_timestamp(queue, &command->event->id) : CL_SUCCESS;
    Message message = command->message;
    message.queue = queue->id;
    message.event = is_profiled(command) ? id_take() : 0;
    cl_int status = command->is_doubtful ? link_call(queue->link, message, NULL)
                                         : link_notify(queue->link, message);
    if (status)
        id_give_back(message.event);
    else if (message.event)
        command->event->id = message.event;
    queue->may_have_printed |= command->may_print && !status;
    return status;
}

static cl_int send_payload(Command *command)
{
    if (!command->transfer.memory)
        return send_message(command);
    return transfer_send(command->queue, command->sequence, &command->transfer,
                         is_profiled(command) ? command->event : NULL, command->is_blocking);
}

static cl_int gather_and_send(Command *command)
{
    const HostTransfer *transfer = &command->transfer;
    unsigned slot = command->queue->slot;
    for (size_t i = 0; i < command->use_count; i++)
        TRY(memory_gather(command->uses[i], slot));
    if (transfer->memory)
        TRY(memory_gather((Use){transfer->memory, transfer->is_write ? ACCESS_WRITE : ACCESS_READ},
                          slot));
    return send_payload(command);
}

static cl_int send_command(Command *command)
{
    Queue *queue = command->queue;
    Context *context = queue->context;
    if (queue->marks_events && queue->last_sent && queue->asked < queue->sent) {
        TRY(event_mark(queue->last_sent));
        queue_confirm(queue);
    }
    queue_limit_unconfirmed(queue);
    for (size_t i = 0; i < command->wait_count; i++) {
        Event *event = command->waits[i];
        if (event->queue != queue && !event_is_finished(event))
            TRY(queue_depend(queue, command->sequence, event));
    }
    if (context->device_count == 1)
        return send_payload(command);

    while (context->is_gathering)
        driver_wait();
    context->is_gathering = true;
    cl_int status = gather_and_send(command);
    context->is_gathering = false;
    driver_announce();
    return status;
}

/* In an in-order queue, the commands that stood behind a terminated one when its dependency failed
 * count on what it should have done, so they are terminated too. Later ones are the program's own
 * decision, however soon the runner gets round to them. */
static bool must_terminate(const Command *command)
{
    Queue *queue = command->queue;
    const Event *failed = failed_dependency(command);
    if (!failed && command->enqueued_at > queue->doomed_until)
        return false;
    if (failed && failed->queue && failed->queue->failure)
        queue_fail(queue, failed->queue->failure, NULL);
    else if (failed && !queue_is_out_of_order(queue))
        queue->doomed_until = max_u64(queue->doomed_until, failed->failed_at);
    if (command->event)
        command->event->failed_at = failed ? failed->failed_at : queue->doomed_until;
    return true;
}

/* Deals with the queue's next command, which has no obstacle. A status other than CL_SUCCESS means
 * that it could not be sent. */
static cl_int run(Command *command)
{
    Queue *queue = command->queue;
    Event *event = command->event;
    bool is_terminated = must_terminate(command);
    cl_int status = queue->failure || is_terminated ? queue->failure : send_command(command);
    queue->sent = command->sequence;
    queue->last_sent = NULL;
    if (event && (status || is_terminated)) {
        event_set_status(event, status ? status : TERMINATED);
    } else if (event && !event_is_finished(event)) {
        queue->last_sent = event;
        event_set_status(event, CL_SUBMITTED);
    }
    return status;
}

static void await_turn(const Command *command)
{
    Queue *queue = command->queue;
    for (Event *event; !queue_status(queue) && command->enqueued_at > queue->doomed_until &&
                       (event = obstacle(command));) {
        if (event->queue && event->status == CL_SUBMITTED)
            event_await(event);
        else
            driver_wait();
    }
    if (needs_earlier_read(command))
        queue_await(queue, queue->sent);
}

static void run_held(void *subject)
{
    Queue *queue = subject;
    for (Command *command; (command = overtaking_choose(queue));) {
        STAILQ_REMOVE_HEAD(&queue->held, entry);
        await_turn(command);
        cl_int status = run(command);
        if (status && !queue_status(queue))
            queue_fail(queue, status, "the device refused a command that had been held back");
        command_free(command);
        callbacks_post_deferred();
        driver_announce();
    }
    queue->is_busy = false;
    /* The program may have flushed while these were held. */
    queue_flush(queue);
    object_drop(queue);
    callbacks_post_deferred();
}

static void start_runner(Queue *queue)
{
    queue->is_busy = true;
    queue->runner = (Job){.run = run_held, .subject = object_hold(queue)};
    if (job_start(&queue->runner))
        return;
    /* The commands of a failed queue wait for nothing, so this thread can clear them away. */
    queue_fail(queue, CL_OUT_OF_RESOURCES, "this process cannot start another thread");
    run_held(queue);
}

static cl_int send_at_once(Command *command)
{
    /* Gathering unlocks before the message is sent, and its arguments would not survive that. */
    Queue *queue = command->queue;
    Command *copy = NULL;
    if (queue->context->device_count > 1 && !(copy = command_copy(command)))
        return CL_OUT_OF_HOST_MEMORY;
    queue->enqueued++;
    queue->is_busy = true;
    cl_int status = run(copy ? copy : command);
    queue->is_busy = false;
    command->was_accepted = !status && command->is_doubtful && !failed_dependency(command);
    if (copy)
        command_free(copy);
    if (!STAILQ_EMPTY(&queue->held))
        start_runner(queue);
    driver_announce();
    return status;
}

static cl_int hold(const Command *model)
{
    Queue *queue = model->queue;
    Command *command = command_copy(model);
    if (!command)
        return CL_OUT_OF_HOST_MEMORY;
    queue->enqueued++;
    STAILQ_INSERT_TAIL(&queue->held, command, entry);
    if (!queue->is_busy)
        start_runner(queue);
    else if (queue_is_out_of_order(queue))
        driver_announce();
    return CL_SUCCESS;
}

static cl_int await_completion(const Command *command)
{
    if (!command->event)
        return queue_await(command->queue, command->sequence);
    event_await(command->event);
    return command->event->status;
}

cl_int command_submit(Command *command)
{
    Queue *queue = command->queue;
    TRY(queue_status(queue));
    if (message_is_incomplete(&command->message))
        return CL_OUT_OF_HOST_MEMORY;
    bool is_ready = can_send_at_once(command);
    command->sequence = queue->enqueued + 1;
    command->enqueued_at = ++queue->context->clock;
    /* Only an event tells whether a blocking command was terminated. */
    if (command->event_out || (command->is_blocking && (command->wait_count || !is_ready))) {
        if (!(command->event = event_new(queue, command->sequence, command->type)))
            return CL_OUT_OF_HOST_MEMORY;
    }

    cl_int status = is_ready ? send_at_once(command) : hold(command);
    if (!status && command->is_blocking)
        status = await_completion(command);
    if (!status && command->event_out)
        *command->event_out = command->event;
    else
        object_release(command->event);
    return status;
}

cl_int command_submit_message(Command *command, Message message, const Use *uses, size_t use_count)
{
    command->message = message;
    command->uses = uses;
    command->use_count = use_count;
    return command_submit(command);
}
