/* The parts of `status` that the supervisor vouches for. */
#pragma once

#include "daemon/core/status.h"

/* Writes health, faults, workers and counters. */
void status_write_health(Status *status, MapWriter *result);
/* Adds a key for each figure. */
void status_write_usage(const Usage *usage, MapWriter *map);
