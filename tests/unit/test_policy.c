/* Seeded properties of the scheduling policy, on a simulated clock. */
#include "proto/checked.h"
#include "tests/unit/simulation.h"
#include "tests/unit/support.h"

/* The sanitizers make the simulation several times slower, and need few rounds to see all of it. */
#ifdef __SANITIZE_ADDRESS__
#define SEEDS 3
#else
#define SEEDS 20
#endif
#define MS NS_PER_MS
#define US NS_PER_US

static Simulation world;
static uint64_t seed;

static void start(uint64_t first_seed)
{
    world = (Simulation){0};
    seed = first_seed + 1;
}

static uint64_t between(uint64_t least, uint64_t most)
{
    return least + (random_next(&seed) >> 8) % (most - least + 1);
}

static void expect_near(double actual, double expected, double tolerance, const char *what)
{
    if (actual < expected * (1 - tolerance) || actual > expected * (1 + tolerance))
        fail_msg("%s is %g instead of %g (state %llu)", what, actual, expected,
                 (unsigned long long)seed);
}

TEST(a_lone_client_keeps_the_device_busy_with_little_in_flight)
{
    for (uint64_t duration_ns = 10 * US; duration_ns < NS_PER_SECOND; duration_ns *= 7) {
        start(0);
        const SimulatedQueue *lone =
            simulation_add_queue(&world, simulation_add_worker(&world, 1, 1), duration_ns);
        simulation_run(&world, 1000 * duration_ns);
        assert_int_equal(lone->finished, 1000);
        assert_true(lone->deepest <= 5 || lone->deepest * duration_ns <= 6 * MS);
    }
}

TEST(shares_converge_on_users_weights_and_priorities)
{
    for (uint64_t round = 0; round < SEEDS; round++) {
        start(round);
        uint64_t users = between(1, 3), user_weights[3], all_users = 0, all_own[3] = {0};
        for (uint32_t uid = 0; uid < users; uid++) {
            all_users += user_weights[uid] = between(1, 3);
            for (uint64_t workers = between(1, 2); workers; workers--) {
                size_t worker = simulation_add_worker(&world, uid, (uint32_t)user_weights[uid]);
                for (uint64_t clients = between(1, 3); clients; clients--) {
                    SimulatedQueue *queue =
                        simulation_add_queue(&world, worker, between(2, 50) * 100 * US);
                    all_own[uid] += queue->weight = between(0, 1) ? 4 : 16;
                }
            }
        }
        simulation_run(&world, 10 * NS_PER_SECOND);
        expect_near((double)world.busy_ns, 10 * NS_PER_SECOND, 0.05, "the device's busy time");
        for (const SimulatedQueue *queue = world.queues; queue < world.queues + world.queue_count;
             queue++) {
            uint32_t uid = world.workers[queue->worker].uid;
            double due =
                (double)(user_weights[uid] * queue->weight) / (double)(all_users * all_own[uid]);
            expect_near((double)queue->used_ns / (double)world.busy_ns, due, 0.15, "a share");
        }
    }
}

TEST(kernels_of_any_two_lengths_get_equal_time)
{
    static const uint64_t lengths[] = {20 * US, 200 * US, 5 * MS, 100 * MS};
    for (size_t a = 0; a < COUNT_OF(lengths); a++) {
        for (size_t b = 0; b < a; b++) {
            start(0);
            size_t worker = simulation_add_worker(&world, 1, 1);
            const SimulatedQueue *first = simulation_add_queue(&world, worker, lengths[a]);
            const SimulatedQueue *second = simulation_add_queue(&world, worker, lengths[b]);
            simulation_run(&world, 100 * max_u64(lengths[a], 10 * MS));
            expect_near((double)first->used_ns, (double)second->used_ns, 0.1, "a client's time");
        }
    }
}

TEST(a_client_that_waits_after_each_burst_keeps_its_share)
{
    for (uint64_t burst = 50; burst <= 150; burst += 10) {
        start(0);
        size_t worker = simulation_add_worker(&world, 1, 1);
        const SimulatedQueue *steady = simulation_add_queue(&world, worker, 5 * MS);
        SimulatedQueue *bursty = simulation_add_queue(&world, worker, 200 * US);
        bursty->burst = burst;
        bursty->pause_ns = 50 * US;
        simulation_run(&world, NS_PER_SECOND);
        expect_near((double)bursty->used_ns, (double)steady->used_ns, 0.05, "its time");
    }
}

TEST(a_small_job_waits_for_two_kernels_at_most)
{
    for (uint64_t round = 0; round < SEEDS; round++) {
        start(round);
        bool is_apart = round % 2;
        size_t own = simulation_add_worker(&world, 1, 1);
        for (uint64_t pipelines = between(1, 6); pipelines; pipelines--)
            simulation_add_queue(&world, is_apart ? simulation_add_worker(&world, 1, 1) : own,
                                 2 * MS);
        simulation_run(&world, 100 * MS);
        SimulatedQueue *small = simulation_add_queue(&world, own, 20 * US);
        small->width = 8;
        small->pause_ns = between(10, 3000) * US;
        simulation_run(&world, 20 * MS);
        small->longest_response_ns = 0;
        simulation_run(&world, NS_PER_SECOND);
        assert_in_range(small->longest_response_ns, 1, 5 * MS);
    }
}

TEST(narrow_kernels_are_not_held_back)
{
    start(0);
    size_t workers[] = {simulation_add_worker(&world, 1, 3), simulation_add_worker(&world, 2, 1)};
    for (size_t i = 0; i < 8; i++)
        simulation_add_queue(&world, workers[i % 2], (i + 1) * 250 * US)->width = WIDTH_FULL / 16;
    simulation_run(&world, NS_PER_SECOND);
    for (size_t i = 0; i < 8; i++)
        expect_near((double)world.queues[i].used_ns, NS_PER_SECOND, 0.01, "a client's time");
}

TEST(idling_earns_no_credit)
{
    start(0);
    size_t worker = simulation_add_worker(&world, 1, 1);
    SimulatedQueue *early = simulation_add_queue(&world, worker, MS);
    simulation_run(&world, 10 * NS_PER_SECOND);
    const SimulatedQueue *late =
        simulation_add_queue(&world, simulation_add_worker(&world, 2, 1), MS);
    early->used_ns = 0;
    simulation_run(&world, 200 * MS);
    expect_near((double)late->used_ns, (double)early->used_ns, 0.15, "the late client's time");
}

/* Any mix of lengths, widths, priorities and pauses, with queues that wait for each other. */
TEST(nobody_starves_and_dependencies_never_deadlock)
{
    for (uint64_t round = 0; round < 3 * (uint64_t)SEEDS; round++) {
        start(round);
        for (uint64_t workers = between(1, 3); workers; workers--)
            simulation_add_worker(&world, (uint32_t)between(1, 2), 1);
        for (uint64_t queues = between(2, 16); queues; queues--) {
            SimulatedQueue *queue = simulation_add_queue(&world, between(0, world.worker_count - 1),
                                                         (50 * US) << between(0, 9));
            queue->width = (uint32_t)(WIDTH_FULL >> between(0, 3) * between(0, 1));
            queue->weight = 1U << 2 * between(0, 2);
            queue->pause_ns = between(0, 1) * between(1, 2000) * US;
        }
        for (size_t i = 0; i < world.queue_count; i++) {
            const SimulatedQueue *other = &world.queues[between(0, world.queue_count - 1)];
            if (other != &world.queues[i] && other->worker == world.queues[i].worker)
                world.queues[i].follows = other;
        }
        simulation_run(&world, 12 * NS_PER_SECOND);
        /* The lowest priority gets a 1/500 share here at worst, and its kernel may take 26 ms. */
        for (const SimulatedQueue *queue = world.queues; queue < world.queues + world.queue_count;
             queue++) {
            assert_true(queue->finished >= 2);
            if (queue->weight > 1 && queue->duration_ns < 5 * MS && !queue->follows)
                assert_in_range(queue->longest_gap_ns, 1, 2 * NS_PER_SECOND);
        }
    }
}

TEST(reconnecting_for_each_kernel_gains_nothing)
{
    for (uint32_t uid = 1; uid <= 2; uid++) {
        for (uint64_t loops = 1; loops <= 4; loops *= 2) {
            start(0);
            size_t worker = simulation_add_worker(&world, 1, 1);
            const SimulatedQueue *steady = simulation_add_queue(&world, worker, MS);
            worker = uid == 1 ? worker : simulation_add_worker(&world, uid, 1);
            for (uint64_t i = 0; i < loops; i++) {
                SimulatedQueue *loop = simulation_add_queue(&world, worker, 10 * MS);
                loop->pause_ns = US;
                loop->reconnects = true;
            }
            simulation_run(&world, 5 * NS_PER_SECOND);
            assert_in_range(steady->used_ns, world.busy_ns * 85 / 100 / (uid == 1 ? loops + 1 : 2),
                            world.busy_ns);
        }
    }
}

TEST(a_lying_worker_cannot_stop_another)
{
    for (uint64_t round = 0; round < SEEDS; round++) {
        start(round);
        Standing lie = {
            .virtual_ns = between(0, 3) << 62,
            .weight = UINT32_MAX,
            .width = UINT32_MAX,
            .busy_until_ns = UINT64_MAX,
            .overlong_ns = UINT64_MAX,
        };
        lie.claims[round % WAIT_LIST_COUNT] = (Claim){true, true, UINT16_MAX, between(0, 3) << 62};
        world.intruder = &lie;
        const SimulatedQueue *victim =
            simulation_add_queue(&world, simulation_add_worker(&world, 1, 1), MS);
        simulation_run(&world, 2 * NS_PER_SECOND);
        assert_in_range(victim->longest_gap_ns, 1, 300 * MS);
    }
}

/* Two clients of one worker, for tests that say themselves when each batch finishes. */
typedef struct {
    Policy policy;
    DeviceTimes times[2];
    Share shares[2];
    Flow flows[2];
} Pair;

static void pair_init(Pair *pair)
{
    *pair = (Pair){0};
    policy_init(&pair->policy, 1);
    policy_advance(&pair->policy, NS_PER_SECOND);
    for (size_t i = 0; i < 2; i++) {
        pair->shares[i] = (Share){.weight = 1, .times = &pair->times[i]};
        flow_init(&pair->flows[i]);
        policy_move(&pair->policy, &pair->flows[i], &pair->shares[i]);
    }
}

TEST(batches_that_a_late_loop_finds_finished_together_keep_their_lengths)
{
    const Cost cost = {2 * MS, WIDTH_FULL};
    Pair pair;
    pair_init(&pair);
    for (size_t i = 0; i < 4; i++)
        policy_submit(&pair.policy, &pair.flows[i % 2], cost);

    policy_advance(&pair.policy, NS_PER_SECOND + 8 * MS);
    for (size_t i = 0; i < 2; i++) {
        policy_finish(&pair.policy, &pair.flows[i], cost);
        assert_int_equal(policy_finish(&pair.policy, &pair.flows[i], (Cost){0}), 2 * MS);
    }
    assert_in_range(pair.times[0].running_ns, 4 * MS, 8 * MS);
    assert_int_equal(pair.times[1].running_ns, 4 * MS);
}

TEST(a_kernel_that_is_overtaken_does_not_pay_for_the_other)
{
    Pair pair;
    pair_init(&pair);
    policy_submit(&pair.policy, &pair.flows[0], (Cost){200 * US, WIDTH_FULL});
    policy_submit(&pair.policy, &pair.flows[1], (Cost){5 * MS, WIDTH_FULL});

    policy_advance(&pair.policy, NS_PER_SECOND + 5 * MS);
    assert_int_equal(policy_finish(&pair.policy, &pair.flows[1], (Cost){0}), 5 * MS);
    policy_advance(&pair.policy, NS_PER_SECOND + 5 * MS + 200 * US);
    assert_int_equal(policy_finish(&pair.policy, &pair.flows[0], (Cost){0}), 200 * US);
    assert_int_equal(pair.times[0].waiting_ns, 5 * MS);
    assert_int_equal(pair.shares[0].virtual_ns, 200 * US);
}

TEST(the_drivers_own_time_replaces_the_estimate)
{
    for (uint64_t measured_ns = 10 * US; measured_ns <= 10 * MS; measured_ns *= 10) {
        Pair pair;
        pair_init(&pair);
        policy_submit(&pair.policy, &pair.flows[0], (Cost){MS, WIDTH_FULL});
        policy_advance(&pair.policy, NS_PER_SECOND + 4 * MS);
        policy_measure(&pair.policy, &pair.flows[0], measured_ns);
        assert_int_equal(policy_finish(&pair.policy, &pair.flows[0], (Cost){0}), measured_ns);
        assert_int_equal(pair.times[0].running_ns, measured_ns);
        assert_int_equal(pair.shares[0].virtual_ns, measured_ns);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_lone_client_keeps_the_device_busy_with_little_in_flight),
        cmocka_unit_test(shares_converge_on_users_weights_and_priorities),
        cmocka_unit_test(kernels_of_any_two_lengths_get_equal_time),
        cmocka_unit_test(a_client_that_waits_after_each_burst_keeps_its_share),
        cmocka_unit_test(a_small_job_waits_for_two_kernels_at_most),
        cmocka_unit_test(narrow_kernels_are_not_held_back),
        cmocka_unit_test(idling_earns_no_credit),
        cmocka_unit_test(nobody_starves_and_dependencies_never_deadlock),
        cmocka_unit_test(reconnecting_for_each_kernel_gains_nothing),
        cmocka_unit_test(a_lying_worker_cannot_stop_another),
        cmocka_unit_test(batches_that_a_late_loop_finds_finished_together_keep_their_lengths),
        cmocka_unit_test(a_kernel_that_is_overtaken_does_not_pay_for_the_other),
        cmocka_unit_test(the_drivers_own_time_replaces_the_estimate),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
