/* How the loop waits without blocking.
 *
 * A function that needs something which is not there yet starts getting it, parks its task on a
 * wait list, and returns STEP_WAIT. When the list is woken the task runs again from the top. So
 * such a function must be safe to repeat up to its last wait, and an early wake-up is harmless. */
#pragma once

#include "daemon/common/list.h"
#include "proto/error.h"

typedef struct Engine Engine;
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

struct Task {
    Engine *engine;
    List link; /* in a wait list, or among the engine's ready tasks */
    void (*run)(Task *task);
    unsigned refusals; /* a bit for each budget that has just turned this task down */
    Error error;
};

void task_init(Task *task, Engine *engine, void (*run)(Task *));
/* Gives up whatever the task was waiting for or holding, when it ends a job or itself. */
void task_reset(Task *task);
void task_wake(Task *task);
void tasks_wake(List *waiters);

static inline Step task_wait(Task *task, List *waiters)
{
    list_append(waiters, &task->link);
    return STEP_WAIT;
}

#define task_fail(task, ...) (error_format(&(task)->error, __VA_ARGS__), STEP_FAILED)
#define task_out_of_memory(task) task_fail(task, ERROR_OUT_OF_MEMORY, "the host is out of memory")
