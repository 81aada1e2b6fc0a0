/* What every part of a worker needs: the event loop, the settings, the device, and a way to fail.
 *
 * One thread owns a worker's state, so nothing in daemon/core is locked. A job on a lane may read
 * the fields that are set at start-up, and nothing else. */
#pragma once

#include "daemon/common/channel.h"
#include "daemon/common/clock.h"
#include "daemon/core/runtime/lane.h"
#include "daemon/core/runtime/tracer.h"
#include "daemon/opencl/handles.h"

typedef struct Runtime {
    /* The worker sets these before runtime_init(). */
    uv_loop_t *loop;
    Channel *supervisor;
    Settings settings;
    WorkerIdentity identity;
    int32_t supervisor_pid;
    uint64_t daemon_started_ns;
    DeviceList devices;
    const DeviceInfo *info; /* of this worker's device, among `devices` */
    Device *device;
    Path user_cache;        /* this user's folder in the cache */
    Path user_state;        /* and in --state-dir */
    int user_state_failure; /* the errno with which making that failed, or 0 */
    struct {
        uint32_t landlock; /* the version of its ABI, or 0 */
        bool seccomp;
    } confinement;

    uint64_t now_ns; /* as of this turn of the loop */
    uint64_t last_serial;
    List ready; /* the tasks that the next turn will run */
    Lane lanes[LANE_COUNT];

    WorkerReport figures;
    Counters counters;

    bool failed;   /* the context is ruined */
    bool is_stuck; /* a kernel or a build will never end, though all else is sound */
    ControlFault fault;
    Suspects suspects;
    Tracer tracer;

    /* The rest is for hand-overs; see handover/donor.h. */
    bool is_frozen; /* its contents are being copied, so nothing may spill */
    List thaw_waiters;
    /* A client of this isolated worker needs the user's shared one, and whether it can have it. */
    bool wants_shared_worker, move_was_refused;
} Runtime;

void runtime_init(Runtime *runtime);

/* The context is ruined, so the worker runs nothing more. Only the first cause is kept, and the
 * result says whether this was it. */
bool runtime_fail(Runtime *runtime, const char *format, ...) PRINTF_LIKE(2, 3);
bool runtime_vfail(Runtime *runtime, const char *format, va_list args) PRINTF_LIKE(2, 0);

/* A number that this worker never hands out again, unlike an address. It is never 0. */
static inline uint64_t runtime_next_serial(Runtime *runtime)
{
    return ++runtime->last_serial;
}
