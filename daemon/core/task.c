#include "daemon/core/task.h"

#include "daemon/core/engine.h"

void task_init(Task *task, Engine *engine, void (*run)(Task *))
{
    *task = (Task){.engine = engine, .run = run};
    list_init(&task->link);
}

void task_reset(Task *task)
{
    Engine *engine = task->engine;
    list_remove(&task->link);
    task->refusals = 0;
    for (int kind = 0; kind < BUDGET_KIND_COUNT; kind++)
        if (engine->budgets[kind].asker == task)
            engine->budgets[kind].asker = NULL;
    residency_leave_turn(task);
}

void task_wake(Task *task)
{
    list_append(&task->engine->ready, &task->link);
}

void tasks_wake(List *waiters)
{
    Task *first = LIST_FIRST(waiters, Task, link);
    if (first)
        list_append_all(&first->engine->ready, waiters);
}
