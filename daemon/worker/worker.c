#include "daemon/worker/worker.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "daemon/clients/client_report.h"
#include "daemon/clients/client_trace.h"
#include "daemon/common/log.h"
#include "daemon/common/scratch.h"
#include "daemon/connections/connection.h"
#include "daemon/connections/link.h"
#include "daemon/handover/donor.h"
#include "daemon/opencl/device.h"
#include "daemon/opencl/registry.h"
#include "daemon/worker/crash.h"
#include "daemon/worker/directive_orders.h"
#include "daemon/worker/driver_folder.h"
#include "daemon/worker/heartbeat.h"
#include "daemon/worker/sandbox.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
#endif

typedef struct {
    Engine engine;
    DriverFolder driver_folder;
    Heartbeat heartbeat;
    Heir heir;
    Donor donor;
    uv_prepare_t turn;
    uv_idle_t spinner;
    uv_timer_t stop_deadline;
    uv_signal_t terminate;
    bool must_stop, is_stopping;
} Worker;

static Worker worker;

/* Skips exit handlers: a driver's can hang or crash while its threads still run kernels. */
static _Noreturn void leave(int status)
{
    clients_stop_trace(&worker.engine);
    control_send_now(CONTROL_FD, CONTROL_COUNTERS, &worker.engine.runtime.counters);
    scratch_remove();
#ifdef __SANITIZE_ADDRESS__
    if (status == EXIT_SUCCESS && engine_is_idle(&worker.engine))
        __lsan_do_leak_check();
#endif
    _exit(status);
}

static _Noreturn void leave_with_fault(void)
{
    Engine *engine = &worker.engine;
    donor_report_fault(&engine->runtime);
    control_send_now(CONTROL_FD, CONTROL_HANDOVER, &(ControlHandover){.step = HANDOVER_GIVE_UP});
    Error error;
    donor_describe_fault(&engine->runtime, &error);
    if (engine->runtime.loop)
        connections_abort(engine, &error);
    crash_resume_if_unexplained(&engine->runtime);
    leave(EXIT_FAILURE);
}

/* The clients are the heir's, and must see nothing of this worker's end. */
static _Noreturn void leave_to_heir(void)
{
    Runtime *runtime = &worker.engine.runtime;
    if (worker.donor.orphan.cause[0] && !runtime->is_stuck) {
        runtime->fault = worker.donor.orphan;
        donor_report_fault(runtime);
    }
    control_send_now(CONTROL_FD, CONTROL_COUNTERS, &worker.engine.runtime.counters);
    scratch_remove();
    _exit(EXIT_SUCCESS);
}

static void follow_faults(void)
{
    const Runtime *runtime = &worker.engine.runtime;
    bool is_faulty = runtime->failed || runtime->is_stuck;
    if (is_faulty && worker.donor.state != DONOR_DELIVERED &&
        (worker.is_stopping || !crash_hold_if_explained(runtime)))
        leave_with_fault();
    if (!worker.is_stopping)
        donor_turn(&worker.donor);
    if (worker.donor.state == DONOR_SPENT)
        leave_with_fault();
}

static void stop(void);

/* An active idle handle is what keeps libuv from sleeping. */
static void on_spin(uv_idle_t *spinner)
{
    (void)spinner;
}

static void on_turn(uv_prepare_t *turn)
{
    (void)turn;
    Engine *engine = &worker.engine;
    heartbeat_begin_turn(&worker.heartbeat);
    /* In the middle of a hand-over, it is not yet known whose clients these are. */
    if (worker.must_stop && worker.donor.state == DONOR_IDLE && worker.heir.state == HEIR_IDLE)
        stop();
    bool keeps_going = !engine->runtime.failed && links_serve(engine);
    follow_faults();
    keeps_going |= !engine->runtime.failed && !list_is_empty(&engine->runtime.ready);
    if (worker.is_stopping && list_is_empty(&engine->clients) &&
        (engine_is_idle(engine) || engine->runtime.identity.isolated))
        leave(EXIT_SUCCESS);
    heartbeat_end_turn(&worker.heartbeat);
    if (keeps_going)
        uv_idle_start(&worker.spinner, on_spin);
    else
        uv_idle_stop(&worker.spinner);
}

static void on_stop_deadline(uv_timer_t *timer)
{
    (void)timer;
    Error error;
    error_format(&error, ERROR_DEVICE_ERROR, "the daemon stopped before this had finished");
    connections_abort(&worker.engine, &error);
    leave(EXIT_SUCCESS);
}

static void stop(void)
{
    if (worker.is_stopping)
        return;
    worker.is_stopping = true;
    connections_wind_down(&worker.engine);
    uv_timer_start(&worker.stop_deadline, on_stop_deadline,
                   worker.engine.runtime.settings.stop_timeout_ns / NS_PER_MS, 0);
}

static void on_terminate(uv_signal_t *handle, int number)
{
    (void)handle, (void)number;
    worker.must_stop = true;
}

static void take_client(Engine *engine, const ControlClient *client, Descriptors *fds)
{
    bool has_room =
        fds->count && !descriptor_is_reserved(fds->fds[fds->count - 1], DESCRIPTORS_RESERVED);
    channel_send_token(engine->runtime.supervisor, has_room ? CONTROL_ADOPTED : CONTROL_DECLINED,
                       0);
    if (has_room)
        connection_adopt(engine, client, fds);
}

static void on_handover(const ControlHandover *order, Descriptors *fds)
{
    if (order->step == HANDOVER_LEAVE)
        leave_to_heir();
    if (order->step >= HANDOVER_INHERIT)
        heir_on_order(&worker.heir, order, fds);
    else if (!worker.is_stopping)
        donor_on_order(&worker.donor, order, fds);
}

static void on_control(void *owner, ControlType type, ControlMessage *message, Descriptors *fds)
{
    Engine *engine = owner;
    heartbeat_on_order(&worker.heartbeat);
    switch (type) {
    case CONTROL_CLIENT:
        /* Left unacknowledged, the client goes to this worker's successor. */
        if (!worker.must_stop && !engine->runtime.failed)
            take_client(engine, &message->client, fds);
        break;
    case CONTROL_SETTINGS:
        engine_reload(engine, &message->settings);
        heartbeat_on_new_settings(&worker.heartbeat);
        break;
    case CONTROL_BOARD:
        if (!fds->count || !board_join(&engine->scheduler.board, fds->fds[0],
                                       (uint32_t)message->token, engine->runtime.identity.uid))
            log_warning("this worker cannot take turns with the others on its device");
        break;
    case CONTROL_STOP:
        worker.must_stop = true;
        break;
    case CONTROL_HANDOVER:
        on_handover(&message->handover, fds);
        break;
    case CONTROL_BUDGET_GRANT:
        budget_on_grant(&engine->memory.budgets[message->budget.kind], &message->budget);
        break;
    case CONTROL_BUDGET_SQUEEZE:
        reclaimer_on_squeeze(&engine->memory.reclaimers[message->budget.kind], &message->budget);
        break;
    case CONTROL_BUDGET_PASS:
        budget_on_pass(&engine->memory.budgets[message->budget.kind], &message->budget);
        break;
    case CONTROL_BUDGET_CALL:
        reclaimer_on_call(&engine->memory.reclaimers[message->budget.kind], &message->budget);
        break;
    case CONTROL_REPORT_ASK:
        clients_report(engine, message->token);
        break;
    case CONTROL_REPORT_CLIENTS:
    case CONTROL_REPORT:
    case CONTROL_STATUS_WORKER:
    case CONTROL_STATUS_FAULT:
    case CONTROL_STATUS_OFFENDER:
    case CONTROL_STATUS_DONE:
        status_on_message(&engine->status, type, message);
        break;
    case CONTROL_DIRECTIVE:
        /* The manifest is being written, so the asker hears that this worker did not answer. */
        if (!engine->runtime.is_frozen && !engine->runtime.failed)
            directive_carry_out(engine, &message->directive);
        break;
    case CONTROL_DIRECTIVE_DONE:
        directives_on_outcome(&engine->directives, &message->outcome);
        break;
    case CONTROL_SPANS:
        trace_collector_on_spans(&engine->trace_collector, &message->spans);
        break;
    default:
        break;
    }
}

static void on_supervisor_lost(void *owner)
{
    (void)owner;
    leave(EXIT_FAILURE);
}

/* From any thread, so it bypasses the channel's backlog, and is dropped if there is no room. */
static void log_through_supervisor(LogLevel level, const char *text)
{
    ControlLog line = {.level = level};
    text_append(line.text, sizeof line.text, "%s", text);
    control_send_now(CONTROL_FD, CONTROL_LOG, &line);
}

static void take_orders(const ControlStart *start)
{
    Runtime *runtime = &worker.engine.runtime;
    runtime->settings = start->settings;
    runtime->identity = start->identity;
    runtime->identity.pid = getpid();
    runtime->supervisor_pid = start->supervisor_pid;
    runtime->daemon_started_ns = start->daemon_started_ns;
    log_set_level((LogLevel)runtime->settings.log_level);
    log_redirect(log_through_supervisor);
    path_format(&runtime->user_cache, "%s/%u", runtime->settings.cache_dir.chars,
                start->identity.uid);
    runtime->user_state_failure =
        path_format(&runtime->user_state, "%s/%u", runtime->settings.state_dir.chars,
                    start->identity.uid)
            ? state_folder_prepare(&runtime->user_state)
            : ENAMETOOLONG;

    /* The channel tells of the supervisor's death too, but only while the loop is running. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != start->supervisor_pid)
        _exit(EXIT_FAILURE);

    /* The loader would offer the worker clmux's own OpenCL driver, which would connect to us. */
    setenv("CLMUX_INSIDE_DAEMON", "1", 1);

    char threads[8] = "";
    text_append(threads, sizeof threads, "%d", LANE_THREADS);
    setenv("UV_THREADPOOL_SIZE", threads, 1);
}

/* A CPU driver starts its threads here, and they inherit the policy. Without it, the thread that an
 * enqueue wakes takes the loop's core at once, only to wait for the locks that the loop holds. */
static void list_devices(Runtime *runtime)
{
    const struct sched_param none = {0};
    bool is_batch =
        sched_getscheduler(0) == SCHED_OTHER && sched_setscheduler(0, SCHED_BATCH, &none) == 0;
    device_list_load(&runtime->devices, &runtime->settings);
    if (is_batch)
        sched_setscheduler(0, SCHED_OTHER, &none);
}

static bool open_device(const ControlStart *start, Error *error)
{
    Runtime *runtime = &worker.engine.runtime;
    DeviceList *devices = &runtime->devices;
    list_devices(runtime);
    uint32_t index = start->identity.device;
    if (index == CONTROL_DEVICE_UNKNOWN) {
        sandbox_log_gaps(runtime);
        registry_log_problems();
        control_send_now(CONTROL_FD, CONTROL_DEVICES, devices);
        const DeviceInfo *chosen = devices->count ? device_list_select(devices, NULL, error) : NULL;
        if (!chosen || runtime->settings.group != SETTING_NO_GROUP)
            leave(EXIT_SUCCESS);
        index = chosen->index;
    } else if (index >= devices->count ||
               strcmp(devices->items[index].name, start->device_name) != 0) {
        return error_set(error, ERROR_DEVICE_ERROR, "device %u is no longer %s; restart the daemon",
                         index, start->device_name);
    }
    runtime->identity.device = index;
    runtime->info = &devices->items[index];
    runtime->device = device_open(runtime->info, error);
    return runtime->device;
}

static bool start_loop(void)
{
    static const ChannelHandlers handlers = {on_control, on_supervisor_lost};
    Engine *engine = &worker.engine;
    uv_loop_t *loop = uv_default_loop();
    if (!loop)
        return false;
    engine->runtime.loop = loop;
    engine->runtime.supervisor = channel_new(loop, CONTROL_FD, &handlers, engine);
    if (!engine_init(engine) || !engine->runtime.supervisor)
        return false;
    crash_watch(&engine->queues);
    heartbeat_init(&worker.heartbeat, engine);
    heir_init(&worker.heir, engine);
    donor_init(&worker.donor, engine, &worker.heir);
    uv_idle_init(loop, &worker.spinner);
    uv_timer_init(loop, &worker.stop_deadline);
    uv_signal_init(loop, &worker.terminate);
    uv_signal_start(&worker.terminate, on_terminate, SIGTERM);
    uv_prepare_init(loop, &worker.turn);
    uv_prepare_start(&worker.turn, on_turn);
    return true;
}

_Noreturn void worker_main(void)
{
    static ControlMessage first;
    prctl(PR_SET_NAME, "clmuxd-worker");
    if (!control_receive_now(CONTROL_FD, CONTROL_START, &first)) {
        log_error("only clmuxd itself can start a worker");
        _exit(EXIT_FAILURE);
    }
    /* A driver may run a linker, which must not inherit the channel. */
    fcntl(CONTROL_FD, F_SETFD, FD_CLOEXEC);
    /* Whatever the daemon's own parent left open would be a way out of the sandbox. */
    closefrom(CONTROL_FD + 1);
    take_orders(&first.start);
    driver_folder_prepare(&worker.driver_folder, &worker.engine.runtime.user_cache,
                          worker.engine.runtime.identity.uid);

    Error error = {.message = "the host is out of memory or descriptors"};
    if (!sandbox_enter(&worker.engine.runtime, &worker.driver_folder, &error) ||
        !open_device(&first.start, &error) || !start_loop()) {
        runtime_fail(&worker.engine.runtime, "cannot start a worker: %s", error.message);
        leave_with_fault();
    }
    driver_folder_leave_working_folder();
    channel_send_token(worker.engine.runtime.supervisor, CONTROL_READY, 0);
    uv_run(worker.engine.runtime.loop, UV_RUN_DEFAULT);
    leave(EXIT_FAILURE);
}
