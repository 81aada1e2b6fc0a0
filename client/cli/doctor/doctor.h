/* What the parts of `clmux doctor` share. */
#pragma once

#include <limits.h>
#include <sys/types.h>

#include "client/cli/base/cli.h"
#include "proto/error.h"

typedef enum {
    VERDICT_OK,
    VERDICT_WARNING,
    VERDICT_FAILED,
} Verdict;

/* Plain data, so that it can cross a pipe. */
typedef struct {
    const char *check;
    Verdict verdict;
    char found[1024], fix[512];
} Finding;

typedef struct {
    bool as_json;
    /* A daemon answers. It may run as another user or outside this container, so what this process
     * lacks is only a warning. */
    bool is_served;
    size_t count, failures;
} Report;

Finding finding_of(const char *check, Verdict verdict, const char *format, ...) PRINTF_LIKE(3, 4);
void finding_fix(Finding *finding, const char *format, ...) PRINTF_LIKE(2, 3);
/* Prints it at once, since the next check may be slow. */
void report_add(Report *report, const Finding *finding);
void report_end(const Report *report);

/* Examines in a child process, so that a crash or a hang is a finding too: `*finding` stays as it
 * was, and the result is false. */
bool examine_apart(Finding (*examine)(const void *subject), const void *subject, int seconds,
                   Finding *finding);

/* Whether this user can create files in the folder, or else create it. Stores the nearest part of
 * the path that exists. */
bool folder_is_usable(const char *folder, char existing[PATH_MAX]);

void check_device_files(Report *report);
/* These take a daemon's answers to `status` and `devices`. */
void check_drivers(Report *report, const clmux_value *status, const clmux_value *devices);
void check_cache(Report *report, const clmux_value *status);
/* For a daemon that did not start, from the debug log that it left. */
void check_drivers_in_log(Report *report, const char *path);

/* A clmuxd of the doctor's own, in a temporary folder. */
typedef struct {
    pid_t pid;
    char folder[32], socket[64], log[64];
} TrialDaemon;

/* Even after a failure, it must be stopped. */
Finding trial_daemon_start(TrialDaemon *daemon);
void trial_daemon_stop(TrialDaemon *daemon);
