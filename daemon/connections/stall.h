/* Bounds the memory that senders hold by stopping in the middle of a large message.
 *
 * Such a client is usually healthy: it is suspended, in a debugger, or busy with something else. So
 * it may take as long as it likes, and keeps all that it has. Only when the messages that have been
 * unfinished for --message-timeout hold more than --stalled-bytes between them are their senders
 * dropped, starting with the one that has taken longest. */
#pragma once

#include "daemon/core/runtime/runtime.h"

typedef struct Stall {
    List link; /* among the unfinished messages, oldest first */
    uint64_t message, bytes, since_ns;
    /* Gives up the message's memory and returns true, unless the sender is not to blame. */
    bool (*drop)(struct Stall *stall);
} Stall;

void stall_init(Stall *stall, bool (*drop)(Stall *));
/* The daemon waits for the rest of the message with this number, which holds this much. */
void stall_note(Stall *stall, Runtime *runtime, uint64_t message, uint64_t bytes);
/* It no longer does. This is harmless if it never did. */
void stall_end(Stall *stall);
