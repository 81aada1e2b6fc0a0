#include <clmux.h>
#include <stdlib.h>
#include <string.h>

#include "proto/wire.h"
#include "tests/bench/compare.h"
#include "tests/bench/daemon.h"
#include "tests/bench/measures.h"
#include "tests/bench/session.h"

#define PAGE_WORDS 1024

/* Every sample sends new contents up and checks them on their way down. To keep that cheap only the
 * first word of each page changes; the rest is checked once, at the end. */
typedef struct {
    Session *session;
    void *buffer;
    HostMemory host;
    uint32_t generation;
} Transfer;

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

static Transfer transfer_new(Session *session, HostMemory host)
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

static void transfer_check_whole(Transfer *transfer)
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

static void compare_transfers(const Row *rows, Transfer subject, Transfer baseline)
{
    compare(&rows[0], (Contender){.state = &subject, .sample = sample_up},
            (Contender){.state = &baseline, .sample = sample_up});
    compare(&rows[1], (Contender){.state = &subject, .sample = sample_down},
            (Contender){.state = &baseline, .sample = sample_down});
    transfer_check_whole(&subject);
    transfer_check_whole(&baseline);
}

static size_t bulk_count(void)
{
    return bench_size(MIB(256), MIB(4)) / sizeof(uint32_t);
}

static HostMemory array_new(size_t count)
{
    return (HostMemory){bench_allocate(count, sizeof(uint32_t)), count, NULL};
}

void measure_shared_transfers(const Row *rows)
{
    Session *clmux = session_clmux(daemon_start(), 0);
    Session *direct = session_direct();
    compare_transfers(rows, transfer_new(clmux, clmux->pin(clmux, bulk_count())),
                      transfer_new(direct, direct->pin(direct, bulk_count())));
}

static void compare_from_array(const Row *rows, Session *subject, Session *baseline, size_t count)
{
    HostMemory array = array_new(count);
    compare_transfers(rows, transfer_new(subject, array), transfer_new(baseline, array));
    free(array.words);
}

void measure_array_transfers(const Row *rows)
{
    Session *clmux = session_clmux(daemon_start(), 0);
    compare_from_array(rows, clmux, session_direct(), bulk_count());
}

void measure_inline_transfers(const Row *rows)
{
    Session *clmux = session_clmux(daemon_start(), CLMUX_NO_STAGING);
    compare_from_array(rows, clmux, session_socket(),
                       bench_size(MIB(16), MIB(1)) / sizeof(uint32_t));
}
