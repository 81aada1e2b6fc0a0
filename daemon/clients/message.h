/* One message from a client, decoded once and kept until it has been carried out. */
#pragma once

#include "daemon/clients/ids.h"
#include "daemon/clients/method.h"
#include "daemon/core/memory/host_memory.h"

typedef struct Message Message;
typedef struct Link Link;

/* What ops/fusion.h remembers of a queue's past. It changes no result, so it may be forgotten. */
typedef struct {
    uint64_t silent_after; /* the message after which the client was last found to be silent */
    bool is_within_chain;  /* what was run last is only the first piece of a chain */
    bool was_full;         /* and that was cut off by its length, not by chance */
    bool has_had_step;     /* since the last request */
    uint8_t lone_steps;    /* how many of the latest steps each had a request before it */
} FusionHints;

/* What other queues, and a handler that looks ahead, know about the queue that a message is in. */
typedef struct {
    /* Its first message waits for something that a later message may have to bring about, as
     * buffer.wait does. Other queues must therefore not wait for it unless they have to. */
    bool is_parked;
    List waiters; /* woken when it finishes a message, or becomes parked */
    List *messages;
    FusionHints fusion;
} QueueState;

/* A waiting message's hold on one of the ids that it names. */
typedef struct {
    Message *message;
    Slot *slot;
    IdRole role;
    const ObjectType *new_type; /* of ROLE_CREATE */
    List family_link, creator_link;
} IdUse;

struct Message {
    List link;
    QueueState *queue;
    uint64_t sequence; /* its number on the connection, from 1 */
    /* These three last even if the message has to start afresh, as it does in a hand-over. */
    uint64_t started_ns;      /* when it first ran, or 0 */
    uint64_t timed_from_ns;   /* when its time-out began, or 0 */
    uint64_t awaited_version; /* that a buffer.wait has settled on, or 0 */
    const char *bytes;
    uint64_t length;
    uint64_t weight; /* the memory that it takes, once it counts against the backlog */

    msgpack_zone zone;  /* holds the values, and the bytes of a small message */
    HostMemory *memory; /* holds the bytes of a large one */
    uint64_t value_count;
    Envelope envelope;
    const Method *method; /* NULL if there is none of its name */
    size_t method_index;
    const Value *given[METHOD_ARGUMENTS_MAX];
    const Value *queue_id; /* its `queue`, even if the rest is malformed */
    /* Set if it is already known to fail. It does so in its turn, to keep the answers in order. */
    Error *refusal;

    /* See ordering.h. Until then, its ids are looked up in the client's table. */
    bool holds_ids;
    IdUse *uses;
    size_t use_count;
    Halt *spoiler;

    /* See ops/fusion.h. */
    Link *link_of_chain; /* what looking ahead has found out; it is in `zone` */
    bool runs_alone;
    bool is_fused; /* an earlier message has done its work, and its queue is about to drop it */
};

/* Decodes the bytes that frame_scan() has accepted. They are copied, unless they lie in `memory`.
 * Fails with bad_message, leaving the msgid in `msgid` if it got that far. */
Message *message_new(Text bytes, uint64_t value_count, HostMemory *memory, uint64_t *msgid,
                     Error *error);
/* It holds no ids any more. */
void message_free(Message *message);

/* Sorts its arguments for the method. If that is NULL, `error` says why. False if out of memory. */
bool message_set_method(Message *message, const Method *method, size_t index, Error *error);
/* Makes it fail with this error when its turn comes. False if out of memory. */
bool message_refuse(Message *message, const Error *error);
uint64_t message_footprint(const Message *message);
/* The slot of an id that it names, or NULL if there is none. */
Slot *message_find_slot(const Message *message, const Ids *ids, uint64_t id);

static inline bool message_has_flag(const Message *message, unsigned flag)
{
    return message->method && (message->method->flags & flag);
}
