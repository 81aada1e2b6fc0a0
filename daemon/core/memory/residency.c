#include "daemon/core/memory/residency.h"

#include <inttypes.h>

#include "daemon/core/queues/queue_trace.h"
#include "proto/checked.h"

/* A client that creates and frees faster than the device works waits for its own blocks to come
 * back, once this much is on its way, rather than growing the pool. */
#define RETURNING_BYTES_MIN MIB(16)
/* How far to look for an idle storage before settling for a busy one. */
#define VICTIM_SEARCH_MAX 1024

typedef struct {
    Residency *residency;
    Task *task;
    Account *account;
    Storage *const *storages;
    size_t count;
    bool is_tight; /* the storages fit the device only without rounding up to size classes */
} Admission;

bool residency_init(Residency *residency, Pool *pool, Storages *storages, Queues *queues)
{
    *residency = (Residency){.pool = pool, .storages = storages};
    turns_init(&residency->turns, pool);
    residency->spill_queue = queue_acquire(queues, NULL);
    if (residency->spill_queue)
        residency->spill_queue->is_for_spills = true;
    return residency->spill_queue;
}

static bool spills_for_free(const Storage *storage)
{
    return storage->is_zero || storage->host_is_current;
}

static Step obtain_host_copy(Storage *storage, Task *task)
{
    Step step = storage_obtain_host(storage, task, false);
    if (step == STEP_FAILED) {
        task->error.code = ERROR_OUT_OF_MEMORY;
        error_prepend(&task->error, "the device is full, and so is the host memory to spill to: ");
    }
    return step;
}

static Step spill(Residency *residency, Storage *storage, Task *task)
{
    Queue *queue = residency->spill_queue;
    if (!spills_for_free(storage) || storage->needs_coherence) {
        TRY(queue_ready(queue, task));
        TRY(obtain_host_copy(storage, task));
        Step step = storage_follow(storage, queue, task, true);
        if (step == STEP_DONE)
            step = storage_hold(storage, queue, task, true);
        if (step == STEP_DONE)
            step = storage_update_host(storage, queue, task);
        queue_submit(queue);
        TRY(step);
    } else if (task->runtime->tracer.is_on) {
        queue_trace_free_spill(queue);
    }
    task->runtime->figures.memory.spills++;
    block_discard(storage_detach_block(storage));
    return STEP_DONE;
}

/* The least recently used storage, preferring one that no command is using. */
static Storage *choose_victim(const Residency *residency, const RoomClaim *claim,
                              uint64_t idle_before_ns, bool must_be_free)
{
    Storage *busy = NULL;
    size_t busy_count = 0;
    LIST_EACH (Storage, storage, &residency->storages->resident, resident_link) {
        if (storage->used_ns >= idle_before_ns || busy_count == VICTIM_SEARCH_MAX)
            break;
        bool is_needed = storage->turn == claim->number;
        bool has_passed = !claim->is_closed && storage->block->taken > claim->number;
        if (is_needed || has_passed || storage->block->state == BLOCK_PENDING ||
            (must_be_free && !spills_for_free(storage)))
            continue;
        if (storage_is_idle(storage))
            return storage;
        busy = busy_count++ ? busy : storage;
    }
    return idle_before_ns == UINT64_MAX ? busy : NULL;
}

static Step spill_victims(Residency *residency, Task *task, const RoomClaim *claim, uint64_t bytes,
                          uint64_t idle_before_ns)
{
    const Budget *budget = residency->pool->budget;
    bool host_is_full = false;
    for (Storage *victim;
         budget->leaving < bytes &&
         (victim = choose_victim(residency, claim, idle_before_ns, host_is_full));) {
        Step step = spill(residency, victim, task);
        if (step == STEP_FAILED && !host_is_full && task->error.code != ERROR_DEVICE_ERROR)
            host_is_full = true;
        else
            TRY(step);
    }
    return host_is_full && budget->leaving < bytes ? STEP_FAILED : STEP_DONE;
}

Step residency_evict(Residency *residency, Task *task, RoomClaim *claim, uint64_t bytes,
                     uint64_t idle_before_ns)
{
    const Pool *pool = residency->pool;
    Step step = spill_victims(residency, task, claim, bytes, idle_before_ns);
    if (step == STEP_WAIT || (step == STEP_FAILED && task->error.code == ERROR_DEVICE_ERROR) ||
        claim->is_closed || pool->budget->leaving >= bytes ||
        pool_awaits_older_block(pool, claim->number))
        return step;
    claim->is_closed = true;
    return spill_victims(residency, task, claim, bytes, idle_before_ns);
}

static uint64_t difference(uint64_t larger, uint64_t smaller)
{
    return larger > smaller ? larger - smaller : 0;
}

/* Asks the supervisor for a lease with room for `bytes`, of which `lacking` are missing.
 *
 * If this worker could find the room without spilling, the others need only give up their caches.
 * Otherwise they also spill whatever is older than the buffer that this worker would spill first,
 * which comes close to least-recently-used across processes. */
static Step ask_for_room(const Admission *admission, uint64_t bytes, uint64_t lacking)
{
    Task *task = admission->task;
    Budget *budget = admission->residency->pool->budget;
    uint64_t painless =
        budget->leaving + task->runtime->figures.pool.cached_bytes + admission->account->returning;
    uint64_t idle_before_ns = 0;
    if (lacking > painless) {
        const Residency *residency = admission->residency;
        const Storage *victim =
            choose_victim(residency, &residency->turns.claim, UINT64_MAX, false);
        idle_before_ns = victim ? victim->used_ns : UINT64_MAX;
    }
    return budget_ensure(budget, task, bytes, idle_before_ns);
}

/* Releases cached blocks, and spills for what neither they nor the client's pending frees cover.
 * Waits while any memory is on its way back. Fails if the host has no room to spill to. */
static Step free_own_memory(const Admission *admission, uint64_t lacking)
{
    Task *task = admission->task;
    Pool *pool = admission->residency->pool;
    pool_release(pool, difference(lacking, pool->budget->leaving));
    uint64_t own_returning = min_u64(admission->account->returning, pool->returning_bytes);
    Step step = residency_evict(admission->residency, task, &admission->residency->turns.claim,
                                difference(lacking, own_returning), UINT64_MAX);
    if (step == STEP_WAIT || (step == STEP_FAILED && task->error.code == ERROR_DEVICE_ERROR))
        return step;
    if (pool->budget->leaving || pool->returning_bytes || pool->pending_bytes)
        return task_wait(task, &pool->budget->waiters);
    return step;
}

/* Keeps the slack for the holder from the moment when it waits only because others have passed. */
static void stake_claim(Turns *turns, uint64_t bytes, uint64_t lacking)
{
    turns->needed_bytes = bytes;
    if (lacking && lacking <= turns->passed_bytes && !turns->pool->budget->asking &&
        !pool_awaits_older_block(turns->pool, turns->claim.number))
        turns->claim.is_closed = true;
}

/* Gets the slack of the device's budget up to `bytes`. It tries a larger lease, then this worker's
 * own memory, and last all that the other workers can spill. */
static Step make_room(const Admission *admission, uint64_t bytes)
{
    Task *task = admission->task;
    AllocationTurn *turn = &admission->residency->turn;
    Budget *budget = admission->residency->pool->budget;
    uint64_t lacking = difference(bytes, budget_slack(budget));
    stake_claim(&admission->residency->turns, bytes, lacking);
    /* Enough is on its way out. Asking again now would let other workers take that room. */
    if (turn->search != SEARCH_ASKING && lacking && lacking <= budget->leaving)
        return task_wait(task, &budget->waiters);

    Step step = ask_for_room(admission, bytes, lacking);
    if (step != STEP_FAILED)
        return step;
    bool just_asked_for_all = budget->question.idle_before_ns == UINT64_MAX;
    if (just_asked_for_all)
        turn->search = SEARCH_OTHERS_SPENT;
    else if (turn->search == SEARCH_ASKING)
        turn->search = SEARCH_SPILLING;

    step = free_own_memory(admission, lacking);
    if (step == STEP_WAIT || (step == STEP_FAILED && task->error.code == ERROR_DEVICE_ERROR))
        return step;

    /* This worker has no more to give, so the others must have been asked for everything before
     * the command fails. Normally that has to be the very last question, since they may have freed
     * something meanwhile. With the host full it cannot be: this worker then still has buffers that
     * it would like to spill, so every run begins with a milder question. Once in the turn is
     * enough in that case. */
    bool is_host_full = step == STEP_FAILED;
    bool others_are_spent = is_host_full ? turn->search == SEARCH_OTHERS_SPENT : just_asked_for_all;
    if (budget->others && !others_are_spent)
        return budget_ensure(budget, task, bytes, UINT64_MAX);
    TRY(step);
    return task_fail(task, ERROR_OUT_OF_MEMORY,
                     "the device has no room for %s more: other workers hold %s of the %s that "
                     "--device-memory allows, and could not spill it; raise that or --host-memory",
                     text_bytes(bytes).chars, text_bytes(budget->others).chars,
                     text_bytes(budget->limit).chars);
}

static Step start_remedy(Residency *residency, Task *task)
{
    Pool *pool = residency->pool;
    AllocationTurn *turn = &residency->turn;
    if (pool_release(pool, UINT64_MAX))
        return STEP_DONE;
    if (turn->next_remedy == REMEDY_SQUEEZE_OTHERS) {
        turn->next_remedy = REMEDY_SPILL;
        budget_report_full_device(pool->budget, turn->refused_bytes);
        return STEP_DONE;
    }
    TRY(residency_evict(residency, task, &residency->turns.claim, turn->refused_bytes, UINT64_MAX));
    if (pool->budget->leaving)
        return STEP_DONE;
    if (pool->returning_bytes)
        return task_wait(task, &pool->budget->waiters);
    return task_fail(task, ERROR_OUT_OF_MEMORY,
                     "the device has no room for %s, even with nothing else of this worker on it "
                     "(%s); other programs may be using it",
                     text_bytes(turn->refused_bytes).chars, pool->failure.message);
}

/* Other programs use the device too, so the driver can run out before the budget does. */
static Step recover_from_refusal(const Admission *admission)
{
    Task *task = admission->task;
    Pool *pool = admission->residency->pool;
    AllocationTurn *turn = &admission->residency->turn;
    for (size_t i = 0; i < admission->count; i++) {
        Storage *storage = admission->storages[i];
        if (!storage->block || storage->block->state != BLOCK_FAILED)
            continue;
        turn->refused_bytes += storage->block->size;
        if (turn->recovery == RECOVERY_NOT_NEEDED)
            turn->recovery = RECOVERY_DUE;
        block_discard(storage_detach_block(storage));
        if (pool->failure.code != ERROR_OUT_OF_MEMORY) {
            task->error = pool->failure;
            return STEP_FAILED;
        }
    }
    while (turn->recovery != RECOVERY_NOT_NEEDED) {
        /* The budget's slack is not really there, so nobody may pass on the strength of it. */
        admission->residency->turns.claim.is_closed = true;
        admission->residency->turns.needed_bytes = pool->budget->limit;
        if (pool->budget->leaving || pool->budget->asking)
            return task_wait(task, &pool->budget->waiters);
        if (turn->recovery == RECOVERY_DUE) {
            TRY(start_remedy(admission->residency, task));
            turn->recovery = RECOVERY_UNDER_WAY;
        } else {
            turn->refused_bytes = 0;
            turn->recovery = RECOVERY_NOT_NEEDED;
        }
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
    return is_exact ? storage->size : pool_block_size(admission->residency->pool, storage->size);
}

static bool must_shrink(const Admission *admission, const Storage *storage)
{
    return admission->is_tight && storage->block && storage->block->size > storage->size;
}

static Step plan(Admission *admission)
{
    uint64_t exact = 0, rounded = 0;
    for (size_t i = 0; i < admission->count; i++) {
        exact += admission->storages[i]->size;
        rounded += block_size_for(admission, admission->storages[i]);
    }
    Task *task = admission->task;
    uint64_t limit = admission->residency->pool->budget->limit;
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
        Block *block = can_use_pool(storage) ? pool_reuse(admission->residency->pool, size) : NULL;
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
        return pool_allocate_image(admission->residency->pool, storage->size, &storage->image);
    return pool_allocate(admission->residency->pool, block_size_for(admission, storage),
                         storage_shares_host(storage) ? storage->host : NULL);
}

/* The budget has the slack for these blocks. */
static Step allocate_missing(const Admission *admission)
{
    Task *task = admission->task;
    Residency *residency = admission->residency;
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
        return task_wait(task, &residency->pool->budget->waiters);
    if (all_ready(admission->storages, admission->count))
        return STEP_DONE;
    /* A block was refused on the spot. The next run recovers from that. */
    task_wake(task);
    return STEP_WAIT;
}

static Step admit_in_turn(const Admission *admission)
{
    Residency *residency = admission->residency;
    if (residency->turn.number != residency->turns.claim.number)
        residency->turn = (AllocationTurn){.number = residency->turns.claim.number};
    for (size_t i = 0; i < admission->count; i++) {
        Storage *storage = admission->storages[i];
        storage->turn = residency->turn.number;
        if (must_shrink(admission, storage))
            TRY(spill(residency, storage, admission->task));
    }
    TRY(recover_from_refusal(admission));
    TRY(make_room(admission, reuse_cached(admission)));
    residency->turns.needed_bytes = 0;
    return allocate_missing(admission);
}

/* Whether new blocks are all that it takes. Spilling and recovering need the turn. */
static bool only_lacks_blocks(const Admission *admission)
{
    for (size_t i = 0; i < admission->count; i++) {
        const Storage *storage = admission->storages[i];
        if (must_shrink(admission, storage) ||
            (storage->block && storage->block->state == BLOCK_FAILED))
            return false;
    }
    return true;
}

static Step admit(Admission *admission)
{
    Task *task = admission->task;
    Account *account = admission->account;
    Turns *turns = &admission->residency->turns;
    TRY(plan(admission));
    if (turns->holder.task != task) {
        uint64_t missing = reuse_cached(admission);
        if (all_ready(admission->storages, admission->count))
            return STEP_DONE;
        if (account->returning >= max_u64(2 * missing, RETURNING_BYTES_MIN))
            return task_wait(task, &account->waiters);
        bool can_pass = only_lacks_blocks(admission);
        if (turns->holder.task && can_pass && (!missing || turns_pass(turns, missing)))
            return allocate_missing(admission);
        TRY(turns_take(turns, task, can_pass ? missing : 0));
    }
    return admit_in_turn(admission);
}

Step residency_admit(Residency *residency, Task *task, Account *account, Storage *const *storages,
                     size_t count)
{
    Step step = all_ready(storages, count)
                    ? STEP_DONE
                    : admit(&(Admission){residency, task, account, storages, count, false});
    if (step != STEP_WAIT)
        turns_leave(&residency->turns, task);
    for (size_t i = 0; step == STEP_DONE && i < count; i++)
        storage_touch(storages[i]);
    return step;
}
