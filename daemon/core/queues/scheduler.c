#include "daemon/core/queues/scheduler.h"

void scheduler_init(Scheduler *scheduler, Queues *queues)
{
    *scheduler = (Scheduler){.queues = queues};
    fine_timer_init(&scheduler->timer, queues->runtime->loop);
    queues->policy.has_sticky_queues = device_has_quirk(queues->runtime->info, QUIRK_STICKY_QUEUES);
    scheduler_on_new_settings(scheduler);
}

void scheduler_on_new_settings(Scheduler *scheduler)
{
    const Runtime *runtime = scheduler->queues->runtime;
    scheduler->queues->policy.user_weight =
        user_weights_find(&runtime->settings.user_weights, runtime->identity.uid);
}

static void read_board(Scheduler *scheduler)
{
    Policy *policy = &scheduler->queues->policy;
    if (scheduler->read_ns != policy->now_ns)
        policy->peers = board_read(&scheduler->board, policy->now_ns);
    scheduler->read_ns = policy->now_ns;
}

Step scheduler_admit(Scheduler *scheduler, Queue *queue, Task *task, uint32_t width)
{
    Policy *policy = &scheduler->queues->policy;
    if (scheduler->openings)
        return STEP_DONE;
    read_board(scheduler);
    queue_follow_priority(queue);
    return policy_ask(policy, &queue->flow, width)
               ? STEP_DONE
               : task_explain_wait(task, WAIT_DEVICE, task_wait(task, &queue->held));
}

void scheduler_open(Scheduler *scheduler)
{
    scheduler->openings++;
    LIST_EACH (Flow, flow, &scheduler->queues->policy.flows, link)
        tasks_wake(&CONTAINER_OF(flow, Queue, flow)->held);
}

void scheduler_close(Scheduler *scheduler)
{
    scheduler->openings--;
}

bool scheduler_has_company(const Scheduler *scheduler)
{
    return policy_has_company(&scheduler->queues->policy);
}

void scheduler_begin_turn(Scheduler *scheduler)
{
    Policy *policy = &scheduler->queues->policy;
    policy_advance(policy, scheduler->queues->runtime->now_ns);
    if (!list_is_empty(&policy->flows))
        read_board(scheduler);
}

void scheduler_wake_admitted(Scheduler *scheduler)
{
    Policy *policy = &scheduler->queues->policy;
    if (!policy->waiting_flows)
        return;
    LIST_EACH (Flow, flow, &policy->flows, link)
        if (flow->is_waiting && policy_would_admit(policy, flow))
            tasks_wake(&CONTAINER_OF(flow, Queue, flow)->held);
}

/* A task that was woken has run by now. If it has not come back, it has failed, been dropped or
 * found something else to wait for, and nobody should yield to it any more. */
static bool withdraw_absent(Policy *policy)
{
    uint32_t before = policy->waiting_flows;
    LIST_EACH (Flow, flow, &policy->flows, link) {
        Queue *queue = CONTAINER_OF(flow, Queue, flow);
        if (flow->is_waiting && list_is_empty(&queue->held))
            policy_withdraw(policy, flow);
    }
    return policy->waiting_flows != before;
}

void scheduler_end_turn(Scheduler *scheduler, bool will_sleep)
{
    Policy *policy = &scheduler->queues->policy;
    bool has_changed = policy->waiting_flows && withdraw_absent(policy);
    bool is_active = !list_is_empty(&policy->flows);
    if (is_active || scheduler->was_active) {
        Standing standing = policy_standing(policy);
        board_post(&scheduler->board, &standing);
    }
    scheduler->was_active = is_active;

    /* What ran in this turn may have cleared the way for another. */
    if (will_sleep || has_changed)
        scheduler_wake_admitted(scheduler);
    uint64_t check_ns = will_sleep ? policy_next_check_ns(policy) : 0;
    if (check_ns)
        fine_timer_start(&scheduler->timer, check_ns);
}
