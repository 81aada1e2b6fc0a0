/* Tells whether a program has variables that keep their values from one launch to the next.
 *
 * OpenCL C has had them since 2.0, and no call can read them out. So a program that has any can
 * neither be shared between clients nor move to another worker. Most programs have none, but a
 * driver that says so may just not count them. It is believed only once it has been seen to count
 * the variables of a trial program in the same language, or to refuse them. */
#pragma once

#include <stdbool.h>

#include "daemon/opencl/handles.h"

/* For an executable, one of whose sources was built with `flags`, which start with its -cl-std.
 * False only if it certainly has none. Blocks, and is safe on any thread. */
bool variables_may_exist(Device *device, DeviceProgram *program, const char *flags);
