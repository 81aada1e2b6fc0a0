/* Sends bytes with descriptors attached, without blocking and without SIGPIPE. */
#pragma once

#include <sys/socket.h>

#define DESCRIPTORS_MAX 2

typedef struct {
    size_t count;
    int fds[DESCRIPTORS_MAX];
} Descriptors;

ssize_t descriptors_send(int socket, struct iovec *parts, size_t part_count,
                         const Descriptors *descriptors);
ssize_t descriptors_receive(int socket, struct iovec *parts, size_t part_count,
                            Descriptors *descriptors);
void descriptors_close(Descriptors *descriptors);
