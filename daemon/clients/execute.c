#include "daemon/clients/execute.h"

#include "daemon/clients/ordering.h"

void halt_state_deinit(HaltState *state)
{
    Slot **slots = (Slot **)(void *)state->skipped.bytes;
    for (size_t i = 0; i < state->skipped.length / sizeof(Slot *); i++)
        object_unref(slots[i]);
    writer_deinit(&state->skipped);
    if (halt_is_in_force(state->halt))
        state->halt->is_permanent = true;
    object_unref(state->halt);
    state->halt = NULL;
}

bool halt_state_keep(HaltState *state, Slot *slot)
{
    writer_raw(&state->skipped, &slot, sizeof(Slot *));
    return !state->skipped.failed && object_ref(slot);
}

/* What happens once for a message, before its handler first runs. */
static Step start(Call *call)
{
    const Message *message = call->message;
    if (message->refusal) {
        *call->error = *message->refusal;
        return STEP_FAILED;
    }
    if (message->holds_ids &&
        !message_has_flag(message, METHOD_UNQUEUED | METHOD_RUNS_WHILE_HALTED)) {
        TRY(ordering_await_turn(message, call->task, &call->is_parked));
        REQUIRE(!(call->inherited = ordering_find_spoiler(message)));
    }
    TRY(call_parse_arguments(call, message->method, message->given, call->args));
    call->has_started = true;
    return STEP_DONE;
}

static Step run_handler(Call *call)
{
    const Message *message = call->message;
    Work *work = call->work;
    if (!call->has_started)
        TRY(start(call));
    const Arg *event = &call->args[message->method->own_count];
    if (event->given)
        TRY(work_make_timed_event(work));

    if (message->envelope.is_request)
        envelope_write_success(call->result, message->envelope.msgid);
    size_t result_start = call->result->length;
    TRY(message->method->handle(call, call->args));
    if (message->envelope.is_request && call->result->length == result_start)
        writer_nil(call->result);

    if (event->given) {
        TRY(work_record_event(work));
        call_add(call, event->number, work->event);
    }
    return STEP_DONE;
}

/* An event that a notification should have made exists all the same, so that whoever waits for it
 * learns of the failure. */
static void make_failed_event(Call *call, Slot *slot, Halt *halt)
{
    const Client *client = call->client;
    if (ids_check_room(&client->ids, call->task, &event_type, client->scratch.count) != STEP_DONE)
        return;
    Event *event = event_new(false);
    if (event) {
        event->failure = object_ref(halt);
        slot_fill(slot, event);
    }
    object_unref(event);
}

/* Leaves the traces of a notification that has not been carried out. */
static Step skip(Call *call, HaltState *state)
{
    Message *message = call->message;
    if (message_has_flag(message, METHOD_RUNS_WHILE_HALTED))
        return STEP_DONE;
    REQUIRE(ordering_hold_ids(message, &call->client->ids));
    REQUIRE(ordering_spoil(message, state->halt));
    for (size_t i = 0; i < message->use_count; i++) {
        const IdUse *use = &message->uses[i];
        Slot *slot = use->slot;
        if (slot->target || slot->skipped_by != state->halt || slot->id >= WIRE_FIRST_DAEMON_ID)
            continue;
        if (use->new_type == &event_type && use->role == ROLE_CREATE) {
            make_failed_event(call, slot, state->halt);
        } else if (state->skipped.length / sizeof(Slot *) < call->runtime->settings.objects) {
            REQUIRE(halt_state_keep(state, slot));
        }
    }
    return STEP_DONE;
}

static Step halt_queue(Call *call, HaltState *state)
{
    const Message *message = call->message;
    uint32_t *in_force = &call->client->halts_in_force;
    HaltDetails details = {
        .queue = state->queue_id, .origin_queue = state->queue_id, .sequence = message->sequence};
    text_escape(details.method, sizeof details.method, message->envelope.method);
    state->halt = call->inherited
                      ? halt_spread(call->inherited, state->queue_id, message->sequence, in_force)
                      : halt_new(call->error, &details, call->log, in_force);
    REQUIRE(state->halt);
    return skip(call, state);
}

bool message_resumes(const Message *message)
{
    if (!message_has_flag(message, METHOD_RESUMES) || !message->envelope.is_request)
        return false;
    const Value *resume = message->given[method_find_argument(message->method, text_of("resume"))];
    return !resume || resume->type != MSGPACK_OBJECT_BOOLEAN || resume->via.boolean;
}

static Step refuse_while_halted(Call *call, HaltState *state)
{
    const Message *message = call->message;
    /* That goes for a sync too, which would otherwise resume the queue with nobody told. */
    if (!message->envelope.is_request)
        return skip(call, state);
    halt_write_answer(state->halt, call->result, message->envelope.msgid);
    if (message_resumes(message)) {
        halt_lift(state->halt);
        halt_state_deinit(state);
    }
    return STEP_DONE;
}

/* An operator can do something about a lack of room. Other failures are the client's business. */
static void log_failure(const Call *call)
{
    ErrorCode code = call->error->code;
    bool lacks_room = code == ERROR_QUOTA_EXCEEDED || code == ERROR_OUT_OF_MEMORY;
    LogLevel level = lacks_room ? LOG_LEVEL_INFO : LOG_LEVEL_DEBUG;
    /* Asking for headers is a step of a build that is going well. */
    call->runtime->counters.errors[code] += !call->wanted_files.length;
    if (log_wants(level))
        log_limited(level, "pid %d of uid %u got %s from %s: %s", client_pid(call->client),
                    call->runtime->identity.uid, error_code_name(code),
                    text_quote(call->message->envelope.method).chars, call->error->message);
}

static Step report_failure(Call *call, HaltState *state)
{
    const Envelope *envelope = &call->message->envelope;
    REQUIRE(state || envelope->is_request);
    if (!call->inherited) {
        log_failure(call);
        if (call->error->code == ERROR_DEVICE_ERROR) {
            queue_fail(call->work->queue, "%s", call->error->message);
            return STEP_FAILED;
        }
    }
    if (!envelope->is_request)
        return state->halt ? STEP_DONE : halt_queue(call, state);
    if (call->inherited)
        halt_write_answer(call->inherited, call->result, envelope->msgid);
    else
        envelope_write_error(
            call->result, envelope->msgid, call->error,
            (ErrorDetails){.log = call->log, .files = writer_contents(&call->wanted_files)});
    return STEP_DONE;
}

static Step attempt(Call *call, HaltState *state)
{
    size_t start = call->result->length;
    Step step = run_handler(call);
    if (step != STEP_DONE || !call->message->envelope.is_request) {
        writer_rewind(call->result, start);
        call->payload_bytes = 0;
        descriptor_close(&call->fd);
    }
    if (step == STEP_FAILED) {
        step = report_failure(call, state);
        writer_deinit(&call->wanted_files);
    }
    return step;
}

void execute_count(const Call *call, const Message *message)
{
    call->client->finished++;
    call->runtime->counters.commands[message->method_index] += message->method != NULL;
}

Step execute_message(Call *call, HaltState *state)
{
    const Message *message = call->message;
    call->payload_bytes = call->fused_count = 0;
    call->fd = -1;
    call->starts_rings = call->is_parked = false;
    call->log = NULL;
    call->inherited = NULL;
    if (state && state->halt && !message_has_flag(message, METHOD_RUNS_WHILE_HALTED))
        TRY(refuse_while_halted(call, state));
    else
        TRY(attempt(call, state));

    /* An answer waits for its batch, so no later command may join that. */
    Queue *queue = call->work->queue;
    if (message->envelope.is_request || queue_is_batch_full(queue))
        queue_seal(queue);
    if (call->payload_bytes)
        object_ref(call->payload.memory);
    execute_count(call, message);
    return STEP_DONE;
}
