#include "daemon/supervisor/boards.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "daemon/common/log.h"
#include "daemon/supervisor/child.h"

/* Its size is sealed, since a worker that shrank it would crash the others. */
static int make_board(void)
{
    int fd = memfd_create("clmux-board", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (fd < 0 || ftruncate(fd, CONTROL_BOARD_BYTES) < 0 ||
        fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) < 0) {
        log_warning("workers cannot share the device fairly: %s", strerror(errno));
        descriptor_close(&fd);
    }
    return fd;
}

static uint32_t find_free_line(const Child *child)
{
    bool is_taken[CONTROL_BOARD_LINES] = {0};
    LIST_EACH (const Child, other, &child->supervisor->children, link)
        if (other->has_board_line && other->identity.device == child->identity.device)
            is_taken[other->board_line] = true;
    uint32_t line = 0;
    while (line < CONTROL_BOARD_LINES && is_taken[line])
        line++;
    return line;
}

void boards_invite(Child *child)
{
    /* These stay open for good, as the channel requires. No board ever gets descriptor 0. */
    static int boards[DEVICES_MAX];
    int *board = &boards[child->identity.device];
    if (*board <= 0)
        *board = make_board();
    child->board_line = find_free_line(child);
    child->has_board_line = *board > 0 && child->board_line < CONTROL_BOARD_LINES;
    if (child->has_board_line)
        channel_send_with(child->channel, CONTROL_BOARD, &(uint64_t){child->board_line},
                          (Descriptors){1, {*board}});
}
