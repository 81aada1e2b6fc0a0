/* Upgrades a private daemon as a user does, by `clmux upgrade`. */
#pragma once

#include "tests/bench/session.h"

typedef struct {
    size_t connections;   /* that the new daemon took over */
    double pause_seconds; /* by the daemon's own account */
} Upgrade;

/* Fails unless `observer`, which is connected to that daemon, ends up with a new supervisor and a
 * new worker. Returns when the old ones have gone. */
Upgrade upgrade_run(Session *observer);
