/* What a command needs around it: a task to wait with, a queue, and somebody to charge.
 *
 * A Work serves one message at a time. Whoever handles that message runs again from the top after
 * each wait (see runtime/task.h), so it keeps what it has made in a struct of its own. The
 * functions here that make something take the address of a field in such a struct. They do nothing
 * if the field is already set, and the Work owns the result until the message ends. A refused or
 * abandoned message therefore needs no clean-up code. */
#pragma once

#include "daemon/core/memory/memory.h"
#include "daemon/core/programs/builtin.h"
#include "daemon/core/programs/plan.h"
#include "daemon/core/queues/scheduler.h"

/* The parts of a worker that commands draw on. */
typedef struct {
    Queues *queues;
    Scheduler *scheduler;
    Memory *memory;
    Builtins *builtins;
    Plans *plans;
} Resources;

typedef struct {
    Task task;
    Queue *queue;
    Scheduler *scheduler;
    Account *account;
    Memory *memory;
    Builtins *builtins;
    Plans *plans;
    StagingArena uploads, downloads;

    /* The rest is about the current message. */
    uint64_t serial;  /* set once it has made a storage */
    Writer kept;      /* an array of the Object pointers to drop when it ends */
    Writer stand_ins; /* an array, private to command.c */
    Event *event;     /* set if its command is to be timed */
    bool is_admitted; /* by the scheduler */
    /* The batch is about to end, so a fence on this command would save a separate one. */
    bool answer_is_near;
} Work;

#define work_fail(work, ...) task_fail(&(work)->task, __VA_ARGS__)

/* False if out of memory, in which case work_deinit() still applies. */
bool work_init(Work *work, const Resources *resources, Account *account, QueueOwner *owner,
               void (*run)(Task *));
/* Commands already submitted keep what they use. */
void work_deinit(Work *work);
/* Stops waiting, and drops all that was kept for the message. */
void work_end_message(Work *work);
/* Returns the memory kept for small transfers. For when the queue has nothing left to do. */
void work_rest(Work *work);

static inline const DeviceInfo *work_device_info(const Work *work)
{
    return work->task.runtime->info;
}

/* Takes over a reference until the message ends. NULL means that memory ran out. */
Step work_keep(Work *work, void *object);

/* A new zero buffer, charged to the client. It gets its block in access_begin(). */
Step work_make_buffer(Work *work, Dtype dtype, const Shape *shape, Buffer **buffer);
/* The same for a charge that the caller has got already, and hands over. */
Step work_make_charged_buffer(Work *work, const Layout *layout, Charge charge, Buffer **buffer);
/* Pinned memory that lasts until the message ends, or longer if a command holds it. */
Step work_make_staging(Work *work, uint64_t size, HostAddress *address);
/* The same, except that a small size gets a piece of the arena, which is cheaper. Such a piece does
 * not last through a wait, so each run gets a new one. */
Step work_stage(Work *work, StagingArena *arena, uint64_t size, HostAddress *address);
/* Has the message's command timed, and waits until the queue can do that. */
Step work_make_timed_event(Work *work);
/* Ends that event after the command. It is safe to repeat. */
Step work_record_event(Work *work);

/* These wait for a built-in kernel, which stays valid until the message ends. */
Step work_kernel_from(Work *work, const Recipe *recipe, const char *name, Kernel **kernel);
Step work_kernel(Work *work, const char *source, const char *options, const char *name,
                 Kernel **kernel);

/* Waits until CLBlast has compiled its kernels for a dtype. */
Step work_await_plan(Work *work, Dtype dtype, Plan **plan);
/* Accounts for an upload that has just been enqueued from this memory. */
void work_count_upload(Work *work, const HostMemory *source, uint64_t bytes);
