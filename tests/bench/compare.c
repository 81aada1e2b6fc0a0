#include "tests/bench/compare.h"

#include <math.h>
#include <stdlib.h>

#include "tests/bench/bench.h"

#define ROUND_SECONDS 0.06
#define QUICK_ROUND_SECONDS 0.002

void samples_add(Samples *samples, double value)
{
    if (samples->count == samples->capacity) {
        samples->capacity = samples->capacity ? 2 * samples->capacity : 1024;
        samples->values = reallocarray(samples->values, samples->capacity, sizeof(double));
        if (!samples->values)
            bench_fail("no memory for %zu samples", samples->capacity);
    }
    samples->values[samples->count++] = value;
}

static int ascending(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

/* By nearest rank, so always a value that was measured. */
static double percentile(const Samples *sorted, double percent)
{
    return sorted->values[(size_t)ceil((double)sorted->count * percent / 100) - 1];
}

Summary samples_summarize(Samples *samples)
{
    qsort(samples->values, samples->count, sizeof(double), ascending);
    return (Summary){.samples = samples->count,
                     .median = percentile(samples, 50),
                     .p99 = percentile(samples, 99),
                     .worst = percentile(samples, 100)};
}

void contender_run_round(const Contender *contender, Samples *samples)
{
    if (contender->delegate_round) {
        contender->delegate_round(contender->state, samples);
        return;
    }
    double seconds = contender->round_seconds > 0 ? contender->round_seconds : ROUND_SECONDS;
    if (contender->begin_round)
        contender->begin_round(contender->state);
    double deadline = bench_now() + (bench.quick ? QUICK_ROUND_SECONDS : seconds);
    do
        samples_add(samples, contender->sample(contender->state));
    while (bench_now() < deadline);
    if (contender->end_round)
        contender->end_round(contender->state);
}

void compare(const Row *row, Contender subject, Contender baseline)
{
    const Contender *contenders[] = {&subject, &baseline};
    Samples samples[2] = {{0}};
    for (size_t side = 0; side < 2; side++) {
        contender_run_round(contenders[side], &samples[side]);
        samples[side].count = 0;
    }
    for (unsigned round = 0; round < bench.rounds; round++) {
        size_t first = round % 2, second = 1 - first;
        contender_run_round(contenders[first], &samples[first]);
        contender_run_round(contenders[second], &samples[second]);
    }
    report_row(row, samples_summarize(&samples[0]), samples_summarize(&samples[1]));
    free(samples[0].values);
    free(samples[1].values);
}
