/* Whose turn it is to change what is on the device, and who may go past it.
 *
 * Tasks take turns at making room. Two that each held a part of what they need could otherwise wait
 * for each other, or keep spilling each other's buffers. But a turn can last as long as a kernel,
 * so a task whose blocks fit in unused memory passes the holder instead of waiting in line.
 *
 * What must hold:
 * - A task that passes spills nothing, and keeps nobody waiting while it waits itself.
 * - The line is in order of arrival, and a task that tries to pass and cannot keeps its place.
 * - The holder does not starve. Its claim is open only while it waits for something that was there
 *   before its turn began, and there is only so much of that. Once it has to wait for those that
 *   passed, it closes the claim, and then gives way only for room that it will not need. */
#pragma once

#include "daemon/core/memory/pool.h"

/* One task's attempt at making room. */
typedef struct {
    /* A serial. While the claim is open, blocks handed out after it are not spilled for it. */
    uint64_t number;
    bool is_closed;
} RoomClaim;

typedef struct {
    Pool *pool;
    TaskRef holder;
    RoomClaim claim;          /* the holder's */
    uint64_t needed_bytes;    /* the slack that the holder is waiting for */
    uint64_t passed_bytes;    /* taken by others during this turn */
    const RoomClaim *squeeze; /* of the device's reclaimer, which can be at work without the turn */
    List line;
    Task usher; /* wakes those in line that can pass, or asks the supervisor for what they lack */
} Turns;

void turns_init(Turns *turns, Pool *pool);

/* Waits in line for the turn, which ends with turns_leave() or task_reset(). The task is also woken
 * if it could pass with `passing_bytes`, unless that is 0. */
Step turns_take(Turns *turns, Task *task, uint64_t passing_bytes);
/* The task has no more use for the turn, or for its place in line. */
void turns_leave(Turns *turns, Task *task);

/* Whether the holder gives way to one that takes this much of the budget's slack. */
bool turns_allow_passing(const Turns *turns, uint64_t bytes);
/* Whether that slack is there and may be taken without the turn. If so, the caller must take it. */
bool turns_pass(Turns *turns, uint64_t bytes);
