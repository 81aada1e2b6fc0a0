/* The old supervisor's side of `clmux upgrade`. takeover.h is the other.
 *
 * It starts the installed executable as a second supervisor, with the same command line, and that
 * starts an heir for each worker here. Nothing is given up until every heir has accepted, so
 * whatever goes wrong before then leaves this daemon serving. Executing the new one in place would
 * have no such way back.
 *
 * Afterwards systemd is told the new main pid, which by then is its own child; see
 * takeover_detach(). Without systemd, see keeper.h. */
#pragma once

#include "daemon/supervisor/arrival.h"

/* For a client whose first message asks for it. That is answered when the upgrade has ended. */
void upgrade_begin(Arrival *request);
/* Does nothing unless an upgrade is under way and can still be called off. */
void upgrade_call_off(Supervisor *supervisor, const char *reason);
/* Once it is too late for that, a signal is the new supervisor's. Returns whether it is. */
bool upgrade_pass_signal(Supervisor *supervisor, int number);
