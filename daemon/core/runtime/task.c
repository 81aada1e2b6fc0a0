#include "daemon/core/runtime/task.h"

void task_init(Task *task, Runtime *runtime, void (*run)(Task *))
{
    *task = (Task){.runtime = runtime, .run = run};
    list_init(&task->link);
    list_init(&task->refs);
}

void task_reset(Task *task)
{
    list_remove(&task->link);
    task->refusals = 0;
    task->place = 0;
    task->must_finish = false;
    task->awaited_job = NULL;
    for (TaskRef *ref; (ref = LIST_FIRST(&task->refs, TaskRef, link));) {
        task_ref_set(ref, NULL);
        if (ref->on_give_up)
            ref->on_give_up(ref);
    }
}

void task_wake(Task *task)
{
    list_append(&task->runtime->ready, &task->link);
}

void tasks_wake(List *waiters)
{
    Task *first = LIST_FIRST(waiters, Task, link);
    if (first)
        list_append_all(&first->runtime->ready, waiters);
}

void tasks_run_ready(Runtime *runtime)
{
    List due;
    list_init(&due);
    list_append_all(&due, &runtime->ready);
    for (Task *task; !runtime->failed && (task = LIST_FIRST(&due, Task, link));) {
        list_remove(&task->link);
        task->run(task);
    }
    list_append_all(&runtime->ready, &due);
}

void task_ref_init(TaskRef *ref, void (*on_give_up)(TaskRef *))
{
    *ref = (TaskRef){.on_give_up = on_give_up};
    list_init(&ref->link);
}

void task_ref_set(TaskRef *ref, Task *task)
{
    ref->task = task;
    if (task)
        list_append(&task->refs, &ref->link);
    else
        list_remove(&ref->link);
}
