/* A bar on stderr, shown only on a terminal and only once a transfer has proved long. */
#pragma once

#include "proto/text.h"

typedef struct {
    const char *label;
    uint64_t total_bytes;
    double started, drawn; /* in seconds; `drawn` is 0 while there is no bar */
} Progress;

Progress progress_begin(const char *label, uint64_t total_bytes);
void progress_update(Progress *progress, uint64_t done_bytes);
/* Erases the bar, and keeps errno. Call it before printing an error. */
void progress_end(Progress *progress);
