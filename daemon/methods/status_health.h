/* The parts of `status` that the supervisor vouches for. */
#pragma once

#include "daemon/core/census.h"

/* Writes health, faults, workers and counters. */
void status_write_health(Census *census, MapWriter *status);
