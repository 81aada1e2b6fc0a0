/* A user's programs that have recently cost a worker, and so are kept away from their neighbours.
 *
 * A fault counts only if every process that may have caused it runs the same program. For
 * --offender-isolation from then on, each new connection of that program is *moved out*: it gets an
 * isolated worker without having asked for one. That must never change a result or refuse a client,
 * so one that turns out to need named buffers goes to the shared worker after all, as does one for
 * which --user-workers has no room. */
#pragma once

#include "daemon/common/control.h"
#include "daemon/supervisor/process_table.h"

#define OFFENDERS_KEPT 32

typedef struct {
    Executable executable; /* unknown in an unused place */
    uint64_t last_fault_ns;
    uint32_t faults;
} Offender;

typedef struct {
    const Settings *settings;
    uint32_t uid;
    ProcessTable processes;
    Offender recent[OFFENDERS_KEPT];
} Offenders;

void offenders_init(Offenders *offenders, uv_loop_t *loop, const Settings *settings, uint32_t uid);
void offenders_on_connection(Offenders *offenders, int32_t pid);
void offenders_on_fault(Offenders *offenders, const WorkerIdentity *worker,
                        const Suspects *suspects);
/* The process needed names, and could not be moved to them. Its program is shared again. */
void offenders_pardon(Offenders *offenders, int32_t pid);

/* Whether offenders_include() may have another answer in a moment. */
bool offenders_are_undecided(const Offenders *offenders, int32_t pid);
bool offenders_include(const Offenders *offenders, int32_t pid);
/* False if that place holds no present offender. */
bool offenders_report(const Offenders *offenders, size_t index, OffenderReport *report);
