/* Gives a worker that asks for it an heir in this daemon: a new worker like itself, or for a client
 * that was moved out, its user's shared one. */
#pragma once

#include "daemon/supervisor/child.h"

/* For HANDOVER_ASK. */
void replacement_begin(Child *donor, const ControlHandover *ask);
