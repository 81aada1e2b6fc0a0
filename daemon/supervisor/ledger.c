#include "daemon/supervisor/ledger.h"

#include <math.h>
#include <stdlib.h>

#include "daemon/common/clock.h"
#include "daemon/supervisor/child.h"
#include "proto/checked.h"

#define PATIENCE_MS 2000
/* How long a slow worker keeps the next one from being asked to spill. */
#define TURN_MS 1000
/* For how many rounds of squeezes an ask can be passed. */
#define OPEN_ROUNDS 2

struct Ledger {
    Supervisor *supervisor;
    List link;
    BudgetKind kind;
    uint32_t scope; /* a device or a uid */
    uint64_t granted;
    List members, asks;
    uv_timer_t patience; /* runs while the first ask is squeezing the others */
    bool is_squeezing, has_more_to_ask;
    bool awaits_kernels; /* the first ask has had its PATIENCE_MS, and waits on */
    bool was_passed;     /* in this round, so it now lacks more than it squeezed for */
    unsigned rounds;     /* that the first ask has finished */
    bool has_granted;    /* since the last call, so what that brought may be gone */
};

static uint64_t ledger_limit(const Ledger *ledger)
{
    const Supervisor *supervisor = ledger->supervisor;
    if (ledger->kind == BUDGET_DEVICE)
        return device_memory_limit(&supervisor->devices.items[ledger->scope],
                                   &supervisor->settings);
    return ledger->kind == BUDGET_HOST ? supervisor->settings.host_memory
                                       : supervisor->settings.user_memory;
}

static uint64_t ledger_room(const Ledger *ledger)
{
    return ledger_limit(ledger) - min_u64(ledger->granted, ledger_limit(ledger));
}

static uint64_t ledger_overdraft(const Ledger *ledger)
{
    return ledger->granted - min_u64(ledger->granted, ledger_limit(ledger));
}

static Ledger *ledger_for(const Child *child, BudgetKind kind)
{
    Supervisor *supervisor = child->supervisor;
    uint32_t scope = kind == BUDGET_DEVICE ? child->identity.device
                     : kind == BUDGET_USER ? child->identity.uid
                                           : 0;
    LIST_EACH (Ledger, ledger, &supervisor->ledgers, link)
        if (ledger->kind == kind && ledger->scope == scope)
            return ledger;

    Ledger *ledger = malloc(sizeof *ledger);
    if (!ledger)
        return NULL;
    *ledger = (Ledger){.supervisor = supervisor, .kind = kind, .scope = scope};
    list_init(&ledger->members);
    list_init(&ledger->asks);
    list_init(&ledger->link);
    list_append(&supervisor->ledgers, &ledger->link);
    uv_timer_init(supervisor->loop, &ledger->patience);
    return ledger;
}

/* Workers that are still making room for the first ask are told that they can stop. */
static void call_off_squeezes(Ledger *ledger)
{
    if (ledger_overdraft(ledger))
        return;
    LIST_EACH (Lease, lease, &ledger->members, member_link) {
        if (!lease->squeezes)
            continue;
        lease->squeezes++;
        channel_send(lease->child->channel, CONTROL_BUDGET_SQUEEZE,
                     &(ControlBudget){.kind = ledger->kind});
    }
}

static void drop_ask(Lease *lease)
{
    Ledger *ledger = lease->ledger;
    if (ledger->asks.next == &lease->ask_link) {
        if (ledger->is_squeezing)
            call_off_squeezes(ledger);
        ledger->is_squeezing = false;
        ledger->rounds = 0;
        uv_timer_stop(&ledger->patience);
    }
    list_remove(&lease->ask_link);
}

/* A worker is squeezed while its ask waits. If it then got only what it first lacked, rivals could
 * go on taking each other's part for ever. */
static uint64_t wanted(const Lease *lease)
{
    uint64_t least = lease->ask.least_lease;
    return max_u64(lease->ask.bytes, least - min_u64(lease->granted, least));
}

static void grant(Lease *lease, ControlType type, uint64_t bytes)
{
    Ledger *ledger = lease->ledger;
    lease->granted += bytes;
    ledger->granted += bytes;
    ledger->has_granted = true;
    channel_send(lease->child->channel, type,
                 &(ControlBudget){.kind = ledger->kind,
                                  .bytes = bytes,
                                  .others_bytes = ledger->granted - lease->granted});
}

/* Part of what was asked for still helps a worker that can free the rest itself. */
static void answer(Lease *lease)
{
    Ledger *ledger = lease->ledger;
    uint64_t room = ledger_room(ledger);
    uint64_t bytes = lease->ask.device_is_full ? 0 : min_u64(wanted(lease), room);
    bytes += min_u64(lease->ask.spare_bytes, (room - bytes) / 2);
    drop_ask(lease);
    grant(lease, CONTROL_BUDGET_GRANT, bytes);
}

static bool is_rival(const Lease *lease, const Lease *asker)
{
    return lease != asker && lease->granted;
}

static void squeeze(Lease *lease, const Lease *asker, uint64_t idle_before_ns)
{
    const Ledger *ledger = lease->ledger;
    uint64_t room = asker->ask.device_is_full ? 0 : ledger_room(ledger);
    lease->squeezes++;
    channel_send(lease->child->channel, CONTROL_BUDGET_SQUEEZE,
                 &(ControlBudget){.kind = ledger->kind,
                                  .bytes = wanted(asker) - room + ledger_overdraft(ledger),
                                  .idle_before_ns = idle_before_ns,
                                  .device_is_full = asker->ask.device_is_full});
}

/* Of the workers that have not been asked to spill yet, the one with the oldest buffer. */
static Lease *next_to_spill(Ledger *ledger, const Lease *asker)
{
    Lease *next = NULL;
    LIST_EACH (Lease, lease, &ledger->members, member_link)
        if (lease->awaits_turn && lease->granted &&
            lease->oldest_use_ns <= (next ? next->oldest_use_ns : asker->ask.idle_before_ns))
            next = lease;
    return next;
}

static void on_patience_over(uv_timer_t *timer);

static void start_patience(Ledger *ledger, bool has_more_to_ask)
{
    ledger->has_more_to_ask = has_more_to_ask;
    ledger->awaits_kernels = false;
    uv_timer_start(&ledger->patience, on_patience_over, has_more_to_ask ? TURN_MS : PATIENCE_MS, 0);
}

/* Several workers would each spill the whole shortfall. So at first they only give what costs
 * nothing, and then take turns. The ledger cannot tell when a full device has room again. */
static void squeeze_others(Ledger *ledger, const Lease *asker)
{
    const ControlBudget *ask = &asker->ask;
    size_t rivals = 0;
    LIST_EACH (Lease, lease, &ledger->members, member_link)
        rivals += is_rival(lease, asker);
    bool takes_turns = rivals > 1 && ask->idle_before_ns && !ask->device_is_full;
    LIST_EACH (Lease, lease, &ledger->members, member_link) {
        lease->awaits_turn = takes_turns && is_rival(lease, asker);
        lease->oldest_use_ns = UINT64_MAX;
        if (is_rival(lease, asker))
            squeeze(lease, asker, takes_turns ? 0 : ask->idle_before_ns);
    }
    ledger->is_squeezing = true;
    ledger->was_passed = false;
    start_patience(ledger, takes_turns);
}

static bool squeeze_next(Ledger *ledger, const Lease *asker)
{
    Lease *next = next_to_spill(ledger, asker);
    if (!next)
        return false;
    next->awaits_turn = false;
    squeeze(next, asker, asker->ask.idle_before_ns);
    start_patience(ledger, next_to_spill(ledger, asker));
    return true;
}

static bool awaits_replies(Ledger *ledger, const Lease *asker)
{
    LIST_EACH (Lease, lease, &ledger->members, member_link)
        if (is_rival(lease, asker) && lease->squeezes)
            return true;
    return false;
}

/* Returns whether the first ask has to wait. */
static bool press(Ledger *ledger, const Lease *first)
{
    if (!first->ask.device_is_full && wanted(first) <= ledger_room(ledger))
        return false;
    if (!ledger->is_squeezing)
        squeeze_others(ledger, first);
    if (awaits_replies(ledger, first) || squeeze_next(ledger, first))
        return true;
    if (!ledger->was_passed)
        return false;
    ledger->rounds++;
    squeeze_others(ledger, first);
    return awaits_replies(ledger, first);
}

/* Grants what fits, out of turn. */
static void let_pass(Ledger *ledger)
{
    LIST_EACH (Lease, lease, &ledger->members, member_link) {
        if (lease->passing_bytes && lease->passing_bytes <= ledger_room(ledger)) {
            grant(lease, CONTROL_BUDGET_PASS, lease->passing_bytes);
            lease->passing_bytes = 0;
            ledger->was_passed = true;
        }
    }
    LIST_EACH (Lease, lease, &ledger->asks, ask_link) {
        if (&lease->ask_link != ledger->asks.next && !lease->ask.device_is_full &&
            wanted(lease) <= ledger_room(ledger)) {
            lease->ask.spare_bytes = 0;
            answer(lease);
            ledger->was_passed = true;
        }
    }
}

static uint64_t lack(const Ledger *ledger, uint64_t bytes)
{
    return bytes - min_u64(ledger_room(ledger), bytes);
}

/* Returning slack does nothing for a worker's own ask, which would just grow by as much. */
static ControlBudget call_for(const Lease *callee, uint64_t passing_bytes)
{
    const Ledger *ledger = callee->ledger;
    ControlBudget call = {.kind = ledger->kind, .bytes = lack(ledger, passing_bytes)};
    LIST_EACH (const Lease, lease, &ledger->asks, ask_link) {
        uint64_t *bytes = lease == callee ? &call.own_bytes : &call.bytes;
        if (!lease->ask.device_is_full)
            *bytes = max_u64(*bytes, lack(ledger, wanted(lease)));
    }
    return call;
}

/* A worker counts down what it gives, so it need not hear that a call has merely become smaller. */
static bool is_news(const Ledger *ledger, uint64_t bytes, uint64_t told)
{
    return bytes ? bytes > told || ledger->has_granted : told != 0;
}

static void call_for_unused_memory(Ledger *ledger, bool is_open)
{
    uint64_t passing_bytes = 0;
    LIST_EACH (Lease, lease, &ledger->members, member_link)
        passing_bytes = max_u64(passing_bytes, lease->passing_bytes);
    LIST_EACH (Lease, lease, &ledger->members, member_link) {
        ControlBudget call = is_open && lease->granted ? call_for(lease, passing_bytes)
                                                       : (ControlBudget){.kind = ledger->kind};
        if (is_news(ledger, call.bytes, lease->call.bytes) ||
            is_news(ledger, call.own_bytes, lease->call.own_bytes)) {
            lease->call = call;
            channel_send(lease->child->channel, CONTROL_BUDGET_CALL, &call);
        }
    }
    ledger->has_granted = false;
}

static void serve(Ledger *ledger)
{
    for (Lease *first;
         (first = LIST_FIRST(&ledger->asks, Lease, ask_link)) && !press(ledger, first);)
        answer(first);
    bool is_open = ledger->rounds < OPEN_ROUNDS && !ledger_overdraft(ledger);
    if (is_open)
        let_pass(ledger);
    call_for_unused_memory(ledger, is_open);
}

static void on_patience_over(uv_timer_t *timer)
{
    Ledger *ledger = CONTAINER_OF(timer, Ledger, patience);
    Lease *first = CONTAINER_OF(ledger->asks.next, Lease, ask_link);
    if (squeeze_next(ledger, first))
        return;
    if (ledger->has_more_to_ask) {
        start_patience(ledger, false);
    } else if (first->ask.idle_before_ns == UINT64_MAX && !ledger->awaits_kernels) {
        /* With nothing of its own left to spill it would fail, so it waits out running kernels. */
        ledger->awaits_kernels = true;
        uv_timer_start(timer, on_patience_over,
                       ledger->supervisor->settings.kernel_timeout_ns / NS_PER_MS, 0);
    } else {
        answer(first);
        serve(ledger);
    }
}

static bool join(Lease *lease, Child *child, BudgetKind kind)
{
    if (child->identity.device >= child->supervisor->devices.count)
        return false;
    *lease = (Lease){.ledger = ledger_for(child, kind), .child = child};
    list_init(&lease->member_link);
    list_init(&lease->ask_link);
    if (lease->ledger)
        list_append(&lease->ledger->members, &lease->member_link);
    return lease->ledger;
}

bool lease_on_message(Child *child, ControlType type, const ControlBudget *message)
{
    Lease *lease = &child->leases[message->kind];
    if (!lease->ledger && !join(lease, child, (BudgetKind)message->kind))
        return false;

    if (type == CONTROL_BUDGET_ASK && list_is_empty(&lease->ask_link)) {
        lease->ask = *message;
        list_append(&lease->ledger->asks, &lease->ask_link);
    } else if (type == CONTROL_BUDGET_AMEND) {
        lease->ask.bytes = message->bytes;
        lease->ask.least_lease = message->least_lease;
    } else if (type == CONTROL_BUDGET_WITHDRAW) {
        /* Otherwise the answer is already on its way. */
        if (!list_is_empty(&lease->ask_link)) {
            drop_ask(lease);
            grant(lease, CONTROL_BUDGET_GRANT, 0);
        }
    } else if (type == CONTROL_BUDGET_PASS_ASK) {
        lease->passing_bytes = message->bytes;
    } else if (type == CONTROL_BUDGET_RETURN && message->bytes <= lease->granted) {
        lease->granted -= message->bytes;
        lease->ledger->granted -= message->bytes;
    } else if (type == CONTROL_BUDGET_SQUEEZED && lease->squeezes) {
        lease->squeezes--;
        lease->oldest_use_ns = message->oldest_use_ns;
    } else {
        return false;
    }
    serve(lease->ledger);
    return true;
}

static void call_in_overdraft(Ledger *ledger)
{
    double share = (double)ledger_overdraft(ledger) / (double)ledger->granted;
    LIST_EACH (Lease, lease, &ledger->members, member_link) {
        lease->squeezes++;
        channel_send(lease->child->channel, CONTROL_BUDGET_SQUEEZE,
                     &(ControlBudget){.kind = ledger->kind,
                                      .bytes = (uint64_t)ceil(share * (double)lease->granted),
                                      .idle_before_ns = UINT64_MAX,
                                      .is_overdrawn = true});
    }
}

void ledgers_on_new_limits(Supervisor *supervisor)
{
    LIST_EACH (Ledger, ledger, &supervisor->ledgers, link) {
        if (ledger_overdraft(ledger))
            call_in_overdraft(ledger);
        serve(ledger);
    }
}

bool lease_inherit(Child *child, BudgetKind kind, uint64_t bytes)
{
    Lease *lease = &child->leases[kind];
    if (bytes == 0)
        return true;
    if ((!lease->ledger && !join(lease, child, kind)) ||
        bytes > max_u64(ledger_limit(lease->ledger), lease->ledger->granted - lease->granted))
        return false;
    lease->granted += bytes;
    lease->ledger->granted += bytes;
    return true;
}

void lease_end(Lease *lease)
{
    Ledger *ledger = lease->ledger;
    if (!ledger)
        return;
    list_remove(&lease->member_link);
    drop_ask(lease);
    ledger->granted -= lease->granted;
    lease->ledger = NULL;
    serve(ledger);
}
