#include "daemon/supervisor/offenders.h"

#include "daemon/common/clock.h"
#include "proto/checked.h"

void offenders_init(Offenders *offenders, uv_loop_t *loop, const Settings *settings, uint32_t uid)
{
    *offenders = (Offenders){.settings = settings, .uid = uid};
    process_table_init(&offenders->processes, loop);
}

void offenders_on_connection(Offenders *offenders, int32_t pid)
{
    if (offenders->settings->offender_isolation_ns)
        process_table_add(&offenders->processes, pid);
}

/* By the present setting, so that a reload takes effect at once. */
static uint64_t remaining_ns(const Offenders *offenders, const Offender *offender)
{
    uint64_t term_ns = offender->executable.key ? offenders->settings->offender_isolation_ns : 0;
    return term_ns - min_u64(uv_hrtime() - offender->last_fault_ns, term_ns);
}

/* The index of the present offender that the process runs, or OFFENDERS_KEPT. */
static size_t find_offender(const Offenders *offenders, int32_t pid)
{
    const Executable *executable = process_table_find(&offenders->processes, pid);
    for (size_t i = 0; executable && i < OFFENDERS_KEPT; i++)
        if (offenders->recent[i].executable.key == executable->key &&
            remaining_ns(offenders, &offenders->recent[i]))
            return i;
    return OFFENDERS_KEPT;
}

/* The one program that all the suspects run, or NULL. */
static const Executable *find_culprit(const Offenders *offenders, const Suspects *suspects)
{
    const Executable *culprit = NULL;
    if (suspects->count > SUSPECTS_MAX)
        return NULL;
    for (uint32_t i = 0; i < suspects->count; i++) {
        const Executable *next = process_table_find(&offenders->processes, suspects->pids[i]);
        if (!next || (culprit && culprit->key != next->key))
            return NULL;
        culprit = next;
    }
    return culprit;
}

static Offender *replace_oldest(Offenders *offenders, const Executable *executable)
{
    Offender *oldest = offenders->recent;
    for (Offender *each = oldest; each < offenders->recent + OFFENDERS_KEPT; each++)
        if (each->last_fault_ns < oldest->last_fault_ns)
            oldest = each;
    *oldest = (Offender){.executable = *executable};
    return oldest;
}

void offenders_on_fault(Offenders *offenders, const WorkerIdentity *worker,
                        const Suspects *suspects)
{
    uint64_t term_ns = offenders->settings->offender_isolation_ns;
    const Executable *culprit = find_culprit(offenders, suspects);
    /* A client that asked to be isolated has looked after its neighbours by itself. */
    if (!term_ns || !culprit || (worker->isolated && !worker->is_moved_out))
        return;
    size_t index = find_offender(offenders, suspects->pids[0]);
    Offender *offender =
        index < OFFENDERS_KEPT ? &offenders->recent[index] : replace_oldest(offenders, culprit);
    offender->last_fault_ns = uv_hrtime();
    if (++offender->faults == 1)
        log_warning("uid %u's next connections from %s get isolated workers, for "
                    "--offender-isolation (%g s)",
                    offenders->uid, culprit->label, (double)term_ns / NS_PER_SECOND);
}

void offenders_pardon(Offenders *offenders, int32_t pid)
{
    size_t index = find_offender(offenders, pid);
    if (index < OFFENDERS_KEPT)
        offenders->recent[index] = (Offender){0};
}

bool offenders_are_undecided(const Offenders *offenders, int32_t pid)
{
    for (size_t i = 0; i < OFFENDERS_KEPT; i++)
        if (remaining_ns(offenders, &offenders->recent[i]))
            return process_table_is_waiting(&offenders->processes, pid);
    return false;
}

bool offenders_include(const Offenders *offenders, int32_t pid)
{
    return find_offender(offenders, pid) < OFFENDERS_KEPT;
}

bool offenders_report(const Offenders *offenders, size_t index, OffenderReport *report)
{
    const Offender *offender = &offenders->recent[index];
    *report = (OffenderReport){.uid = offenders->uid,
                               .faults = offender->faults,
                               .remaining_ns = remaining_ns(offenders, offender)};
    memcpy(report->executable, offender->executable.label, sizeof report->executable);
    return report->remaining_ns;
}
