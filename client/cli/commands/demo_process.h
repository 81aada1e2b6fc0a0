/* One of the demo's child processes. It multiplies two matrices of its own on the daemon, checks
 * the product, and holds on to its buffers until it is stopped. */
#pragma once

#include <sys/types.h>

#include "client/cli/base/cli.h"

#define DEMO_MATRIX_ORDER 256

typedef struct {
    pid_t pid;
    int channel;
} DemoProcess;

typedef struct {
    ExitCode code;
    char error[1024];
    bool compiled; /* rather than found the program in the daemon's cache */
    uint64_t device_ns;
} DemoOutcome;

ExitCode demo_process_start(DemoProcess *process, const clmux_options *options, uint32_t seed);
/* Waits for the checked product, and prints the error if there is one. */
ExitCode demo_process_await(const DemoProcess *process, DemoOutcome *outcome);
/* Asks it to disconnect, or sends it SIGKILL, and waits for its end. */
void demo_process_stop(DemoProcess *process, bool abruptly);
