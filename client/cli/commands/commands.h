/* The commands of `clmux`. Each has a row in the table in main.c, which checks its options and the
 * number of its operands before it is called. */
#pragma once

#include "client/cli/base/cli.h"

ExitCode command_demo(const Invocation *invocation);
ExitCode command_devices(const Invocation *invocation);
ExitCode command_doctor(const Invocation *invocation);
ExitCode command_exec(const Invocation *invocation);
ExitCode command_get(const Invocation *invocation);
ExitCode command_kill(const Invocation *invocation);
ExitCode command_upgrade(const Invocation *invocation);
ExitCode command_ls(const Invocation *invocation);
ExitCode command_metrics(const Invocation *invocation);
ExitCode command_op(const Invocation *invocation);
ExitCode command_priority(const Invocation *invocation);
ExitCode command_put(const Invocation *invocation);
ExitCode command_rm(const Invocation *invocation);
ExitCode command_run(const Invocation *invocation);
ExitCode command_status(const Invocation *invocation);
ExitCode command_top(const Invocation *invocation);
ExitCode command_trace(const Invocation *invocation);
