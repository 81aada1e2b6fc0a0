#include "daemon/supervisor/replacement.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "daemon/common/clock.h"
#include "daemon/supervisor/handover.h"
#include "daemon/supervisor/inheritance.h"
#include "daemon/supervisor/upgrade.h"

/* The least time between two asks of a worker. A sound one waits longer than this by itself. */
#define ASK_INTERVAL_NS NS_PER_SECOND

typedef struct {
    Inheritance inheritance;
    Handover *handover;
    WorkerIdentity donor;
    char reason[sizeof((ControlHandover){0}).reason];
} Replacement;

static void call_off(Handover *handover, const char *reason)
{
    Replacement *replacement = handover->owner;
    log_warning("worker %d of uid %u cannot be replaced: %s", replacement->donor.pid,
                replacement->donor.uid, reason);
    inheritance_end(&replacement->inheritance, false);
    free(replacement);
}

static void commit(Handover *handover)
{
    Replacement *replacement = handover->owner;
    Inheritance *inheritance = &replacement->inheritance;
    bool serves = inheritance->heir && handover->parts[0].state == PART_ACCEPTED;
    if (serves)
        log_info(
            "worker %d of uid %u has passed %u connections to worker %d, in a pause of %.3f s: %s",
            replacement->donor.pid, replacement->donor.uid, inheritance->connections,
            inheritance->heir->identity.pid,
            (double)(uv_hrtime() - handover->paused_ns) / NS_PER_SECOND, replacement->reason);
    inheritance_end(inheritance, serves);
    free(replacement);
}

static void on_verdict(Inheritance *inheritance, const char *objection)
{
    Handover *handover = CONTAINER_OF(inheritance, Replacement, inheritance)->handover;
    const Child *donor = handover->parts[0].donor;
    if (!objection && donor && inheritance->connections > donor->connections)
        objection = "the new worker claims connections that the old one never had";
    handover_on_verdict(handover, 0, objection, inheritance->awaits_exit);
}

static Child *find_heir(const Child *donor, bool wants_shared, Error *error)
{
    WorkerIdentity identity = donor->identity;
    Child *heir = NULL;
    if (wants_shared) {
        identity.isolated = identity.is_moved_out = false;
        heir = child_find(donor->supervisor, identity);
        if (arrivals_must_wait(donor->supervisor, identity) ||
            (heir && (heir->handover || heir->inheritance))) {
            error_format(error, ERROR_BUSY, "the shared worker is in another hand-over");
            return NULL;
        }
    }
    if (!heir && (heir = child_new(donor->supervisor, identity, error)))
        heir->is_reserved = true;
    return heir;
}

static bool begin(Child *donor, const ControlHandover *ask, Error *error)
{
    static const HandoverType type = {commit, call_off};
    Replacement *replacement = calloc(1, sizeof *replacement);
    Handover *handover =
        replacement ? handover_new(donor->supervisor, &type, replacement, 1) : NULL;
    if (!handover) {
        free(replacement);
        return error_set(error, ERROR_OUT_OF_MEMORY, "the host is out of memory");
    }
    replacement->inheritance.on_verdict = on_verdict;
    replacement->inheritance.donors = child_lineage_for_heir(donor);
    replacement->handover = handover;
    replacement->donor = donor->identity;
    text_escape(replacement->reason, sizeof replacement->reason, text_of(ask->reason));
    int socket = handover_add(handover, donor);
    if (socket < 0) {
        handover_call_off(handover, strerror(errno));
        handover_resume(donor);
        return true;
    }
    Child *heir = find_heir(donor, ask->wants_shared_worker && donor->identity.is_moved_out, error);
    if (heir) {
        inheritance_begin(&replacement->inheritance, heir, socket);
    } else {
        close(socket);
        handover_call_off(handover, error->message);
    }
    return true;
}

/* A worker that a kernel has taken over must not get to start others without end, or to outstay its
 * fault. */
static bool may_ask(Child *donor)
{
    bool is_rescue = donor->fault.cause[0];
    bool is_too_soon = is_rescue
                           ? donor->has_asked_for_rescue
                           : donor->asked_ns && uv_hrtime() - donor->asked_ns < ASK_INTERVAL_NS;
    donor->asked_ns = uv_hrtime();
    donor->has_asked_for_rescue = is_rescue;
    return !is_too_soon && (is_rescue || !donor->is_retiring) && !donor->has_given_up &&
           !donor->was_told_to_stop;
}

void replacement_begin(Child *donor, const ControlHandover *ask)
{
    /* The ask has crossed the start of an upgrade, which will do as well. */
    if (donor->handover || donor->has_handed_over)
        return;
    if (donor->fault.cause[0])
        upgrade_call_off(donor->supervisor, "a worker has failed");
    Error error;
    if (donor->inheritance || donor->supervisor->upgrade || !may_ask(donor) ||
        !begin(donor, ask, &error))
        handover_resume(donor);
}
