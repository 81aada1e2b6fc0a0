/* Prints each row as soon as it is known: in a table, or as one JSON object a line. */
#pragma once

#include <stddef.h>

/* How a sample is shown. Each is a cost, so less is better; a rate shows its inverse. */
typedef enum {
    SHOW_SECONDS,
    SHOW_BYTES,
    SHOW_PER_SECOND,
    SHOW_BYTES_PER_SECOND,
    SHOW_FRACTION, /* of the device's time, which is no cost */
} Unit;

typedef enum {
    COST_AT_MOST,            /* the subject's median over the baseline's */
    TAIL_AT_MOST,            /* the same for the 99th percentile */
    BENEFIT_AT_LEAST,        /* the baseline's median over the subject's */
    TAIL_IN_MEDIANS_AT_MOST, /* the subject's 99th percentile over the baseline's median */
    RATIO_NEAR,              /* the subject's median over the baseline's, within 15% either way */
} Goal;

#define NO_TARGET 0.0

typedef struct {
    const char *title;
    const char *baseline;
    Unit unit;
    Goal goal;
    double cpu_target;
    double gpu_target;
} Row;

typedef struct {
    size_t samples;
    double median;
    double p99;
    double worst;
} Summary;

void report_heading(void);
void report_row(const Row *row, Summary subject, Summary baseline);
/* For a row or a whole measure without figures: `outcome` is "failed" or "unmeasured". */
void report_absence(const char *title, const char *outcome, const char *reason);
