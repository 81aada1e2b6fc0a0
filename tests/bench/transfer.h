/* Timed copies between host memory and one buffer.
 *
 * Every sample sends new contents up and checks them on their way down. To keep that cheap only the
 * first word of each page changes; the rest is checked once, at the end. */
#pragma once

#include "tests/bench/compare.h"
#include "tests/bench/session.h"

typedef struct {
    Session *session;
    void *buffer;
    HostMemory host;
    uint32_t generation;
} Transfer;

/* The number of words in a large transfer. */
size_t transfer_bulk_count(void);
/* Ordinary memory, whose `words` the caller frees. */
HostMemory transfer_array_new(size_t count);

Transfer transfer_new(Session *session, HostMemory host);
void transfer_check_whole(Transfer *transfer);

/* Both sample the seconds that one byte takes. */
Contender transfer_uploads(Transfer *transfer);
Contender transfer_downloads(Transfer *transfer);
