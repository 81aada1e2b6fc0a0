/* The commands that the driver has been given and has not finished, and which of them the heir can
 * repeat without any taking effect twice.
 *
 * The heir gets the memory as it is now, and runs the commands on it in their first order. That is
 * right for one that has certainly not begun. One that may have begun is repeated only if that
 * makes no difference: it is no kernel that writes, and it overwrites nothing that an earlier
 * unfinished command reads. Memory that the heir shares instead of copying it can be written for as
 * long as this process lives, so a command that writes there always counts as begun.
 *
 * Any other command is *dropped*, and all that it writes is lost. So is whatever a command computes
 * from lost memory, and every command of a client that has lost anything. */
#pragma once

#include "daemon/handover/inventory.h"

/* One command's use of a block or of host memory. */
typedef struct {
    Item *item;
    uint64_t offset, size;
    bool is_read, is_written;
} Touch;

typedef struct {
    const JournalEntry *entry; /* valid only until the batch retires */
    Item *owner;               /* NULL for the worker's own commands */
    bool may_have_begun, is_dropped;
    /* A move has one touch for its target, and then one for its source. A launch has one for each
     * buffer that is no null pointer. */
    size_t first_touch, touch_count;
} UnfinishedCommand;

/* A zeroed Unfinished is empty. */
typedef struct {
    Writer commands; /* an array of UnfinishedCommand, oldest first */
    Writer touches;  /* an array of Touch */
} Unfinished;

/* Lists the commands of all queues but `except`, and drops those that cannot be repeated. */
void unfinished_init(Unfinished *unfinished, Inventory *inventory, Queues *queues,
                     const Queue *except);
void unfinished_deinit(Unfinished *unfinished);
/* Follows losses one step further, between memory, commands and owners. False if none was new. */
bool unfinished_spread_losses(Unfinished *unfinished, Inventory *inventory);

static inline const Touch *unfinished_touches(const Unfinished *unfinished,
                                              const UnfinishedCommand *command)
{
    return command->touch_count ? &ARRAY_AT(&unfinished->touches, Touch, command->first_touch)
                                : NULL;
}

/* A number that changes whenever the driver is seen to begin or to finish one of these commands,
 * and is 0 if there are none. Each call asks the driver afresh. So if two calls give the same
 * number, a list that was made between them was right for all of that time. */
uint64_t unfinished_stamp(Queues *queues, const Queue *except);
