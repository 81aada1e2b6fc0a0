#include "daemon/common/descriptors.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

typedef union {
    char bytes[CMSG_SPACE(DESCRIPTORS_MAX * sizeof(int))];
    size_t alignment;
} Ancillary;

ssize_t descriptors_send(int socket, struct iovec *parts, size_t part_count,
                         const Descriptors *descriptors)
{
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = part_count};
    Ancillary ancillary = {0};
    if (descriptors->count) {
        size_t size = descriptors->count * sizeof(int);
        message.msg_control = ancillary.bytes;
        message.msg_controllen = CMSG_SPACE(size);
        struct cmsghdr *header = (struct cmsghdr *)(void *)ancillary.bytes;
        header->cmsg_len = CMSG_LEN(size);
        header->cmsg_level = SOL_SOCKET;
        header->cmsg_type = SCM_RIGHTS;
        memcpy(CMSG_DATA(header), descriptors->fds, size);
    }
    return sendmsg(socket, &message, MSG_DONTWAIT | MSG_NOSIGNAL);
}

ssize_t descriptors_receive(int socket, struct iovec *parts, size_t part_count,
                            Descriptors *descriptors)
{
    Ancillary ancillary;
    struct msghdr message = {.msg_iov = parts,
                             .msg_iovlen = part_count,
                             .msg_control = ancillary.bytes,
                             .msg_controllen = descriptors ? CMSG_LEN(sizeof descriptors->fds) : 0};
    ssize_t length = recvmsg(socket, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    if (!descriptors)
        return length;
    const struct cmsghdr *header = length >= 0 ? CMSG_FIRSTHDR(&message) : NULL;
    descriptors->count = 0;
    if (header && header->cmsg_level == SOL_SOCKET && header->cmsg_type == SCM_RIGHTS) {
        descriptors->count = (header->cmsg_len - CMSG_LEN(0)) / sizeof(int);
        memcpy(descriptors->fds, CMSG_DATA(header), descriptors->count * sizeof(int));
    }
    return length;
}

void descriptors_close(Descriptors *descriptors)
{
    while (descriptors->count)
        close(descriptors->fds[--descriptors->count]);
}

bool descriptor_is_reserved(int fd, unsigned reserve)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_NOFILE, &limit) == 0 && (rlim_t)fd + reserve >= limit.rlim_cur;
}

int descriptor_for_client(int fd)
{
    if (fd < 0 || !descriptor_is_reserved(fd, 2 * DESCRIPTORS_RESERVED))
        return fd;
    close(fd);
    errno = EMFILE;
    return -1;
}

bool descriptors_are_plentiful(void)
{
    int lowest_free = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
    if (lowest_free < 0)
        return false;
    close(lowest_free);
    struct rlimit limit;
    return getrlimit(RLIMIT_NOFILE, &limit) == 0 && (rlim_t)lowest_free < limit.rlim_cur / 4;
}
