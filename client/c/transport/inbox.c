/* A channel's receiving side: which thread reads, and which request each answer is for.
 *
 * The static functions here are called with the inbox's lock, unless they say otherwise. */
#include <stdlib.h>
#include <unistd.h>

#include "client/c/transport/channel_state.h"

#define SPARE_ANSWERS_MAX 8
#define ANSWER_BYTES_KEPT MIB(4)

/* A thread that waits while another one reads. It lives on that thread's stack. */
struct Waiter {
    bool (*is_over)(const void *context);
    const void *context;
    pthread_cond_t wake_up;
    atomic_bool is_woken; /* then it is no longer in the list */
    Waiter *next;
};

static const Value nil = {.type = MSGPACK_OBJECT_NIL};

/* ---- Answers --------------------------------------------------------------------------------- */

static Answer *answer_obtain(Inbox *inbox)
{
    Answer *answer = inbox->spare_answers;
    if (answer) {
        inbox->spare_answers = answer->next_spare;
        inbox->spare_count--;
        return answer;
    }
    answer = calloc(1, sizeof *answer);
    if (!answer || !msgpack_zone_init(&answer->zone, MSGPACK_ZONE_CHUNK_SIZE)) {
        free(answer);
        return NULL;
    }
    answer->descriptor = -1;
    return answer;
}

/* Needs no lock. */
static void answer_free(Answer *answer)
{
    if (answer->descriptor >= 0)
        close(answer->descriptor);
    writer_deinit(&answer->bytes);
    msgpack_zone_destroy(&answer->zone);
    free(answer);
}

/* Accepts NULL. */
static void answer_recycle(Inbox *inbox, Answer *answer)
{
    if (!answer)
        return;
    if (inbox->spare_count == SPARE_ANSWERS_MAX || answer->bytes.capacity > ANSWER_BYTES_KEPT ||
        answer->descriptor >= 0) {
        answer_free(answer);
        return;
    }
    msgpack_zone_clear(&answer->zone);
    answer->next_spare = inbox->spare_answers;
    inbox->spare_answers = answer;
    inbox->spare_count++;
}

/* Called without the lock. */
static StreamStatus answer_receive(Answer *answer, Stream *stream, bool may_block)
{
    Text message;
    StreamStatus status = stream_receive(stream, may_block, &answer->bytes, &message);
    if (status != STREAM_OK)
        return status;
    Value response;
    if (!value_decode(message.chars, message.length, &answer->zone, &response))
        return STREAM_NO_MEMORY;

    ValueList parts = value_as_list(&response);
    Integer type, msgid;
    if (parts.count != 4 || !value_get_integer(&parts.items[0], &type) ||
        type.magnitude != WIRE_RESPONSE || !value_get_integer(&parts.items[1], &msgid))
        return STREAM_GARBLED;
    answer->msgid = msgid.magnitude;
    answer->result = &parts.items[3];
    answer->error = (WireError){0};
    if (!value_is_nil(&parts.items[2]))
        return wire_error_read(&parts.items[2], &answer->error) ? STREAM_OK : STREAM_GARBLED;
    if (value_find(answer->result, "fds"))
        return stream_take_descriptor(stream, &answer->descriptor);
    return STREAM_OK;
}

/* Whether the daemon closes the connection after this answer. */
static bool answer_is_last(const Answer *answer)
{
    clmux_status status = answer->error.status;
    return status == CLMUX_DEVICE_ERROR || status == CLMUX_BAD_MESSAGE ||
           (status && answer->msgid == 0);
}

/* ---- Unanswered requests --------------------------------------------------------------------- */

/* The link that points to the request with this msgid, or else the NULL at its bucket's end. */
static Request **find_link(Inbox *inbox, uint64_t msgid)
{
    Request **link = &inbox->buckets[msgid % INBOX_BUCKETS];
    while (*link && (*link)->msgid != msgid)
        link = &(*link)->next_in_bucket;
    return link;
}

static uint32_t remember(Inbox *inbox, Request *request)
{
    /* A request can wait for so long that the msgids come round to its own again. */
    Request **link;
    do
        request->msgid = (uint32_t)(inbox->asked++ % MSGID_MAX) + 1;
    while (*(link = find_link(inbox, request->msgid)));
    *link = request;
    request->next_in_bucket = request->newer = NULL;
    request->older = inbox->newest;
    *(inbox->newest ? &inbox->newest->newer : &inbox->oldest) = request;
    inbox->newest = request;
    return request->msgid;
}

/* NULL if no request has this msgid. */
static Request *forget(Inbox *inbox, uint64_t msgid)
{
    Request **link = find_link(inbox, msgid), *request = *link;
    if (!request)
        return NULL;
    *link = request->next_in_bucket;
    *(request->older ? &request->older->newer : &inbox->oldest) = request->newer;
    *(request->newer ? &request->newer->older : &inbox->newest) = request->older;
    return request;
}

uint32_t inbox_expect(Channel *channel, Request *request)
{
    Inbox *inbox = &channel->inbox;
    uint32_t msgid = 0;
    pthread_mutex_lock(&inbox->lock);
    if (!channel->status) {
        inbox->ignored_due += request == NULL;
        msgid = request ? remember(inbox, request) : MSGID_IGNORED;
    }
    pthread_mutex_unlock(&inbox->lock);
    return msgid;
}

/* Without an answer, the request gets the cause of the channel's end. */
static void complete(Channel *channel, Request *request, Answer *answer)
{
    request->status = answer ? answer->error.status : channel->status;
    request->result = answer && !request->status ? answer->result : &nil;
    request->details = answer ? answer->error.details : NULL;
    request->answer = answer;
    if (!request->on_answer) {
        atomic_store_explicit(&request->is_done, true, memory_order_release);
        return;
    }
    pthread_mutex_unlock(&channel->inbox.lock);
    request->on_answer(request);
    pthread_mutex_lock(&channel->inbox.lock);
    answer_recycle(&channel->inbox, answer);
}

/* ---- The reader ------------------------------------------------------------------------------ */

/* Called without the lock. A failure ends the channel. */
static StreamStatus receive(Channel *channel, Answer *answer, bool may_block)
{
    StreamStatus status =
        answer ? answer_receive(answer, &channel->stream, may_block) : STREAM_NO_MEMORY;
    if (status == STREAM_OK && answer_is_last(answer)) {
        Failure cause = {0};
        failure_from_wire(&cause, &answer->error);
        channel_end(channel, &cause);
    } else if (status != STREAM_OK && status != STREAM_IDLE) {
        channel_end_over(channel, status);
    }
    return status;
}

static void deliver(Channel *channel, Answer *answer)
{
    Inbox *inbox = &channel->inbox;
    inbox->answered++;
    if (inbox->offered_rings && !answer->error.status)
        stream_start_rings(&channel->stream, inbox->offered_rings);
    inbox->offered_rings = NULL;

    Request *request = forget(inbox, answer->msgid);
    if (request) {
        complete(channel, request, answer);
        return;
    }
    bool is_ignored = answer->msgid == MSGID_IGNORED && inbox->ignored_due;
    inbox->ignored_due -= is_ignored;
    answer_recycle(inbox, answer);
    if (!is_ignored) {
        pthread_mutex_unlock(&inbox->lock);
        channel_reject_answer(channel);
        pthread_mutex_lock(&inbox->lock);
    }
}

static void wake(Waiter **link)
{
    Waiter *waiter = *link;
    *link = waiter->next;
    atomic_store_explicit(&waiter->is_woken, true, memory_order_relaxed);
    pthread_cond_signal(&waiter->wake_up);
}

/* Acts as the reader for one answer, and gives up the lock meanwhile. False if none has come. */
static bool read_one(Channel *channel, bool may_block)
{
    Inbox *inbox = &channel->inbox;
    StreamStatus status = STREAM_CLOSED;
    inbox->has_reader = true;
    if (!channel->status) {
        Answer *answer = answer_obtain(inbox);
        inbox->is_receiving = true;
        pthread_mutex_unlock(&inbox->lock);
        status = receive(channel, answer, may_block);
        pthread_mutex_lock(&inbox->lock);
        inbox->is_receiving = false;
        if (status == STREAM_OK)
            deliver(channel, answer);
        else
            answer_recycle(inbox, answer);
    }
    while (channel->status && inbox->oldest)
        complete(channel, forget(inbox, inbox->oldest->msgid), NULL);
    inbox->has_reader = false;

    for (Waiter **link = &inbox->waiters; *link;) {
        if ((*link)->is_over((*link)->context))
            wake(link);
        else
            link = &(*link)->next;
    }
    return status == STREAM_OK;
}

/* Until the wait is over, or this thread is asked to read. Gives up the lock meanwhile. */
static void sleep_as_waiter(Channel *channel, bool (*is_over)(const void *), const void *context)
{
    Inbox *inbox = &channel->inbox;
    Waiter waiter = {is_over, context, PTHREAD_COND_INITIALIZER, false, inbox->waiters};
    inbox->waiters = &waiter;
    pthread_mutex_unlock(&inbox->lock);
    stream_poll_flag(&channel->stream, &waiter.is_woken);
    pthread_mutex_lock(&inbox->lock);
    while (!waiter.is_woken)
        pthread_cond_wait(&waiter.wake_up, &inbox->lock);
    pthread_cond_destroy(&waiter.wake_up);
}

/* Every thread that may have been the reader, or asked to become it, leaves this way. So as long as
 * anyone waits, someone reads, and the channel's end reaches the waiters one after another. */
static void pass_on_and_unlock(Inbox *inbox)
{
    if (!inbox->has_reader && inbox->waiters)
        wake(&inbox->waiters);
    pthread_mutex_unlock(&inbox->lock);
}

/* Called without the lock. */
static clmux_status wait_until(Channel *channel, bool (*is_over)(const void *), const void *context)
{
    Inbox *inbox = &channel->inbox;
    if (channel_status(channel) == CLMUX_FORKED)
        return CLMUX_FORKED;
    clmux_status status = CLMUX_OK;
    pthread_mutex_lock(&inbox->lock);
    while (!status && !is_over(context)) {
        if (inbox->has_reader)
            sleep_as_waiter(channel, is_over, context);
        else if (channel->status && !inbox->oldest)
            status = channel->status;
        else
            read_one(channel, true);
    }
    pass_on_and_unlock(inbox);
    return status;
}

static bool is_answered(const void *request)
{
    return request_is_done(request);
}

clmux_status inbox_wait(Channel *channel, Request *request)
{
    clmux_status status = wait_until(channel, is_answered, request);
    return status ? status : request->status;
}

clmux_status channel_wait(Channel *channel, Request *request)
{
    if (request_is_done(request))
        return request->status;
    channel_flush(channel);
    return inbox_wait(channel, request);
}

clmux_status channel_wait_until(Channel *channel, bool (*is_over)(const void *context),
                                const void *context)
{
    channel_flush(channel);
    return wait_until(channel, is_over, context);
}

static bool never(const void *context)
{
    (void)context;
    return false;
}

clmux_status channel_wait_for_end(Channel *channel)
{
    return wait_until(channel, never, NULL);
}

clmux_status channel_poll(Channel *channel)
{
    if (channel_status(channel) == CLMUX_FORKED)
        return CLMUX_FORKED;
    pthread_mutex_lock(&channel->inbox.lock);
    while (!channel->inbox.has_reader && read_one(channel, false))
        continue;
    pass_on_and_unlock(&channel->inbox);
    return channel_status(channel);
}

/* ---- For the rest of the channel, and for its users ------------------------------------------ */

StreamStatus inbox_absorb(Channel *channel, bool *is_left_to_reader)
{
    pthread_mutex_lock(&channel->inbox.lock);
    *is_left_to_reader = channel->inbox.is_receiving;
    StreamStatus status = *is_left_to_reader ? STREAM_IDLE : stream_absorb(&channel->stream);
    pthread_mutex_unlock(&channel->inbox.lock);
    return status;
}

bool inbox_is_quiet(Inbox *inbox, uint64_t *answered)
{
    pthread_mutex_lock(&inbox->lock);
    bool is_quiet = !inbox->has_reader && !inbox->oldest && !inbox->ignored_due;
    *answered = inbox->answered;
    pthread_mutex_unlock(&inbox->lock);
    return is_quiet;
}

void inbox_offer_rings(Inbox *inbox, void *memory)
{
    pthread_mutex_lock(&inbox->lock);
    inbox->offered_rings = memory;
    pthread_mutex_unlock(&inbox->lock);
}

void inbox_deinit(Inbox *inbox)
{
    while (inbox->spare_answers)
        answer_free(answer_obtain(inbox));
    pthread_mutex_destroy(&inbox->lock);
}

clmux_status request_explain(const Channel *channel, const Request *request, Failure *failure)
{
    if (!request->answer)
        return channel_explain(channel, failure);
    if (request->status)
        failure_from_wire(failure, &request->answer->error);
    return request->status;
}

int request_take_descriptor(Request *request)
{
    if (!request->answer)
        return -1;
    int descriptor = request->answer->descriptor;
    request->answer->descriptor = -1;
    return descriptor;
}

void request_release(Channel *channel, Request *request)
{
    if (request->answer && channel_status(channel) == CLMUX_FORKED) {
        answer_free(request->answer);
    } else if (request->answer) {
        pthread_mutex_lock(&channel->inbox.lock);
        answer_recycle(&channel->inbox, request->answer);
        pthread_mutex_unlock(&channel->inbox.lock);
    }
    *request = (Request){.on_answer = request->on_answer};
}
