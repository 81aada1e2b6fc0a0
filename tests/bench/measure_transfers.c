#include <clmux.h>
#include <stdlib.h>

#include "proto/wire.h"
#include "tests/bench/daemon.h"
#include "tests/bench/measures.h"
#include "tests/bench/transfer.h"

static void compare_transfers(const Row *rows, Transfer subject, Transfer baseline)
{
    compare(&rows[0], transfer_uploads(&subject), transfer_uploads(&baseline));
    compare(&rows[1], transfer_downloads(&subject), transfer_downloads(&baseline));
    transfer_check_whole(&subject);
    transfer_check_whole(&baseline);
}

void measure_shared_transfers(const Row *rows)
{
    Session *clmux = session_clmux(daemon_start(), 0);
    Session *direct = session_direct();
    compare_transfers(rows, transfer_new(clmux, clmux->pin(clmux, transfer_bulk_count())),
                      transfer_new(direct, direct->pin(direct, transfer_bulk_count())));
}

static void compare_from_array(const Row *rows, Session *subject, Session *baseline, size_t count)
{
    HostMemory array = transfer_array_new(count);
    compare_transfers(rows, transfer_new(subject, array), transfer_new(baseline, array));
    free(array.words);
}

void measure_array_transfers(const Row *rows)
{
    Session *clmux = session_clmux(daemon_start(), 0);
    compare_from_array(rows, clmux, session_direct(), transfer_bulk_count());
}

void measure_inline_transfers(const Row *rows)
{
    Session *clmux = session_clmux(daemon_start(), CLMUX_NO_STAGING);
    compare_from_array(rows, clmux, session_socket(),
                       bench_size(MIB(16), MIB(1)) / sizeof(uint32_t));
}
