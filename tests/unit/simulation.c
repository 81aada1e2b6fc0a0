#include "tests/unit/simulation.h"

#include "proto/checked.h"
#include "tests/unit/support.h"

#define START_NS (10 * NS_PER_SECOND)

size_t simulation_add_worker(Simulation *simulation, uint32_t uid, uint32_t user_weight)
{
    SimulatedWorker *worker = &simulation->workers[simulation->worker_count];
    worker->uid = uid;
    policy_init(&worker->policy, user_weight);
    simulation->now_ns = max_u64(simulation->now_ns, START_NS);
    return simulation->worker_count++;
}

SimulatedQueue *simulation_add_queue(Simulation *simulation, size_t worker, uint64_t duration_ns)
{
    SimulatedQueue *queue = &simulation->queues[simulation->queue_count++];
    *queue = (SimulatedQueue){.worker = worker,
                              .weight = 4,
                              .burst = 1,
                              .width = WIDTH_FULL,
                              .duration_ns = duration_ns,
                              .wanted_ns = simulation->now_ns,
                              .last_finished_ns = simulation->now_ns};
    flow_init(&queue->flow);
    simulation->workers[worker].wake_ns = simulation->now_ns;
    return queue;
}

static SimulatedCommand *head_of(SimulatedQueue *queue)
{
    return queue->finished < queue->enqueued ? &queue->commands[queue->finished % SIMULATED_DEPTH]
                                             : NULL;
}

static bool is_blocked(const SimulatedCommand *command)
{
    return command->awaited && command->awaited->finished < command->awaited_count;
}

static bool wants_more(const Simulation *simulation, const SimulatedQueue *queue)
{
    if (queue->pause_ns && queue->enqueued % queue->burst == 0)
        return queue->finished == queue->enqueued && simulation->now_ns >= queue->wanted_ns;
    return queue->enqueued - queue->finished < SIMULATED_DEPTH;
}

static void enqueue(Simulation *simulation, Policy *policy, SimulatedQueue *queue)
{
    SimulatedCommand *command = &queue->commands[queue->enqueued++ % SIMULATED_DEPTH];
    uint64_t estimate_ns = queue->finished ? queue->duration_ns : UNKNOWN_DURATION_NS;
    *command = (SimulatedCommand){.number = queue->enqueued,
                                  .order = ++simulation->last_order,
                                  .left_ns = queue->duration_ns,
                                  .cost = {estimate_ns, queue->width},
                                  .awaited = queue->follows,
                                  .awaited_count = queue->follows ? queue->follows->enqueued : 0};
    policy_submit(policy, &queue->flow, command->cost);
    queue->flow.head.is_blocked = is_blocked(head_of(queue));
    queue->deepest = max_u64(queue->deepest, queue->enqueued - queue->finished);
}

static void retire(Simulation *simulation, Policy *policy, SimulatedQueue *queue)
{
    uint64_t now_ns = simulation->now_ns;
    assert_int_equal(head_of(queue)->number, queue->finished + 1);
    queue->finished++;
    SimulatedCommand *next = head_of(queue);
    if (next)
        next->order = ++simulation->last_order;
    policy_finish(policy, &queue->flow, next ? next->cost : (Cost){0});
    queue->used_ns += queue->duration_ns;
    queue->longest_gap_ns = max_u64(queue->longest_gap_ns, now_ns - queue->last_finished_ns);
    queue->last_finished_ns = now_ns;
    if (queue->pause_ns && queue->finished % queue->burst == 0) {
        queue->longest_response_ns = max_u64(queue->longest_response_ns, now_ns - queue->wanted_ns);
        queue->wanted_ns = now_ns + queue->pause_ns;
    }
    if (queue->reconnects) {
        policy_depart(policy, &queue->share);
        queue->flow.share = NULL;
    }
}

static void read_board(Simulation *simulation, SimulatedWorker *worker)
{
    Standing sum = {0};
    for (const SimulatedWorker *other = simulation->workers;
         other < simulation->workers + simulation->worker_count; other++)
        if (other != worker)
            standing_add(&sum, &other->posted, other->uid == worker->uid, simulation->now_ns);
    if (simulation->intruder) {
        Standing lie = *simulation->intruder;
        lie.active_ns = simulation->now_ns;
        standing_add(&sum, &lie, true, simulation->now_ns);
    }
    worker->policy.peers = sum;
}

/* Lets each queue enqueue what it may, and returns whether any did. */
static bool serve_queues(Simulation *simulation, size_t index)
{
    Policy *policy = &simulation->workers[index].policy;
    uint64_t before = simulation->last_order;
    for (SimulatedQueue *queue = simulation->queues;
         queue < simulation->queues + simulation->queue_count; queue++) {
        if (queue->worker != index)
            continue;
        if (!queue->flow.share) {
            queue->share = (Share){.weight = queue->weight, .times = &queue->times};
            policy_move(policy, &queue->flow, &queue->share);
        }
        while (wants_more(simulation, queue) && policy_ask(policy, &queue->flow, queue->width))
            enqueue(simulation, policy, queue);
    }
    return simulation->last_order != before;
}

static void take_turn(Simulation *simulation, size_t index)
{
    SimulatedWorker *worker = &simulation->workers[index];
    Policy *policy = &worker->policy;
    SimulatedQueue *end = simulation->queues + simulation->queue_count;
    policy_advance(policy, simulation->now_ns);
    read_board(simulation, worker);
    for (SimulatedQueue *queue = simulation->queues; queue < end; queue++)
        if (queue->worker == index && head_of(queue) && !head_of(queue)->left_ns)
            retire(simulation, policy, queue);
    for (SimulatedQueue *queue = simulation->queues; queue < end; queue++)
        if (queue->worker == index && head_of(queue))
            queue->flow.head.is_blocked = is_blocked(head_of(queue));
    while (serve_queues(simulation, index))
        continue;

    worker->posted = policy_standing(policy);
    uint64_t check_ns = policy_next_check_ns(policy);
    worker->wake_ns = check_ns ? simulation->now_ns + check_ns : UINT64_MAX;
    for (const SimulatedQueue *queue = simulation->queues; queue < end; queue++)
        if (queue->worker == index && queue->pause_ns && queue->wanted_ns > simulation->now_ns)
            worker->wake_ns = min_u64(worker->wake_ns, queue->wanted_ns);
}

/* Fills `running` with the queues whose oldest commands are on the device, and returns how many. */
static size_t find_running(Simulation *simulation, SimulatedQueue **running)
{
    size_t count = 0;
    for (uint64_t filled = 0, after = 0; filled < WIDTH_FULL;) {
        SimulatedQueue *next = NULL;
        for (SimulatedQueue *queue = simulation->queues;
             queue < simulation->queues + simulation->queue_count; queue++) {
            const SimulatedCommand *head = head_of(queue);
            if (head && !is_blocked(head) && head->order > after &&
                (!next || head->order < head_of(next)->order))
                next = queue;
        }
        if (!next)
            break;
        running[count++] = next;
        after = head_of(next)->order;
        filled += next->width;
    }
    return count;
}

void simulation_run(Simulation *simulation, uint64_t duration_ns)
{
    for (uint64_t end_ns = simulation->now_ns + duration_ns; simulation->now_ns < end_ns;) {
        SimulatedQueue *running[SIMULATED_QUEUES];
        size_t count = find_running(simulation, running);
        uint64_t step_ns = end_ns - simulation->now_ns;
        for (size_t i = 0; i < count; i++)
            step_ns = min_u64(step_ns, head_of(running[i])->left_ns);
        for (size_t i = 0; i < simulation->worker_count; i++)
            step_ns = min_u64(step_ns, simulation->workers[i].wake_ns - simulation->now_ns);

        simulation->now_ns += step_ns;
        simulation->busy_ns += count ? step_ns : 0;
        for (size_t i = 0; i < count; i++)
            if ((head_of(running[i])->left_ns -= step_ns) == 0)
                simulation->workers[running[i]->worker].wake_ns = simulation->now_ns;
        for (size_t i = 0; i < simulation->worker_count; i++)
            if (simulation->workers[i].wake_ns == simulation->now_ns)
                take_turn(simulation, i);
    }
    for (SimulatedQueue *queue = simulation->queues;
         queue < simulation->queues + simulation->queue_count; queue++)
        queue->longest_gap_ns =
            max_u64(queue->longest_gap_ns, simulation->now_ns - queue->last_finished_ns);
}
