#include "daemon/clients/client_queue.h"

#include <stdlib.h>

#include "daemon/clients/ordering.h"

/* A queue with a long backlog lets its neighbours have a turn after this many. */
#define MESSAGES_PER_TURN 64
/* All queues together may have this many times --unsent-bytes, and one answer of any size. */
#define UNSENT_SHARES 4

static void run(Task *task);

static void destroy(Object *object)
{
    ClientQueue *queue = (ClientQueue *)object;
    queue->client->queue_count -= queue->charge.account != NULL;
    work_deinit(&queue->work);
    halt_state_deinit(&queue->halt);
    outbox_deinit(&queue->outbox);
    charge_refund(&queue->charge);
    object_unref(queue->halts_instead);
    free(queue);
}

/* With messages or answers left, it might wait for the client, so nobody may count on its refund.
 */
static void disown(Object *object)
{
    ClientQueue *queue = (ClientQueue *)object;
    if (list_is_empty(&queue->messages) && outbox_is_empty(&queue->outbox))
        charge_retire(&queue->charge);
}

const ObjectType client_queue_type = {"queue", destroy, disown};

ClientQueue *client_queue_new(Client *client, Charge charge)
{
    ClientQueue *queue = calloc(1, sizeof *queue);
    if (!queue) {
        charge_refund(&charge);
        return NULL;
    }
    object_init(&queue->object, &client_queue_type);
    queue->client = client;
    queue->charge = charge;
    client->queue_count += charge.account != NULL;
    queue->outbox.counters = &client->runtime->counters;
    list_init(&queue->link);
    list_init(&queue->messages);
    list_init(&queue->state.waiters);
    queue->state.messages = &queue->messages;
    call_init(&queue->call, client, &queue->work, &queue->outbox.text);
    if (!work_init(&queue->work, client->resources, client->account, client->owner, run)) {
        object_unref(queue);
        return NULL;
    }
    queue->work.queue->listener = &client->sender;
    return queue;
}

static void activate(ClientQueue *queue)
{
    if (list_is_empty(&queue->link))
        list_append(&queue->client->active_queues, &((ClientQueue *)object_ref(queue))->link);
}

static void deactivate(ClientQueue *queue)
{
    list_remove(&queue->link);
    object_unref(queue);
}

void client_queue_add_answer(ClientQueue *queue, Answer answer)
{
    uint64_t before = queue->outbox.weight;
    activate(queue);
    queue->is_broken |= !outbox_add(&queue->outbox, answer);
    queue->client->unsent_bytes += queue->outbox.weight - before;
}

void client_queue_add_error(ClientQueue *queue, uint64_t msgid, const Error *error)
{
    uint64_t before = queue->outbox.weight;
    activate(queue);
    queue->is_broken |= !outbox_add_error(&queue->outbox, msgid, error);
    queue->client->unsent_bytes += queue->outbox.weight - before;
}

static bool has_room_for_answers(const ClientQueue *queue)
{
    const Settings *settings = &queue->client->runtime->settings;
    return queue->outbox.weight <= settings->unsent_bytes &&
           queue->client->unsent_bytes <=
               UNSENT_SHARES * settings->unsent_bytes + settings->inline_bytes;
}

static bool holds_input(const ClientQueue *queue, const Message *message)
{
    return queue->halts_instead && message_has_flag(message, METHOD_HOLDS_INPUT);
}

static void take_message_out(ClientQueue *queue, Message *message)
{
    Client *client = queue->client;
    if (queue->call.message == message)
        call_end(&queue->call);
    client->input_holds -= holds_input(queue, message);
    client->backlog_bytes -= message->weight;
    queue->backlog_bytes -= message->weight;
    message->weight = 0;
    list_remove(&message->link);
}

static void drop_message(ClientQueue *queue, Message *message)
{
    take_message_out(queue, message);
    ordering_release_ids(message);
    message_free(message);
}

static void add_to_backlog(ClientQueue *queue, Message *message)
{
    queue->is_broken |= !ordering_hold_ids(message, &queue->client->ids);
    message->weight = message_footprint(message) + (queue->halts_instead ? sizeof *queue : 0);
    queue->backlog_bytes += message->weight;
    queue->client->backlog_bytes += message->weight;
}

static void append(ClientQueue *queue, Message *message)
{
    activate(queue);
    message->queue = &queue->state;
    list_append(&queue->messages, &message->link);
    queue->client->input_holds += holds_input(queue, message);
}

/* The only notification that belongs to no queue holds the input, so it is still the newest message
 * and can join the end of another queue. */
static void pass_failure_on(ClientQueue *queue, Message *message)
{
    ClientQueue *named = queue->halts_instead;
    named->is_broken |= !message_refuse(message, queue->call.error);
    take_message_out(queue, message);
    if (list_is_empty(&named->messages))
        task_wake(&named->work.task);
    append(named, message);
    add_to_backlog(named, message);
}

static void keep_spoilers_before(const Client *client, const Message *sync)
{
    LIST_EACH (ClientQueue, queue, &client->active_queues, link) {
        LIST_EACH (Message, message, &queue->messages, link) {
            if (message->sequence >= sync->sequence)
                break;
            ordering_keep_spoiler(message);
        }
    }
}

static void drop_fused_messages(ClientQueue *queue, size_t count)
{
    LIST_EACH (Message, message, &queue->messages, link) {
        if (!count)
            break;
        if (message->is_fused) {
            execute_count(&queue->call, message);
            drop_message(queue, message);
            count--;
        }
    }
}

/* Returns whether the message is done with. If not, the queue's task will be woken. */
static bool run_message(ClientQueue *queue, Message *message, bool is_last)
{
    Call *call = &queue->call;
    if (queue->client->pauses && !call->task->must_finish)
        return false;
    if ((queue->awaits_reader = !call->has_started && !has_room_for_answers(queue)))
        return false;
    if (!message->started_ns)
        message->started_ns = call->runtime->now_ns;
    call->message = message;
    queue->work.answer_is_near = message->envelope.is_request || is_last;
    if (queue->halt.halt && message_resumes(message))
        keep_spoilers_before(queue->client, message);
    if (call->runtime->tracer.is_on)
        wait_label_batches(&queue->wait, call);
    Step step = execute_message(call, queue->halts_instead ? NULL : &queue->halt);
    if (step == STEP_WAIT || queue->wait.since_ns)
        wait_note(&queue->wait, call, step);

    bool was_parked = queue->state.is_parked;
    queue->state.is_parked = step == STEP_WAIT && call->is_parked;
    if (step != STEP_WAIT || queue->state.is_parked != was_parked)
        tasks_wake(&queue->state.waiters);
    if (step == STEP_FAILED && queue->halts_instead && !call->runtime->failed) {
        pass_failure_on(queue, message);
        return true;
    }
    queue->is_broken |= step == STEP_FAILED;
    if (step != STEP_DONE)
        return false;

    if (message->envelope.is_request)
        client_queue_add_answer(queue, (Answer){.batch = queue->work.queue->newest,
                                                .msgid = message->envelope.msgid,
                                                .started_ns = message->started_ns,
                                                .payload = call->payload,
                                                .payload_bytes = call->payload_bytes,
                                                .fd = call->fd,
                                                .starts_rings = call->starts_rings});
    if (message->envelope.is_request)
        queue->state.fusion.is_within_chain = queue->state.fusion.has_had_step = false;
    drop_message(queue, message);
    drop_fused_messages(queue, call->fused_count);
    return true;
}

static void run(Task *task)
{
    ClientQueue *queue = CONTAINER_OF(task, ClientQueue, work.task);
    int served = 0;
    for (Message *message; (message = LIST_FIRST(&queue->messages, Message, link));) {
        if (served++ == MESSAGES_PER_TURN) {
            task_wake(task);
            break;
        }
        const Message *next = LIST_AFTER(&queue->messages, &message->link, Message, link);
        bool is_last = !next || message_has_flag(next, METHOD_RESUMES);
        if (queue->is_broken || task->runtime->failed || !run_message(queue, message, is_last))
            break;
    }
    queue_submit(queue->work.queue);
    task_wake(&queue->client->reader);
}

void client_queue_accept(ClientQueue *queue, Message *message, bool is_last)
{
    Client *client = queue->client;
    bool is_first = list_is_empty(&queue->messages);
    append(queue, message);
    tasks_wake(&client->arrivals);

    /* In the usual case nothing waits and nothing is spoiled, so the table of ids tells all. */
    if (client->backlog_bytes || client->halts_in_force)
        queue->is_broken |= !ordering_hold_ids(message, &client->ids);
    if (!is_first || queue->is_broken || !run_message(queue, message, is_last))
        add_to_backlog(queue, message);
}

void client_set_priority(Client *client, Priority priority)
{
    client->owner->priority = priority;
    /* An idle queue is only among the ids, and a freed one with work left only among the active. */
    const Table *ids = &client->ids.slots;
    for (size_t i = 0; i < ids->capacity; i++) {
        const Slot *slot = ids->slots[i].value;
        if (slot && slot->target && slot->target->type == &client_queue_type)
            ((ClientQueue *)slot->target)->work.queue->priority = PRIORITY_COUNT;
    }
    LIST_EACH (ClientQueue, queue, &client->active_queues, link)
        queue->work.queue->priority = PRIORITY_COUNT;
}

void client_queues_submit(Client *client)
{
    LIST_EACH (ClientQueue, queue, &client->active_queues, link)
        queue_submit(queue->work.queue);
}

static OutboxState send_from(ClientQueue *queue, Sink *sink)
{
    uint64_t before = queue->outbox.weight;
    OutboxState state = outbox_send(&queue->outbox, sink, queue->work.queue->finished);
    queue->client->unsent_bytes -= before - queue->outbox.weight;
    return state;
}

static OutboxState send_from_all(Client *client, Sink *sink)
{
    /* An answer that is half sent must be finished before any other can begin. */
    OutboxState all = OUTBOX_EMPTY;
    for (int pass = 0; pass < 2; pass++) {
        LIST_EACH (ClientQueue, queue, &client->active_queues, link) {
            if (pass == 0 && !queue->outbox.first_sent)
                continue;
            OutboxState state = send_from(queue, sink);
            if (state == OUTBOX_AWAITS_DEVICE) {
                all = state;
            } else if (state != OUTBOX_EMPTY) {
                /* The other queues go first next time. */
                list_append(&client->active_queues, &queue->link);
                return state;
            }
        }
    }
    return all;
}

OutboxState client_queues_send(Client *client, Sink *sink)
{
    LIST_EACH (ClientQueue, queue, &client->active_queues, link)
        if (queue->is_broken && !client->runtime->failed)
            return OUTBOX_BROKEN;
    OutboxState state = send_from_all(client, sink);

    LIST_EACH (ClientQueue, queue, &client->active_queues, link) {
        if (queue->awaits_reader && has_room_for_answers(queue))
            task_wake(&queue->work.task);
        if (list_is_empty(&queue->messages) && outbox_is_empty(&queue->outbox) &&
            queue_is_idle(queue->work.queue)) {
            /* Not while answers are unsent, or each small read among them would hold a chunk. */
            work_rest(&queue->work);
            deactivate(queue);
        }
    }
    return state;
}

void client_queues_avoid_deadlock(Client *client)
{
    uint64_t parked_bytes = 0;
    LIST_EACH (ClientQueue, queue, &client->active_queues, link)
        parked_bytes += queue->state.is_parked ? queue->backlog_bytes : 0;
    if (!client->queue_count || parked_bytes < client_backlog_limit(client))
        return;
    LIST_EACH (ClientQueue, queue, &client->active_queues, link) {
        bool holds_up_others = queue->messages.next != queue->messages.previous ||
                               !list_is_empty(&queue->state.waiters);
        if (queue->state.is_parked && holds_up_others && !queue->call.must_give_way) {
            queue->call.must_give_way = true;
            task_wake(&queue->work.task);
        }
    }
}

void client_queues_pause(Client *client)
{
    LIST_EACH (ClientQueue, queue, &client->active_queues, link) {
        if (queue->work.task.must_finish)
            continue;
        wait_note(&queue->wait, &queue->call, STEP_FAILED);
        call_end(&queue->call);
        queue->state.is_parked = false;
        queue_submit(queue->work.queue);
    }
}

void client_queues_resume(Client *client)
{
    LIST_EACH (ClientQueue, queue, &client->active_queues, link)
        task_wake(&queue->work.task);
}

void client_queues_abort(Client *client, const Error *error)
{
    LIST_EACH (ClientQueue, queue, &client->active_queues, link) {
        outbox_fail_unfinished(&queue->outbox, queue->work.queue->finished, error);
        LIST_EACH (Message, message, &queue->messages, link)
            if (message->envelope.is_request)
                outbox_add_error(&queue->outbox, message->envelope.msgid, error);
    }
}

void client_queues_stop(Client *client)
{
    /* First every task, since they may be waiting on each other's lists. */
    LIST_EACH (ClientQueue, queue, &client->active_queues, link) {
        wait_note(&queue->wait, &queue->call, STEP_FAILED);
        call_end(&queue->call);
    }
    LIST_EACH (ClientQueue, queue, &client->active_queues, link) {
        LIST_EACH (Message, message, &queue->messages, link)
            drop_message(queue, message);
        deactivate(queue);
    }
}
