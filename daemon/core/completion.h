/* Notices that the device has finished something.
 *
 * Polling a fence is several times quicker than a driver's callback, so after any activity the loop
 * polls for a short while. Only then does it ask for callbacks and go to sleep. */
#pragma once

#include "daemon/core/queue.h"

typedef struct {
    uv_async_t alarm;
    FenceBell bell;
    uint64_t busy_spin_ns; /* while the device has work */
    uint64_t idle_spin_ns; /* for a client's next message */
    uint64_t active_ns;    /* when something last happened */
} Completion;

void completion_init(Engine *engine);
/* Retires every batch that has finished. */
void completion_collect(Engine *engine);
/* Whether the loop should come round again at once. If not, it is safe to sleep. */
bool completion_keep_polling(Engine *engine);
