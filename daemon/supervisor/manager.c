#include "daemon/supervisor/manager.h"

#include <stdlib.h>
#include <unistd.h>

#include "daemon/common/list.h"

#ifdef CLMUX_HAVE_SYSTEMD

#include <systemd/sd-daemon.h>

/* So that one late beat is not yet fatal. */
#define BEATS_PER_PERIOD 3

void manager_notify(const Manager *manager, const char *format, ...)
{
    if (!manager->notify_socket.chars[0])
        return;
    char state[1024];
    va_list args;
    va_start(args, format);
    vsnprintf(state, sizeof state, format, args);
    va_end(args);
    /* The variable exists only during the call. The supervisor has no other thread. */
    setenv("NOTIFY_SOCKET", manager->notify_socket.chars, 1);
    sd_notify(true, state);
}

static void on_beat(uv_timer_t *timer)
{
    manager_notify(CONTAINER_OF(timer, Manager, watchdog), "WATCHDOG=1");
}

void manager_start_beating(Manager *manager)
{
    uint64_t beat_ms = manager->watchdog_us / 1000 / BEATS_PER_PERIOD + 1;
    if (manager->watchdog_us)
        uv_timer_start(&manager->watchdog, on_beat, beat_ms, beat_ms);
}

static bool take_socket(int *socket, Error *error)
{
    int count = sd_listen_fds(true);
    *socket = count > 0 ? SD_LISTEN_FDS_START : -1;
    if (count < 0)
        return error_set(error, ERROR_INVALID_ARGUMENT, "cannot use LISTEN_FDS: %s",
                         strerror(-count));
    if (count > 1)
        return error_set(error, ERROR_INVALID_ARGUMENT,
                         "%d sockets were passed in; give the socket unit one ListenStream", count);
    return count == 0 || sd_is_socket_unix(*socket, SOCK_STREAM, 1, NULL, 0) > 0 ||
           error_set(error, ERROR_INVALID_ARGUMENT,
                     "what was passed in is not a listening Unix stream socket; give the socket "
                     "unit ListenStream=PATH and Accept=no");
}

bool manager_init(Manager *manager, uv_loop_t *loop, int *socket, Error *error)
{
    const char *address = getenv("NOTIFY_SOCKET");
    path_format(&manager->notify_socket, "%s", address ? address : "");
    unsetenv("NOTIFY_SOCKET");

    if (sd_watchdog_enabled(true, &manager->watchdog_us) <= 0)
        manager->watchdog_us = 0;
    uv_timer_init(loop, &manager->watchdog);
    manager_start_beating(manager);
    return take_socket(socket, error);
}

#else

void manager_notify(const Manager *manager, const char *format, ...)
{
    (void)manager, (void)format;
}

void manager_start_beating(Manager *manager)
{
    (void)manager;
}

bool manager_init(Manager *manager, uv_loop_t *loop, int *socket, Error *error)
{
    (void)manager, (void)loop;
    *socket = -1;
    const char *pid = getenv("LISTEN_PID");
    return !pid || strtol(pid, NULL, 10) != getpid() ||
           error_set(error, ERROR_UNSUPPORTED,
                     "a socket was passed in, but this clmuxd was built without libsystemd");
}

#endif
