/* The part of `status` that tells how a worker finds its host, which is what `clmux doctor` asks.
 */
#pragma once

#include "daemon/common/files.h"
#include "proto/writer.h"

/* Adds the keys `drivers` and `cache`. */
void status_write_setup(const Path *user_cache, MapWriter *status);
