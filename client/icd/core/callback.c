#include "client/icd/core/callback.h"

#include <stdlib.h>

#include "client/c/base/host.h"
#include "client/icd/core/object.h"
#include "client/icd/core/threads.h"

static CallbackList posted = STAILQ_HEAD_INITIALIZER(posted);
static CallbackList deferred = STAILQ_HEAD_INITIALIZER(deferred);
static bool is_notifying;
static unsigned generation;

Callback *callback_copy(const Callback *model)
{
    Callback *callback = malloc(sizeof *callback);
    if (callback)
        *callback = *model;
    return callback;
}

static void run_first(CallbackList *list)
{
    Callback *callback = STAILQ_FIRST(list);
    STAILQ_REMOVE_HEAD(list, entry);
    driver_unlock();
    callback->invoke(callback);
    driver_lock();
    if (callback->holds_subject)
        object_drop(callback->subject);
    free(callback->text);
    free(callback);
}

static void notify(void *unused)
{
    (void)unused;
    while (!STAILQ_EMPTY(&posted)) {
        run_first(&posted);
        STAILQ_CONCAT(&posted, &deferred);
    }
    is_notifying = false;
}

void callback_post(Callback *callback)
{
    static Job job = {.run = notify};
    /* What was due before a fork is the parent's to run. */
    if (generation != host_generation()) {
        generation = host_generation();
        is_notifying = false;
        STAILQ_INIT(&posted);
    }
    STAILQ_INSERT_TAIL(&posted, callback, entry);
    if (!is_notifying && !(is_notifying = job_start(&job)))
        STAILQ_CONCAT(&deferred, &posted);
}

void callback_defer(Callback *callback)
{
    STAILQ_INSERT_TAIL(&deferred, callback, entry);
}

void callbacks_run_deferred(void)
{
    /* They are taken off the shared list first, so that no other thread runs them. */
    while (!STAILQ_EMPTY(&deferred)) {
        CallbackList mine = STAILQ_HEAD_INITIALIZER(mine);
        STAILQ_CONCAT(&mine, &deferred);
        while (!STAILQ_EMPTY(&mine)) {
            run_first(&mine);
            STAILQ_CONCAT(&mine, &deferred);
        }
    }
}

void callbacks_post_deferred(void)
{
    CallbackList due = STAILQ_HEAD_INITIALIZER(due);
    STAILQ_CONCAT(&due, &deferred);
    for (Callback *callback; (callback = STAILQ_FIRST(&due));) {
        STAILQ_REMOVE_HEAD(&due, entry);
        callback_post(callback);
    }
}
