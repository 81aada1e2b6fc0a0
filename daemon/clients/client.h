/* What belongs to one connection as a whole, apart from its socket. What belongs to each of its
 * queues is in client_queue.h. */
#pragma once

#include "daemon/clients/ids.h"
#include "daemon/core/commands/printing.h"
#include "daemon/core/commands/work.h"
#include "daemon/core/trace.h"

typedef struct Engine Engine;

/* The reasons for which a client can be paused. It then starts no message, and its connection is
 * neither read, written nor closed. */
typedef enum {
    PAUSE_LEAVING = 1,  /* for another worker */
    PAUSE_ARRIVING = 2, /* from one */
} Pause;

typedef struct {
    Engine *engine;
    Runtime *runtime;
    const Resources *resources;
    List link; /* among the engine's clients */
    char name[WIRE_NAME_BYTES + 1];
    QueueOwner *owner;
    Account *account;
    Ids ids;
    Names scratch;
    Printed *printed;
    HostMemory *rings;
    bool uses_rings;
    Trace *trace; /* the latest that it has started, or NULL */

    uint64_t compiling_ns; /* of its messages' finished waits for the compiler */
    Usage usage;           /* as of client_count_usage() */

    uint64_t received, finished; /* messages */
    uint32_t queue_count;        /* made by queue.create, and not yet gone */
    List active_queues;          /* with messages, answers or work on the device */
    uint64_t backlog_bytes;      /* the weight of the messages that are waiting */
    uint64_t unsent_bytes;       /* the weight of the answers of all queues */
    unsigned pauses;             /* a sum of Pause */
    uint32_t halts_in_force;
    uint32_t input_holds; /* messages that must finish before the next is read */

    List arrivals; /* tasks to wake when the next message joins a queue */
    Task reader;   /* takes in messages; woken when waiting ones make progress */
    Task sender;   /* sends answers; woken when the device finishes something */
} Client;

/* False if out of memory, in which case client_deinit() still applies. */
bool client_init(Client *client, Engine *engine, int32_t pid, void (*read)(Task *),
                 void (*send)(Task *));
/* Frees all that the connection held, after its queues have been stopped. Commands already
 * submitted keep what they use. */
void client_deinit(Client *client);

static inline int32_t client_pid(const Client *client)
{
    return client->owner->pid;
}

/* How much may wait before the daemon stops reading. */
uint64_t client_backlog_limit(const Client *client);
