/* The failure of a notification.
 *
 * A notification has no answer to carry an error. So its queue halts: it skips what follows and
 * gives this error to every request, until a `sync` has told the client. */
#pragma once

#include "daemon/common/envelope.h"
#include "daemon/core/runtime/object.h"

typedef struct {
    Object object;
    Error error;
    HaltDetails details;
    char *log;
    /* The client's count of halts that are in force, or NULL once this one has been lifted. */
    uint32_t *in_force;
    bool is_permanent; /* its queue is gone, so nothing can lift it */
} Halt;

/* The writes to one piece of memory that halts have skipped: a list with the first of each halt.
 * Halts are lifted in any order, and the memory is spoiled for as long as one of them is left. */
typedef struct SkippedWrite {
    struct SkippedWrite *next;
    Halt *halt;
    uint64_t sequence; /* of the message that would have written */
} SkippedWrite;

extern const ObjectType halt_type;

/* `cause` is the failure itself, and `details` needs all but its cause. NULL if out of memory. */
Halt *halt_new(const Error *cause, const HaltDetails *details, const char *log, uint32_t *in_force);
/* A halt with just these fields, as another worker had it. */
Halt *halt_restore(const Error *error, const HaltDetails *details, const char *log,
                   uint32_t *in_force);
/* A halt of another queue for the same cause, at one of its own messages. */
Halt *halt_spread(const Halt *halt, uint32_t queue, uint64_t sequence, uint32_t *in_force);
/* The client has been told. */
void halt_lift(Halt *halt);
void halt_write_answer(const Halt *halt, Writer *writer, uint64_t msgid);

/* False if out of memory. */
bool skipped_writes_add(SkippedWrite **list, Halt *halt, uint64_t sequence);
/* A halt in force that skipped a write which was sent before the message `sequence`, or NULL. */
Halt *skipped_writes_find(const SkippedWrite *list, uint64_t sequence);
void skipped_writes_free(SkippedWrite *list);

static inline bool halt_is_in_force(const Halt *halt)
{
    return halt && halt->in_force;
}
