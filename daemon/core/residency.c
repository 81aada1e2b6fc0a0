#include "daemon/core/residency.h"

#include <inttypes.h>

#include "daemon/core/engine.h"
#include "proto/checked.h"

/* A client that creates and frees faster than the device works waits for its own blocks to come
 * back, once this much is on its way, rather than growing the pool. */
#define RETURNING_BYTES_MIN MIB(16)
/* How far to look for an idle storage before settling for a busy one. */
#define VICTIM_SEARCH_MAX 1024

typedef struct {
    Task *task;
    Account *account;
    Storage *const *storages;
    size_t count;
    bool is_tight; /* the storages fit the device only without rounding up to size classes */
} Admission;

bool residency_init(Engine *engine)
{
    Residency *residency = &engine->residency;
    list_init(&residency->resident);
    list_init(&residency->hosted);
    list_init(&residency->turn_waiters);
    residency->spill_queue = queue_acquire(engine);
    return residency->spill_queue;
}

void residency_touch(Storage *storage)
{
    storage->used_ns = storage->engine->now_ns;
    list_append(&storage->engine->residency.resident, &storage->resident_link);
}

Step residency_take_turn(Task *task)
{
    Residency *residency = &task->engine->residency;
    if (!residency->turn_holder) {
        residency->turn_holder = task;
        residency->turn = engine_next_serial(task->engine);
    }
    return residency->turn_holder == task ? STEP_DONE : task_wait(task, &residency->turn_waiters);
}

void residency_leave_turn(Task *task)
{
    Residency *residency = &task->engine->residency;
    if (residency->turn_holder != task)
        return;
    residency->turn_holder = NULL;
    residency->shortfall = 0;
    residency->was_refused = residency->others_are_spent = false;
    residency->remedy_under_way = residency->has_squeezed_others = false;

    /* Handing it on directly keeps a busy client from taking it again and again. */
    Task *next = LIST_FIRST(&residency->turn_waiters, Task, link);
    if (next) {
        residency_take_turn(next);
        task_wake(next);
    }
}

static bool spills_for_free(const Storage *storage)
{
    return storage->is_zero || storage->host_is_current;
}

static Step obtain_refuge(Storage *storage, Task *task)
{
    Step step = storage_obtain_host(storage, task, false);
    if (step == STEP_FAILED) {
        task->error.code = ERROR_OUT_OF_MEMORY;
        error_prepend(&task->error, "the device is full, and so is the host memory to spill to: ");
    }
    return step;
}

static Step spill(Storage *storage, Task *task)
{
    Engine *engine = storage->engine;
    Queue *queue = engine->residency.spill_queue;
    if (!spills_for_free(storage) || storage->needs_coherence) {
        TRY(queue_ready(queue, task));
        TRY(obtain_refuge(storage, task));
        Step step = storage_follow(storage, queue, task, true);
        if (step == STEP_DONE)
            step = storage_hold(storage, queue, task, true);
        if (step == STEP_DONE)
            step = storage_update_host(storage, queue, task);
        queue_submit(queue);
        TRY(step);
    }
    engine->figures.memory.spills++;
    block_discard(storage_detach_block(storage));
    return STEP_DONE;
}

static Storage *choose_victim(Task *task, uint64_t idle_before_ns, bool must_be_free)
{
    Residency *residency = &task->engine->residency;
    Storage *busy = NULL;
    size_t busy_count = 0;
    LIST_EACH (Storage, storage, &residency->resident, resident_link) {
        if (storage->used_ns >= idle_before_ns || busy_count == VICTIM_SEARCH_MAX)
            break;
        bool is_needed = residency->turn_holder == task && storage->turn == residency->turn;
        if (is_needed || storage->block->state == BLOCK_PENDING ||
            (must_be_free && !spills_for_free(storage)))
            continue;
        if (storage_is_idle(storage))
            return storage;
        busy = busy_count++ ? busy : storage;
    }
    return idle_before_ns == UINT64_MAX ? busy : NULL;
}

Step residency_evict(Task *task, uint64_t bytes, uint64_t idle_before_ns)
{
    const Budget *budget = &task->engine->budgets[BUDGET_DEVICE];
    bool host_is_full = false;
    for (Storage *victim;
         budget->leaving < bytes && (victim = choose_victim(task, idle_before_ns, host_is_full));) {
        Step step = spill(victim, task);
        if (step == STEP_FAILED && !host_is_full && task->error.code != ERROR_DEVICE_ERROR)
            host_is_full = true;
        else
            TRY(step);
    }
    return host_is_full && budget->leaving < bytes ? STEP_FAILED : STEP_DONE;
}

static uint64_t difference(uint64_t larger, uint64_t smaller)
{
    return larger > smaller ? larger - smaller : 0;
}

/* In order: a larger lease, cached blocks, pending frees, and the least recently used buffers of
 * any worker. */
static Step make_room(const Admission *admission, uint64_t bytes)
{
    Task *task = admission->task;
    Engine *engine = task->engine;
    Budget *budget = &engine->budgets[BUDGET_DEVICE];
    Residency *residency = &engine->residency;
    uint64_t lacking = difference(bytes, budget_slack(budget));
    /* Asking again would let other workers take the room that is being made here. */
    if (residency->was_refused && lacking && lacking <= budget->leaving)
        return task_wait(task, &budget->waiters);

    uint64_t painless =
        budget->leaving + engine->figures.pool.cached_bytes + admission->account->returning;
    const Storage *victim = lacking > painless ? choose_victim(task, UINT64_MAX, false) : NULL;
    uint64_t idle_before_ns = victim ? victim->used_ns : UINT64_MAX;

    Step step = budget_ensure(budget, task, bytes, lacking > painless ? idle_before_ns : 0);
    if (step != STEP_FAILED)
        return step;
    bool asked_for_all = budget->question.idle_before_ns == UINT64_MAX;
    residency->was_refused = true;
    residency->others_are_spent |= asked_for_all;

    pool_release(engine, difference(lacking, budget->leaving));
    uint64_t own_returning = min_u64(admission->account->returning, engine->pool.returning_bytes);
    step = residency_evict(task, difference(lacking, own_returning), UINT64_MAX);
    if (step == STEP_WAIT || (step == STEP_FAILED && task->error.code == ERROR_DEVICE_ERROR))
        return step;
    if (budget->leaving || engine->pool.returning_bytes || engine->pool.pending_bytes)
        return task_wait(task, &budget->waiters);

    /* A full host takes an ask of its own to find out, and then the last question is another. */
    if (budget->others && !(step == STEP_FAILED ? residency->others_are_spent : asked_for_all))
        return budget_ensure(budget, task, bytes, UINT64_MAX);
    TRY(step);
    return task_fail(task, ERROR_OUT_OF_MEMORY,
                     "the device has no room for %s more: other workers hold %s of the %s that "
                     "--device-memory allows, and could not spill it; raise that or --host-memory",
                     text_bytes(bytes).chars, text_bytes(budget->others).chars,
                     text_bytes(budget->limit).chars);
}

static Step start_remedy(Task *task)
{
    Engine *engine = task->engine;
    Residency *residency = &engine->residency;
    Budget *budget = &engine->budgets[BUDGET_DEVICE];
    if (pool_release(engine, UINT64_MAX))
        return STEP_DONE;
    if (!residency->has_squeezed_others) {
        residency->has_squeezed_others = true;
        budget_report_full_device(budget, residency->shortfall);
        return STEP_DONE;
    }
    TRY(residency_evict(task, residency->shortfall, UINT64_MAX));
    if (budget->leaving)
        return STEP_DONE;
    if (engine->pool.returning_bytes)
        return task_wait(task, &budget->waiters);
    return task_fail(task, ERROR_OUT_OF_MEMORY,
                     "the device has no room for %s, even with nothing else of this worker on it "
                     "(%s); other programs may be using it",
                     text_bytes(residency->shortfall).chars, engine->pool.failure.message);
}

/* Other programs use the device too, so the driver can run out before the budget does. */
static Step recover_from_refusal(const Admission *admission)
{
    Task *task = admission->task;
    Engine *engine = task->engine;
    Residency *residency = &engine->residency;
    Budget *budget = &engine->budgets[BUDGET_DEVICE];
    for (size_t i = 0; i < admission->count; i++) {
        Storage *storage = admission->storages[i];
        if (!storage->block || storage->block->state != BLOCK_FAILED)
            continue;
        residency->shortfall += storage->block->size;
        block_discard(storage_detach_block(storage));
        if (engine->pool.failure.code != ERROR_OUT_OF_MEMORY) {
            task->error = engine->pool.failure;
            return STEP_FAILED;
        }
    }
    /* Once before the remedy, so that only its own effect counts, and once after it. */
    while (residency->shortfall) {
        if (budget->leaving || budget->asking)
            return task_wait(task, &budget->waiters);
        if (residency->remedy_under_way)
            residency->shortfall = 0;
        else
            TRY(start_remedy(task));
        residency->remedy_under_way = !residency->remedy_under_way;
    }
    return STEP_DONE;
}

static bool can_use_pool(const Storage *storage)
{
    return !storage_shares_host(storage) && !storage_is_image(storage);
}

static uint64_t block_size_for(const Admission *admission, const Storage *storage)
{
    bool is_exact = admission->is_tight || !can_use_pool(storage);
    return is_exact ? storage->size : pool_block_size(storage->engine, storage->size);
}

static Step plan(Admission *admission)
{
    uint64_t exact = 0, rounded = 0;
    for (size_t i = 0; i < admission->count; i++) {
        exact += admission->storages[i]->size;
        rounded += block_size_for(admission, admission->storages[i]);
    }
    Task *task = admission->task;
    uint64_t limit = task->engine->budgets[BUDGET_DEVICE].limit;
    admission->is_tight = rounded > limit;
    if (exact <= limit)
        return STEP_DONE;
    error_format(&task->error, ERROR_OUT_OF_MEMORY,
                 "this command needs %" PRIu64
                 " bytes (%s) on the device at once, but the limit is "
                 "%" PRIu64 " (%s); split the work, or raise --device-memory",
                 exact, text_bytes(exact).chars, limit, text_bytes(limit).chars);
    error_set_amounts(&task->error, exact, 0, limit);
    return STEP_FAILED;
}

/* Returns the size of the blocks that are still missing. */
static uint64_t reuse_cached(const Admission *admission)
{
    uint64_t missing = 0;
    for (size_t i = 0; i < admission->count; i++) {
        Storage *storage = admission->storages[i];
        if (storage->block)
            continue;
        uint64_t size = block_size_for(admission, storage);
        Block *block = can_use_pool(storage) ? pool_reuse(storage->engine, size) : NULL;
        if (block) {
            storage_attach_block(storage, block);
            account_count_allocation(admission->account, true);
        } else {
            missing += size;
        }
    }
    return missing;
}

static bool all_ready(Storage *const *storages, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!storages[i]->block || storages[i]->block->state != BLOCK_READY)
            return false;
    return true;
}

static Block *start_block(const Admission *admission, const Storage *storage)
{
    if (storage_is_image(storage))
        return pool_allocate_image(storage->engine, storage->size, &storage->image);
    return pool_allocate(storage->engine, block_size_for(admission, storage),
                         storage_shares_host(storage) ? storage->host : NULL);
}

static Step allocate_missing(const Admission *admission)
{
    Task *task = admission->task;
    Engine *engine = task->engine;
    for (size_t i = 0; i < admission->count; i++) {
        Storage *storage = admission->storages[i];
        storage->turn = engine->residency.turn;
        if (admission->is_tight && storage->block && storage->block->size > storage->size)
            TRY(spill(storage, task));
    }
    TRY(recover_from_refusal(admission));
    TRY(make_room(admission, reuse_cached(admission)));

    bool is_pending = false;
    for (size_t i = 0; i < admission->count; i++) {
        Storage *storage = admission->storages[i];
        if (!storage->block) {
            Block *block = start_block(admission, storage);
            if (!block)
                return task_out_of_memory(task);
            storage_attach_block(storage, block);
            account_count_allocation(admission->account, false);
        }
        is_pending |= storage->block->state == BLOCK_PENDING;
    }
    if (is_pending)
        return task_wait(task, &engine->budgets[BUDGET_DEVICE].waiters);
    if (all_ready(admission->storages, admission->count))
        return STEP_DONE;
    task_wake(task);
    return STEP_WAIT;
}

static Step admit(Admission *admission)
{
    Task *task = admission->task;
    Account *account = admission->account;
    TRY(plan(admission));
    if (task->engine->residency.turn_holder != task) {
        uint64_t missing = reuse_cached(admission);
        if (all_ready(admission->storages, admission->count))
            return STEP_DONE;
        if (account->returning >= max_u64(2 * missing, RETURNING_BYTES_MIN))
            return task_wait(task, &account->waiters);
        TRY(residency_take_turn(task));
    }
    return allocate_missing(admission);
}

Step residency_admit(Task *task, Account *account, Storage *const *storages, size_t count)
{
    Step step = all_ready(storages, count)
                    ? STEP_DONE
                    : admit(&(Admission){task, account, storages, count, false});
    if (step != STEP_WAIT)
        residency_leave_turn(task);
    for (size_t i = 0; step == STEP_DONE && i < count; i++)
        residency_touch(storages[i]);
    return step;
}
