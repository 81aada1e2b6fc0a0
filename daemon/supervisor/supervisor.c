#include "daemon/supervisor/supervisor.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "daemon/common/clock.h"
#include "daemon/common/interrupter.h"
#include "daemon/common/log.h"
#include "daemon/supervisor/arrival.h"
#include "daemon/supervisor/child.h"
#include "daemon/supervisor/handover.h"
#include "daemon/supervisor/reload.h"
#include "daemon/supervisor/takeover.h"
#include "daemon/supervisor/upgrade.h"

/* After the workers' own deadline, for one that is stuck in its driver. */
#define STOP_GRACE_MS 1000

static void kill_children(uv_timer_t *timer)
{
    Supervisor *supervisor = CONTAINER_OF(timer, Supervisor, stop_deadline);
    LIST_EACH (Child, child, &supervisor->children, link)
        child_kill(child);
}

void supervisor_on_child_gone(Supervisor *supervisor)
{
    if (supervisor->is_stopping && list_is_empty(&supervisor->children))
        uv_stop(supervisor->loop);
}

void supervisor_stop(Supervisor *supervisor, int exit_status)
{
    if (supervisor->is_stopping)
        return;
    supervisor->is_stopping = true;
    supervisor->exit_status = exit_status;
    uint64_t allowed_ms = supervisor->settings.stop_timeout_ns / NS_PER_MS + STOP_GRACE_MS;
    manager_notify(&supervisor->manager, "STOPPING=1\nEXTEND_TIMEOUT_USEC=%" PRIu64,
                   (allowed_ms + STOP_GRACE_MS) * 1000);
    interrupter_arm();
    listener_close(&supervisor->listener);
    upgrade_call_off(supervisor, "the daemon is stopping");
    for (Child *donor; (donor = handover_find_undecided(supervisor));)
        handover_call_off(donor->handover, "the daemon is stopping");
    list_append_all(&supervisor->arrivals, &supervisor->held);
    LIST_EACH (Arrival, arrival, &supervisor->arrivals, link)
        arrival_free(arrival);
    LIST_EACH (Child, child, &supervisor->children, link)
        child_stop(child);
    uv_timer_start(&supervisor->stop_deadline, kill_children, allowed_ms, 0);
    supervisor_on_child_gone(supervisor);
}

static void on_signal(uv_signal_t *handle, int number)
{
    Supervisor *supervisor = handle->data;
    if (upgrade_pass_signal(supervisor, number))
        return;
    if (number == SIGHUP) {
        if (!supervisor->is_stopping)
            reload(supervisor);
        return;
    }
    if (supervisor->is_stopping) {
        kill_children(&supervisor->stop_deadline);
        return;
    }
    log_info("stopping on %s", number == SIGINT ? "SIGINT" : "SIGTERM");
    supervisor_stop(supervisor, EXIT_SUCCESS);
}

static void on_connection(Listener *listener, int fd)
{
    arrival_begin(CONTAINER_OF(listener, Supervisor, listener), fd, text_of(""));
}

void supervisor_tell_ready(const Supervisor *supervisor, const char *remark)
{
    uint32_t count = supervisor->devices.count;
    if (count)
        manager_notify(&supervisor->manager, "READY=1\nSTATUS=Serving %u device%s%s", count,
                       count == 1 ? "" : "s", remark);
}

void supervisor_on_devices(Supervisor *supervisor, const DeviceList *devices)
{
    if (devices->count == 0) {
        log_error("no OpenCL device was found. Install a driver: pocl-opencl-icd for the CPU, "
                  "nvidia-opencl-icd, intel-opencl-icd or mesa-opencl-icd for a GPU. Mesa's needs "
                  "RUSTICL_ENABLE set to radeonsi, iris or the like. If one is installed, run "
                  "\"clmux doctor\".");
        supervisor_stop(supervisor, EXIT_FAILURE);
        return;
    }
    Error error;
    if (!device_list_select(devices, NULL, &error)) {
        log_error("no device can be used: %s", error.message);
        supervisor_stop(supervisor, EXIT_FAILURE);
        return;
    }
    supervisor->devices = *devices;
    const DeviceInfo *chosen = device_list_select(&supervisor->devices, NULL, &error);
    for (uint32_t i = 0; i < devices->count; i++) {
        const DeviceInfo *info = &supervisor->devices.items[i];
        log_info("device %u: %s (%s, %s, %s)%s", i, info->name, device_type_name(info->type),
                 info->platform, text_bytes(info->memory_bytes).chars,
                 info == chosen      ? ", the default"
                 : info->is_obsolete ? ", unusable: older than OpenCL 1.2"
                                     : "");
    }
    if (supervisor->is_stopping)
        return;
    if (supervisor->takeover) {
        takeover_say_ready(supervisor->takeover);
        return;
    }
    supervisor_listen(supervisor);
    log_info("listening on %s", supervisor->listener.address.sun_path);
    supervisor_tell_ready(supervisor, "");
}

void supervisor_listen(Supervisor *supervisor)
{
    listener_start(&supervisor->listener, on_connection);
}

static void watch_signal(Supervisor *supervisor, uv_signal_t *handle, int number)
{
    uv_signal_init(supervisor->loop, handle);
    handle->data = supervisor;
    uv_signal_start(handle, on_signal, number);
}

/* With fewer, the descriptors kept in reserve would leave none for clients. */
#define OPEN_FILES_MIN 128

/* Each client costs a socket and a pidfd, so the usual soft limit would admit about 500. */
static void raise_descriptor_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

static bool start(Supervisor *supervisor, Error *error)
{
    int passed;
    if (descriptor_is_reserved(0, OPEN_FILES_MIN - 1))
        return error_set(error, ERROR_OUT_OF_MEMORY,
                         "the hard limit on open files must be at least %d; see ulimit -Hn",
                         OPEN_FILES_MIN);
    if (!manager_init(&supervisor->manager, supervisor->loop, &passed, error))
        return false;
    Listener *listener = &supervisor->listener;
    WorkerIdentity first = {.uid = geteuid(), .device = CONTROL_DEVICE_UNKNOWN};
    bool listens = takeover_is_wanted() ? takeover_begin(supervisor, error)
                   : passed >= 0
                       ? listener_adopt(listener, supervisor->loop, passed, error)
                       : listener_open(listener, supervisor->loop, &supervisor->settings, error);
    if (listens && child_new(supervisor, first, error))
        return true;
    listener_close(listener);
    return false;
}

int supervisor_run(char **arguments, const Configuration *configuration, const Settings *settings)
{
    static Supervisor supervisor;
    takeover_detach();
    log_start((LogLevel)settings->log_level);
    raise_descriptor_limit();
    supervisor.loop = uv_default_loop();
    if (!supervisor.loop) {
        log_error("cannot start an event loop");
        return EXIT_FAILURE;
    }
    supervisor.arguments = arguments;
    supervisor.configuration = configuration;
    supervisor.settings = *settings;
    supervisor.started_ns = uv_hrtime();
    list_init(&supervisor.arrivals);
    list_init(&supervisor.held);
    list_init(&supervisor.refused);
    list_init(&supervisor.children);
    list_init(&supervisor.users);
    list_init(&supervisor.ledgers);
    list_init(&supervisor.roll_calls);
    interrupter_init(supervisor.loop);
    uv_timer_init(supervisor.loop, &supervisor.stop_deadline);
    watch_signal(&supervisor, &supervisor.terminate, SIGTERM);
    watch_signal(&supervisor, &supervisor.interrupt, SIGINT);
    watch_signal(&supervisor, &supervisor.hang_up, SIGHUP);

    Error error;
    if (!start(&supervisor, &error)) {
        log_error("%s", error.message);
        takeover_refuse(error.message);
        return EXIT_FAILURE;
    }
    uv_run(supervisor.loop, UV_RUN_DEFAULT);
    return keeper_run(&supervisor.keeper, supervisor.exit_status);
}
