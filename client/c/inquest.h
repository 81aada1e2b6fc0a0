/* Finds out why a connection was closed without a word. */
#pragma once

#include <sys/un.h>

#include "client/c/failure.h"

/* Asks the daemon on a new connection, for a few seconds at most. If it has lost that worker,
 * replaces `failure` with the cause. */
void inquest_hold(const struct sockaddr_un *address, uint64_t worker_pid, Failure *failure);
