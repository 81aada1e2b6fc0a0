/* Decides whose command goes to the device next. docs/sharing.md describes it for users.
 *
 * This is arithmetic on a few numbers and a clock that the caller supplies. It knows nothing of
 * drivers or tasks, so it can be tested in a simulation. scheduler.h connects it to real queues.
 *
 * A driver runs what it has been given in order, and nothing can be taken back. So the only way to
 * be fair is to give it little. A command is admitted if it passes three tests:
 *
 * 1. Its own queue has little in flight: just enough to keep the device busy.
 * 2. The device has room for it, or is about to. Each command has a width, the part of the device
 *    that it can fill. Narrow ones run side by side, and nobody is held back while all fit.
 * 3. It does not take the place of a waiting command that is due first.
 *
 * Who is due is decided by start-time fair queueing. Each share has a virtual time, which grows
 * with the device time that it uses, divided by its weight, and the lowest goes first. A share that
 * has been idle starts again at the present virtual time, so idling earns no credit. Ahead of all
 * that come light shares, which have used very little lately. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "daemon/common/clock.h"
#include "daemon/common/list.h"

/* The width of a command that fills the device. */
#define WIDTH_FULL 1024
/* Work this narrow in all does not keep even a full-width command out. */
#define WIDTH_NEGLIGIBLE (WIDTH_FULL / 4)
/* What a command is taken to last until one like it has been timed. */
#define UNKNOWN_DURATION_NS NS_PER_MS
/* Work that has been with the driver for this long no longer keeps others out. A kernel cannot be
 * interrupted, but the driver may well be able to run another beside it. */
#define OVERLONG_NS (20 * NS_PER_MS)

typedef struct {
    uint64_t duration_ns; /* an estimate */
    uint32_t width;
} Cost;

/* Summed over a client's queues. */
typedef struct {
    uint64_t running_ns, waiting_ns, compiling_ns;
} DeviceTimes;

/* An amount that drains away at a steady rate. */
typedef struct {
    uint64_t level_ns, as_of_ns;
} Bucket;

/* What device time is divided among: one client's work at one priority. Set `weight` and `times`,
 * and zero the rest. */
typedef struct {
    uint32_t weight; /* against the other shares of its user */
    DeviceTimes *times;

    bool has_begun;
    uint32_t active_flows;
    uint64_t virtual_ns; /* compared modulo 2^64 */
    Bucket recent;
} Share;

/* A queue, as the policy sees it. It is active while it has work in flight or is waiting. */
typedef struct {
    List link;
    Share *share;

    uint32_t in_flight;  /* batches */
    uint64_t pending_ns; /* the sum of their estimates */
    struct {
        Cost cost;
        bool is_blocked;   /* behind another queue; the caller keeps this up to date */
        bool is_compiling; /* likewise */
        bool is_running;   /* as far as can be told from the order and the widths */
        bool is_measured;  /* `ran_ns` is the driver's own figure */
        uint64_t ready_ns, compiled_ns, ran_ns;
        uint64_t behind_peers_ns; /* until when another worker's command is ahead of it */
        /* A loop that is late finds several batches finished at once. Until the clock moves on,
         * these say for how long this one may have run already, and how much of that was charged to
         * the batch before it. */
        uint64_t unseen_ns, paid_ns;
    } head; /* the oldest of them */

    bool is_waiting;
    uint32_t wanted_width;
    uint64_t waiting_since_ns;
} Flow;

/* A waiting command's place in line. */
typedef struct {
    bool exists, is_light;
    uint32_t width;
    uint64_t virtual_ns;
} Claim;

/* Waiting commands stand in two lists. If they stood in one, a narrow queue that is always first
 * and never in anyone's way would hide a wide one behind it, and that would be passed for ever. */
typedef enum {
    WAITING_IDLE, /* those whose queues have nothing in flight, and so wait for room */
    WAITING_BUSY, /* those that wait behind their own queues' work, and will want its room next */
    WAIT_LIST_COUNT
} WaitList;

/* What the workers on one device tell each other. */
typedef struct {
    uint64_t active_ns; /* when there last was any work */
    uint64_t virtual_ns;
    uint32_t weight; /* of the active shares; from other workers, only those of the same user */
    uint32_t width;  /* that work in flight fills */
    uint64_t busy_until_ns, overlong_ns; /* when that should end, and when it stops counting */
    Claim claims[WAIT_LIST_COUNT];       /* the first in each list */
} Standing;

typedef struct {
    uint32_t user_weight;
    bool has_sticky_queues; /* the driver turns to another queue only when one is empty */
    Standing peers;         /* of all other workers together; the caller keeps it up to date */

    List flows; /* the active ones, in the order in which their oldest batches became ready */
    uint64_t now_ns, virtual_ns;
    uint64_t departed_ns; /* the latest virtual time of any share that has gone */
    uint32_t active_weight, waiting_flows;
    Bucket light;
    const Share *last_share; /* only compared, never followed */
    uint64_t last_active_ns, last_admitted_ns, company_until_ns;

    /* Derived from the flows when needed. */
    bool is_summary_current;
    struct {
        uint32_t width;
        uint64_t start_ns, remaining_ns, longest_ns, overlong_ns;
        const Flow *first[WAIT_LIST_COUNT];
        Claim claims[WAIT_LIST_COUNT]; /* of those */
    } summary;
} Policy;

void policy_init(Policy *policy, uint32_t user_weight);
void flow_init(Flow *flow);

static inline bool flow_is_active(const Flow *flow)
{
    return !list_is_empty(&flow->link);
}

/* Sets the share that a flow is charged to from now on. */
void policy_move(Policy *policy, Flow *flow, Share *share);
/* The share has no flows left, and never will have. */
void policy_depart(Policy *policy, const Share *share);
/* Moves the clock on, and charges the time that has passed. Everything below happens at that time.
 */
void policy_advance(Policy *policy, uint64_t now_ns);
/* Whether more than one share has wanted the device lately. */
bool policy_has_company(const Policy *policy);

/* Asks to enqueue a command of this width. If the answer is no, the flow counts as waiting until it
 * asks again with success, or withdraws. */
bool policy_ask(Policy *policy, Flow *flow, uint32_t width);
/* Whether a waiting flow would get a yes now. */
bool policy_would_admit(Policy *policy, const Flow *flow);
void policy_withdraw(Policy *policy, Flow *flow);
/* How soon the mere passing of time could change an answer, or 0 if it cannot. */
uint64_t policy_next_check_ns(Policy *policy);

/* A batch has gone to the driver. */
void policy_submit(Policy *policy, Flow *flow, Cost cost);
/* Before policy_finish(), if the driver can say how long the oldest batch ran. */
void policy_measure(Policy *policy, Flow *flow, uint64_t ran_ns);
/* How long the oldest batch will have run if it finishes now. */
uint64_t policy_ran_ns(const Policy *policy, const Flow *flow);
/* The oldest batch has finished, and the one given, if any is left, takes its place. Returns how
 * long it ran. */
uint64_t policy_finish(Policy *policy, Flow *flow, Cost next);

/* What to tell the other workers. */
Standing policy_standing(Policy *policy);
/* Adds another worker's standing to `sum`, which starts as zeros. */
void standing_add(Standing *sum, const Standing *other, bool is_same_user, uint64_t now_ns);
