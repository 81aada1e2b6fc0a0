/* Keeps a connection's queues in step where they name the same ids.
 *
 * While no message of a connection is waiting, each runs as it arrives and nothing here is used. A
 * message that has to wait, or that arrives while another does, takes hold of its ids and enters
 * itself in their lists. It may start once no earlier message is in its way:
 *
 * - It waits for the message that creates an id which it names.
 * - It waits for a message that uses the same memory, if either of them writes. It passes that
 *   message, though, if its queue is parked, because this write may be what the queue waits for.
 *
 * A message only ever waits for earlier ones, so the queues cannot deadlock. Once two messages have
 * both started, storage.h orders their commands on the device, as it does between clients. */
#pragma once

#include "daemon/clients/message.h"

/* Must come before any later message is looked at. False if out of memory. */
bool ordering_hold_ids(Message *message, Ids *ids);
/* The same for a message from another worker, where it held the `earlier` slots, by their ids. */
bool ordering_hold_slots(Message *message, Ids *ids, const Table *earlier);
void ordering_release_ids(Message *message);

/* Waits until the message may start. `is_parked` is set if it waits for a parked queue. */
Step ordering_await_turn(const Message *message, Task *task, bool *is_parked);
/* The same for just one slot, which is waited for only until its creator has run. */
Step ordering_await_creation(const Message *message, const Slot *slot, Task *task, bool *is_parked);
/* Whether an earlier message of another queue, parked or not, is in this one's way. */
bool ordering_depends_on_other_queue(const Message *message);
/* The earlier message that would fill this slot, or NULL. */
const Message *ordering_find_creator(const Message *message, const Slot *slot);

/* The message was skipped or failed. Whatever it would have written or made is marked, so that no
 * other queue takes the old contents for the new. False if out of memory. */
bool ordering_spoil(const Message *message, Halt *halt);
/* The halt that has spoiled something which the message needs, or NULL. */
Halt *ordering_find_spoiler(const Message *message);
/* For a waiting message that was sent before the `sync` which is about to lift a halt. Its sender
 * knew nothing of that halt, so the message must fail even though it runs afterwards. */
void ordering_keep_spoiler(Message *message);
