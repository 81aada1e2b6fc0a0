#include "daemon/core/status.h"

#include <stdlib.h>

static void status_destroy(Object *object)
{
    Status *status = (Status *)object;
    writer_deinit(&status->clients);
    writer_deinit(&status->workers);
    writer_deinit(&status->standings);
    writer_deinit(&status->faults);
    writer_deinit(&status->offenders);
    free(status);
}

static const ObjectType status_type = {.name = "status", .destroy = status_destroy};

static void start_next(StatusQueries *queries)
{
    if (queries->current || !queries->next)
        return;
    queries->current = queries->next;
    queries->next = NULL;
    channel_send_token(queries->runtime->supervisor, CONTROL_STATUS_ASK, queries->current->token);
}

Status *status_request(StatusQueries *queries)
{
    Status *status = queries->next;
    if (!status) {
        if (!(status = calloc(1, sizeof *status)))
            return NULL;
        object_init(&status->object, &status_type);
        list_init(&status->waiters);
        status->token = runtime_next_serial(queries->runtime);
        queries->next = status;
    }
    start_next(queries);
    return object_ref(status);
}

Step status_await(Status *status, Task *task)
{
    if (!status->is_complete)
        return task_wait(task, &status->waiters);
    bool failed = status->clients.failed || status->workers.failed || status->standings.failed ||
                  status->faults.failed || status->offenders.failed;
    return failed ? task_out_of_memory(task) : STEP_DONE;
}

void status_on_message(StatusQueries *queries, ControlType type, const ControlMessage *message)
{
    Status *status = queries->current;
    if (!status || status->token != message->token)
        return;
    if (type == CONTROL_REPORT_CLIENTS) {
        for (uint32_t i = 0; i < message->clients.count; i++)
            writer_raw(&status->clients,
                       &(StatusClient){message->clients.identity, message->clients.items[i]},
                       sizeof(StatusClient));
    } else if (type == CONTROL_REPORT) {
        writer_raw(&status->workers, &message->report, sizeof message->report);
    } else if (type == CONTROL_STATUS_WORKER) {
        writer_raw(&status->standings, &message->standing, sizeof message->standing);
    } else if (type == CONTROL_STATUS_FAULT) {
        writer_raw(&status->faults, &message->past_fault.record, sizeof(FaultRecord));
    } else if (type == CONTROL_STATUS_OFFENDER) {
        writer_raw(&status->offenders, &message->offender.report, sizeof(OffenderReport));
    } else {
        status->totals = message->totals;
        status->is_complete = true;
        tasks_wake(&status->waiters);
        object_unref(status);
        queries->current = NULL;
        start_next(queries);
    }
}
