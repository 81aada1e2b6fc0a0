#include "proto/wire.h"
#include "tests/bench/compare.h"
#include "tests/bench/daemon.h"
#include "tests/bench/measures.h"
#include "tests/bench/session.h"

typedef struct {
    Session *session;
    void *buffer;
    size_t count;
    uint32_t fill;
} Churn;

static Churn churn_new(Session *session)
{
    size_t count = bench_size(MIB(64), MIB(1)) / sizeof(uint32_t);
    return (Churn){session, session->create(session, count, 0), count, 0};
}

static void churn_check(const Churn *churn, size_t offset)
{
    uint32_t word;
    churn->session->read(churn->session, churn->buffer, offset, (HostMemory){&word, 1, NULL});
    if (word != churn->fill)
        bench_fail("wrong result: word %zu is %u after a fill with %u", offset, word, churn->fill);
}

/* The buffer freed is the previous sample's, which leaves each one there to be checked. */
static double sample_churn(void *state)
{
    Churn *churn = state;
    Session *session = churn->session;
    double start = bench_now();
    session->release(session, churn->buffer);
    churn->buffer = session->create(session, churn->count, ++churn->fill);
    session->finish(session);
    double seconds = bench_now() - start;

    churn_check(churn, (size_t)churn->fill * 2654435761U % churn->count);
    churn_check(churn, churn->count - 1);
    return seconds;
}

void measure_allocation(const Row *rows)
{
    Churn clmux = churn_new(session_clmux(daemon_start(), 0));
    Churn direct = churn_new(session_direct());
    compare(rows, (Contender){.state = &clmux, .sample = sample_churn},
            (Contender){.state = &direct, .sample = sample_churn});
}
