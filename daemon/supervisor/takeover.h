/* The new supervisor's side of `clmux upgrade`. upgrade.h describes the whole, and upgrade_link.h
 * the messages. */
#pragma once

#include "daemon/supervisor/supervisor.h"

typedef struct Takeover Takeover;

/* Whether an old supervisor has started this one. */
bool takeover_is_wanted(void);
/* Tells it, if there is one, why this process is about to exit. */
void takeover_refuse(const char *reason);
/* If the old supervisor asks for it, goes on in a forked orphan, which the service manager adopts.
 * systemd does not wait for a main process that was another's child when it was named, and so would
 * kill it at once instead of stopping it. This must come before any thread or event loop. */
void takeover_detach(void);
/* Comes in place of opening the listener, which it takes from the old supervisor. */
bool takeover_begin(Supervisor *supervisor, Error *error);
/* Once the devices are known. */
void takeover_say_ready(Takeover *takeover);
