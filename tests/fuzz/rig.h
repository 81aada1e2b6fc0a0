/* A worker's engine on a real CPU device, with small budgets, and its supervisor played in the same
 * thread. There are two: one takes the device as it is, the other for a discrete one. */
#pragma once

#include "daemon/core/engine.h"

/* Starts that engine if this is its first use. */
void rig_select(bool is_discrete);
Engine *rig_engine(void);
/* Returns the client's end of a new connection. */
int rig_connect(void);
/* Turns the loop once. False if no task ran and none is ready. */
bool rig_turn(void);
/* Turns it until only a client or a timer could give it more to do. */
void rig_settle(void);
/* After all clients have gone: removes their names, and expects every byte to be back. */
void rig_expect_empty(void);
