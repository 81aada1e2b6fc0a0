/* Confines a worker, which on a CPU device runs its clients' native code under the daemon's uid.
 *
 * Landlock decides which files it can open, and seccomp which system calls it can make. Both last
 * for life and pass to threads and to programs, such as a linker, that the driver starts. */
#pragma once

#include "daemon/core/runtime/runtime.h"
#include "daemon/worker/driver_folder.h"

/* Before the driver loads and before there are threads. Fills in runtime->confinement. A mechanism
 * that the host lacks is left out; any other failure is an error. */
bool sandbox_enter(Runtime *runtime, const DriverFolder *folder, Error *error);
/* Says in the log what the sandbox lacks on this host. */
void sandbox_log_gaps(const Runtime *runtime);
