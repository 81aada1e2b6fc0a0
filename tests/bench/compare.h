/* Runs two contenders in turns, so that whatever else the machine does falls on both alike. */
#pragma once

#include "tests/bench/report.h"

typedef struct {
    double *values;
    size_t count;
    size_t capacity;
} Samples;

void samples_add(Samples *samples, double value);
/* Sorts them. There must be at least one. */
Summary samples_summarize(Samples *samples);

typedef struct {
    void *state;
    /* Does the work once, and gives the seconds that one unit of it took. */
    double (*sample)(void *state);
    /* Optional, and not timed. */
    void (*begin_round)(void *state);
    void (*end_round)(void *state);
    /* The least time for which a round takes samples; 0 for the usual. */
    double round_seconds;
    /* In place of all the above, for a contender whose rounds run in another process. */
    void (*delegate_round)(void *state, Samples *samples);
} Contender;

/* Takes one turn, and adds its samples. */
void contender_run_round(const Contender *contender, Samples *samples);

/* Warms both up, samples them and prints the row. */
void compare(const Row *row, Contender subject, Contender baseline);
