/* Lets the commands of an out-of-order queue pass those that wait for a user event.
 *
 * A program may wait for the later command before it sets that event, so running them in order
 * could hang it. Nothing else is ever reordered, since many programs ask for such a queue and still
 * count on its order. A command that passes others takes the number of the first, and theirs go up
 * by one. So numbers still follow the order of sending, but only an event keeps track of a held
 * command's. */
#pragma once

#include "client/icd/core/command.h"

static inline bool queue_is_out_of_order(const Queue *queue)
{
    return queue->properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
}

/* The held command to run next, which is now first in the list, or NULL if there is none. Unlocks.
 */
Command *overtaking_choose(Queue *queue);
