#include "daemon/core/memory/account.h"

#include <stdlib.h>

#include "proto/checked.h"

static void account_destroy(Object *object)
{
    free(object);
}

const ObjectType account_type = {.name = "account", .destroy = account_destroy};

Account *account_new(Budget *user)
{
    Account *account = calloc(1, sizeof *account);
    if (!account)
        return NULL;
    object_init(&account->object, &account_type);
    account->user = user;
    list_init(&account->waiters);
    return account;
}

static void add_live(PoolFigures *figures, uint64_t bytes)
{
    figures->live_bytes += bytes;
    figures->peak_bytes = max_u64(figures->peak_bytes, figures->live_bytes);
}

static Step check_client_limit(Account *account, Task *task, uint64_t bytes)
{
    uint64_t limit = account->user->runtime->settings.client_memory;
    uint64_t used = account->pool.live_bytes + account->shm_bytes + account->queue_bytes;
    if (range_fits(used, bytes, limit))
        return STEP_DONE;
    used -= account->returning;
    if (range_fits(used, bytes, limit))
        return task_wait(task, &account->waiters);
    return budget_refuse(task, "client-memory", bytes, used, limit);
}

Charge account_take(Account *account, ChargeKind kind, uint64_t bytes)
{
    Budget *user = account->user;
    budget_take(user, bytes);
    if (kind == CHARGE_SHM) {
        account->shm_bytes += bytes;
    } else if (kind == CHARGE_QUEUE) {
        account->queue_bytes += bytes;
    } else {
        add_live(&account->pool, bytes);
        add_live(&user->runtime->figures.pool, bytes);
    }
    return (Charge){.account = object_ref(account), .bytes = bytes, .kind = kind};
}

Step account_charge(Account *account, Task *task, ChargeKind kind, uint64_t bytes, Charge *charge)
{
    Budget *user = account->user;
    TRY(check_client_limit(account, task, bytes));
    Step step = budget_ensure(user, task, bytes, 0);
    if (step == STEP_FAILED && bytes <= budget_slack(user) + user->leaving)
        return task_wait(task, &user->waiters);
    TRY(step);

    *charge = account_take(account, kind, bytes);
    return STEP_DONE;
}

static void count_allocation(PoolFigures *figures, bool hit)
{
    figures->allocations++;
    figures->hits += hit;
    figures->misses += !hit;
}

void account_count_allocation(Account *account, bool hit)
{
    count_allocation(&account->pool, hit);
    count_allocation(&account->user->runtime->figures.pool, hit);
}

void charge_merge(Charge *charge, Charge *from)
{
    charge->bytes += from->bytes;
    object_unref(from->account);
    *from = (Charge){0};
}

void charge_retire(Charge *charge)
{
    if (!charge->account || charge->returning)
        return;
    charge->returning = true;
    charge->account->returning += charge->bytes;
    charge->account->user->leaving += charge->bytes;
}

void charge_refund(Charge *charge)
{
    Account *account = charge->account;
    if (!account)
        return;
    if (charge->kind == CHARGE_SHM) {
        account->shm_bytes -= charge->bytes;
    } else if (charge->kind == CHARGE_QUEUE) {
        account->queue_bytes -= charge->bytes;
    } else {
        account->pool.live_bytes -= charge->bytes;
        account->user->runtime->figures.pool.live_bytes -= charge->bytes;
    }
    if (charge->returning)
        account->returning -= charge->bytes;
    budget_refund(account->user, charge->bytes, charge->returning);
    tasks_wake(&account->waiters);
    object_unref(account);
    *charge = (Charge){0};
}
