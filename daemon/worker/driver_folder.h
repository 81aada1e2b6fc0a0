/* Where a worker's OpenCL driver may write.
 *
 * PoCL's cache has no size limit and aborts the process on a damaged file, so each worker gives it
 * a scratch folder instead, and clmux's own cache is the one that lasts. */
#pragma once

#include "daemon/common/files.h"

typedef struct {
    Path path; /* empty if there is none */
    int lock;  /* held for life: an unlocked folder is a dead worker's */
} DriverFolder;

/* Before the driver loads. Variables that the operator has set are left alone. */
void driver_folder_prepare(DriverFolder *folder, const Path *user_cache);
void driver_folder_remove(const DriverFolder *folder);
