#include "daemon/supervisor/tether.h"

#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

bool tether_tie(Tether *tether, pid_t group)
{
    tether->is_tied = pipe2(tether->ends, O_CLOEXEC) == 0;
    /* Both, since either may be the first to close. An emulated Linux may not offer this. */
    for (int i = 0; tether->is_tied && i < 2; i++)
        if (fcntl(tether->ends[i], F_SETSIG, SIGKILL) == 0 &&
            fcntl(tether->ends[i], F_SETOWN, -group) == 0)
            fcntl(tether->ends[i], F_SETFL, O_ASYNC);
    return tether->is_tied;
}

void tether_cut(Tether *tether)
{
    for (int i = 0; tether->is_tied && i < 2; i++)
        close(tether->ends[i]);
    tether->is_tied = false;
}
