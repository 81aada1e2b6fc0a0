/* Takes a checked command from an enqueue call to the wire.
 *
 * A command is one message, one transfer to or from the host, or nothing at all, as a marker is.
 * Usually the enqueuing thread sends it at once, from its stack, and the daemon does any waiting.
 *
 * The daemon is never sent anything that waits for the host, so whatever has been sent finishes. A
 * command is therefore *held* here while it depends on a user event, on another device, or on data
 * that has yet to land in host memory. So is a long transfer that must not block its caller, and
 * every command behind a held one. A background thread, the queue's *runner*, sends those. */
#pragma once

#include "client/icd/core/event.h"
#include "client/icd/core/memory.h"

struct Command {
    Queue *queue;
    cl_command_type type;
    Event *const *waits;
    size_t wait_count;
    Event **event_out; /* where the program wants its event, or NULL */
    bool is_blocking;

    /* At most one of these two. */
    Message message;       /* from message_of() */
    HostTransfer transfer; /* if its `memory` is set */
    /* In place of a transfer, for the unmap of a read-only map: the box that the program gives up.
     * Earlier commands may still use that memory, so it must outlive them. */
    HostTransfer unmapped;

    /* About the message. */
    const Use *uses;
    size_t use_count;
    void *subject; /* any other object whose id it names */
    bool may_print;
    /* Only the real driver knows whether it is valid. It goes as a request if it can go at once, so
     * that a refusal reaches the enqueue call. */
    bool is_doubtful;

    /* Set by command_submit(). */
    uint64_t sequence;
    uint64_t enqueued_at; /* by the context's clock */
    Event *event;
    bool was_accepted; /* it was doubtful, and the daemon has run it */
    STAILQ_ENTRY(Command) entry;
};

/* On failure nothing was enqueued, unless the command is a blocking one. Unlocks. */
cl_int command_submit(Command *command);
/* Sets the message and its uses, and submits the command. */
cl_int command_submit_message(Command *command, Message message, const Use *uses, size_t use_count);
