/* Which files a worker needs: the system's, its drivers', the operator's extras and its own. */
#pragma once

#include "daemon/common/settings.h"
#include "daemon/worker/driver_folder.h"
#include "daemon/worker/sandbox_ruleset.h"

void sandbox_paths_allow(Ruleset *ruleset, const Settings *settings, const Path *user_cache,
                         const DriverFolder *folder);
