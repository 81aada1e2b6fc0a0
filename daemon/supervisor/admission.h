/* Who gets in. Only the credentials that the kernel recorded at connect() count. */
#pragma once

#include <sys/socket.h>

#include "daemon/supervisor/user.h"

/* The peer's user, or NULL with the reason why this connection is refused. */
User *admission_check(Supervisor *supervisor, int socket, const struct ucred *peer, Error *error);
/* Whether the user may have another isolated worker. */
bool admission_allows_isolated(const Supervisor *supervisor, const User *user, Error *error);
