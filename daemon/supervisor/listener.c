#include "daemon/supervisor/listener.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/common/list.h"
#include "daemon/common/log.h"

#define ACCEPTS_PER_TURN 64
#define PAUSE_MS 100

static bool fail(Error *error, const char *action, const char *path)
{
    return error_set(error, ERROR_PERMISSION_DENIED, "cannot %s %s: %s", action, path,
                     strerror(errno));
}

/* A folder that everyone can enter, such as /tmp, or that is someone else's, is left as it is. */
static bool open_to_group(const char *folder, gid_t group)
{
    struct stat info;
    if (stat(folder, &info) < 0)
        return false;
    bool admits_group = info.st_gid == group && (info.st_mode & S_IXGRP);
    if (admits_group || (info.st_mode & S_IXOTH) || info.st_uid != geteuid())
        return true;
    return chmod(folder, 0700) == 0 && chown(folder, (uid_t)-1, group) == 0 &&
           chmod(folder, 0710) == 0;
}

static bool prepare_folder(const char *path, uint64_t group, Error *error)
{
    Path copy, parent;
    path_format(&copy, "%s", path);
    const char *folder = dirname(copy.chars);
    path_format(&parent, "%s", folder);
    mode_t previous = umask(0);
    bool created = (group == SETTING_NO_GROUP || folder_create(dirname(parent.chars), 0711)) &&
                   folder_create(folder, 0700);
    umask(previous);
    if (!created)
        return fail(error, "create the folder of", path);
    return group == SETTING_NO_GROUP || open_to_group(folder, (gid_t)group) ||
           fail(error, "give --group the folder", folder);
}

/* The lock file stays behind: removing it would let two daemons each lock a file of that name. */
static bool take_lock(Listener *listener, const char *path, Error *error)
{
    Path lock;
    path_format(&lock, "%s.lock", path);
    listener->lock = open(lock.chars, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    if (listener->lock < 0)
        return fail(error, "open", lock.chars);
    if (flock(listener->lock, LOCK_EX | LOCK_NB) == 0)
        return true;
    if (errno != EWOULDBLOCK)
        return fail(error, "lock", lock.chars);
    return error_set(error, ERROR_ALREADY_EXISTS,
                     "another clmuxd is already running on %s; stop it, or choose another --socket",
                     path);
}

static bool remove_stale_socket(const struct sockaddr_un *address, Error *error)
{
    const char *path = address->sun_path;
    struct stat info;
    if (lstat(path, &info) < 0)
        return true;
    if (!S_ISSOCK(info.st_mode))
        return error_set(error, ERROR_ALREADY_EXISTS,
                         "%s exists and is not a socket; move it, or choose another --socket",
                         path);

    int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    bool is_stale = connect(probe, (const struct sockaddr *)address, sizeof *address) < 0 &&
                    errno == ECONNREFUSED;
    descriptor_close(&probe);
    if (!is_stale)
        return error_set(error, ERROR_ALREADY_EXISTS,
                         "another program is already listening on %s; choose another --socket",
                         path);
    return unlink(path) == 0 || fail(error, "remove the stale socket", path);
}

/* Nobody can connect before listen(), and by then the socket has its final group and mode. */
static bool bind_and_listen(Listener *listener, uint64_t group, Error *error)
{
    const char *path = listener->address.sun_path;
    listener->fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    mode_t previous = umask(group == SETTING_NO_GROUP ? 0177 : 0117);
    listener->owns_path =
        listener->fd >= 0 && bind(listener->fd, (const struct sockaddr *)&listener->address,
                                  sizeof listener->address) == 0;
    umask(previous);
    if (listener->owns_path && group != SETTING_NO_GROUP &&
        lchown(path, (uid_t)-1, (gid_t)group) < 0)
        return fail(error, "give --group the socket", path);
    return (listener->owns_path && listen(listener->fd, SOMAXCONN) == 0) ||
           fail(error, "listen on", path);
}

bool listener_open(Listener *listener, uv_loop_t *loop, const Settings *settings, Error *error)
{
    const char *path = settings->socket.chars;
    *listener = (Listener){.fd = -1, .lock = -1, .address.sun_family = AF_UNIX};
    uv_timer_init(loop, &listener->pause);
    if (strlen(path) >= sizeof listener->address.sun_path)
        return error_set(error, ERROR_TOO_LARGE,
                         "the socket's path is too long: %zu bytes, where the limit is %zu: %s",
                         strlen(path), sizeof listener->address.sun_path - 1, path);
    memcpy(listener->address.sun_path, path, strlen(path));
    if (!prepare_folder(path, settings->group, error) || !take_lock(listener, path, error) ||
        !remove_stale_socket(&listener->address, error) ||
        !bind_and_listen(listener, settings->group, error))
        return false;
    return uv_poll_init(loop, &listener->poll, listener->fd) == 0 || fail(error, "poll", path);
}

bool listener_adopt(Listener *listener, uv_loop_t *loop, int fd, Error *error)
{
    *listener = (Listener){.fd = fd, .lock = -1};
    uv_timer_init(loop, &listener->pause);
    socklen_t size = sizeof listener->address - 1;
    if (getsockname(fd, (struct sockaddr *)&listener->address, &size) < 0 ||
        uv_poll_init(loop, &listener->poll, fd) < 0)
        return fail(error, "use", "the socket that was passed in");
    if (!listener->address.sun_path[0])
        listener->address.sun_path[0] = '@';
    return true;
}

static void on_readable(uv_poll_t *poll, int status, int events);

static void resume(uv_timer_t *timer)
{
    uv_poll_start(&CONTAINER_OF(timer, Listener, pause)->poll, UV_READABLE, on_readable);
}

static void on_readable(uv_poll_t *poll, int status, int events)
{
    (void)status, (void)events;
    Listener *listener = CONTAINER_OF(poll, Listener, poll);
    for (int i = 0; i < ACCEPTS_PER_TURN && listener->on_connection; i++) {
        int fd = accept4(listener->fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
        if (fd >= 0) {
            listener->is_starved = false;
            listener->on_connection(listener, fd);
            continue;
        }
        /* Out of descriptors the socket stays readable, so polling on would spin. */
        if (errno != EAGAIN && errno != ECONNABORTED && errno != EINTR) {
            if (!listener->is_starved)
                log_warning("cannot accept a client: %s", strerror(errno));
            listener->is_starved = true;
            uv_poll_stop(poll);
            uv_timer_start(&listener->pause, resume, PAUSE_MS, 0);
        }
        return;
    }
}

void listener_start(Listener *listener, void (*on_connection)(Listener *listener, int fd))
{
    listener->on_connection = on_connection;
    resume(&listener->pause);
}

void listener_stop(Listener *listener)
{
    uv_timer_stop(&listener->pause);
    if (listener->on_connection)
        uv_poll_stop(&listener->poll);
    listener->on_connection = NULL;
}

void listener_close(Listener *listener)
{
    listener_stop(listener);
    if (listener->owns_path)
        unlink(listener->address.sun_path);
    listener->owns_path = false;
    descriptor_close(&listener->fd);
    descriptor_close(&listener->lock);
}
