/* Where a worker's OpenCL driver may write.
 *
 * PoCL's cache has no size limit and aborts the process on a damaged file, so each worker gives it
 * a scratch folder instead, and clmux's own cache is the one that lasts. */
#pragma once

#include "daemon/common/files.h"

typedef struct {
    Path path;      /* empty if there is none */
    int lock;       /* held for life: an unlocked folder is a dead worker's */
    Path chosen[2]; /* this user's part of each cache that the operator chose, or empty */
} DriverFolder;

/* Before the driver loads: points it to these folders through the environment. */
void driver_folder_prepare(DriverFolder *folder, const Path *user_cache, uid_t uid);
/* In TMPDIR the sandbox leaves the empty folder itself to the next worker. */
void driver_folder_remove(const DriverFolder *folder);
