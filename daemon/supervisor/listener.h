/* The daemon's socket, and the lock that makes it the only daemon on that path. */
#pragma once

#include <sys/un.h>
#include <uv.h>

#include "daemon/common/settings.h"

typedef struct Listener Listener;

struct Listener {
    int fd, lock;
    struct sockaddr_un address;
    bool owns_path;
    bool is_starved; /* the last accept() failed */
    uv_poll_t poll;
    uv_timer_t pause;
    void (*on_connection)(Listener *listener, int fd);
};

/* Clients can connect from here on, and wait until listener_start(). On failure,
 * listener_close() still applies. */
bool listener_open(Listener *listener, uv_loop_t *loop, const Settings *settings, Error *error);
/* Instead of listener_open(), for a socket that is the service manager's. It outlives the daemon,
 * so that clients wait on it through a restart. */
bool listener_adopt(Listener *listener, uv_loop_t *loop, int fd, Error *error);
void listener_start(Listener *listener, void (*on_connection)(Listener *listener, int fd));
/* Clients wait until the next listener_start(). */
void listener_stop(Listener *listener);
void listener_close(Listener *listener);
