/* How the loop waits without blocking.
 *
 * A function that needs something which is not there yet starts getting it, parks its task on a
 * wait list, and returns STEP_WAIT. Its callers pass that on with TRY. When the list is woken, the
 * task runs again from the top. Such a function must therefore be safe to repeat up to its last
 * wait, and a task that is woken too early simply waits again. */
#pragma once

#include "daemon/core/runtime/runtime.h"
#include "proto/error.h"

typedef struct Task Task;

typedef enum {
    STEP_DONE,
    STEP_WAIT,
    STEP_FAILED, /* the task's error says why */
} Step;

#define TRY(step)                                                                                  \
    do {                                                                                           \
        Step tried = (step);                                                                       \
        if (tried != STEP_DONE)                                                                    \
            return tried;                                                                          \
    } while (0)

/* For a call that returns false after setting the task's error. */
#define REQUIRE(succeeded) TRY((succeeded) ? STEP_DONE : STEP_FAILED)

typedef enum {
    WAIT_OTHER,
    WAIT_COMPILER,
    WAIT_MEMORY,
    WAIT_DEVICE,
} WaitCause;

struct Task {
    Runtime *runtime;
    List link; /* in a wait list, or among the runtime's ready tasks */
    void (*run)(Task *task);
    const void *client; /* the same for all tasks of one client, to take turns by; or NULL */
    List refs;          /* the TaskRefs that point here */
    unsigned refusals;  /* a bit for each budget that has just turned this task down */
    /* While it is in line for device memory; see core/memory/turn.h. */
    uint64_t place, passing_bytes;
    const Job *awaited_job; /* the last build that it has waited for; only ever compared */
    /* It has begun something that must not be done twice. A hand-over waits for such a message,
     * where any other starts afresh in the next worker. */
    bool must_finish;
    WaitCause wait_cause; /* for the client's figures; whoever reads it resets it */
    Error error;
};

/* A pointer to a task that is cleared when the task gives up, as it does when its client leaves in
 * the middle of a wait. It is how a lower part remembers whose turn it is. */
typedef struct TaskRef {
    Task *task;
    List link;
    void (*on_give_up)(struct TaskRef *ref); /* optional; called once `task` is NULL */
} TaskRef;

void task_init(Task *task, Runtime *runtime, void (*run)(Task *));
/* Gives up whatever the task was waiting for or holding. It can then be freed or used again. */
void task_reset(Task *task);
void task_wake(Task *task);
void tasks_wake(List *waiters);

/* Runs the tasks that are ready now. Those that they wake are left for the next call, so that the
 * loop serves its sockets in between. */
void tasks_run_ready(Runtime *runtime);

void task_ref_init(TaskRef *ref, void (*on_give_up)(TaskRef *));
/* `task` may be NULL. */
void task_ref_set(TaskRef *ref, Task *task);

static inline Step task_wait(Task *task, List *waiters)
{
    list_append(waiters, &task->link);
    return STEP_WAIT;
}

/* Passes a step on, and if that is a wait, says what for. */
static inline Step task_explain_wait(Task *task, WaitCause cause, Step step)
{
    if (step == STEP_WAIT)
        task->wait_cause = cause;
    return step;
}

static inline Step runtime_await_thaw(Task *task)
{
    return task->runtime->is_frozen ? task_wait(task, &task->runtime->thaw_waiters) : STEP_DONE;
}

/* Waits for a build, and has it go by this client's turn. */
static inline Step task_await_build(Task *task, Job *job, List *waiters)
{
    lane_claim(job, task->client);
    task->awaited_job = job;
    return task_explain_wait(task, WAIT_COMPILER, task_wait(task, waiters));
}

#define task_fail(task, ...) (error_format(&(task)->error, __VA_ARGS__), STEP_FAILED)
#define task_out_of_memory(task) task_fail(task, ERROR_OUT_OF_MEMORY, "the host is out of memory")
