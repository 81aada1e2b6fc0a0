/* Everything that a worker's clients share. One thread owns it, so nothing here is locked. */
#pragma once

#include "daemon/common/channel.h"
#include "daemon/common/clock.h"
#include "daemon/common/table.h"
#include "daemon/core/budget.h"
#include "daemon/core/builtin.h"
#include "daemon/core/completion.h"
#include "daemon/core/names.h"
#include "daemon/core/plan.h"
#include "daemon/core/programs/preload.h"
#include "daemon/core/programs/program.h"
#include "daemon/core/relief.h"
#include "daemon/core/residency.h"
#include "daemon/core/staging.h"
#include "daemon/core/warm_up.h"
#include "daemon/core/watchdog.h"

struct Engine {
    /* Set by the worker before engine_init(). */
    uv_loop_t *loop;
    Channel *supervisor;
    Settings settings;
    WorkerIdentity identity;
    int32_t supervisor_pid;
    uint64_t daemon_started_ns;
    DeviceList devices;
    const DeviceInfo *info;
    Device *device;
    Path user_cache; /* this user's folder in the cache */
    struct {
        uint32_t landlock; /* the version of its ABI, or 0 */
        bool seccomp;
    } confinement;

    uint64_t now_ns; /* as of this turn of the loop */
    uint64_t last_serial;
    List ready; /* tasks */
    List sessions;
    struct Census *census, *next_census; /* under way, and waiting for that one */
    WorkerReport figures;
    Counters counters;

    Lane lanes[LANE_COUNT];
    Budget budgets[BUDGET_KIND_COUNT];
    Relief reliefs[BUDGET_KIND_COUNT];
    Pool pool;
    Staging staging;
    Residency residency;
    Queues queues;
    Completion completion;
    Watchdog watchdog;
    Programs programs;
    Plans plans;
    Builtins builtins;
    Preload preload;
    Names published;
    WarmUp warm_up;

    bool failed;
    ControlFault fault;
};

bool engine_init(Engine *engine);
void engine_reload(Engine *engine, const Settings *fresh);
/* Collects finished work and runs the tasks that are ready. Returns whether the loop should come
 * round again without sleeping. */
bool engine_turn(Engine *engine);
/* Whether the device and the libraries have nothing left to do. */
bool engine_is_idle(const Engine *engine);

/* The context is ruined or stuck: the worker will tell its clients and exit. `suspect` may be NULL.
 */
void engine_fail(Engine *engine, const Queue *suspect, const char *format, ...) PRINTF_LIKE(3, 4);

/* Whether ending the worker would cost nobody a connection or a buffer. */
static inline bool engine_is_unused(const Engine *engine)
{
    return list_is_empty(&engine->sessions) && engine->published.count == 0;
}

static inline uint64_t engine_next_serial(Engine *engine)
{
    return ++engine->last_serial;
}
