#include "client/c/transport/dial.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "proto/wire.h"

static int open_socket(void)
{
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0 || fd > STDERR_FILENO)
        return fd;
    /* In a process started without standard streams, a printf would land in the socket. */
    int moved = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(fd);
    return moved;
}

static Phrase describe_path(const struct sockaddr_un *address)
{
    Phrase phrase;
    text_escape(phrase.chars, sizeof phrase.chars, text_of(address->sun_path));
    return phrase;
}

static void explain(int number, const struct sockaddr_un *address, Failure *failure)
{
    Phrase path = describe_path(address);
    if (number == ENOENT || number == ECONNREFUSED || number == ENOTDIR)
        failure_format(failure, CLMUX_NO_DAEMON,
                       "no daemon listens on %s; start one with `clmuxd --socket %s`", path.chars,
                       path.chars);
    else if (number == EACCES || number == EPERM)
        failure_format(failure, CLMUX_PERMISSION_DENIED,
                       "this user may not connect to %s; check its owner, group and folder",
                       path.chars);
    else
        failure_format(failure, CLMUX_SYSTEM_ERROR, "cannot connect to %s: %s", path.chars,
                       errno_describe(number).chars);
}

static int dial_path(const char *start, const char *end, struct sockaddr_un *address,
                     Failure *failure)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    size_t length = strlen(start) + strlen(end);
    if (length == 0 || length >= sizeof address->sun_path) {
        failure_format(failure, CLMUX_INVALID_ARGUMENT,
                       "the socket path %s has %zu bytes, but must have 1 to %zu",
                       text_quote(text_of(start)).chars, length, sizeof address->sun_path - 1);
        return -1;
    }
    text_append(address->sun_path, sizeof address->sun_path, "%s%s", start, end);

    int fd = open_socket();
    while (fd >= 0) {
        if (connect(fd, (const struct sockaddr *)address, sizeof *address) == 0)
            return fd;
        if (errno != EINTR)
            break;
    }
    explain(errno, address, failure);
    if (fd >= 0)
        close(fd);
    return -1;
}

static const char *variable(const char *name)
{
    const char *value = secure_getenv(name);
    return value && *value ? value : NULL;
}

static int dial_usual_places(struct sockaddr_un *address, Failure *failure)
{
    const char *folder = variable("XDG_RUNTIME_DIR");
    struct sockaddr_un user = {0};
    if (folder) {
        int fd = dial_path(folder, WIRE_USER_SOCKET_SUFFIX, &user, failure);
        if (fd >= 0) {
            *address = user;
            return fd;
        }
    }
    int fd = dial_path(WIRE_SYSTEM_SOCKET, "", address, failure);
    if (fd >= 0)
        failure_deinit(failure);
    else if (failure->status == CLMUX_NO_DAEMON)
        failure_format(failure, CLMUX_NO_DAEMON,
                       "no daemon answers on %s%s" WIRE_SYSTEM_SOCKET
                       "; start one with `clmuxd`, or set CLMUX_SOCKET to the socket of one",
                       describe_path(&user).chars, user.sun_path[0] ? " or " : "");
    return fd;
}

int dial(const char *path, struct sockaddr_un *address, Failure *failure)
{
    /* Someone who names a socket wants that daemon, not whichever other one is running. */
    if (!path)
        path = variable("CLMUX_SOCKET");
    return path ? dial_path(path, "", address, failure) : dial_usual_places(address, failure);
}
