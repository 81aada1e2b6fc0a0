#include "tests/bench/report.h"

#include <math.h>
#include <stdio.h>
#include <unistd.h>

#include "client/cli/base/json.h"
#include "proto/text.h"
#include "tests/bench/bench.h"

#define TOLERANCE 0.15
#define TITLE "%-34s "
#define COLUMNS TITLE "%10s %10s  %10s %10s %8s  %-14s %-7s %s\n"

typedef struct {
    const char *name;
    bool inverse;
    double step;
    const char *suffixes[4]; /* each `step` times the one before */
    double smallest;         /* what the first suffix stands for */
} Scale;

static const Scale scales[] = {
    [SHOW_SECONDS] = {"seconds", false, 1000, {"ns", "us", "ms", "s"}, 1e-9},
    [SHOW_BYTES] = {"bytes", false, 1024, {"B", "KiB", "MiB", "GiB"}, 1},
    [SHOW_PER_SECOND] = {"per_second", true, 1000, {"/s", "k/s", "M/s", "G/s"}, 1},
    [SHOW_BYTES_PER_SECOND] =
        {"bytes_per_second", true, 1000, {"kB/s", "MB/s", "GB/s", "TB/s"}, 1e3},
    [SHOW_FRACTION] = {"fraction", false, 1, {"%", "%", "%", "%"}, 0.01},
};

static double scale_value(const Scale *scale, double cost)
{
    return scale->inverse ? 1 / cost : cost;
}

static Phrase scale_phrase(const Scale *scale, double cost)
{
    double value = scale_value(scale, cost) / scale->smallest;
    size_t suffix = 0;
    for (; value >= 999.5 && suffix + 1 < COUNT_OF(scale->suffixes); suffix++)
        value /= scale->step;
    Phrase phrase;
    snprintf(phrase.chars, sizeof(phrase.chars), "%.3g %s", value, scale->suffixes[suffix]);
    return phrase;
}

typedef struct {
    double subject, baseline;
} Pair;

/* The two figures whose ratio the row is about. */
static Pair row_figures(const Row *row, Summary subject, Summary baseline)
{
    bool is_tail = row->goal == TAIL_AT_MOST || row->goal == TAIL_IN_MEDIANS_AT_MOST;
    return (Pair){is_tail ? subject.p99 : subject.median,
                  row->goal == TAIL_AT_MOST ? baseline.p99 : baseline.median};
}

static double row_ratio(const Row *row, Summary subject, Summary baseline)
{
    Pair pair = row_figures(row, subject, baseline);
    return row->goal == BENEFIT_AT_LEAST ? pair.baseline / pair.subject
                                         : pair.subject / pair.baseline;
}

/* The targets are for the sizes of a full run. */
static double row_target(const Row *row)
{
    if (bench.quick)
        return NO_TARGET;
    return bench.device.is_gpu ? row->gpu_target : row->cpu_target;
}

static const char *row_outcome(const Row *row, double ratio)
{
    double target = row_target(row);
    if (target == NO_TARGET)
        return "checked";
    if (row->goal == RATIO_NEAR)
        return fabs(ratio / target - 1) <= TOLERANCE ? "met" : "missed";
    return (row->goal == BENEFIT_AT_LEAST ? ratio >= target : ratio <= target) ? "met" : "missed";
}

/* What stands before a target: in JSON, and in the table. */
typedef struct {
    const char *key, *words;
} Bound;

static Bound row_bound(const Row *row)
{
    if (row->goal == RATIO_NEAR)
        return (Bound){"near", "near"};
    return row->goal == BENEFIT_AT_LEAST ? (Bound){"at_least", "at least"}
                                         : (Bound){"at_most", "at most"};
}

static void print_json_text(const char *before, const char *key, const char *text)
{
    printf("%s\"%s\": ", before, key);
    json_print_string(stdout, text_of(text));
}

static void print_json_start(const char *title, const char *outcome)
{
    print_json_text("{", "title", title);
    print_json_text(", ", "table", bench.table);
    print_json_text(", ", "outcome", outcome);
    print_json_text(", ", "device", bench.device.name);
}

static void print_json_summary(const char *key, const Scale *scale, Summary summary)
{
    printf(", \"%s\": {\"median\": %.6g, \"p99\": %.6g, \"worst\": %.6g, \"samples\": %zu}", key,
           scale_value(scale, summary.median), scale_value(scale, summary.p99),
           scale_value(scale, summary.worst), summary.samples);
}

static void print_json_row(const Row *row, Summary subject, Summary baseline, double ratio)
{
    const Scale *scale = &scales[row->unit];
    print_json_start(row->title, row_outcome(row, ratio));
    print_json_text(", ", "against", row->baseline);
    print_json_text(", ", "unit", scale->name);
    print_json_summary("clmux", scale, subject);
    print_json_summary("baseline", scale, baseline);
    Pair compared = row_figures(row, subject, baseline);
    printf(", \"compared\": [%.6g, %.6g], \"ratio\": %.6g, \"is_cost\": %s",
           scale_value(scale, compared.subject), scale_value(scale, compared.baseline), ratio,
           row->goal == BENEFIT_AT_LEAST || row->goal == RATIO_NEAR ? "false" : "true");
    if (row_target(row) != NO_TARGET)
        printf(", \"%s\": %g", row_bound(row).key, row_target(row));
    puts("}");
}

static void print_table_row(const Row *row, Summary subject, Summary baseline, double ratio)
{
    const Scale *scale = &scales[row->unit];
    char measured[32], target[32] = "none";
    snprintf(measured, sizeof(measured), "%.*fx", ratio < 10 ? 3 : 1, ratio);
    if (row_target(row) != NO_TARGET)
        snprintf(target, sizeof(target), "%s %gx", row_bound(row).words, row_target(row));
    printf(COLUMNS, row->title, scale_phrase(scale, subject.median).chars,
           scale_phrase(scale, subject.p99).chars, scale_phrase(scale, baseline.median).chars,
           scale_phrase(scale, baseline.p99).chars, measured, target, row_outcome(row, ratio),
           row->baseline);
}

void report_heading(void)
{
    if (bench.json)
        return;
    const Device *device = &bench.device;
    printf("%s (%s, driver %s), %ld host cores\n", device->name, device->platform, device->driver,
           sysconf(_SC_NPROCESSORS_ONLN));
    if (bench.quick)
        puts("A quick run at reduced sizes: it checks results, and its figures mean nothing.");
    else
        printf("Medians of %u interleaved rounds, against the targets for a %s. "
               "The p99 of a rate is its slow end.\n",
               bench.rounds, device->is_gpu ? "GPU" : "CPU");
    printf("\n" COLUMNS, "", "clmux", "p99", "baseline", "p99", "ratio", "target", "", "against");
    fflush(stdout);
}

void report_row(const Row *row, Summary subject, Summary baseline)
{
    double ratio = row_ratio(row, subject, baseline);
    (bench.json ? print_json_row : print_table_row)(row, subject, baseline, ratio);
    fflush(stdout);
}

void report_absence(const char *title, const char *outcome, const char *reason)
{
    if (bench.json) {
        print_json_start(title, outcome);
        print_json_text(", ", "reason", reason);
        puts("}");
    } else {
        printf(TITLE "%s: %s\n", title, outcome, reason);
    }
    fflush(stdout);
}
