#include "client/c/transport/stream.h"

#include <errno.h>
#include <poll.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "client/c/base/host.h"
#include "proto/checked.h"

#define READ_BYTES_MIN KIB(16)
/* A longer message is handed over with its buffer instead of being copied out of it. */
#define COPIED_BYTES_MAX KIB(4)

#define SPIN_US_DEFAULT 300
#define SPIN_US_MAX 1000000
#define SPIN_NS_BEFORE_YIELDING 40000
/* A long wait varies more, so its polling starts and ends this part of it early and late. */
#define MARGIN_FRACTION 8
/* Past this, the time to wake is too small a part of the wait to matter. */
#define EXPECTED_NS_MAX 20000000
/* A longer sleep goes on to watch the socket, which alone tells of the daemon's death. */
#define NAP_NS 20000000
/* How often a caller who never sleeps looks at the socket, for the same reason. */
#define SOCKET_CHECK_NS 1000000
/* The first sleep of a sender that waits for room. Each further one is twice as long. */
#define ROOM_NAP_NS_MIN 50000
/* A thread that waits for another to read its answer polls for at most this long. */
#define FLAG_SPIN_NS_MAX 50000

static const FrameLimits answer_limits = {GIB(8), UINT64_C(1) << 28, WIRE_DEPTH_MAX - 1};

void stream_init(Stream *stream, int fd)
{
    bool has_few_cores = host_cores() < FEW_CORES_BELOW;
    uint64_t usual = has_few_cores ? FEW_CORES_SPIN_NS / 1000 : SPIN_US_DEFAULT;
    uint64_t spin_us = host_setting("CLMUX_SPIN_US", usual, SPIN_US_MAX);
    *stream = (Stream){.fd = fd, .spin_ns = 1000 * spin_us, .has_few_cores = has_few_cores};
}

void stream_start_rings(Stream *stream, void *memory)
{
    stream->ring_memory = memory;
    rings_init(&stream->rings, memory, false);
}

static int pop_descriptor(Stream *stream)
{
    Writer *queue = &stream->descriptors;
    int descriptor = -1;
    if (queue->length) {
        memcpy(&descriptor, queue->bytes, sizeof descriptor);
        queue->length -= sizeof descriptor;
        memmove(queue->bytes, queue->bytes + sizeof descriptor, queue->length);
    }
    return descriptor;
}

void stream_close(Stream *stream)
{
    if (stream->ring_memory)
        munmap(stream->ring_memory, RING_MEMORY_BYTES);
    if (stream->fd >= 0)
        close(stream->fd);
}

void stream_deinit(Stream *stream)
{
    stream_close(stream);
    while (stream->descriptors.length) {
        int descriptor = pop_descriptor(stream);
        if (descriptor >= 0)
            close(descriptor);
    }
    writer_deinit(&stream->descriptors);
    free(stream->input);
    *stream = (Stream){.fd = -1};
}

/* The daemon sends descriptors one at a time. One that did not fit into this process still takes
 * its place in the queue, as -1, or else its answer would be given the next answer's. */
static bool keep_descriptor(Stream *stream, const struct msghdr *header)
{
    const struct cmsghdr *part = CMSG_FIRSTHDR(header);
    int descriptor = -1;
    if (part && part->cmsg_level == SOL_SOCKET && part->cmsg_type == SCM_RIGHTS &&
        part->cmsg_len >= CMSG_LEN(sizeof descriptor))
        memcpy(&descriptor, CMSG_DATA(part), sizeof descriptor);
    else if (!(header->msg_flags & MSG_CTRUNC))
        return true;
    writer_raw(&stream->descriptors, &descriptor, sizeof descriptor);
    if (stream->descriptors.failed && descriptor >= 0)
        close(descriptor);
    return !stream->descriptors.failed;
}

/* Makes room for the rest of the message in progress, as far as its headers tell, and some more. */
static bool make_room(Stream *stream)
{
    size_t held = stream->end - stream->start;
    size_t wanted = max_u64(held, stream->frame.length) + READ_BYTES_MIN;
    if (stream->start && (held == 0 || stream->start + wanted > stream->capacity)) {
        if (held)
            memmove(stream->input, stream->input + stream->start, held);
        stream->start = 0;
        stream->end = held;
    }
    if (wanted <= stream->capacity)
        return true;
    size_t capacity = max_u64(wanted, 2 * stream->capacity);
    char *input = realloc(stream->input, capacity);
    if (!input)
        return false;
    stream->input = input;
    stream->capacity = capacity;
    return true;
}

/* One attempt, which may succeed with nothing read. */
static StreamStatus read_socket(Stream *stream, struct iovec room, int flags, size_t *length)
{
    union {
        struct cmsghdr alignment;
        char bytes[CMSG_SPACE(sizeof(int))];
    } control;
    struct msghdr header = {.msg_iov = &room,
                            .msg_iovlen = 1,
                            .msg_control = control.bytes,
                            .msg_controllen = CMSG_LEN(sizeof(int))};
    ssize_t received = recvmsg(stream->fd, &header, flags | MSG_CMSG_CLOEXEC);
    *length = received > 0 ? (size_t)received : 0;
    if (received <= 0)
        return received < 0 && (errno == EINTR || errno == EAGAIN) ? STREAM_OK : STREAM_CLOSED;
    return keep_descriptor(stream, &header) ? STREAM_OK : STREAM_NO_MEMORY;
}

static StreamStatus hear_bells(Stream *stream, size_t *count)
{
    char bells[64];
    return read_socket(stream, (struct iovec){bells, sizeof bells}, MSG_DONTWAIT, count);
}

StreamStatus stream_take_descriptor(Stream *stream, int *descriptor)
{
    /* With rings it has come on the socket, ahead of its answer, perhaps behind unread bells. */
    for (size_t bells = 1; stream->ring_memory && !stream->descriptors.length && bells;)
        hear_bells(stream, &bells);
    *descriptor = pop_descriptor(stream);
    return stream->descriptors.failed ? STREAM_NO_MEMORY : STREAM_OK;
}

/* False if the daemon has gone. A bell that does not fit is not missed: it has others to hear. */
static bool ring_bell(const Stream *stream)
{
    return send(stream->fd, "", 1, MSG_NOSIGNAL | MSG_DONTWAIT) == 1 || errno == EAGAIN;
}

/* Until there may be input. `limit` may be NULL. */
static StreamStatus sleep_for_input(Stream *stream, const struct timespec *limit)
{
    struct pollfd watched = {stream->fd, POLLIN, 0};
    if (!stream->ring_memory)
        return ppoll(&watched, 1, limit, NULL) >= 0 || errno == EINTR ? STREAM_OK
                                                                      : STREAM_NO_MEMORY;

    static const struct timespec nap = {.tv_nsec = NAP_NS};
    Rings *rings = &stream->rings;
    if (rings_nap(rings, limit ? limit : &nap) || limit)
        return STREAM_OK;

    StreamStatus status = STREAM_OK;
    size_t bells;
    rings_announce_reader(rings, true);
    if (!rings_can_read(rings) && ppoll(&watched, 1, NULL, NULL) > 0)
        status = hear_bells(stream, &bells);
    rings_announce_reader(rings, false);
    return rings_can_read(rings) ? STREAM_OK : status;
}

/* One attempt, which may succeed with nothing read. */
static StreamStatus read_some(Stream *stream, bool may_block, bool *got_bytes)
{
    if (!make_room(stream))
        return STREAM_NO_MEMORY;
    struct iovec room = {stream->input + stream->end, stream->capacity - stream->end};
    size_t length = 0;
    StreamStatus status = STREAM_OK;
    if (stream->ring_memory) {
        bool must_wake = false;
        ssize_t moved = rings_read(&stream->rings, room.iov_base, room.iov_len, &must_wake);
        if (must_wake)
            ring_bell(stream);
        if (moved < 0)
            return STREAM_GARBLED;
        length = (size_t)moved;
        if (length == 0 && may_block)
            status = sleep_for_input(stream, NULL);
    } else {
        status = read_socket(stream, room, may_block ? 0 : MSG_DONTWAIT, &length);
    }
    stream->end += length;
    *got_bytes = length > 0;
    return status;
}

static void yield(Stream *stream)
{
    uint64_t before_ns = host_now_ns();
    sched_yield();
    if (stream->has_few_cores)
        spin_budget_note_yield(&stream->spin_budget, before_ns, host_now_ns());
}

/* Waking from a blocking read takes longer than a small kernel runs, but polling all the time would
 * waste a core. So this expects the wait to last about as long as one of the last two did. It
 * sleeps until a little before the shorter, polls until a little after the longer, and then blocks.
 */
static StreamStatus read_more(Stream *stream)
{
    const uint64_t *recent_ns = stream->recent_waits_ns;
    uint64_t expected_ns = min_u64(recent_ns[0], recent_ns[1]);
    uint64_t longest_ns = min_u64(max_u64(recent_ns[0], recent_ns[1]), 2 * expected_ns);
    uint64_t started = host_now_ns(), waited = 0;
    bool polls = expected_ns < (stream->has_few_cores ? stream->spin_ns : EXPECTED_NS_MAX) &&
                 spin_budget_allows_polling(&stream->spin_budget, started);
    uint64_t spin_ns = polls ? stream->spin_ns : 0;
    uint64_t margin_ns = max_u64(spin_ns, expected_ns / MARGIN_FRACTION);
    bool is_long = spin_ns && expected_ns > margin_ns;
    /* A sleep that is shorter than the margin saves little, and may well end too late. */
    uint64_t spin_from = is_long && expected_ns > 2 * margin_ns ? expected_ns - margin_ns : 0;
    uint64_t spin_until = is_long ? longest_ns + margin_ns : spin_ns;

    StreamStatus status = STREAM_OK;
    for (bool got_bytes = false; !got_bytes && status == STREAM_OK;) {
        bool may_block = waited >= spin_until;
        if (waited < spin_from)
            status =
                sleep_for_input(stream, &(struct timespec){.tv_nsec = (long)(spin_from - waited)});
        else if (!may_block && (stream->has_few_cores || waited > SPIN_NS_BEFORE_YIELDING))
            yield(stream);
        if (status == STREAM_OK)
            status = read_some(stream, may_block, &got_bytes);
        waited = host_now_ns() - started;
    }
    stream->recent_waits_ns[1] = stream->recent_waits_ns[0];
    stream->recent_waits_ns[0] = waited;
    return status;
}

StreamStatus stream_absorb(Stream *stream)
{
    bool got_bytes = false;
    StreamStatus status = read_some(stream, false, &got_bytes);
    if (status != STREAM_OK || got_bytes)
        return status;
    if (stream->ring_memory && host_now_ns() - stream->socket_checked_ns >= SOCKET_CHECK_NS) {
        size_t bells;
        stream->socket_checked_ns = host_now_ns();
        status = hear_bells(stream, &bells);
    }
    /* The daemon may have written its last words just before it closed the socket. */
    return status == STREAM_OK || rings_can_read(&stream->rings) ? STREAM_IDLE : status;
}

/* What `storage` holds becomes the input. */
static void trade_buffers(Stream *stream, Writer *storage)
{
    Writer traded = *storage;
    *storage = (Writer){.bytes = stream->input, .capacity = stream->capacity};
    stream->input = traded.bytes;
    stream->capacity = traded.capacity;
    stream->start = 0;
    stream->end = traded.length;
}

/* Of the message and what follows it in the input, the shorter is copied. */
static StreamStatus hand_over(Stream *stream, Writer *storage, Text *message)
{
    Text whole = {stream->input + stream->start, stream->frame.length};
    Text rest = {whole.chars + whole.length, stream->end - stream->start - whole.length};
    bool trades_buffers = whole.length > max_u64(COPIED_BYTES_MAX, rest.length);
    Text copied = trades_buffers ? rest : whole;
    writer_raw(storage, copied.chars, copied.length);
    if (storage->failed)
        return STREAM_NO_MEMORY;
    frame_reset(&stream->frame);
    *message = trades_buffers ? whole : (Text){storage->bytes, whole.length};
    if (trades_buffers)
        trade_buffers(stream, storage);
    else
        stream->start += whole.length;
    return STREAM_OK;
}

StreamStatus stream_receive(Stream *stream, bool may_block, Writer *storage, Text *message)
{
    /* Taking the larger buffer back lets one long answer after another use the same cache lines. */
    writer_rewind(storage, 0);
    if (stream->start == stream->end && storage->capacity > stream->capacity)
        trade_buffers(stream, storage);
    for (;;) {
        FrameStatus found = FRAME_INCOMPLETE;
        if (stream->end > stream->start)
            found = frame_scan(&stream->frame, &answer_limits, stream->input + stream->start,
                               stream->end - stream->start);
        if (found != FRAME_INCOMPLETE)
            return found == FRAME_COMPLETE ? hand_over(stream, storage, message) : STREAM_GARBLED;
        StreamStatus status = may_block ? read_more(stream) : stream_absorb(stream);
        if (status != STREAM_OK)
            return status;
    }
}

void stream_poll_flag(const Stream *stream, const atomic_bool *flag)
{
    uint64_t spin_ns = stream->has_few_cores ? 0 : min_u64(stream->spin_ns, FLAG_SPIN_NS_MAX);
    for (uint64_t started = host_now_ns(); host_now_ns() - started < spin_ns;)
        if (atomic_load_explicit(flag, memory_order_relaxed))
            return;
}

StreamStatus stream_await_room(Stream *stream, bool watches_input, unsigned idle_rounds)
{
    /* The sleep is bounded because the caller may have to take over the reading meanwhile. */
    uint64_t nap_ns = min_u64((uint64_t)ROOM_NAP_NS_MIN << min_u64(idle_rounds, 16), NAP_NS);
    struct timespec nap = {.tv_nsec = (long)nap_ns};
    if (!stream->ring_memory) {
        struct pollfd watched = {stream->fd, watches_input ? POLLIN | POLLOUT : POLLOUT, 0};
        int ready = ppoll(&watched, 1, watches_input ? NULL : &nap, NULL);
        return ready >= 0 || errno == EINTR ? STREAM_OK : STREAM_NO_MEMORY;
    }
    for (uint64_t started = host_now_ns();
         !idle_rounds && host_now_ns() - started < stream->spin_ns / 8;)
        if (rings_can_write(&stream->rings))
            return STREAM_OK;
    if (rings_nap_for_room(&stream->rings, &nap))
        return STREAM_OK;
    return poll(&(struct pollfd){stream->fd, POLLRDHUP, 0}, 1, 0) > 0 ? STREAM_CLOSED : STREAM_OK;
}

/* Returns as sendmsg() does. */
static ssize_t write_some(Stream *stream, const struct msghdr *header)
{
    if (!stream->ring_memory)
        return sendmsg(stream->fd, header, MSG_NOSIGNAL | MSG_DONTWAIT);
    bool must_wake = false;
    ssize_t moved = rings_write(&stream->rings, header->msg_iov, header->msg_iovlen, &must_wake);
    if (must_wake && !ring_bell(stream))
        return -1;
    if (moved > 0)
        return moved;
    errno = moved ? EPROTO : EAGAIN;
    return -1;
}

static size_t advance(struct iovec *part, size_t sent)
{
    size_t taken = min_u64(sent, part->iov_len);
    if (taken) {
        part->iov_base = (char *)part->iov_base + taken;
        part->iov_len -= taken;
    }
    return sent - taken;
}

StreamStatus stream_send(Stream *stream, struct iovec parts[2])
{
    struct msghdr header = {.msg_iov = parts, .msg_iovlen = parts[1].iov_len ? 2 : 1};
    while (parts[0].iov_len || parts[1].iov_len) {
        ssize_t sent = write_some(stream, &header);
        if (sent >= 0)
            advance(&parts[1], advance(&parts[0], (size_t)sent));
        else if (errno == EAGAIN)
            return STREAM_IDLE;
        else if (errno != EINTR)
            return errno == ENOMEM || errno == ENOBUFS ? STREAM_NO_MEMORY : STREAM_CLOSED;
    }
    return STREAM_OK;
}

void stream_hang_up(const Stream *stream)
{
    if (stream->fd >= 0)
        shutdown(stream->fd, SHUT_RDWR);
}
