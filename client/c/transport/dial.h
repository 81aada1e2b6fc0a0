/* Finds the daemon's socket and connects to it. */
#pragma once

#include <sys/un.h>

#include "client/c/base/failure.h"

/* `path` may be NULL. Returns the descriptor, or -1 with a failure. `address` is the one that
 * answered, or else the one that the failure is about. */
int dial(const char *path, struct sockaddr_un *address, Failure *failure);
