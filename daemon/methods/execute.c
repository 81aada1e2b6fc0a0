#include "daemon/methods/execute.h"

#include <stdlib.h>

#include "daemon/methods/table.h"

/* More commands to a fence would save little, and delay the return of what they hold. */
#define BATCH_COMMANDS 32

static Step run_method(const Method *method, Call *call, const Envelope *envelope)
{
    const Value *map;
    Arg args[METHOD_ARGUMENTS_MAX];
    if (!envelope->is_request && (method->flags & (METHOD_SENDS_FD | METHOD_NEEDS_REQUEST)))
        return call_fail(call, ERROR_INVALID_ARGUMENT, "%s must be a request, since its answer %s",
                         method->name,
                         method->flags & METHOD_SENDS_FD ? "brings a descriptor" : "is needed");
    REQUIRE(envelope_arguments(envelope, &map, call->error));
    TRY(method_parse_arguments(method, call, map, args));

    if (envelope->is_request)
        envelope_write_success(call->result, envelope->msgid);
    size_t result_start = call->result->length;
    session_begin_run(call->session);
    TRY(method->handle(call, args));
    if (envelope->is_request && call->result->length == result_start)
        writer_nil(call->result);
    return STEP_DONE;
}

static void halt(Session *session, Text method, const char *log)
{
    session->is_halted = true;
    session->halt = session->task.error;
    session->halt_log = log ? strdup(log) : NULL;
    text_escape(session->halt_method, sizeof session->halt_method, method);
    error_prepend(&session->halt, "an earlier %s" WIRE_HALT_PHRASE ": ", session->halt_method);
}

static void answer_while_halted(Call *call, const Envelope *envelope, const Method *method)
{
    Session *session = call->session;
    if (envelope->is_request)
        envelope_write_error(call->result, envelope->msgid, &session->halt,
                             (ErrorDetails){session->halt_method, session->halt_log});
    /* As a notification it would resume the queue with nobody told of the failure. */
    if (envelope->is_request && method && (method->flags & METHOD_RESUMES)) {
        session->is_halted = false;
        free(session->halt_log);
        session->halt_log = NULL;
    }
}

/* An operator can do something about a lack of room. Other failures are the client's business. */
static void log_failure(const Call *call, Text method)
{
    ErrorCode code = call->error->code;
    bool lacks_room = code == ERROR_QUOTA_EXCEEDED || code == ERROR_OUT_OF_MEMORY;
    LogLevel level = lacks_room ? LOG_LEVEL_INFO : LOG_LEVEL_DEBUG;
    if (log_wants(level))
        log_limited(level, "pid %d of uid %u got %s from %s: %s", call->session->pid,
                    call->engine->identity.uid, error_code_name(code), text_quote(method).chars,
                    call->error->message);
}

static Step attempt(Call *call, const Envelope *envelope, const Method *method)
{
    Session *session = call->session;
    size_t start = call->result->length;
    Step step = method ? run_method(method, call, envelope) : STEP_FAILED;
    if (step != STEP_DONE || !envelope->is_request) {
        writer_rewind(call->result, start);
        call->payload_bytes = 0;
        descriptor_close(&call->fd);
    }
    if (step != STEP_FAILED)
        return step;

    call->engine->counters.errors[call->error->code]++;
    log_failure(call, envelope->method);
    if (call->error->code == ERROR_DEVICE_ERROR) {
        engine_fail(call->engine, session->queue, "%s", call->error->message);
        return STEP_FAILED;
    }
    if (envelope->is_request)
        envelope_write_error(call->result, envelope->msgid, call->error,
                             (ErrorDetails){.log = call->log});
    else if (!session->is_halted)
        halt(session, envelope->method, call->log);
    return STEP_DONE;
}

Step execute_message(Call *call, const Envelope *envelope)
{
    Session *session = call->session;
    call->engine = session->engine;
    call->task = &session->task;
    call->error = &session->task.error;
    call->fd = -1;
    if (!call->engine->warm_up.is_done)
        return task_wait(call->task, &call->engine->warm_up.waiters);

    size_t index = 0;
    const Method *method = method_find(envelope->method, &index, call->error);
    if (session->is_halted && !(method && (method->flags & METHOD_RUNS_WHILE_HALTED)))
        answer_while_halted(call, envelope, method);
    else
        TRY(attempt(call, envelope, method));

    /* An answer waits for its batch, so no later command may join that. */
    const Batch *open = session->queue->open;
    if (open && (envelope->is_request || open->workload.commands >= BATCH_COMMANDS))
        queue_seal(session->queue);
    if (call->payload_bytes)
        object_ref(call->payload.memory);
    session->commands++;
    call->engine->counters.commands[index] += method != NULL;
    session_end_message(session);
    return STEP_DONE;
}
