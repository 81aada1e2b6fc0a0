#include "daemon/clients/halt.h"

#include <stdlib.h>
#include <string.h>

/* Clients from before the detail `cause` find it by these words, so they must not change. */
#define HALT_PHRASE " notification failed and halted the queue (send sync to resume)"

static void halt_destroy(Object *object)
{
    Halt *halt = (Halt *)object;
    halt_lift(halt);
    free(halt->log);
    free(halt);
}

const ObjectType halt_type = {.name = "halt", .destroy = halt_destroy};

Halt *halt_restore(const Error *error, const HaltDetails *details, const char *log,
                   uint32_t *in_force)
{
    Halt *halt = malloc(sizeof *halt);
    if (!halt)
        return NULL;
    *halt = (Halt){.error = *error,
                   .details = *details,
                   .log = log ? strdup(log) : NULL,
                   .in_force = in_force};
    object_init(&halt->object, &halt_type);
    ++*in_force;
    return halt;
}

Halt *halt_new(const Error *cause, const HaltDetails *details, const char *log, uint32_t *in_force)
{
    Halt *halt = halt_restore(cause, details, log, in_force);
    if (halt) {
        memcpy(halt->details.cause, cause->message, sizeof cause->message);
        error_prepend(&halt->error, "an earlier %s" HALT_PHRASE ": ", details->method);
    }
    return halt;
}

Halt *halt_spread(const Halt *halt, uint32_t queue, uint64_t sequence, uint32_t *in_force)
{
    Halt *spread = halt_restore(&halt->error, &halt->details, halt->log, in_force);
    if (spread) {
        spread->details.queue = queue;
        spread->details.sequence = sequence;
    }
    return spread;
}

void halt_lift(Halt *halt)
{
    if (halt->in_force)
        --*halt->in_force;
    halt->in_force = NULL;
}

void halt_write_answer(const Halt *halt, Writer *writer, uint64_t msgid)
{
    envelope_write_error(writer, msgid, &halt->error,
                         (ErrorDetails){.halt = &halt->details, .log = halt->log});
}

static void remove_write(SkippedWrite **link)
{
    SkippedWrite *write = *link;
    *link = write->next;
    object_unref(write->halt);
    free(write);
}

/* Lifted halts are dropped here, and nothing is added behind a permanent one. So the list is no
 * longer than the number of queues that a connection can have at once. */
bool skipped_writes_add(SkippedWrite **list, Halt *halt, uint64_t sequence)
{
    while (*list) {
        const SkippedWrite *write = *list;
        if (write->halt == halt || (write->halt->is_permanent && write->sequence < sequence))
            return true;
        if (halt_is_in_force(write->halt))
            list = &(*list)->next;
        else
            remove_write(list);
    }
    if (!(*list = malloc(sizeof **list)))
        return false;
    **list = (SkippedWrite){.halt = object_ref(halt), .sequence = sequence};
    return true;
}

Halt *skipped_writes_find(const SkippedWrite *list, uint64_t sequence)
{
    for (; list; list = list->next)
        if (halt_is_in_force(list->halt) && list->sequence < sequence)
            return list->halt;
    return NULL;
}

void skipped_writes_free(SkippedWrite *list)
{
    while (list)
        remove_write(&list);
}
