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
#define INPUT_BYTES_KEPT MIB(4)

#define SPIN_US_DEFAULT 300
#define SPIN_US_MAX 1000000
#define SPIN_NS_BEFORE_YIELDING 40000
/* Past this, the time to wake is too small a part of the wait to matter. */
#define EXPECTED_NS_MAX 20000000
/* A longer sleep goes on to watch the socket, which alone tells of the daemon's death. */
#define NAP_NS 20000000

static const FrameLimits answer_limits = {GIB(8), UINT64_C(1) << 28, WIRE_DEPTH_MAX - 1};

void stream_init(Stream *stream, int fd)
{
    bool has_few_cores = host_cores() < COURTESY_CORES_BELOW;
    uint64_t usual = has_few_cores ? COURTESY_SPIN_NS / 1000 : SPIN_US_DEFAULT;
    uint64_t spin_us = host_setting("CLMUX_SPIN_US", usual, SPIN_US_MAX);
    *stream = (Stream){
        .fd = fd, .descriptor = -1, .spin_ns = 1000 * spin_us, .has_few_cores = has_few_cores};
}

void stream_start_rings(Stream *stream, void *memory)
{
    stream->ring_memory = memory;
    rings_init(&stream->rings, memory, false);
}

void stream_deinit(Stream *stream)
{
    /* First, so that a forked child does not go on to read its parent's bells. */
    if (stream->ring_memory)
        munmap(stream->ring_memory, RING_MEMORY_BYTES);
    stream->ring_memory = NULL;
    stream_drop_descriptor(stream);
    if (stream->fd >= 0)
        close(stream->fd);
    free(stream->input);
    *stream = (Stream){.fd = -1, .descriptor = -1};
}

static void keep_descriptors(Stream *stream, struct msghdr *header)
{
    for (struct cmsghdr *part = CMSG_FIRSTHDR(header); part; part = CMSG_NXTHDR(header, part)) {
        if (part->cmsg_level != SOL_SOCKET || part->cmsg_type != SCM_RIGHTS)
            continue;
        for (size_t at = 0; at < part->cmsg_len - CMSG_LEN(0); at += sizeof(int)) {
            int descriptor;
            memcpy(&descriptor, CMSG_DATA(part) + at, sizeof descriptor);
            if (stream->descriptor < 0)
                stream->descriptor = descriptor;
            else
                close(descriptor);
        }
    }
}

/* Makes room for the rest of the message in progress, as far as its headers tell, and some more. */
static bool make_room(Stream *stream)
{
    size_t held = stream->end - stream->start;
    size_t wanted = max_u64(held, stream->frame.length) + READ_BYTES_MIN;
    if (held == 0 && stream->capacity > INPUT_BYTES_KEPT) {
        free(stream->input);
        stream->input = NULL;
        stream->capacity = 0;
    }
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
        char bytes[CMSG_SPACE(4 * sizeof(int))];
    } control;
    struct msghdr header = {.msg_iov = &room,
                            .msg_iovlen = 1,
                            .msg_control = control.bytes,
                            .msg_controllen = sizeof control.bytes};
    ssize_t received = recvmsg(stream->fd, &header, flags | MSG_CMSG_CLOEXEC);
    *length = received > 0 ? (size_t)received : 0;
    if (received <= 0)
        return received < 0 && (errno == EINTR || errno == EAGAIN) ? STREAM_OK : STREAM_CLOSED;
    keep_descriptors(stream, &header);
    return STREAM_OK;
}

static StreamStatus hear_bells(Stream *stream, size_t *count)
{
    char bells[64];
    return read_socket(stream, (struct iovec){bells, sizeof bells}, MSG_DONTWAIT, count);
}

int stream_take_descriptor(Stream *stream)
{
    for (size_t bells = 1; stream->ring_memory && stream->descriptor < 0 && bells;)
        hear_bells(stream, &bells);
    int descriptor = stream->descriptor;
    stream->descriptor = -1;
    return descriptor;
}

void stream_drop_descriptor(Stream *stream)
{
    int descriptor = stream_take_descriptor(stream);
    if (descriptor >= 0)
        close(descriptor);
}

/* False if the daemon has gone. A bell that does not fit is not missed: it has others to hear. */
static bool ring_bell(const Stream *stream)
{
    return send(stream->fd, "", 1, MSG_NOSIGNAL | MSG_DONTWAIT) == 1 || errno == EAGAIN;
}

/* Until there may be input or, if wanted, room to write. `limit` may be NULL. */
static StreamStatus sleep_until(Stream *stream, bool wants_room, const struct timespec *limit)
{
    Rings *rings = stream->ring_memory ? &stream->rings : NULL;
    struct pollfd watched = {stream->fd, wants_room && !rings ? POLLIN | POLLOUT : POLLIN, 0};
    if (!rings)
        return ppoll(&watched, 1, limit, NULL) >= 0 || errno == EINTR ? STREAM_OK
                                                                      : STREAM_NO_MEMORY;

    static const struct timespec nap = {.tv_nsec = NAP_NS};
    if (!wants_room && (rings_nap(rings, limit ? limit : &nap) || limit))
        return STREAM_OK;

    StreamStatus status = STREAM_OK;
    size_t bells;
    rings_announce_sleep(rings, true, wants_room);
    if (!rings_can_read(rings) && !(wants_room && rings_can_write(rings)) &&
        ppoll(&watched, 1, limit, NULL) > 0)
        status = hear_bells(stream, &bells);
    rings_announce_sleep(rings, false, false);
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
            status = sleep_until(stream, false, NULL);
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
        courtesy_note_yield(&stream->courtesy, before_ns, host_now_ns());
}

/* Waking from a blocking read takes longer than a small kernel, so this polls around the moment at
 * which recent answers came, and sleeps before and after it. */
static StreamStatus read_more(Stream *stream)
{
    uint64_t expected_ns = min_u64(stream->recent_waits_ns[0], stream->recent_waits_ns[1]);
    uint64_t started = host_now_ns(), waited = 0;
    bool polls = expected_ns < (stream->has_few_cores ? stream->spin_ns : EXPECTED_NS_MAX) &&
                 courtesy_allows_polling(&stream->courtesy, started);
    uint64_t spin_ns = polls ? stream->spin_ns : 0;
    uint64_t spin_from = spin_ns && expected_ns > spin_ns ? expected_ns - spin_ns : 0;
    uint64_t spin_until = spin_from ? expected_ns + spin_ns : spin_ns;

    StreamStatus status = STREAM_OK;
    for (bool got_bytes = false; !got_bytes && status == STREAM_OK;) {
        bool may_block = waited >= spin_until;
        if (waited < spin_from)
            status = sleep_until(stream, false,
                                 &(struct timespec){.tv_nsec = (long)(spin_from - waited)});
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

StreamStatus stream_receive(Stream *stream, Text *message)
{
    for (;;) {
        FrameStatus found = FRAME_INCOMPLETE;
        if (stream->end > stream->start)
            found = frame_scan(&stream->frame, &answer_limits, stream->input + stream->start,
                               stream->end - stream->start);
        if (found == FRAME_COMPLETE)
            break;
        StreamStatus status = found == FRAME_INCOMPLETE ? read_more(stream) : STREAM_GARBLED;
        if (status != STREAM_OK)
            return status;
    }
    *message = (Text){stream->input + stream->start, stream->frame.length};
    stream->start += message->length;
    frame_reset(&stream->frame);
    return STREAM_OK;
}

/* The daemon stops reading while its answers are not read. */
static StreamStatus await_room(Stream *stream)
{
    if (stream->ring_memory)
        for (uint64_t started = host_now_ns(); host_now_ns() - started < stream->spin_ns / 8;)
            if (rings_can_write(&stream->rings))
                return STREAM_OK;
    bool got_bytes;
    StreamStatus status = sleep_until(stream, true, NULL);
    return status == STREAM_OK ? read_some(stream, false, &got_bytes) : status;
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

StreamStatus stream_send(Stream *stream, Text head, Text tail)
{
    struct iovec parts[] = {{(void *)head.chars, head.length}, {(void *)tail.chars, tail.length}};
    struct msghdr header = {.msg_iov = parts, .msg_iovlen = tail.length ? 2 : 1};
    StreamStatus status = STREAM_OK;
    while (status == STREAM_OK && (parts[0].iov_len || parts[1].iov_len)) {
        ssize_t sent = write_some(stream, &header);
        if (sent >= 0)
            advance(&parts[1], advance(&parts[0], (size_t)sent));
        else if (errno == EAGAIN)
            status = await_room(stream);
        else if (errno != EINTR)
            status = errno == ENOMEM || errno == ENOBUFS ? STREAM_NO_MEMORY : STREAM_CLOSED;
    }
    if (status == STREAM_CLOSED)
        shutdown(stream->fd, SHUT_RDWR);
    return status;
}
