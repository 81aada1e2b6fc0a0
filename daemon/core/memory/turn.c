#include "daemon/core/memory/turn.h"

static void begin_turn(Turns *turns, Task *task)
{
    task_ref_set(&turns->holder, task);
    turns->claim = (RoomClaim){.number = runtime_next_serial(task->runtime)};
    turns->needed_bytes = turns->passed_bytes = 0;
}

/* Handing the turn on directly keeps a busy client from taking it again and again. */
static void hand_turn_on(TaskRef *holder)
{
    Turns *turns = CONTAINER_OF(holder, Turns, holder);
    task_ref_set(holder, NULL);
    Task *next = LIST_FIRST(&turns->line, Task, link);
    if (next) {
        begin_turn(turns, next);
        task_wake(next);
        task_wake(&turns->usher);
    }
}

bool turns_allow_passing(const Turns *turns, uint64_t bytes)
{
    const Budget *budget = turns->pool->budget;
    if (budget->is_overdrawn || (turns->squeeze && turns->squeeze->is_closed))
        return false;
    uint64_t slack = budget_slack(budget), needed = turns->needed_bytes;
    if (!turns->holder.task)
        return true;
    if (slack >= needed)
        return !needed || slack - needed >= bytes;
    return !turns->claim.is_closed || slack + budget->leaving >= needed + bytes;
}

bool turns_pass(Turns *turns, uint64_t bytes)
{
    if (bytes > budget_slack(turns->pool->budget) || !turns_allow_passing(turns, bytes))
        return false;
    turns->passed_bytes += bytes;
    return true;
}

static void usher(Task *task)
{
    Turns *turns = CONTAINER_OF(task, Turns, usher);
    Budget *budget = turns->pool->budget;
    uint64_t slack = budget_slack(budget);
    Task *smallest = NULL;
    LIST_EACH (Task, waiter, &turns->line, link) {
        uint64_t bytes = waiter->passing_bytes;
        if (!bytes || !turns_allow_passing(turns, bytes))
            continue;
        if (bytes <= slack) {
            slack -= bytes;
            task_wake(waiter);
        } else if (!smallest || bytes < smallest->passing_bytes) {
            smallest = waiter;
        }
    }
    /* Unused memory that would do for a larger request would do for the holder, which is first. */
    if (smallest && !turns->claim.is_closed &&
        (!turns->needed_bytes || smallest->passing_bytes < turns->needed_bytes))
        budget_ask_to_pass(budget, smallest, smallest->passing_bytes);
    if (!list_is_empty(&turns->line))
        task_wait(task, &budget->waiters);
}

void turns_init(Turns *turns, Pool *pool)
{
    *turns = (Turns){.pool = pool};
    task_ref_init(&turns->holder, hand_turn_on);
    list_init(&turns->line);
    task_init(&turns->usher, pool->runtime, usher);
}

Step turns_take(Turns *turns, Task *task, uint64_t passing_bytes)
{
    if (!turns->holder.task)
        begin_turn(turns, task);
    if (turns->holder.task == task)
        return STEP_DONE;

    if (!task->place)
        task->place = runtime_next_serial(task->runtime);
    task->passing_bytes = passing_bytes;
    list_remove(&task->link);
    List *behind = &turns->line;
    while (behind->previous != &turns->line &&
           CONTAINER_OF(behind->previous, Task, link)->place > task->place)
        behind = behind->previous;
    task_wake(&turns->usher);
    return task_wait(task, behind);
}

void turns_leave(Turns *turns, Task *task)
{
    task->place = 0;
    if (turns->holder.task == task)
        hand_turn_on(&turns->holder);
}
