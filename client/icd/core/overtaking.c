#include "client/icd/core/overtaking.h"

/* Whether it waits for a user event, or for a command that is itself held. */
static bool is_stuck(const Command *command)
{
    bool stuck = false;
    for (size_t i = 0; i < command->wait_count; i++) {
        const Event *event = command->waits[i];
        if (event->status < 0)
            return false;
        stuck |= event->status == (event->queue ? CL_QUEUED : CL_SUBMITTED);
    }
    return stuck;
}

static bool waits_for_all_before(const Command *command)
{
    return command->wait_count == 0 &&
           (command->type == CL_COMMAND_MARKER || command->type == CL_COMMAND_BARRIER);
}

/* The first command behind `stuck` that may run before it, or NULL. */
static Command *find_passer(Command *stuck)
{
    for (Command *command = stuck; command; command = STAILQ_NEXT(command, entry)) {
        if (!is_stuck(command) && !waits_for_all_before(command))
            return command;
        if (command->type == CL_COMMAND_BARRIER)
            break;
    }
    return NULL;
}

static void renumber(Command *command, uint64_t sequence)
{
    command->sequence = sequence;
    if (command->event)
        command->event->sequence = sequence;
}

static void move_to_front(Queue *queue, Command *passer)
{
    Command *first = STAILQ_FIRST(&queue->held);
    Event *first_passed = NULL;
    renumber(passer, first->sequence);
    for (Command *command = first; command != passer; command = STAILQ_NEXT(command, entry)) {
        renumber(command, command->sequence + 1);
        first_passed = first_passed ? first_passed : command->event;
    }
    STAILQ_REMOVE(&queue->held, passer, Command, entry);
    STAILQ_INSERT_HEAD(&queue->held, passer, entry);
    if (passer->event && first_passed) {
        TAILQ_REMOVE(&queue->events, passer->event, entry);
        TAILQ_INSERT_BEFORE(first_passed, passer->event, entry);
    }
}

Command *overtaking_choose(Queue *queue)
{
    Command *first;
    while ((first = STAILQ_FIRST(&queue->held)) && queue_is_out_of_order(queue) &&
           queue->context->unset_user_events && is_stuck(first) && !queue_status(queue)) {
        Command *passer = find_passer(first);
        if (passer)
            move_to_front(queue, passer);
        else
            driver_wait();
    }
    return first;
}
