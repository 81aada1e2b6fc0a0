#include "daemon/connections/inbox.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#define SMALL_BYTES KIB(64)
/* How far past a large message a read may go. What follows it must fit the small buffer. */
#define OVERREAD_BYTES KIB(32)

FrameLimits inbox_limits(const Settings *settings)
{
    return (FrameLimits){settings_message_bytes(settings), settings_message_values(settings),
                         (uint32_t)settings->message_depth};
}

/* Whether the bytes are one message, or the start of one, and no more than a read can overshoot. */
static bool is_one_large_message(Text bytes, const Settings *settings)
{
    Frame frame = {0};
    FrameLimits limits = inbox_limits(settings);
    return frame_scan(&frame, &limits, bytes.chars, bytes.length) != FRAME_COMPLETE ||
           bytes.length - frame.length <= SMALL_BYTES;
}

bool inbox_init(Inbox *inbox, Staging *staging, Text received)
{
    Error ignored;
    *inbox = (Inbox){.small = malloc(SMALL_BYTES)};
    char *bytes = inbox->small;
    if (bytes && received.length > SMALL_BYTES) {
        if (is_one_large_message(received, &staging->budget->runtime->settings))
            inbox->large = staging_take(staging, received.length + OVERREAD_BYTES, &ignored);
        bytes = inbox->large ? inbox->large->bytes : NULL;
    }
    if (!bytes)
        return false;
    memcpy(bytes, received.chars, received.length);
    inbox->end = received.length;
    return true;
}

void inbox_deinit(Inbox *inbox)
{
    free(inbox->small);
    object_unref(inbox->large);
    *inbox = (Inbox){0};
}

Text inbox_pending(const Inbox *inbox)
{
    const char *bytes = inbox->large ? inbox->large->bytes : inbox->small;
    return (Text){bytes + inbox->start, inbox->end - inbox->start};
}

FrameStatus inbox_scan(Inbox *inbox, const Settings *settings)
{
    FrameLimits limits = inbox_limits(settings);
    Text pending = inbox_pending(inbox);
    return frame_scan(&inbox->frame, &limits, pending.chars, pending.length);
}

/* Moves the pending bytes to the start of `large`, or of the small buffer if that is NULL. */
static void move_to(Inbox *inbox, HostMemory *large)
{
    Text pending = inbox_pending(inbox);
    memmove(large ? large->bytes : inbox->small, pending.chars, pending.length);
    object_unref(inbox->large);
    inbox->large = large;
    inbox->start = 0;
    inbox->end = pending.length;
}

void inbox_consume(Inbox *inbox)
{
    inbox->start += inbox->frame.length;
    frame_reset(&inbox->frame);
    if (inbox->large)
        move_to(inbox, NULL);
}

void inbox_discard(Inbox *inbox)
{
    inbox->start = inbox->end;
    frame_reset(&inbox->frame);
    move_to(inbox, NULL);
}

ssize_t inbox_receive(Inbox *inbox, Staging *staging, Link *link)
{
    uint64_t have = inbox->end - inbox->start;
    uint64_t known = max_u64(inbox->frame.length, have);
    uint64_t capacity = inbox->large ? inbox->large->size : SMALL_BYTES;
    if (known >= capacity) {
        Error ignored;
        uint64_t doubled =
            min_u64(2 * have, settings_message_bytes(&staging->budget->runtime->settings));
        HostMemory *large =
            staging_take(staging, max_u64(known, doubled) + OVERREAD_BYTES, &ignored);
        if (!large) {
            errno = ENOMEM;
            return -1;
        }
        move_to(inbox, large);
        capacity = large->size;
    } else if (inbox->start) {
        move_to(inbox, NULL);
    }

    char *bytes = inbox->large ? inbox->large->bytes : inbox->small;
    uint64_t wanted = inbox->large ? min_u64(capacity, known + OVERREAD_BYTES) : capacity;
    ssize_t length = link_receive(link, bytes + have, wanted - have);
    if (length > 0)
        inbox->end += (size_t)length;
    return length;
}

void inbox_explain(const Inbox *inbox, FrameStatus status, const Settings *settings, Error *error)
{
    static const char remedy[] = "send the data in chunks with buffer.write, or through shared "
                                 "memory (shm.create)";
    if (status == FRAME_TOO_LONG)
        error_format(error, ERROR_BAD_MESSAGE,
                     "the message has at least %" PRIu64 " bytes, past the limit of %" PRIu64
                     " (%s of data); %s",
                     inbox->frame.length, settings_message_bytes(settings),
                     text_bytes(settings->inline_bytes).chars, remedy);
    else if (status == FRAME_TOO_MANY_VALUES)
        error_format(error, ERROR_BAD_MESSAGE,
                     "the message has at least %" PRIu64 " values, past the limit of %" PRIu64
                     "; send numbers as bin, or %s",
                     inbox->frame.values, settings_message_values(settings), remedy);
    else if (status == FRAME_TOO_DEEP)
        error_format(error, ERROR_BAD_MESSAGE,
                     "the message is nested past the depth limit of %" PRIu64,
                     settings->message_depth);
    else
        error_format(error, ERROR_BAD_MESSAGE, "byte %" PRIu64 " of the message is not msgpack",
                     inbox->frame.length);
}
