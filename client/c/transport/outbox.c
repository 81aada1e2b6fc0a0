/* A channel's sending side: encoding messages, gathering them into writes, and starting the rings.
 *
 * The static functions here are called with the outbox's lock. */
#include <inttypes.h>
#include <sys/mman.h>
#include <unistd.h>

#include "client/c/base/host.h"
#include "client/c/transport/channel_state.h"

/* Enough for the system call to vanish in the cost, and little enough for an early start. */
#define BATCH_BYTES KIB(16)
/* A caller who queues commands more slowly than this gains nothing from batches. */
#define BATCH_NS 1000000
#define OUTBOX_BYTES_KEPT MIB(1)

/* By then the rings would have saved about what they cost to set up. */
#define USUAL_ANSWERS_BEFORE_RINGS 16

/* A request starts [0, msgid, ... with a msgid of four bytes, which is filled in last. */
static const unsigned char request_start[] = {0x94, WIRE_REQUEST, 0xce, 0, 0, 0, 0};
static const unsigned char notification_start[] = {0x93, WIRE_NOTIFICATION};

/* The daemon stops reading while its answers pile up unread. So a sender that finds no room has to
 * take them in, unless a reader is doing so, or each end would wait for the other. */
static StreamStatus write_whole(Channel *channel, struct iovec parts[2])
{
    for (unsigned idle_rounds = 0;; idle_rounds++) {
        size_t left = parts[0].iov_len + parts[1].iov_len;
        StreamStatus status = stream_send(&channel->stream, parts);
        if (status != STREAM_IDLE)
            return status;
        bool is_left_to_reader;
        status = inbox_absorb(channel, &is_left_to_reader);
        if (status == STREAM_OK || parts[0].iov_len + parts[1].iov_len < left)
            idle_rounds = 0;
        if (status == STREAM_OK || status == STREAM_IDLE)
            status = stream_await_room(&channel->stream, !is_left_to_reader, idle_rounds);
        if (status != STREAM_OK)
            return status;
    }
}

/* Writes the outbox and then `tail`, which is the end of its last message. */
static clmux_status write_out(Channel *channel, Text tail)
{
    Outbox *outbox = &channel->outbox;
    Writer *writer = &outbox->writer;
    if (writer->length == 0)
        return CLMUX_OK;
    atomic_store_explicit(&outbox->has_unsent, false, memory_order_relaxed);
    struct iovec parts[] = {{writer->bytes, writer->length}, {(void *)tail.chars, tail.length}};
    StreamStatus outcome = write_whole(channel, parts);
    outbox->written_ns = host_now_ns();
    writer_rewind(writer, 0);
    if (writer->capacity > OUTBOX_BYTES_KEPT)
        writer_deinit(writer);
    if (outcome != STREAM_CLOSED)
        return outcome == STREAM_OK ? CLMUX_OK : channel_end_over(channel, outcome);
    /* The reason may be among the answers that have not been read, so the reader ends it. */
    stream_hang_up(&channel->stream);
    return CLMUX_DISCONNECTED;
}

/* Takes the header off an encoded map, and returns its number of entries. */
static size_t open_map(Text *map)
{
    if (map->length == 0)
        return 0;
    const unsigned char *bytes = (const unsigned char *)map->chars;
    size_t width = bytes[0] == 0xdf ? 4 : bytes[0] == 0xde ? 2 : 0;
    size_t count = width ? 0 : bytes[0] & 0x0f;
    for (size_t i = 1; i <= width; i++)
        count = count << 8 | bytes[i];
    *map = (Text){map->chars + 1 + width, map->length - 1 - width};
    return count;
}

/* Returns the end of the message if that is too large to be worth copying into the outbox. */
static Text encode(const Message *message, bool is_request, Writer *writer)
{
    if (is_request)
        writer_raw(writer, request_start, sizeof request_start);
    else
        writer_raw(writer, notification_start, sizeof notification_start);
    writer_string(writer, message->method);
    writer_array(writer, 1);

    Text entries = message->arguments, data = message->data;
    size_t count = open_map(&entries);
    writer_map(writer,
               count + (message->queue != 0) + (message->event != 0) + (data.chars != NULL));
    writer_raw(writer, entries.chars, entries.length);
    if (message->queue) {
        writer_string(writer, "queue");
        writer_u64(writer, message->queue);
    }
    if (message->event) {
        writer_string(writer, "event");
        writer_u64(writer, message->event);
    }
    if (!data.chars)
        return (Text){0};
    writer_string(writer, "data");
    writer_bin_header(writer, data.length);
    if (data.length >= BATCH_BYTES)
        return data;
    writer_raw(writer, data.chars, data.length);
    return (Text){0};
}

static clmux_status assign_msgid(Channel *channel, Request *request, char *encoded)
{
    uint32_t msgid = inbox_expect(channel, request);
    if (!msgid)
        return channel_status(channel);
    for (size_t at = sizeof request_start; msgid; msgid >>= 8)
        encoded[--at] = (char)msgid;
    return CLMUX_OK;
}

bool method_passes_the_queue(const char *method)
{
    return strcmp(method, "free") == 0 || strcmp(method, "queue.create") == 0 ||
           strcmp(method, "event.info") == 0 || strcmp(method, "event.wait") == 0;
}

static clmux_status add(Channel *channel, Message *message)
{
    Outbox *outbox = &channel->outbox;
    Writer *writer = &outbox->writer;
    /* Once its answer is expected, a callback on another thread may free the request. */
    bool has_request = message->request != NULL;
    bool is_request = has_request || message->ignores_answer;
    size_t start = writer->length;
    Text tail = encode(message, is_request, writer);

    /* The daemon would close the connection over a message that is too long. */
    clmux_status status = CLMUX_OK;
    if (writer->failed)
        status = CLMUX_OUT_OF_MEMORY;
    else if (writer->length - start + tail.length > channel->limits.message.bytes)
        status = CLMUX_TOO_LARGE;
    else if (is_request)
        status = assign_msgid(channel, message->request, writer->bytes + start);
    if (status) {
        writer_rewind(writer, start);
        return status;
    }

    message->sequence = ++outbox->sequence;
    if (outbox->rings_after && message->queue == 0 && !method_passes_the_queue(message->method))
        outbox->queue_0_may_be_busy = !is_request;
    if (message->is_urgent || tail.length || writer->length >= BATCH_BYTES ||
        (!has_request && (outbox->is_unbuffered || host_now_ns() - outbox->written_ns >= BATCH_NS)))
        status = write_out(channel, tail);
    else
        atomic_store_explicit(&outbox->has_unsent, true, memory_order_relaxed);
    /* A request learns of a failed write as it completes. */
    return has_request ? CLMUX_OK : status;
}

static bool call_for_rings(Channel *channel, const char *method, Request *request)
{
    return add(channel, &(Message){.method = method, .request = request, .is_urgent = true}) ==
               CLMUX_OK &&
           inbox_wait(channel, request) == CLMUX_OK;
}

/* NULL if the rings cannot be had. */
static void *create_rings(Channel *channel, bool *met_halt)
{
    Request request = {0};
    bool is_created = call_for_rings(channel, "ring.create", &request);
    int descriptor = is_created ? request_take_descriptor(&request) : -1;
    *met_halt = value_find(request.details, "method") != NULL;
    request_release(channel, &request);
    if (descriptor < 0)
        return NULL;
    void *memory = mmap(NULL, RING_MEMORY_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    close(descriptor);
    return memory == MAP_FAILED ? NULL : memory;
}

/* Nothing may be sent between `ring.start` and its answer, so the outbox stays locked throughout.
 * That is safe only from a quiet start: then there is no callback that might want to send. */
static void start_rings_after(Channel *channel, uint64_t answers)
{
    uint64_t answered;
    if (!inbox_is_quiet(&channel->inbox, &answered) || answered < answers)
        return;
    bool met_halt;
    void *memory = create_rings(channel, &met_halt);
    channel->outbox.rings_after = met_halt ? answered + USUAL_ANSWERS_BEFORE_RINGS : 0;
    if (!memory)
        return;
    Request request = {0};
    inbox_offer_rings(&channel->inbox, memory);
    call_for_rings(channel, "ring.start", &request);
    inbox_offer_rings(&channel->inbox, NULL);
    if (channel->stream.ring_memory != memory)
        munmap(memory, RING_MEMORY_BYTES);
    request_release(channel, &request);
}

void outbox_plan_rings(Channel *channel)
{
    uint64_t usual = channel->stream.spin_ns ? USUAL_ANSWERS_BEFORE_RINGS : 0;
    if (channel_has_feature(channel, "ring"))
        channel->outbox.rings_after = host_setting("CLMUX_RING_AFTER", usual, UINT32_MAX);
}

void channel_start_rings(Channel *channel)
{
    if (channel_status(channel))
        return;
    pthread_mutex_lock(&channel->outbox.lock);
    if (channel->outbox.rings_after && !channel->outbox.queue_0_may_be_busy)
        start_rings_after(channel, 0);
    pthread_mutex_unlock(&channel->outbox.lock);
}

clmux_status channel_send(Channel *channel, Message *message)
{
    clmux_status status = channel_status(channel);
    if (status)
        return status;
    Outbox *outbox = &channel->outbox;
    pthread_mutex_lock(&outbox->lock);
    if (outbox->rings_after && !outbox->queue_0_may_be_busy)
        start_rings_after(channel, outbox->rings_after);
    status = add(channel, message);
    pthread_mutex_unlock(&outbox->lock);
    return status;
}

clmux_status channel_flush(Channel *channel)
{
    Outbox *outbox = &channel->outbox;
    clmux_status status = channel_status(channel);
    if (status || !atomic_load_explicit(&outbox->has_unsent, memory_order_relaxed))
        return status;
    pthread_mutex_lock(&outbox->lock);
    status = write_out(channel, (Text){0});
    pthread_mutex_unlock(&outbox->lock);
    return status;
}

clmux_status channel_call(Channel *channel, Message *message)
{
    message->is_urgent = true;
    clmux_status status = channel_send(channel, message);
    return status ? status : inbox_wait(channel, message->request);
}

clmux_status message_explain(Channel *channel, const Message *message, clmux_status status,
                             Failure *failure)
{
    if (message->request && request_is_done(message->request))
        return request_explain(channel, message->request, failure);
    if (status == CLMUX_DISCONNECTED)
        channel_wait_for_end(channel);
    if (channel_status(channel))
        return channel_explain(channel, failure);
    if (status == CLMUX_OUT_OF_MEMORY)
        return failure_no_memory(failure);
    return failure_set(failure, status,
                       "the command's arguments take %zu bytes, and the limit for a whole message "
                       "is %" PRIu64,
                       message->arguments.length + message->data.length,
                       channel->limits.message.bytes);
}
