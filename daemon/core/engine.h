/* Everything that a worker's clients share, put together.
 *
 * Only the layers above daemon/core see this. Each part below is handed the parts that it uses. */
#pragma once

#include "daemon/core/commands/printing.h"
#include "daemon/core/commands/work.h"
#include "daemon/core/programs/preload.h"
#include "daemon/core/programs/variants.h"
#include "daemon/core/queues/completion.h"
#include "daemon/core/queues/watchdog.h"
#include "daemon/core/status.h"
#include "daemon/core/trace.h"

typedef struct Engine {
    Runtime runtime;
    Queues queues;
    Scheduler scheduler;
    Completion completion;
    Watchdog watchdog;
    Memory memory;
    Programs programs;
    Plans plans;
    Builtins builtins;
    Preload preload;
    Variants variants;
    Printing printing;
    StatusQueries status;
    Directives directives;
    TraceCollector trace_collector;
    Resources resources; /* points to those of the above that commands use */
    List clients;
    uint32_t last_client_number;
    /* As an heir, it is still repeating its donor's commands, so the contents of published buffers
     * may lag behind their versions. Nobody gets at a name until those commands have finished. */
    bool is_replaying;
    List replay_waiters;
} Engine;

/* The caller has set the runtime's first fields. False if out of memory. */
bool engine_init(Engine *engine);
void engine_reload(Engine *engine, const Settings *fresh);
/* Charges the time that has passed. Each turn begins with this. */
void engine_advance_clock(Engine *engine);
/* Collects finished work and runs the tasks that are ready. Returns whether the loop should come
 * round again without sleeping. */
bool engine_turn(Engine *engine);
/* Whether the device and the libraries have nothing left to do. */
bool engine_is_idle(const Engine *engine);
/* Whether ending the worker would cost nobody a connection or a buffer. */
bool engine_is_unused(const Engine *engine);
