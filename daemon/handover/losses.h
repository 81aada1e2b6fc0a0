/* Decides what cannot go to the heir. docs/security.md has the rule as a table.
 *
 * Contents are lost if anything may have changed them in a way that cannot be completed. A client
 * that holds lost contents is lost as a whole, so that it never reads them. */
#pragma once

#include "daemon/handover/unfinished.h"

typedef struct {
    Engine *engine;
    const Queue *copy_queue; /* the donor's own, or NULL */
    /* Why the contents of some blocks cannot be had, though they are sound. */
    bool host_is_full, driver_is_silent;

    Inventory inventory; /* has every storage, program and piece of host memory of the clients */
    Unfinished unfinished;
    size_t lost_clients, lost_names, kept; /* the last counts clients and persistent names */
    Error first_loss;                      /* for a hand-over that must not lose anything */
} Losses;

/* Fills in the second half of the struct, which must be zero. All clients must be paused. */
void losses_assess(Losses *losses);
/* Tells the lost clients and closes them, and removes the lost names. */
void losses_take(Losses *losses, const Error *error);
/* Leaves it ready for another assessment. */
void losses_forget(Losses *losses);
