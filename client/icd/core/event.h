/* The status of one command, or a status that the program sets itself.
 *
 * A command's event is its queue and its number there. It exists on the wire only if it is profiled
 * or if another queue waits for it, and only for as long as that needs. */
#pragma once

#include "client/icd/core/queue.h"

typedef enum {
    TIME_QUEUED,
    TIME_SUBMITTED,
    TIME_STARTED,
    TIME_ENDED,
    TIME_COUNT,
} EventTime;

struct _cl_event {
    Object object;
    Context *context;
    Queue *queue; /* NULL for a user event */
    uint64_t sequence;
    cl_command_type type;
    cl_int status;
    uint64_t failed_at; /* by the context's clock: when the user event behind its failure was set */
    TAILQ_ENTRY(_cl_event) entry;

    CallbackList callbacks; /* each holds the event, and has the status at which it is due */
    bool is_attended;       /* counted in its link's `events_with_callbacks` */

    uint32_t id;       /* on the wire, or 0 */
    uint32_t first_id; /* of the start of a profiled command that takes several messages, or 0 */

    /* See profile.h. */
    bool is_kept; /* its timestamps are in the daemon, and `entry` is in the queue's `profiled` */
    _Atomic unsigned times_due;
    cl_int times_status;
    cl_ulong times[TIME_COUNT];
};

/* These return NULL if memory ran out. */
Event *event_new(Queue *queue, uint64_t sequence, cl_command_type type);
Event *event_new_user(Context *context);

static inline bool event_is_finished(const Event *event)
{
    return event->status <= CL_COMPLETE;
}

/* Does nothing to an event that has finished. */
void event_set_status(Event *event, cl_int status);
void event_free_ids(Event *event);
/* Gives it an id on the wire, if it has none, that stands for all commands sent so far. */
cl_int event_mark(Event *event);

/* Brings the status up to date, as far as is possible without waiting. Unlocks. */
void event_poll(Event *event);
/* Waits until it has finished. Unlocks. */
void event_await(Event *event);
cl_int event_add_callback(Event *event, const Callback *model);
