/* Writes the spans of `trace.read` in Chrome's trace event format, which Perfetto opens.
 *
 * A process of the format is a client's process, and a thread is a track. Spans on one track must
 * not overlap, yet a queue's next message can wait for the compiler while its last one still runs.
 * So each queue has a track for the device, and another for what it waits for in the daemon. */
#pragma once

#include <clmux.h>
#include <stdio.h>

typedef struct {
    FILE *file;
    void *clients, *tracks; /* trees of <search.h> */
    uint32_t track_count;
    bool has_events;
} Timeline;

void timeline_begin(Timeline *timeline, FILE *file);
void timeline_add(Timeline *timeline, const clmux_value *span);
/* Completes the file, and frees what the timeline holds. */
void timeline_end(Timeline *timeline);
