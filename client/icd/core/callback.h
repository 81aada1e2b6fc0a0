/* Calls into the program's own code.
 *
 * Such code may call the driver, so it never runs under the lock or while an answer is being taken.
 * A callback that falls due is therefore only put on a list, and run later. */
#pragma once

#include <sys/queue.h>

#include "client/icd/core/opencl.h"

typedef struct Callback Callback;
struct Callback {
    /* Casts `function` back to its real type and calls it. Runs without the lock. */
    void (*invoke)(const Callback *callback);
    void (*function)(void);
    void *subject, *user_data;
    cl_int status;
    bool holds_subject; /* then it is an object, which is dropped after the call */
    char *text;         /* freed after the call */
    STAILQ_ENTRY(Callback) entry;
};

typedef STAILQ_HEAD(CallbackList, Callback) CallbackList;

/* A copy on the heap, or NULL. The two functions below take it over. */
Callback *callback_copy(const Callback *model);
/* Has a background thread run it. Those callbacks run one at a time, in order. */
void callback_post(Callback *callback);
/* Has the present entry point run it just before it returns. */
void callback_defer(Callback *callback);

/* For the end of an entry point. Unlocks. */
void callbacks_run_deferred(void);
/* For code that cannot run callbacks itself, after it has dropped objects. */
void callbacks_post_deferred(void);
