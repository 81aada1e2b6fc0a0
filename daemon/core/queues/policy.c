#include "daemon/core/queues/policy.h"

#include "proto/checked.h"

/* How much a queue may have in flight. Alone, that is enough to cover any delay of the loop, yet
 * little to wait for when somebody else turns up. */
#define WINDOW_ALONE_NS (4 * NS_PER_MS)
#define WINDOW_SHARED_NS (500 * NS_PER_US)
#define COMPANY_NS (250 * NS_PER_MS)

/* The next command is enqueued this long before the device should be free, so that it never idles.
 */
#define LEAD_NS (200 * NS_PER_US)
/* Commands no longer than the lead would spend more time in taking turns than in running. They may
 * queue up in the driver, to this much in all. */
#define SHORT_BACKLOG_NS NS_PER_MS

/* A share is light while it uses under a sixteenth of the device, in bursts of under 2 ms. All of a
 * worker's light shares together may go first for a quarter of the time. */
#define SHARE_LIGHT_NS (2 * NS_PER_MS)
#define SHARE_DRAIN 16
#define WORKER_LIGHT_NS (8 * NS_PER_MS)
#define WORKER_DRAIN 4

/* Other workers can be stopped or wrong, and so can the guess at what is running. So a worker that
 * has had nothing admitted for this long goes ahead regardless. */
#define PATIENCE_NS (250 * NS_PER_MS)
#define CHECK_NS_MIN (100 * NS_PER_US)
#define CHECK_NS_MAX (5 * NS_PER_MS)

static uint64_t minus(uint64_t a, uint64_t b)
{
    return a > b ? a - b : 0;
}

static bool is_before(uint64_t a, uint64_t b)
{
    return (int64_t)(a - b) < 0;
}

static uint64_t later_of(uint64_t a, uint64_t b)
{
    return is_before(a, b) ? b : a;
}

static uint64_t bucket_level(Bucket bucket, uint64_t now_ns, uint64_t drain)
{
    return minus(bucket.level_ns, (now_ns - bucket.as_of_ns) / drain);
}

/* The level is capped, so that one long kernel is not held against its share for minutes. */
static void bucket_add(Bucket *bucket, uint64_t amount_ns, uint64_t now_ns, uint64_t drain)
{
    uint64_t drained_ns = (now_ns - bucket->as_of_ns) / drain;
    bucket->as_of_ns += drained_ns * drain;
    bucket->level_ns = min_u64(minus(bucket->level_ns, drained_ns) + amount_ns, OVERLONG_NS);
}

void policy_init(Policy *policy, uint32_t user_weight)
{
    *policy = (Policy){.user_weight = user_weight};
    list_init(&policy->flows);
}

void flow_init(Flow *flow)
{
    *flow = (Flow){0};
    list_init(&flow->link);
}

/* A user's weight is divided among that user's active shares, in all workers. So a user gets the
 * same part of the device with one connection as with a hundred. */
static uint64_t to_virtual(const Policy *policy, const Share *share, uint64_t device_ns)
{
    uint64_t all = max_u64((uint64_t)policy->active_weight + policy->peers.weight, share->weight);
    return device_ns * all / ((uint64_t)share->weight * policy->user_weight);
}

static uint64_t device_time(uint64_t duration_ns, uint32_t width)
{
    return duration_ns * width / WIDTH_FULL;
}

static bool is_light(const Policy *policy, const Share *share, uint64_t pending_ns)
{
    /* Among many, even a sixteenth can be more than its due. */
    uint64_t due_ns = policy->virtual_ns + to_virtual(policy, share, SHARE_LIGHT_NS);
    return is_before(share->virtual_ns, due_ns) &&
           bucket_level(share->recent, policy->now_ns, SHARE_DRAIN) + pending_ns < SHARE_LIGHT_NS &&
           bucket_level(policy->light, policy->now_ns, WORKER_DRAIN) < WORKER_LIGHT_NS;
}

static void charge(Policy *policy, Flow *flow, uint64_t duration_ns)
{
    Share *share = flow->share;
    uint64_t used_ns = device_time(duration_ns, flow->head.cost.width);
    flow->head.ran_ns += duration_ns;
    share->times->running_ns += duration_ns;
    share->virtual_ns += to_virtual(policy, share, used_ns);
    if (is_light(policy, share, 0))
        bucket_add(&policy->light, min_u64(used_ns, SHARE_LIGHT_NS), policy->now_ns, WORKER_DRAIN);
    bucket_add(&share->recent, used_ns, policy->now_ns, SHARE_DRAIN);
}

/* Asking the driver what is running would slow every command down. So the batches that were ready
 * first, as many as fit the device, are taken to run, and the others to wait for them. */
void policy_advance(Policy *policy, uint64_t now_ns)
{
    if (now_ns <= policy->now_ns)
        return;
    uint64_t elapsed_ns = now_ns - policy->now_ns;
    uint32_t filled = 0;
    policy->now_ns = now_ns;
    policy->is_summary_current = false;
    LIST_EACH (Flow, flow, &policy->flows, link) {
        policy->last_active_ns = now_ns;
        flow->head.unseen_ns = flow->head.paid_ns = 0;
        bool is_ready = flow->in_flight && !flow->head.is_blocked;
        flow->head.is_running = is_ready && filled < WIDTH_FULL;
        filled += flow->head.is_running ? flow->head.cost.width : 0;
        if (flow->head.is_blocked)
            flow->head.ready_ns = now_ns;
        uint64_t running_ns = min_u64(elapsed_ns, minus(now_ns, flow->head.behind_peers_ns));
        running_ns = flow->head.is_running ? running_ns : 0;
        flow->share->times->waiting_ns += elapsed_ns - running_ns;
        if (flow->head.is_compiling) {
            flow->share->times->compiling_ns += running_ns;
            flow->head.compiled_ns += running_ns;
        } else if (running_ns) {
            charge(policy, flow, running_ns);
        }
    }
}

bool policy_has_company(const Policy *policy)
{
    return policy->now_ns < policy->company_until_ns ||
           (policy->peers.active_ns && policy->now_ns < policy->peers.active_ns + COMPANY_NS);
}

static void note_company(Policy *policy, const Share *share)
{
    bool follows_another = policy->last_share && policy->last_share != share &&
                           policy->now_ns < policy->last_active_ns + COMPANY_NS;
    if (follows_another || policy->active_weight > (share->active_flows ? share->weight : 0))
        policy->company_until_ns = policy->now_ns + COMPANY_NS;
    policy->last_share = share;
    policy->last_active_ns = policy->now_ns;
}

static void join_share(Policy *policy, Share *share)
{
    if (share->active_flows++ == 0)
        policy->active_weight += share->weight;
}

static void leave_share(Policy *policy, Share *share)
{
    if (--share->active_flows == 0)
        policy->active_weight -= share->weight;
}

static void activate(Policy *policy, Flow *flow)
{
    if (flow_is_active(flow))
        return;
    list_append(&policy->flows, &flow->link);
    join_share(policy, flow->share);
}

static void deactivate_if_idle(Policy *policy, Flow *flow)
{
    policy->is_summary_current = false;
    if (flow->in_flight || flow->is_waiting || !flow_is_active(flow))
        return;
    list_remove(&flow->link);
    leave_share(policy, flow->share);
}

void policy_depart(Policy *policy, const Share *share)
{
    if (share->has_begun)
        policy->departed_ns = later_of(policy->departed_ns, share->virtual_ns);
}

/* A newcomer takes over what departed shares owe. Otherwise, processes that connect, run one kernel
 * and leave would always go first. The bound protects a newcomer that had no part in the debt. */
static void begin_share(const Policy *policy, Share *share)
{
    uint64_t debt_ns = later_of(policy->departed_ns, policy->virtual_ns) - policy->virtual_ns;
    share->virtual_ns =
        policy->virtual_ns + min_u64(debt_ns, to_virtual(policy, share, OVERLONG_NS));
    share->has_begun = true;
}

void policy_move(Policy *policy, Flow *flow, Share *share)
{
    if (!share->has_begun)
        begin_share(policy, share);
    if (flow_is_active(flow)) {
        leave_share(policy, flow->share);
        join_share(policy, share);
    }
    share->virtual_ns = later_of(share->virtual_ns, policy->virtual_ns);
    flow->share = share;
    policy->is_summary_current = false;
}

/* How long the flow's work in flight should still take. Once a batch has taken far longer than its
 * estimate, nothing is known about it. */
static uint64_t remaining_ns(const Flow *flow)
{
    if (!flow->in_flight)
        return 0;
    uint64_t estimate_ns = flow->head.cost.duration_ns, behind_ns = flow->pending_ns - estimate_ns;
    if (flow->head.ran_ns > estimate_ns + estimate_ns / 2 + LEAD_NS)
        return behind_ns + UNKNOWN_DURATION_NS;
    return behind_ns + minus(estimate_ns, flow->head.ran_ns);
}

static bool fills_device(const Policy *policy, const Flow *flow)
{
    return flow->in_flight && !flow->head.is_blocked && flow->head.cost.width &&
           policy->now_ns - flow->head.ready_ns < OVERLONG_NS;
}

static Claim claim_of(const Policy *policy, const Flow *flow, uint32_t width)
{
    const Share *share = flow->share;
    uint64_t pending_ns = device_time(remaining_ns(flow), flow->head.cost.width);
    return (Claim){.exists = true,
                   .is_light = is_light(policy, share, pending_ns),
                   .width = width,
                   .virtual_ns = share->virtual_ns + to_virtual(policy, share, pending_ns)};
}

static bool precedes(const Claim *a, const Claim *b)
{
    if (!a->exists || !b->exists)
        return a->exists;
    return a->is_light != b->is_light ? a->is_light : is_before(a->virtual_ns, b->virtual_ns);
}

static void rank(Policy *policy, const Flow *flow)
{
    WaitList list = flow->in_flight ? WAITING_BUSY : WAITING_IDLE;
    /* Nobody yields to one that needs no room, or is stuck behind another queue. */
    if (flow->wanted_width <= (list == WAITING_BUSY ? WIDTH_NEGLIGIBLE : 0) ||
        (list == WAITING_BUSY && flow->head.is_blocked))
        return;
    Claim claim = claim_of(policy, flow, flow->wanted_width);
    if (precedes(&claim, &policy->summary.claims[list])) {
        policy->summary.first[list] = flow;
        policy->summary.claims[list] = claim;
    }
}

static void summarise(Policy *policy)
{
    if (policy->is_summary_current)
        return;
    policy->is_summary_current = true;
    policy->summary = (__typeof__(policy->summary)){0};
    LIST_EACH (const Flow, flow, &policy->flows, link) {
        if (flow->is_waiting)
            rank(policy, flow);
        if (!fills_device(policy, flow))
            continue;
        policy->summary.width += flow->head.cost.width;
        policy->summary.start_ns = max_u64(policy->summary.start_ns, flow->head.behind_peers_ns);
        policy->summary.remaining_ns += remaining_ns(flow);
        policy->summary.longest_ns =
            max_u64(policy->summary.longest_ns, flow->head.cost.duration_ns);
        policy->summary.overlong_ns =
            max_u64(policy->summary.overlong_ns, flow->head.ready_ns + OVERLONG_NS);
    }
}

/* The first in a list, here or in another worker, unless that is the flow itself. */
static const Claim *first_in(const Policy *policy, WaitList list, const Flow *flow)
{
    const Claim *local = &policy->summary.claims[list], *remote = &policy->peers.claims[list];
    return policy->summary.first[list] == flow || precedes(remote, local) ? remote : local;
}

static bool fits(uint64_t filled, uint64_t width)
{
    return filled + width <= WIDTH_FULL || filled <= WIDTH_NEGLIGIBLE || width == 0;
}

/* Of the commands whose place the flow would take, the one that is due first. It may not exist.
 * `filled` is the width of all other work in flight. */
static Claim find_rival(const Policy *policy, const Flow *flow, uint32_t width, uint64_t filled)
{
    const Claim *idle = first_in(policy, WAITING_IDLE, flow),
                *busy = first_in(policy, WAITING_BUSY, flow);
    Claim rival = {0};
    if (width && filled + width + idle->width > WIDTH_FULL)
        rival = *idle;
    if (!fits(max_u64(filled, busy->width), width) && precedes(busy, &rival))
        rival = *busy;
    return rival;
}

static bool has_run_out_of_patience(const Policy *policy, const Flow *flow)
{
    uint64_t since_ns = max_u64(flow->waiting_since_ns, policy->last_admitted_ns);
    /* A flow whose own kernels are long has to expect to wait as long for others. */
    return flow->is_waiting && !flow->in_flight &&
           policy->now_ns - since_ns > PATIENCE_NS + 8 * flow->head.ran_ns;
}

static bool has_neighbour_in_flight(const Policy *policy, const Flow *flow)
{
    LIST_EACH (const Flow, other, &policy->flows, link)
        if (other->share != flow->share && other->in_flight && !other->head.is_blocked)
            return true;
    return false;
}

static bool admits(Policy *policy, const Flow *flow, uint32_t width)
{
    if (policy->has_sticky_queues && flow->in_flight && has_neighbour_in_flight(policy, flow))
        return false;
    uint64_t own_ns = remaining_ns(flow);
    if (!policy_has_company(policy))
        return flow->in_flight < 2 || own_ns < WINDOW_ALONE_NS;

    summarise(policy);
    bool is_own = fills_device(policy, flow);
    uint64_t filled =
        policy->summary.width - (is_own ? flow->head.cost.width : 0) + policy->peers.width;
    /* A second long command keeps the queue busy with no help from a timer, but would double the
     * wait of anybody who needs its room. */
    Claim rival = find_rival(policy, flow, width, filled);
    if (own_ns >= WINDOW_SHARED_NS && (flow->in_flight >= 2 || rival.exists))
        return false;
    if (has_run_out_of_patience(policy, flow))
        return true;

    uint64_t peers_ns = minus(policy->peers.busy_until_ns, policy->now_ns);
    uint64_t ahead_ns = policy->summary.remaining_ns - (is_own ? own_ns : 0) + peers_ns;
    /* Long commands must not join that backlog: they would alternate with the last few of a
     * neighbour's burst, and delay its end. A flow's next command is taken to be like its last. */
    bool are_short = policy->summary.longest_ns <= LEAD_NS && peers_ns <= LEAD_NS &&
                     flow->head.cost.duration_ns <= LEAD_NS;
    if (!fits(filled, width) && ahead_ns > (are_short ? SHORT_BACKLOG_NS : LEAD_NS))
        return false;
    Claim claim = claim_of(policy, flow, width);
    return !precedes(&rival, &claim);
}

bool policy_would_admit(Policy *policy, const Flow *flow)
{
    return admits(policy, flow, flow->wanted_width);
}

/* The present virtual time is that of the last command to be admitted in its proper order. */
static void note_admission(Policy *policy, const Flow *flow, uint32_t width)
{
    policy->last_admitted_ns = policy->now_ns;
    if (policy_has_company(policy)) {
        Claim claim = claim_of(policy, flow, width);
        for (WaitList list = 0; list < WAIT_LIST_COUNT; list++) {
            const Claim *first = first_in(policy, list, flow);
            if (first->exists && (claim.is_light || is_before(first->virtual_ns, claim.virtual_ns)))
                return;
        }
        /* Nor may it pass a share that is on the device now, and whose turn this is too. */
        LIST_EACH (const Flow, other, &policy->flows, link)
            if (other->share != flow->share && !fits(other->head.cost.width, width) &&
                is_before(other->share->virtual_ns, flow->share->virtual_ns))
                return;
    }
    policy->virtual_ns = later_of(policy->virtual_ns, flow->share->virtual_ns);
}

bool policy_ask(Policy *policy, Flow *flow, uint32_t width)
{
    note_company(policy, flow->share);
    if (policy->peers.active_ns)
        policy->virtual_ns = later_of(policy->virtual_ns, policy->peers.virtual_ns);
    if (!flow->is_waiting)
        flow->share->virtual_ns = later_of(flow->share->virtual_ns, policy->virtual_ns);
    if (admits(policy, flow, width)) {
        note_admission(policy, flow, width);
        policy_withdraw(policy, flow);
        return true;
    }
    if (!flow->is_waiting) {
        flow->is_waiting = true;
        flow->waiting_since_ns = policy->now_ns;
        policy->waiting_flows++;
        activate(policy, flow);
    }
    flow->wanted_width = width;
    policy->is_summary_current = false;
    return false;
}

void policy_withdraw(Policy *policy, Flow *flow)
{
    if (!flow->is_waiting)
        return;
    flow->is_waiting = false;
    policy->waiting_flows--;
    deactivate_if_idle(policy, flow);
}

uint64_t policy_next_check_ns(Policy *policy)
{
    if (!policy->waiting_flows || !policy_has_company(policy))
        return 0;
    summarise(policy);
    uint64_t soonest_ns = CHECK_NS_MAX;
    uint64_t peers_ns = minus(policy->peers.busy_until_ns, policy->now_ns);
    LIST_EACH (const Flow, flow, &policy->flows, link) {
        uint64_t own_ns = remaining_ns(flow);
        if (!flow->is_waiting)
            continue;
        uint64_t ahead_ns =
            policy->summary.remaining_ns - (fills_device(policy, flow) ? own_ns : 0) + peers_ns;
        uint64_t wait_ns = max_u64(minus(own_ns, WINDOW_SHARED_NS), minus(ahead_ns, LEAD_NS));
        /* If it only yields to work in this worker, a completion will come and change that. */
        if (wait_ns || policy->peers.active_ns)
            soonest_ns = min_u64(soonest_ns, wait_ns);
    }
    return max_u64(soonest_ns, CHECK_NS_MIN);
}

/* A driver starts commands as they become ready, not as they were enqueued. So a queue's next batch
 * goes behind what the other queues have ready already. */
static void set_head(Policy *policy, Flow *flow, Cost cost)
{
    flow->head = (__typeof__(flow->head)){.cost = cost, .ready_ns = policy->now_ns};
    if (!fits(policy->peers.width, cost.width))
        flow->head.behind_peers_ns =
            min_u64(policy->peers.busy_until_ns, policy->now_ns + OVERLONG_NS);
    list_append(&policy->flows, &flow->link);
}

void policy_submit(Policy *policy, Flow *flow, Cost cost)
{
    activate(policy, flow);
    flow->pending_ns += cost.duration_ns;
    if (flow->in_flight == 0)
        set_head(policy, flow, cost);
    flow->in_flight++;
    policy->is_summary_current = false;
}

/* It was taken to be waiting, for all or part of the time, but may have run beside the others. */
static bool may_have_run_unseen(const Flow *flow)
{
    return !flow->head.is_measured &&
           (!flow->head.is_running || flow->head.behind_peers_ns > flow->head.ready_ns);
}

static uint64_t longest_possible_ns(const Policy *policy, const Flow *flow)
{
    return policy->now_ns - flow->head.ready_ns + flow->head.unseen_ns;
}

uint64_t policy_ran_ns(const Policy *policy, const Flow *flow)
{
    uint64_t most_ns = min_u64(longest_possible_ns(policy, flow), flow->head.cost.duration_ns);
    return max_u64(may_have_run_unseen(flow) ? most_ns : 0, flow->head.ran_ns);
}

static void refund(Policy *policy, Flow *flow, uint64_t duration_ns)
{
    Share *share = flow->share;
    uint64_t used_ns = device_time(duration_ns, flow->head.cost.width);
    flow->head.ran_ns -= duration_ns;
    share->times->running_ns = minus(share->times->running_ns, duration_ns);
    share->times->waiting_ns += duration_ns;
    share->virtual_ns -= to_virtual(policy, share, used_ns);
    share->recent.level_ns = minus(share->recent.level_ns, used_ns);
}

void policy_measure(Policy *policy, Flow *flow, uint64_t ran_ns)
{
    DeviceTimes *times = flow->share->times;
    if (ran_ns > flow->head.ran_ns) {
        times->waiting_ns = minus(times->waiting_ns, ran_ns - flow->head.ran_ns);
        charge(policy, flow, ran_ns - flow->head.ran_ns);
    } else {
        refund(policy, flow, flow->head.ran_ns - ran_ns);
    }
    flow->head.is_measured = true;
}

/* A batch that was taken to be waiting has run for `missed_ns`. So one that was taken to be running
 * in its place, and is overdue, has really been waiting. */
static void refund_overtaken(Policy *policy, const Flow *finished, uint64_t missed_ns)
{
    LIST_EACH (Flow, flow, &policy->flows, link) {
        uint64_t overdue_ns = minus(flow->head.ran_ns, flow->head.cost.duration_ns);
        if (flow == finished || !flow->head.is_running || overdue_ns < missed_ns / 2 ||
            fits(finished->head.cost.width, flow->head.cost.width))
            continue;
        refund(policy, flow, min_u64(missed_ns, flow->head.ran_ns));
    }
}

uint64_t policy_finish(Policy *policy, Flow *flow, Cost next)
{
    uint64_t estimate_ns = flow->head.cost.duration_ns, ran_ns = policy_ran_ns(policy, flow);
    uint64_t charged_ns = flow->head.ran_ns + flow->head.paid_ns;
    if (ran_ns > charged_ns) {
        DeviceTimes *times = flow->share->times;
        times->waiting_ns = minus(times->waiting_ns, ran_ns - charged_ns);
        charge(policy, flow, ran_ns - charged_ns);
        refund_overtaken(policy, flow, ran_ns - charged_ns);
    }
    uint64_t unseen_ns = minus(longest_possible_ns(policy, flow), estimate_ns);
    flow->pending_ns -= estimate_ns;
    flow->head.is_blocked = flow->head.is_compiling = false;
    if (--flow->in_flight) {
        set_head(policy, flow, next);
        flow->head.unseen_ns = unseen_ns;
        flow->head.paid_ns = minus(charged_ns, estimate_ns);
    }
    deactivate_if_idle(policy, flow);
    return ran_ns;
}

Standing policy_standing(Policy *policy)
{
    summarise(policy);
    return (Standing){
        .active_ns = policy->last_active_ns,
        .virtual_ns = policy->virtual_ns,
        .weight = policy->active_weight,
        .width = (uint32_t)min_u64(policy->summary.width, WIDTH_FULL),
        .busy_until_ns =
            max_u64(policy->now_ns, policy->summary.start_ns) + policy->summary.remaining_ns,
        .overlong_ns = policy->summary.overlong_ns,
        .claims = {policy->summary.claims[WAITING_IDLE], policy->summary.claims[WAITING_BUSY]}};
}

/* A worker that waits renews its standing every CHECK_NS_MAX, and one with work on the device with
 * each tick of its watchdog. Whatever is older is from one that has stopped or died. */
void standing_add(Standing *sum, const Standing *other, bool is_same_user, uint64_t now_ns)
{
    uint64_t age_ns = minus(now_ns, other->active_ns);
    if (!other->active_ns || age_ns > 4 * COMPANY_NS || other->active_ns > now_ns + COMPANY_NS)
        return;
    sum->virtual_ns =
        sum->active_ns ? later_of(sum->virtual_ns, other->virtual_ns) : other->virtual_ns;
    sum->active_ns = max_u64(sum->active_ns, other->active_ns);
    if (is_same_user)
        sum->weight += (uint32_t)min_u64(other->weight, UINT16_MAX);
    if (other->width && now_ns < other->overlong_ns) {
        sum->width += (uint32_t)min_u64(other->width, WIDTH_FULL);
        /* It does not renew its standing while it sleeps, so an estimate may have run out. */
        uint64_t until_ns = now_ns > other->busy_until_ns + LEAD_NS
                                ? now_ns + 2 * LEAD_NS
                                : min_u64(other->busy_until_ns, now_ns + OVERLONG_NS);
        sum->busy_until_ns = max_u64(sum->busy_until_ns, until_ns);
    }
    for (WaitList list = 0; list < WAIT_LIST_COUNT && age_ns < OVERLONG_NS; list++)
        if (precedes(&other->claims[list], &sum->claims[list]))
            sum->claims[list] = other->claims[list];
}
