#include "daemon/handover/parcel.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/common/files.h"
#include "proto/checked.h"

/* Linux takes no more in one message. */
#define FDS_PER_PACKET 253
#define SEALS (F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_WRITE)

typedef union {
    char bytes[CMSG_SPACE(FDS_PER_PACKET * sizeof(int))];
    struct cmsghdr header;
} Ancillary;

static int *fds_of(const Writer *array)
{
    return (int *)(void *)array->bytes;
}

static bool send_packet(int socket, char kind, const int *fds, size_t count)
{
    Ancillary ancillary = {0};
    struct msghdr message = {.msg_iov = &(struct iovec){&kind, 1},
                             .msg_iovlen = 1,
                             .msg_control = ancillary.bytes,
                             .msg_controllen = CMSG_SPACE(count * sizeof(int))};
    ancillary.header.cmsg_len = CMSG_LEN(count * sizeof(int));
    ancillary.header.cmsg_level = SOL_SOCKET;
    ancillary.header.cmsg_type = SCM_RIGHTS;
    memcpy(ancillary.bytes + CMSG_LEN(0), fds, count * sizeof(int));
    return sendmsg(socket, &message, MSG_DONTWAIT | MSG_NOSIGNAL) == 1;
}

static bool write_and_seal(int fd, Text bytes)
{
    for (ssize_t written; bytes.length; bytes.chars += written, bytes.length -= (size_t)written)
        if ((written = write(fd, bytes.chars, bytes.length)) <= 0)
            return false;
    return fcntl(fd, F_ADD_SEALS, SEALS) == 0;
}

bool parcel_send(int socket, const Writer *manifest, const Writer *fds, Error *error)
{
    if (manifest->failed || fds->failed)
        return error_set(error, ERROR_OUT_OF_MEMORY, "the host has no memory for the manifest");
    int file = memfd_create("clmux-manifest", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    bool is_sent = file >= 0 && write_and_seal(file, writer_contents(manifest));
    size_t count = fds->length / sizeof(int);
    for (size_t at = 0; is_sent && at < count; at += FDS_PER_PACKET)
        is_sent = send_packet(socket, 'D', fds_of(fds) + at, min_u64(count - at, FDS_PER_PACKET));
    is_sent = is_sent && send_packet(socket, 'M', &file, 1);
    if (!is_sent)
        error_format(error, ERROR_OUT_OF_MEMORY, "cannot send the manifest and %zu descriptors: %s",
                     count, strerror(errno));
    descriptor_close(&file);
    return is_sent;
}

/* With these seals, the sender can change nothing that has already been checked. */
static bool open_manifest(Parcel *parcel, Error *error)
{
    int fd = parcel_take(parcel, parcel->fds.length / sizeof(int));
    int seals = fcntl(fd, F_GET_SEALS);
    struct stat info;
    void *bytes = seals >= 0 && (seals & SEALS) == SEALS && fstat(fd, &info) == 0
                      ? mmap(NULL, (size_t)info.st_size, PROT_READ, MAP_PRIVATE, fd, 0)
                      : MAP_FAILED;
    descriptor_close(&fd);
    if (bytes == MAP_FAILED)
        return error_set(error, ERROR_BAD_MESSAGE, "the manifest is no sealed file");
    parcel->manifest = (Text){bytes, (size_t)info.st_size};
    return true;
}

/* False if there is no room for all that were attached. */
static bool keep_descriptors(Parcel *parcel, const struct msghdr *message)
{
    const struct cmsghdr *header = CMSG_FIRSTHDR(message);
    if (header && header->cmsg_level == SOL_SOCKET && header->cmsg_type == SCM_RIGHTS) {
        int fds[sizeof(Ancillary) / sizeof(int)];
        size_t bytes = header->cmsg_len - CMSG_LEN(0);
        writer_raw(&parcel->fds, memcpy(fds, CMSG_DATA(header), bytes), bytes);
        for (size_t i = 0; parcel->fds.failed && i < bytes / sizeof(int); i++)
            descriptor_close(&fds[i]);
    }
    return !parcel->fds.failed && !(message->msg_flags & MSG_CTRUNC);
}

bool parcel_receive(Parcel *parcel, int socket, Error *error)
{
    for (char kind = 'D'; kind != 'M';) {
        Ancillary ancillary;
        struct msghdr message = {.msg_iov = &(struct iovec){&kind, 1},
                                 .msg_iovlen = 1,
                                 .msg_control = ancillary.bytes,
                                 .msg_controllen = sizeof ancillary.bytes};
        ssize_t length = recvmsg(socket, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
        if (length < 0 && errno == EAGAIN)
            return true;
        /* Even an empty packet can bring descriptors, which have to be closed. */
        size_t before = parcel->fds.length;
        if (length >= 0 && !keep_descriptors(parcel, &message))
            return error_set(error, ERROR_OUT_OF_MEMORY,
                             "the new worker is out of descriptors; raise the limit on open files");
        if (length <= 0 || parcel->fds.length == before || (kind != 'D' && kind != 'M'))
            return error_set(error, ERROR_BAD_MESSAGE, "the old worker sent no manifest");
    }
    return open_manifest(parcel, error);
}

int parcel_take(Parcel *parcel, uint64_t number)
{
    if (number == 0 || number > parcel->fds.length / sizeof(int))
        return -1;
    int fd = fds_of(&parcel->fds)[number - 1];
    fds_of(&parcel->fds)[number - 1] = -1;
    return fd;
}

void parcel_deinit(Parcel *parcel)
{
    for (size_t i = 0; i < parcel->fds.length / sizeof(int); i++)
        descriptor_close(&fds_of(&parcel->fds)[i]);
    writer_deinit(&parcel->fds);
    if (parcel->manifest.length)
        munmap((void *)parcel->manifest.chars, parcel->manifest.length);
    *parcel = (Parcel){0};
}

void parcel_say_ready(int socket)
{
    send(socket, "R", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
}

bool parcel_hear_ready(int socket)
{
    char kind;
    return recv(socket, &kind, 1, MSG_DONTWAIT) == 1 && kind == 'R';
}
