/* Where a worker's OpenCL driver may write.
 *
 * PoCL's cache has no size limit and aborts the process on a damaged file, so each worker gives it
 * a scratch folder (common/scratch.h) instead, and clmux's own cache is the one that lasts. */
#pragma once

#include "daemon/common/files.h"

typedef struct {
    Path chosen[2]; /* this user's part of each cache that the operator chose, or empty */
} DriverFolder;

/* Before the driver loads: points it to these folders through the environment. Also creates
 * `user_cache`, and makes its path absolute. */
void driver_folder_prepare(DriverFolder *folder, Path *user_cache, uid_t uid);
/* Once the relative paths in the settings and the environment have been followed. A compiler looks
 * for headers in the working folder, and the daemon's is no client's. */
void driver_folder_leave_working_folder(void);
