/* What the supervisor has from systemd, and tells it. Without a service manager, or built without
 * libsystemd, none of this does anything. Workers inherit none of its variables. */
#pragma once

#include <uv.h>

#include "daemon/common/files.h"

typedef struct {
    Path notify_socket;   /* empty if nobody listens */
    uint64_t watchdog_us; /* 0 if it wants no beats */
    uv_timer_t watchdog;
} Manager;

/* Sets `socket` to the listening socket that was passed in, or to -1. */
bool manager_init(Manager *manager, uv_loop_t *loop, int *socket, Error *error);
/* Beats for the watchdog, if there is one. manager_init() has done this, but after an upgrade the
 * fields come from the old supervisor. */
void manager_start_beating(Manager *manager);
/* Sends lines of VARIABLE=VALUE, as in sd_notify(3). */
void manager_notify(const Manager *manager, const char *format, ...) PRINTF_LIKE(2, 3);
