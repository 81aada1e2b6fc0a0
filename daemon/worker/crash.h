/* Turns a crash into a fault that names its kernel.
 *
 * On a CPU device a kernel crashes one of the driver's threads. That thread is held in the signal
 * handler for up to a second, while the loop finds the suspect and tells the clients. If the loop
 * cannot, or is itself what crashed, the signal takes its course. SIGFPE is left to PoCL, which
 * uses it to make integer division by zero harmless, as OpenCL requires. */
#pragma once

#include "daemon/core/queues/queue.h"

/* On the loop's thread, once the queues are initialised. */
void crash_watch(Queues *queues);
/* After a fault: unless it is a crash that no kernel explains, holds a crashed thread for as long
 * as the worker lives, so that there is time for a hand-over. Returns whether it does. */
bool crash_hold_if_explained(const Runtime *runtime);
/* After the clients have been told. A crash that no kernel explains is a bug in the driver or here,
 * so this lets it go on to a core dump or a sanitizer's report. */
void crash_resume_if_unexplained(const Runtime *runtime);
