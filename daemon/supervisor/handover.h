/* Leads some donors through a hand-over, and decides it for all of them at once. handover/donor.h
 * describes the steps.
 *
 * The donors are paused only when all are prepared, and leave only when every heir has accepted.
 * Anything else calls the hand-over off. Where the heirs are is up to its type: replacement.h has
 * one in this daemon, and upgrade.h has them under a new supervisor. */
#pragma once

#include "daemon/supervisor/child.h"

typedef struct Handover Handover;

typedef struct {
    /* Every heir has accepted, and is now to serve. The hand-over is freed afterwards. */
    void (*commit)(Handover *handover);
    /* The heirs must let go. The donors have been resumed. The hand-over is freed afterwards. */
    void (*call_off)(Handover *handover, const char *reason);
} HandoverType;

typedef enum {
    PART_PREPARING,
    PART_PREPARED,
    PART_ACCEPTED,
    PART_VOID, /* the donor had no more clients, and has been stopped */
} PartState;

typedef struct {
    Child *donor; /* NULL once it has gone */
    PartState state;
} HandoverPart;

struct Handover {
    const HandoverType *type;
    void *owner;
    Supervisor *supervisor;
    uint64_t token;
    uv_timer_t deadline;
    uint64_t paused_ns; /* when the donors were paused, or 0 */
    bool awaits_exits;  /* an heir must not serve while its donor lives */
    bool is_decided;
    size_t count;
    HandoverPart parts[];
};

/* With room for this many donors. NULL if out of memory. */
Handover *handover_new(Supervisor *supervisor, const HandoverType *type, void *owner, size_t room);
/* Has a worker prepare. Returns the heir's end of their socket, or -1 with errno. */
int handover_add(Handover *handover, Child *donor);
/* After the last handover_add(). This and all below may free the hand-over. */
void handover_advance(Handover *handover);
/* `objection` is NULL if that donor's heir has accepted. */
void handover_on_verdict(Handover *handover, size_t part, const char *objection, bool awaits_exit);
void handover_call_off(Handover *handover, const char *reason);

/* For HANDOVER_PREPARED and _REFUSE. */
void handover_on_message(Child *donor, const ControlHandover *message);
/* The worker is about to end with nothing to hand over. */
void handover_release(Child *donor);
/* The worker is gone. */
void handover_forget(Child *donor);
/* A donor whose hand-over can still be called off, or NULL. */
Child *handover_find_undecided(const Supervisor *supervisor);
/* Tells a worker that it keeps its clients. */
void handover_resume(Child *donor);
