/* Keeps the daemon's first pid alive through upgrades, where no service manager can follow a new
 * one.
 *
 * A shell, a container or a plain process supervisor would take that process's exit for the end of
 * the daemon. So after an upgrade it stays as the *keeper*: it passes signals to the present
 * supervisor, and exits as that does. Each supervisor holds a line to it, on which it writes its
 * successor's pid before it exits. If the keeper is killed, the supervisor follows at once. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>
#include <uv.h>

/* A zeroed Keeper is that of a daemon which has none. */
typedef struct {
    bool has_line;
    int line; /* the supervisors' end */
    uv_poll_t poll;
    bool is_own; /* this process is the keeper, or will be */
    int own_end;
    pid_t successor; /* set once this supervisor has been succeeded */
} Keeper;

/* Before a first upgrade: gets ready to be the keeper. False, with errno, on failure. */
bool keeper_prepare(Keeper *keeper);
/* In a new supervisor. Takes over the descriptor. */
void keeper_follow(Keeper *keeper, uv_loop_t *loop, int line);
void keeper_name_successor(Keeper *keeper, pid_t successor);
/* After the supervisor's loop has ended with this status. Returns the process's own. */
int keeper_run(Keeper *keeper, int status);
