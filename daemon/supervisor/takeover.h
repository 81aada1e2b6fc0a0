/* The new supervisor's side of `clmux upgrade`. upgrade.h describes the whole, and upgrade_link.h
 * the messages. */
#pragma once

#include "daemon/supervisor/supervisor.h"

typedef struct Takeover Takeover;

/* Whether an old supervisor has started this one. */
bool takeover_is_wanted(void);
/* Tells it, if there is one, why this process is about to exit. */
void takeover_refuse(const char *reason);
/* Comes in place of opening the listener, which it takes from the old supervisor. */
bool takeover_begin(Supervisor *supervisor, Error *error);
/* Once the devices are known. */
void takeover_say_ready(Takeover *takeover);
