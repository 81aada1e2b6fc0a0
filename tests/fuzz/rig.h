/* A worker's engine on a real CPU device, with small budgets, and its supervisor played in the same
 * thread. There are two: one takes the device as it is, the other for a discrete one. Both
 * call the device "sample", so that a stored manifest fits any machine. */
#pragma once

#include "daemon/core/engine.h"

/* The first call starts both. */
void rig_select(bool is_discrete);
Engine *rig_engine(void);
/* Returns the client's end of a new connection. */
int rig_connect(void);
/* Turns the loop once. False if no task ran and none is ready. */
bool rig_turn(void);
/* Turns it until only a client or a timer could give it more to do. */
void rig_settle(void);
/* Readable when the loop has something to do. */
int rig_descriptor(void);
/* After all clients have gone: removes their names, and expects every byte of both engines' budgets
 * to be back, and every socket, memfd and pidfd to be closed. */
void rig_expect_empty(void);

/* Has the engine read the parcels that wait in this socket, and takes that over. Returns its
 * objection, or NULL if it now waits for rig_decide(). */
const char *rig_inherit(int socket);
void rig_decide(bool serves);
/* Hands all clients over to the other engine, which must accept them, and selects that. Nothing
 * changes if this one calls it off. */
void rig_hand_over(void);
