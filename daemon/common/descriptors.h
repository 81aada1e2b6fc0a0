/* Sends bytes with descriptors attached, without blocking and without SIGPIPE. */
#pragma once

#include <stdbool.h>
#include <sys/socket.h>

#define DESCRIPTORS_MAX 2

typedef struct {
    size_t count;
    int fds[DESCRIPTORS_MAX];
} Descriptors;

ssize_t descriptors_send(int socket, struct iovec *parts, size_t part_count,
                         const Descriptors *descriptors);
/* With NULL for `descriptors`, any that are attached are dropped. */
ssize_t descriptors_receive(int socket, struct iovec *parts, size_t part_count,
                            Descriptors *descriptors);
void descriptors_close(Descriptors *descriptors);

/* Kept free for work that cannot fail gracefully: PoCL aborts if it cannot open a file. */
#define DESCRIPTORS_RESERVED 48

/* Whether a new descriptor is among the last `reserve` that the process may have. The system hands
 * out the lowest free one, so all below it are in use. */
bool descriptor_is_reserved(int fd, unsigned reserve);
/* For a new descriptor that a client asked for: closes it and fails with EMFILE unless enough are
 * left for connections and the driver. Passes -1 through. */
int descriptor_for_client(int fd);
/* Whether a descriptor can be spent on something that only saves time. Such uses get the first
 * quarter of the limit, which leaves the rest to clients, here and in a worker that inherits them.
 */
bool descriptors_are_plentiful(void);
