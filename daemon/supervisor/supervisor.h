/* The process that listens, admits and routes clients, keeps the budgets and restarts workers. */
#pragma once

#include <uv.h>

#include "daemon/common/configuration.h"
#include "daemon/common/device_info.h"
#include "daemon/common/list.h"
#include "daemon/supervisor/keeper.h"
#include "daemon/supervisor/listener.h"
#include "daemon/supervisor/manager.h"

typedef struct Supervisor {
    uv_loop_t *loop;
    const Configuration *configuration;
    Settings settings;
    DeviceList devices; /* empty until the first worker has reported */
    uint64_t started_ns;

    Manager manager;
    Listener listener;
    List arrivals; /* that have not been routed yet */
    List held;     /* arrivals that wait for a hand-over to end */
    List refused;  /* arrivals that are kept a moment, so that they can read why */
    size_t refused_count;
    uint64_t strangers; /* refusals of users who are not admitted */
    uint64_t refusal_logged_ns;
    List children;
    List users;
    List ledgers;
    List roll_calls;
    uint64_t last_handover_token;
    struct Upgrade *upgrade;   /* to a new supervisor, while that is under way */
    struct Takeover *takeover; /* from an old one, likewise */
    Keeper keeper;
    char **arguments; /* of the command line */
    uint64_t last_roll_call_token;

    uv_signal_t terminate, interrupt, hang_up;
    uv_timer_t stop_deadline;
    bool is_stopping;
    int exit_status;
} Supervisor;

/* Returns the exit status. */
int supervisor_run(char **arguments, const Configuration *configuration, const Settings *settings);
/* Starts to accept clients. */
void supervisor_listen(Supervisor *supervisor);
/* Tells the service manager, if the daemon is serving. `remark` ends the status line. */
void supervisor_tell_ready(const Supervisor *supervisor, const char *remark);
void supervisor_on_devices(Supervisor *supervisor, const DeviceList *devices);
void supervisor_stop(Supervisor *supervisor, int exit_status);
/* A worker has exited and been forgotten. */
void supervisor_on_child_gone(Supervisor *supervisor);
