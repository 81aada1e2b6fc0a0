/* Which files a worker needs: the system's, its drivers', the operator's extras and its own. */
#pragma once

#include "daemon/core/runtime/runtime.h"
#include "daemon/worker/driver_folder.h"
#include "daemon/worker/sandbox_ruleset.h"

void sandbox_paths_allow(Ruleset *ruleset, const Runtime *runtime, const DriverFolder *folder);
