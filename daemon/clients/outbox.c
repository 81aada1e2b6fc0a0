#include "daemon/clients/outbox.h"

#include <errno.h>

#include "daemon/common/envelope.h"
#include "daemon/common/files.h"
#include "proto/checked.h"

#define PARTS_MAX 128
/* So that unsent answers cannot use up the worker's descriptors. */
#define DESCRIPTOR_WEIGHT KIB(64)
/* Buffers up to this size are kept between answers. */
#define KEPT_BYTES KIB(64)

Answer *outbox_answer_at(const Outbox *outbox, size_t index)
{
    return (Answer *)(void *)outbox->answers.bytes + index;
}

size_t outbox_answer_count(const Outbox *outbox)
{
    return outbox->answers.length / sizeof(Answer);
}

static void close_descriptor(Outbox *outbox, Answer *answer)
{
    if (answer->fd >= 0)
        outbox->weight -= DESCRIPTOR_WEIGHT;
    descriptor_close(&answer->fd);
}

static void discard(Outbox *outbox, Answer *answer)
{
    outbox->weight -= answer->text_bytes + answer->payload_bytes;
    close_descriptor(outbox, answer);
    if (answer->payload_bytes)
        object_unref(answer->payload.memory);
}

void outbox_deinit(Outbox *outbox)
{
    for (size_t i = outbox->first; i < outbox_answer_count(outbox); i++)
        discard(outbox, outbox_answer_at(outbox, i));
    writer_deinit(&outbox->text);
    writer_deinit(&outbox->answers);
    *outbox = (Outbox){0};
}

bool outbox_add(Outbox *outbox, Answer answer)
{
    answer.text_bytes = outbox->text.length - outbox->text_end;
    outbox->text_end = outbox->text.length;
    outbox->weight +=
        answer.text_bytes + answer.payload_bytes + (answer.fd >= 0 ? DESCRIPTOR_WEIGHT : 0);
    if (!outbox->text.failed)
        writer_raw(&outbox->answers, &answer, sizeof answer);
    if (!outbox->text.failed && !outbox->answers.failed)
        return true;
    discard(outbox, &answer);
    return false;
}

bool outbox_add_error(Outbox *outbox, uint64_t msgid, const Error *error)
{
    envelope_write_error(&outbox->text, msgid, error, (ErrorDetails){0});
    return outbox_add(outbox, (Answer){.msgid = msgid, .fd = -1});
}

static void drop_front(Writer *writer, size_t bytes)
{
    memmove(writer->bytes, writer->bytes + bytes, writer->length - bytes);
    writer->length -= bytes;
    if (writer->length == 0 && writer->capacity > KEPT_BYTES)
        writer_deinit(writer);
}

static void advance(Outbox *outbox, uint64_t sent)
{
    close_descriptor(outbox, outbox_answer_at(outbox, outbox->first));
    outbox->first_sent += sent;
    uint64_t now_ns = uv_hrtime();
    for (; outbox->first < outbox_answer_count(outbox); outbox->first++) {
        Answer *answer = outbox_answer_at(outbox, outbox->first);
        if (outbox->first_sent < answer->text_bytes + answer->payload_bytes)
            break;
        outbox->first_sent -= answer->text_bytes + answer->payload_bytes;
        outbox->text_start += answer->text_bytes;
        if (answer->started_ns)
            counters_time_request(outbox->counters, now_ns - answer->started_ns);
        discard(outbox, answer);
    }
    if (2 * outbox->text_start >= outbox->text_end) {
        drop_front(&outbox->text, outbox->text_start);
        drop_front(&outbox->answers, outbox->first * sizeof(Answer));
        outbox->text_end -= outbox->text_start;
        outbox->text_start = outbox->first = 0;
    }
}

typedef struct {
    struct iovec parts[PARTS_MAX];
    size_t count;
    uint64_t skip, bytes;
    bool starts_rings;
} Gather;

static void gather(Gather *all, const char *bytes, uint64_t length)
{
    uint64_t skipped = min_u64(all->skip, length);
    all->skip -= skipped;
    if (length == skipped)
        return;
    bytes += skipped;
    length -= skipped;
    all->bytes += length;
    struct iovec *last = all->count ? &all->parts[all->count - 1] : NULL;
    if (last && (char *)last->iov_base + last->iov_len == bytes)
        last->iov_len += length;
    else
        all->parts[all->count++] = (struct iovec){(void *)bytes, length};
}

static void gather_finished(const Outbox *outbox, uint64_t finished, Gather *all)
{
    const char *text = outbox->text.bytes + outbox->text_start;
    all->count = all->bytes = 0;
    all->starts_rings = false;
    all->skip = outbox->first_sent;
    for (size_t i = outbox->first; i < outbox_answer_count(outbox) && all->count + 2 <= PARTS_MAX;
         i++) {
        const Answer *answer = outbox_answer_at(outbox, i);
        /* A descriptor travels with the first byte of a send. */
        if (answer->batch > finished || (answer->fd >= 0 && i > outbox->first))
            return;
        gather(all, text, answer->text_bytes);
        gather(all, answer->payload.bytes, answer->payload_bytes);
        text += answer->text_bytes;
        if ((all->starts_rings = answer->starts_rings))
            return;
    }
}

OutboxState outbox_send(Outbox *outbox, Sink *sink, uint64_t finished)
{
    while (outbox->first < outbox_answer_count(outbox)) {
        Gather all;
        gather_finished(outbox, finished, &all);
        if (all.count == 0)
            return OUTBOX_AWAITS_DEVICE;
        ssize_t sent =
            sink->send(sink, all.parts, all.count, outbox_answer_at(outbox, outbox->first)->fd);
        if (sent < 0)
            return errno == EAGAIN ? OUTBOX_AWAITS_SOCKET : OUTBOX_BROKEN;
        advance(outbox, (uint64_t)sent);
        if ((uint64_t)sent < all.bytes)
            return OUTBOX_AWAITS_SOCKET;
        if (all.starts_rings)
            return OUTBOX_STARTS_RINGS;
    }
    return OUTBOX_EMPTY;
}

void outbox_fail_unfinished(Outbox *outbox, uint64_t finished, const Error *error)
{
    size_t i = outbox->first, text_end = outbox->text_start;
    for (; i < outbox_answer_count(outbox) && outbox_answer_at(outbox, i)->batch <= finished; i++)
        text_end += outbox_answer_at(outbox, i)->text_bytes;
    writer_rewind(&outbox->text, text_end);

    for (; i < outbox_answer_count(outbox); i++) {
        Answer *answer = outbox_answer_at(outbox, i);
        discard(outbox, answer);
        envelope_write_error(&outbox->text, answer->msgid, error, (ErrorDetails){0});
        if (outbox->text.failed)
            break;
        *answer = (Answer){.text_bytes = outbox->text.length - text_end, .fd = -1};
        outbox->weight += answer->text_bytes;
        text_end = outbox->text.length;
    }
    writer_rewind(&outbox->answers, i * sizeof(Answer));
    outbox->text_end = text_end;
}
