#include "daemon/handover/donor.h"

#include "daemon/common/clock.h"
#include "daemon/connections/connection.h"
#include "daemon/handover/long_work.h"
#include "daemon/handover/save.h"
#include "proto/checked.h"

/* Several things that a donor waits for wake no task, so it looks at them this often. */
#define POLL_MS 2
/* How often a worker checks whether it should ask to be replaced. After a hand-over that was called
 * off it waits longer, and twice as long each time. */
#define LOOK_NS (200 * NS_PER_MS)
#define BACK_OFF_FIRST_NS (10 * NS_PER_SECOND)
#define BACK_OFF_NS_MAX (600 * NS_PER_SECOND)
/* How long a driver may take over one batch of copies before it counts as stuck itself. */
#define COPY_PATIENCE_NS (5 * NS_PER_SECOND)
/* Preparing gets that long as well, and this much more for pinning, which is ample. */
#define PINNING_NS_PER_MIB (4 * NS_PER_MS)

static Runtime *runtime_of(const Donor *donor)
{
    return &donor->engine->runtime;
}

static bool is_rescue(const Donor *donor)
{
    return runtime_of(donor)->failed || runtime_of(donor)->is_stuck;
}

/* Sends the supervisor a step, and then waits for its next order. */
static void tell(Donor *donor, HandoverStep step, const char *reason)
{
    ControlHandover message = {.token = donor->token,
                               .step = step,
                               .wants_shared_worker =
                                   runtime_of(donor)->wants_shared_worker && !is_rescue(donor)};
    text_append(message.reason, sizeof message.reason, "%s", reason);
    channel_send(runtime_of(donor)->supervisor, CONTROL_HANDOVER, &message);
    donor->state = DONOR_WAITING;
}

void donor_report_fault(const Runtime *runtime)
{
    control_send_now(CONTROL_FD, CONTROL_SUSPECTS, &runtime->suspects);
    control_send_now(CONTROL_FD, CONTROL_FAULT, &runtime->fault);
}

void donor_describe_fault(const Runtime *runtime, Error *error)
{
    const ControlFault *fault = &runtime->fault;
    error_format(error, ERROR_DEVICE_ERROR, "%s", fault->cause);
    if (fault->kernel[0])
        text_append(error->message, sizeof error->message, " (kernel \"%s\" of pid %d)",
                    fault->kernel, fault->client_pid);
    text_append(error->message, sizeof error->message,
                "; this worker's buffers are lost, so connect again");
}

static void pause_clients(Donor *donor)
{
    if (donor->is_paused)
        return;
    donor->is_paused = true;
    prefetch_stop(&donor->heir->prefetch);
    /* Sliced commands and half-done messages have to finish, so nothing may hold them back. */
    scheduler_open(&donor->engine->scheduler);
    LIST_EACH (Client, client, &donor->engine->clients, link)
        connection_pause(client, PAUSE_LEAVING);
}

/* Throws away the assessment and the copies, and lets buffers be spilled again. */
static void thaw(Donor *donor)
{
    contents_deinit(&donor->contents);
    losses_forget(&donor->losses);
    runtime_of(donor)->is_frozen = false;
    tasks_wake(&runtime_of(donor)->thaw_waiters);
}

static void call_off(Donor *donor)
{
    Engine *engine = donor->engine;
    thaw(donor);
    task_reset(&donor->task);
    uv_timer_stop(&donor->timer);
    descriptor_close(&donor->socket);
    table_deinit(&donor->announced);
    object_unref(donor->trace_flush);
    donor->trace_flush = NULL;
    if (donor->copy_queue)
        queue_release(donor->copy_queue);
    donor->copy_queue = NULL;
    if (donor->orphan.cause[0] && !is_rescue(donor))
        engine->runtime.suspects.count = 0;
    donor->orphan = (ControlFault){0};
    contents_unreserve(&engine->memory);
    if (donor->is_paused)
        scheduler_close(&engine->scheduler);
    donor->is_paused = false;
    engine->runtime.move_was_refused |= engine->runtime.wants_shared_worker;
    engine->runtime.wants_shared_worker = false;
    LIST_EACH (Client, client, &engine->clients, link) {
        connection_resume(client, PAUSE_LEAVING);
        client_queues_resume(client);
    }
    donor->state = DONOR_IDLE;
}

/* A client's long kernel, or its save or load of a durable name, would keep all the others paused
 * until it ended. So it is waited for before the pause, for up to --stop-timeout. A rescue cannot
 * be called off, so there a kernel gets all of its --kernel-timeout. */
static bool awaits_long_work(const Donor *donor)
{
    const Runtime *runtime = runtime_of(donor);
    uint64_t age_ns = long_work_find(&donor->engine->queues, donor->copy_queue).least_ns;
    if (is_rescue(donor))
        return age_ns && age_ns < runtime->settings.kernel_timeout_ns;
    bool is_busy = age_ns || !durables_are_idle(&donor->engine->memory.durables);
    return is_busy && runtime->now_ns - donor->since_ns < runtime->settings.stop_timeout_ns;
}

static Step reserve(Donor *donor)
{
    Step step = donor->losses.host_is_full ? STEP_DONE
                                           : contents_reserve(&donor->engine->memory, &donor->task);
    /* If the host is full, a rescue goes on for the clients that have nothing on the device. */
    if (step != STEP_FAILED || !is_rescue(donor))
        return step;
    log_warning("%s", donor->task.error.message);
    donor->losses.host_is_full = true;
    return STEP_DONE;
}

/* Gets what the copy will need: a queue, and host memory that the device can write to. */
static Step equip(Donor *donor)
{
    if (donor->state == DONOR_RESERVING) {
        TRY(queue_ready(donor->copy_queue, &donor->task));
        TRY(reserve(donor));
        donor->state = DONOR_ANNOUNCING;
    }
    return contents_await_pins(&donor->engine->memory, &donor->task);
}

/* The work that a rescue is to end may itself keep the driver from answering. So a rescue waits
 * only for a while, and then goes on for the clients that need nothing from the driver. */
static Step equip_or_do_without(Donor *donor)
{
    const Runtime *runtime = runtime_of(donor);
    Step step = equip(donor);
    uint64_t patience_ns =
        COPY_PATIENCE_NS + runtime->figures.pool.live_bytes / MIB(1) * PINNING_NS_PER_MIB;
    if (step != STEP_WAIT || !is_rescue(donor) || runtime->now_ns < donor->since_ns + patience_ns)
        return step;
    log_warning("the rescue has waited too long for the driver or for host memory, and goes on "
                "without");
    bool awaits_room = donor->state == DONOR_RESERVING && donor->copy_queue->stream;
    donor->losses.host_is_full |= awaits_room;
    donor->losses.driver_is_silent = true;
    return STEP_DONE;
}

static Step prepare(Donor *donor)
{
    Task *task = &donor->task;
    if (donor->state != DONOR_AWAITING_HEIR) {
        TRY(equip_or_do_without(donor));
        REQUIRE(save_advance(donor->engine, &donor->announced, donor->socket, &task->error));
        donor->state = DONOR_AWAITING_HEIR;
        donor->since_ns = task->runtime->now_ns;
    }
    if (awaits_long_work(donor) || !parcel_hear_ready(donor->socket))
        return STEP_WAIT;
    tell(donor, HANDOVER_PREPARED, "");
    return STEP_DONE;
}

static bool has_messages_to_finish(const Engine *engine)
{
    LIST_EACH (const Client, client, &engine->clients, link)
        LIST_EACH (const ClientQueue, queue, &client->active_queues, link)
            if (queue->work.task.must_finish)
                return true;
    return false;
}

/* Returns whether the driver has begun or finished any command since the last call. */
static bool note_progress(Donor *donor)
{
    uint64_t before = donor->stamp;
    donor->stamp = unfinished_stamp(&donor->engine->queues, donor->copy_queue);
    if (donor->stamp != before)
        donor->since_ns = runtime_of(donor)->now_ns;
    return donor->stamp != before;
}

/* Waits until the clients' work has finished, or has made no progress for too long. */
static Step drain(Donor *donor)
{
    const Engine *engine = donor->engine;
    const Runtime *runtime = &engine->runtime;
    note_progress(donor);
    /* A save or a load needs only the disk, so it is waited for however the device fares. That
     * counts as progress, so that its message still has time to finish afterwards. */
    if (!durables_are_idle(&engine->memory.durables)) {
        donor->since_ns = runtime->now_ns;
        return STEP_WAIT;
    }
    LongWork work = long_work_find(&donor->engine->queues, donor->copy_queue);
    if (!work.has_others && !engine->queues.lent_count && !has_messages_to_finish(engine))
        return STEP_DONE;
    /* Behind a kernel that never ends, there is no point in waiting for what has not begun. */
    bool is_blocked = (work.has_orphan || runtime->is_stuck) && !work.least_ns;
    uint64_t patience_ns = is_blocked
                               ? 2 * LONG_KERNEL_NS
                               : max_u64(runtime->settings.stop_timeout_ns, 2 * LONG_KERNEL_NS);
    return runtime->now_ns - donor->since_ns < patience_ns ? STEP_WAIT : STEP_DONE;
}

/* A trace goes to the heir with the spans that it has, so those that this user's workers are still
 * holding back are fetched first. The trace itself goes on, in case the hand-over is called off. */
static Step collect_spans(Donor *donor)
{
    Directives *directives = donor->engine->trace_collector.directives;
    if (!donor->engine->trace_collector.current)
        return STEP_DONE;
    if (!donor->trace_flush) {
        donor->trace_flush =
            directive_new(directives, (ControlDirective){.kind = DIRECTIVE_FLUSH_TRACE});
        if (!donor->trace_flush)
            return STEP_DONE;
        directive_send(directives, donor->trace_flush);
    }
    return directive_await(donor->trace_flush, &donor->task);
}

/* Gets to an assessment in which nothing is lost. A rescue does so by dropping the clients and
 * names that are lost, and assessing again. Any other hand-over fails at the first loss. */
static Step settle_losses(Donor *donor)
{
    Losses *losses = &donor->losses;
    for (;;) {
        losses_forget(losses);
        losses_assess(losses);
        if (losses->inventory.has_failed)
            return task_out_of_memory(&donor->task);
        if (!losses->first_loss.code)
            return STEP_DONE;
        if (!is_rescue(donor)) {
            donor->task.error = losses->first_loss;
            return STEP_FAILED;
        }
        Error error;
        donor_describe_fault(runtime_of(donor), &error);
        log_warning("%zu clients and %zu names are lost, and %zu are kept", losses->lost_clients,
                    losses->lost_names, losses->kept);
        losses_take(losses, &error);
    }
}

static Step start_over(Donor *donor)
{
    thaw(donor);
    donor->state = DONOR_DRAINING;
    return STEP_WAIT;
}

static Step copy(Donor *donor)
{
    Task *task = &donor->task;
    Queue *queue = donor->copy_queue;
    /* The heir applies the unfinished commands to the copied contents, so both must be of the same
     * moment. If the driver has made progress since the list was made, they no longer are. */
    if (note_progress(donor))
        return start_over(donor);
    Step step = contents_copy(&donor->contents, &donor->losses, queue, task);
    if (step == STEP_DONE && !donor->losses.driver_is_silent)
        step = queue_drain(queue, task);
    if (step != STEP_WAIT || queue->finished != donor->copies_finished || queue_is_idle(queue))
        donor->since_ns = task->runtime->now_ns;
    donor->copies_finished = queue->finished;
    if (task->runtime->now_ns - donor->since_ns > COPY_PATIENCE_NS &&
        !donor->losses.driver_is_silent) {
        donor->losses.driver_is_silent = true;
        return start_over(donor);
    }
    TRY(step);
    return note_progress(donor) ? start_over(donor) : STEP_DONE;
}

static Step deliver(Donor *donor)
{
    Task *task = &donor->task;
    Runtime *runtime = task->runtime;
    if (runtime->failed) {
        /* After a fault only contents in host memory are kept. Copying those needs no driver and
         * never waits, which matters because a failed worker runs no tasks. */
        TRY(settle_losses(donor));
        REQUIRE(contents_copy(&donor->contents, &donor->losses, donor->copy_queue, task) ==
                STEP_DONE);
    } else {
        if (donor->state == DONOR_DRAINING) {
            TRY(drain(donor));
            TRY(collect_spans(donor));
            TRY(reserve(donor));
            runtime->is_frozen = true;
            donor->state = DONOR_COPYING;
            TRY(settle_losses(donor));
        }
        TRY(copy(donor));
    }
    /* If the device has failed during the copy, nothing may be sent. donor_turn() deals with it. */
    if (runtime->failed != donor->has_reported_failure)
        return STEP_WAIT;
    /* These are for a trace that another worker collects. */
    tracer_flush(&runtime->tracer);
    channel_send(runtime->supervisor, CONTROL_COUNTERS, &runtime->counters);
    REQUIRE(
        save_all(&donor->losses, &donor->contents, &donor->announced, donor->socket, &task->error));
    donor->state = DONOR_DELIVERED;
    return STEP_DONE;
}

static bool is_working(const Donor *donor)
{
    return donor->state >= DONOR_RESERVING && donor->state <= DONOR_COPYING;
}

static void run(Task *task)
{
    Donor *donor = CONTAINER_OF(task, Donor, task);
    if (is_working(donor) &&
        (donor->state < DONOR_DRAINING ? prepare(donor) : deliver(donor)) == STEP_FAILED)
        tell(donor, HANDOVER_REFUSE, task->error.message);
    if (!is_working(donor)) {
        task_reset(task);
        uv_timer_stop(&donor->timer);
    }
}

static void on_timer(uv_timer_t *timer)
{
    task_wake(&CONTAINER_OF(timer, Donor, timer)->task);
}

static void start_working(Donor *donor, DonorState state)
{
    donor->state = state;
    donor->since_ns = uv_hrtime();
    /* A failed worker runs no tasks, so the work is done here and now. */
    if (runtime_of(donor)->failed) {
        run(&donor->task);
        return;
    }
    task_wake(&donor->task);
    uv_timer_start(&donor->timer, on_timer, POLL_MS, POLL_MS);
}

void donor_init(Donor *donor, Engine *engine, Heir *heir)
{
    *donor =
        (Donor){.engine = engine, .heir = heir, .socket = -1, .back_off_ns = BACK_OFF_FIRST_NS};
    task_init(&donor->task, &engine->runtime, run);
    uv_timer_init(engine->runtime.loop, &donor->timer);
    wear_init(&donor->wear, engine);
}

static void begin(Donor *donor, Descriptors *fds)
{
    Engine *engine = donor->engine;
    donor->copy_queue = queue_acquire(&engine->queues, NULL);
    donor->losses = (Losses){.engine = engine, .copy_queue = donor->copy_queue};
    if (fds->count != 1 || !donor->copy_queue || !heir_is_settled(donor->heir)) {
        tell(donor, HANDOVER_REFUSE,
             "the worker is busy with another hand-over, or out of descriptors");
        return;
    }
    donor->socket = fds->fds[--fds->count];
    if (engine->runtime.failed)
        tell(donor, HANDOVER_PREPARED, "");
    else
        start_working(donor, DONOR_RESERVING);
}

/* A worker gets one attempt. It makes none if it has nothing to keep, or is still taking in another
 * worker's clients. */
static void ask_for_rescue(Donor *donor)
{
    const Runtime *runtime = runtime_of(donor);
    if (donor->has_asked_for_rescue || !heir_is_settled(donor->heir) ||
        engine_is_unused(donor->engine)) {
        donor->state = DONOR_SPENT;
        return;
    }
    donor->has_asked_for_rescue = true;
    tell(donor, HANDOVER_ASK, runtime->fault.cause);
}

void donor_on_order(Donor *donor, const ControlHandover *order, Descriptors *fds)
{
    if (donor->state == DONOR_SPENT)
        return;
    if (order->step == HANDOVER_PREPARE) {
        donor->token = order->token;
        begin(donor, fds);
    } else if (order->step == HANDOVER_PAUSE) {
        pause_clients(donor);
        start_working(donor, DONOR_DRAINING);
    } else if (runtime_of(donor)->failed) {
        donor->state = DONOR_SPENT;
    } else {
        call_off(donor);
        donor->next_look_ns = uv_hrtime() + donor->back_off_ns;
        donor->back_off_ns = min_u64(2 * donor->back_off_ns, BACK_OFF_NS_MAX);
        if (donor->has_reported_stuck)
            ask_for_rescue(donor);
    }
}

static bool is_culprit(const Watchdog *watchdog, const Client *client)
{
    if (watchdog->stuck_queue)
        return watchdog->stuck_queue->owner == client->owner;
    LIST_EACH (const ClientQueue, queue, &client->active_queues, link)
        if (queue->work.task.awaited_job == watchdog->stuck_job)
            return true;
    return false;
}

/* The culprit goes at once. What it leaves on the device is then an orphan like any other. */
static void on_stuck(Donor *donor)
{
    Engine *engine = donor->engine;
    Error error;
    donor->has_reported_stuck = true;
    LIST_EACH (const Client, client, &engine->clients, link) {
        Suspects *suspects = &engine->runtime.suspects;
        if (engine->watchdog.stuck_job && is_culprit(&engine->watchdog, client) &&
            suspects->count < SUSPECTS_MAX)
            suspects->pids[suspects->count++] = engine->runtime.fault.client_pid =
                client_pid(client);
    }
    donor_describe_fault(&engine->runtime, &error);
    donor_report_fault(&engine->runtime);
    LIST_EACH (Client, client, &engine->clients, link)
        if (is_culprit(&engine->watchdog, client))
            connection_drop(client, &error);
    if (donor->state == DONOR_IDLE)
        ask_for_rescue(donor);
}

/* After a crash or a device error. A worker that was in the middle of a hand-over just ends. */
static void on_failure(Donor *donor)
{
    Engine *engine = donor->engine;
    bool was_idle = donor->state == DONOR_IDLE && donor->heir->state == HEIR_IDLE;
    donor->has_reported_failure = true;
    donor->state = DONOR_SPENT;
    if (!was_idle)
        return;
    donor->losses = (Losses){.engine = engine};
    losses_assess(&donor->losses);
    if (!donor->losses.kept)
        return;
    donor_report_fault(&engine->runtime);
    pause_clients(donor);
    if (settle_losses(donor) == STEP_DONE)
        ask_for_rescue(donor);
    losses_forget(&donor->losses);
}

/* Asks to be replaced if the worker is worn, or runs an orphan whose result nobody wants. */
static void look_for_reason(Donor *donor)
{
    Engine *engine = donor->engine;
    donor->next_look_ns = engine->runtime.now_ns + LOOK_NS;
    const Queue *orphan = watchdog_find_orphan(&engine->queues);
    const char *reason = wear_find(&donor->wear, donor->heir->has_inherited);
    if (orphan && !long_work_is_wanted(orphan)) {
        watchdog_describe_orphan(orphan, &donor->orphan);
        queue_convict(orphan);
        reason = donor->orphan.cause;
    }
    if (reason)
        tell(donor, HANDOVER_ASK, reason);
}

void donor_turn(Donor *donor)
{
    const Runtime *runtime = runtime_of(donor);
    /* The heir may be serving already, so nothing that happens here concerns the clients. */
    if (donor->state == DONOR_DELIVERED)
        return;
    if (runtime->failed && !donor->has_reported_failure)
        on_failure(donor);
    else if (runtime->is_stuck && !donor->has_reported_stuck && !runtime->failed)
        on_stuck(donor);
    else if (donor->state != DONOR_IDLE || donor->heir->state != HEIR_IDLE)
        return;
    else if (runtime->wants_shared_worker)
        tell(donor, HANDOVER_ASK, "its client needs named buffers");
    else if (runtime->now_ns >= donor->next_look_ns)
        look_for_reason(donor);
}
