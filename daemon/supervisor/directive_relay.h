/* Passes one worker's request on to the workers that it may reach: to change a process's priority,
 * to drop it, or to start or stop a trace. See core/directive.h for the other side.
 *
 * Who may reach whom follows from the uid that the asking worker was started for, and from nothing
 * in its message. A trace never leaves its user, not even for root. */
#pragma once

#include "daemon/supervisor/child.h"

/* For CONTROL_DIRECTIVE_ASK, _DIRECTIVE_REPLY and _SPANS. */
void directive_relay_on_message(Child *child, ControlType type, ControlMessage *message);
/* Has a new worker join its user's trace, if there is one. */
void directive_relay_welcome(Child *child);
/* The worker is gone, and so is any trace that it was collecting. */
void directive_relay_forget(Child *child);
