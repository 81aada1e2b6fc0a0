#include "tests/bench/transfer.h"

#include <string.h>

#include "proto/wire.h"

#define PAGE_WORDS 1024

typedef struct {
    double up;
    double down;
} Seconds;

static uint32_t word_at(size_t index, uint32_t generation)
{
    return (uint32_t)index * 2654435761U + (index % PAGE_WORDS == 0 ? generation : 1);
}

static void pattern_write(HostMemory host, size_t stride, uint32_t generation)
{
    for (size_t i = 0; i < host.count; i += stride)
        host.words[i] = word_at(i, generation);
}

static void pattern_check(HostMemory host, size_t stride, uint32_t generation)
{
    for (size_t i = 0; i < host.count; i += stride)
        if (host.words[i] != word_at(i, generation))
            bench_fail("wrong result: word %zu came back as %u, not %u", i, host.words[i],
                       word_at(i, generation));
}

Transfer transfer_new(Session *session, HostMemory host)
{
    pattern_write(host, 1, 0);
    return (Transfer){session, session->create(session, host.count, 0), host, 0};
}

static Seconds transfer_both_ways(Transfer *transfer)
{
    Session *session = transfer->session;
    Seconds seconds;
    pattern_write(transfer->host, PAGE_WORDS, ++transfer->generation);
    double start = bench_now();
    session->write(session, transfer->buffer, transfer->host);
    seconds.up = bench_now() - start;

    pattern_write(transfer->host, PAGE_WORDS, 0);
    start = bench_now();
    session->read(session, transfer->buffer, 0, transfer->host);
    seconds.down = bench_now() - start;
    pattern_check(transfer->host, PAGE_WORDS, transfer->generation);
    return seconds;
}

void transfer_check_whole(Transfer *transfer)
{
    memset(transfer->host.words, 0, transfer->host.count * sizeof(uint32_t));
    transfer->session->read(transfer->session, transfer->buffer, 0, transfer->host);
    pattern_check(transfer->host, 1, transfer->generation);
}

static double per_byte(const Transfer *transfer, double seconds)
{
    return seconds / (double)(transfer->host.count * sizeof(uint32_t));
}

static double sample_up(void *transfer)
{
    return per_byte(transfer, transfer_both_ways(transfer).up);
}

static double sample_down(void *transfer)
{
    return per_byte(transfer, transfer_both_ways(transfer).down);
}

Contender transfer_uploads(Transfer *transfer)
{
    return (Contender){.state = transfer, .sample = sample_up};
}

Contender transfer_downloads(Transfer *transfer)
{
    return (Contender){.state = transfer, .sample = sample_down};
}

size_t transfer_bulk_count(void)
{
    return bench_size(MIB(256), MIB(4)) / sizeof(uint32_t);
}

HostMemory transfer_array_new(size_t count)
{
    return (HostMemory){bench_allocate(count, sizeof(uint32_t)), count, NULL};
}
