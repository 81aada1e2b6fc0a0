#include "daemon/supervisor/kill_switch.h"

#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

bool kill_switch_tie(KillSwitch *kill_switch, pid_t group)
{
    kill_switch->is_tied = pipe2(kill_switch->ends, O_CLOEXEC) == 0;
    /* Both, since either may be the first to close. An emulated Linux may not offer this. */
    for (int i = 0; kill_switch->is_tied && i < 2; i++)
        if (fcntl(kill_switch->ends[i], F_SETSIG, SIGKILL) == 0 &&
            fcntl(kill_switch->ends[i], F_SETOWN, -group) == 0)
            fcntl(kill_switch->ends[i], F_SETFL, O_ASYNC);
    return kill_switch->is_tied;
}

void kill_switch_cut(KillSwitch *kill_switch)
{
    for (int i = 0; kill_switch->is_tied && i < 2; i++)
        close(kill_switch->ends[i]);
    kill_switch->is_tied = false;
}
