/* The receiving side of a hand-over. donor.h describes the whole.
 *
 * The heir makes everything that the manifest lists, but touches no socket and no shared memory
 * until the supervisor says that the clients are its own. Usually it is a new worker. It can also
 * be one that is serving already, and its own clients are then not held up. */
#pragma once

#include "daemon/handover/load.h"
#include "daemon/handover/prefetch.h"
#include "daemon/handover/replay.h"

typedef enum {
    HEIR_IDLE,
    HEIR_LOADING,
    HEIR_ACCEPTED,  /* and waits for the supervisor's word */
    HEIR_REPLAYING, /* the clients are its own, and stay paused */
    HEIR_FINISHING, /* likewise, though all the commands to repeat have been enqueued */
} HeirState;

typedef struct {
    Engine *engine;
    HeirState state;
    uint64_t token;
    bool has_inherited;
    struct HeirSocket *socket;
    Task task;
    Loader loader;
    Replay replay;
    Prefetch prefetch;
} Heir;

void heir_init(Heir *heir, Engine *engine);
/* For HANDOVER_INHERIT, _SERVE and _ABANDON. */
void heir_on_order(Heir *heir, const ControlHandover *order, Descriptors *fds);

/* Whether all that the worker holds is in a state that it can pass on. */
static inline bool heir_is_settled(const Heir *heir)
{
    return heir->state == HEIR_IDLE || heir->state == HEIR_FINISHING;
}
