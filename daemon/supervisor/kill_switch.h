/* Kills a worker's whole process group when the supervisor lets go of it, or dies.
 *
 * A parent-death signal does not reach the processes that a driver or a kernel starts. But when one
 * end of a pipe closes, Linux signals the owner of the other, and that can be SIGKILL to a group.
 * Both ends stay in the supervisor, out of the worker's reach, and the sandbox lets no process
 * leave its group. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

typedef struct {
    int ends[2];
    bool is_tied;
} KillSwitch;

/* Leaves the cause of a failure in errno. */
bool kill_switch_tie(KillSwitch *kill_switch, pid_t group);
/* Accepts one that is all zero. */
void kill_switch_cut(KillSwitch *kill_switch);
