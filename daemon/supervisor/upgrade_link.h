/* The socket between an old supervisor and the new one that it has started.
 *
 * They may be of any two releases, so each packet is one record (common/record.h), with up to two
 * descriptors. The new one finds its end as UPGRADE_FD, and UPGRADE_VARIABLE in its environment.
 *
 *     old: offer     the version, the listening socket and its lock
 *     new: detached  its pid, if the variable was UPGRADE_DETACH; see takeover_detach()
 *     new: ready     it has read its settings and found its devices; or else `refusal`
 *     old: part      for each donor: who it is, and the heir's end of their socket
 *     new: verdict   for each part
 *     old: arrival   for each client that no worker has yet
 *     old: keeper    the line to the keeper, if there is one
 *     old: serve     for each part that has been accepted
 *     old: commit    the daemon is now the new supervisor
 *     new: serving
 *
 * Until the commit, the new one takes the end of the socket as an order to go away. */
#pragma once

#include <uv.h>

#include "daemon/common/descriptors.h"
#include "daemon/common/record.h"

#define UPGRADE_VERSION 1
#define UPGRADE_FD 3
#define UPGRADE_VARIABLE "CLMUX_UPGRADE"
#define UPGRADE_DETACH "detach"

typedef struct UpgradeLink UpgradeLink;

struct UpgradeLink {
    uv_poll_t poll;
    int fd; /* -1 once it is closed */
    /* To keep the descriptors, set their count to 0. At the end of the socket, `record.map` is
     * NULL. */
    void (*on_record)(UpgradeLink *link, Record record, Descriptors *fds);
};

/* Sends the record, and empties the writer. This waits a few seconds at most. */
bool upgrade_link_send(int fd, Writer *record, Descriptors fds);
/* Waits likewise for one record, and passes it to `on_record`. */
void upgrade_link_receive(UpgradeLink *link);
/* Has the loop do that. The first two fields are set. */
bool upgrade_link_watch(UpgradeLink *link, uv_loop_t *loop);
