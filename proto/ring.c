#include "proto/ring.h"

#include <linux/futex.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "proto/checked.h"

/* A large copy is published in steps, so that the other end can work on it meanwhile. */
#define STEP_BYTES KIB(32)

#define SLEEPS_ON_FUTEX 2

_Static_assert(sizeof(RingHeader) == 512, "the layout is part of the protocol");

void rings_init(Rings *rings, void *memory, bool is_daemon)
{
    RingHeader *headers = memory;
    char *data = (char *)memory + RING_HEADERS_BYTES;
    RingEnd requests = {&headers[0], data, 0, 0}, answers = {&headers[1], data + RING_BYTES, 0, 0};
    *rings = is_daemon ? (Rings){requests, answers} : (Rings){answers, requests};
}

uint32_t rings_unread(const Rings *rings)
{
    return atomic_load(&rings->in.header->written) - rings->in.position;
}

static uint32_t occupied(const RingEnd *out)
{
    return out->position - atomic_load(&out->header->read);
}

bool rings_can_read(const Rings *rings)
{
    return rings_unread(rings) != 0;
}

bool rings_can_write(const Rings *rings)
{
    return rings->out.room || occupied(&rings->out) != RING_BYTES;
}

/* Every access to the headers is sequentially consistent. So either the sleeper's last look sees
 * the new position, or this sees the sleeper's flag. True if a byte has to wake it. */
static bool take_flag(_Atomic uint32_t *sleeps)
{
    uint32_t flag = atomic_load(sleeps) ? atomic_exchange(sleeps, 0) : 0;
    if (flag != SLEEPS_ON_FUTEX)
        return flag;
    syscall(SYS_futex, sleeps, FUTEX_WAKE, 1, NULL, NULL, 0);
    return false;
}

static size_t step_at(const RingEnd *end, size_t left)
{
    return min_u64(min_u64(left, STEP_BYTES), RING_BYTES - end->position % RING_BYTES);
}

ssize_t rings_read(Rings *rings, char *bytes, size_t size, bool *must_wake)
{
    RingEnd *in = &rings->in;
    uint32_t available = rings_unread(rings);
    if (available > RING_BYTES)
        return -1;
    size = min_u64(size, available);
    for (size_t done = 0, step; done < size; done += step) {
        step = step_at(in, size - done);
        memcpy(bytes + done, in->data + in->position % RING_BYTES, step);
        atomic_store(&in->header->read, in->position += (uint32_t)step);
    }
    *must_wake = size && take_flag(&in->header->writer_sleeps);
    return (ssize_t)size;
}

ssize_t rings_write(Rings *rings, const struct iovec *parts, size_t count, bool *must_wake)
{
    RingEnd *out = &rings->out;
    size_t wanted = 0;
    for (size_t i = 0; i < count; i++)
        wanted += parts[i].iov_len;
    /* Each look at the reader's position costs both ends a cache miss. */
    if (wanted > out->room) {
        uint32_t used = occupied(out);
        if (used > RING_BYTES)
            return -1;
        out->room = RING_BYTES - used;
    }
    size_t total = 0;
    for (const struct iovec *part = parts; part < parts + count; part++) {
        size_t size = min_u64(part->iov_len, out->room - total);
        for (size_t done = 0, step; done < size; done += step) {
            step = step_at(out, size - done);
            memcpy(out->data + out->position % RING_BYTES, (const char *)part->iov_base + done,
                   step);
            out->position += (uint32_t)step;
            if (step == STEP_BYTES)
                atomic_store(&out->header->written, out->position);
        }
        total += size;
    }
    out->room -= (uint32_t)total;
    if (total)
        atomic_store(&out->header->written, out->position);
    *must_wake = total && take_flag(&out->header->reader_sleeps);
    return (ssize_t)total;
}

void rings_announce_sleep(Rings *rings, bool for_input, bool for_room)
{
    atomic_store(&rings->in.header->reader_sleeps, for_input);
    atomic_store(&rings->out.header->writer_sleeps, for_room);
}

void rings_announce_reader(Rings *rings, bool sleeps)
{
    atomic_store(&rings->in.header->reader_sleeps, sleeps);
}

static bool nap(const Rings *rings, _Atomic uint32_t *sleeps, bool (*is_ready)(const Rings *),
                const struct timespec *limit)
{
    atomic_store(sleeps, SLEEPS_ON_FUTEX);
    if (!is_ready(rings))
        syscall(SYS_futex, sleeps, FUTEX_WAIT, SLEEPS_ON_FUTEX, limit, NULL, 0);
    atomic_store(sleeps, 0);
    return is_ready(rings);
}

bool rings_nap(Rings *rings, const struct timespec *limit)
{
    return nap(rings, &rings->in.header->reader_sleeps, rings_can_read, limit);
}

bool rings_nap_for_room(Rings *rings, const struct timespec *limit)
{
    return nap(rings, &rings->out.header->writer_sleeps, rings_can_write, limit);
}
