/* Finds out why a connection was closed without a word. */
#pragma once

#include <sys/un.h>

#include "client/c/base/failure.h"

/* Asks the daemon on a new connection, for a few seconds at most. If it has lost that worker,
 * replaces `failure` with the cause. */
void fault_look_up(const struct sockaddr_un *address, uint64_t worker_pid, Failure *failure);
