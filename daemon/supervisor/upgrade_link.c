#include "daemon/supervisor/upgrade_link.h"

#include <errno.h>
#include <poll.h>

#include "daemon/common/clock.h"
#include "proto/wire.h"

#define PATIENCE_NS (5 * NS_PER_SECOND)
#define RECORD_BYTES_MAX KIB(32)

/* Returns whether to try again a call that has just failed. */
static bool await(int fd, short events, uint64_t started_ns)
{
    if (errno != EAGAIN || uv_hrtime() - started_ns > PATIENCE_NS)
        return false;
    poll(&(struct pollfd){.fd = fd, .events = events}, 1, 100);
    return true;
}

bool upgrade_link_send(int fd, Writer *record, Descriptors fds)
{
    uint64_t started_ns = uv_hrtime();
    bool is_sent = false;
    while (!record->failed &&
           !(is_sent = descriptors_send(fd, &(struct iovec){record->bytes, record->length}, 1,
                                        &fds) > 0) &&
           await(fd, POLLOUT, started_ns))
        continue;
    writer_deinit(record);
    return is_sent;
}

void upgrade_link_receive(UpgradeLink *link)
{
    static char bytes[RECORD_BYTES_MAX];
    uint64_t started_ns = uv_hrtime();
    Descriptors fds;
    ssize_t length;
    /* A peer that ends with packets unread causes one reset, but what it sent is still there. */
    while ((length = descriptors_receive(link->fd, &(struct iovec){bytes, sizeof bytes}, 1, &fds)) <
               0 &&
           (errno == ECONNRESET || await(link->fd, POLLIN, started_ns)))
        continue;
    msgpack_zone *zone = msgpack_zone_new(MSGPACK_ZONE_CHUNK_SIZE);
    Value map;
    Error error = {0};
    bool is_record = length > 0 && zone && record_take(&(Text){bytes, (size_t)length}, zone, &map);
    link->on_record(link, (Record){is_record ? &map : NULL, &error}, &fds);
    descriptors_close(&fds);
    if (zone)
        msgpack_zone_free(zone);
}

static void on_readable(uv_poll_t *poll, int status, int events)
{
    (void)events;
    UpgradeLink *link = poll->data;
    /* libuv stops watching after an error, such as that reset. */
    if (status < 0)
        uv_poll_start(poll, UV_READABLE, on_readable);
    upgrade_link_receive(link);
}

bool upgrade_link_watch(UpgradeLink *link, uv_loop_t *loop)
{
    if (uv_poll_init(loop, &link->poll, link->fd) < 0)
        return false;
    link->poll.data = link;
    uv_poll_start(&link->poll, UV_READABLE, on_readable);
    return true;
}
