#include "tests/bench/measures.h"

#include "tests/bench/bench.h"

/* A cost counts as flat if a hundred times the load raises it by no more than this. */
#define FLAT 1.5

#define DIRECT "Against direct OpenCL"
#define DRIVER "Unmodified OpenCL programs"
#define SHARING "Sharing"
#define HAND_OVER "Hand-over"
#define SCALE "Beside others, and at scale"

/* A row is its title, its baseline, its unit, its goal, and the targets for a CPU and a GPU. */
/* clang-format off */
const Measure measures[] = {
    {"round-trip", DIRECT, measure_round_trip, {
        {"Small dispatch, waited for", "launch + clFinish",
         SHOW_SECONDS, COST_AT_MOST, 2, 1.2}}},
    {"pipelined", DIRECT, measure_pipelined, {
        {"Pipelined small dispatches", "direct",
         SHOW_PER_SECOND, BENEFIT_AT_LEAST, 0.6, 0.92}}},
    {"pause", DIRECT, measure_pauses, {
        {"Dispatch after a pause of 3 ms", "launch + clFinish",
         SHOW_SECONDS, COST_AT_MOST, NO_TARGET, 1.2},
        {"Dispatch after a pause of 30 ms", "launch + clFinish",
         SHOW_SECONDS, COST_AT_MOST, NO_TARGET, 1.2}}},
    {"transfer-shared", DIRECT, measure_shared_transfers, {
        {"256 MiB up, shared memory", "direct, pinned",
         SHOW_BYTES_PER_SECOND, BENEFIT_AT_LEAST, 0.9, 0.97},
        {"256 MiB down, shared memory", "direct, pinned",
         SHOW_BYTES_PER_SECOND, BENEFIT_AT_LEAST, 0.9, 0.97}}},
    {"transfer-array", DIRECT, measure_array_transfers, {
        {"256 MiB up, ordinary array", "one call, one thread",
         SHOW_BYTES_PER_SECOND, BENEFIT_AT_LEAST, 0.5, 1.2},
        {"256 MiB down, ordinary array", "one call, one thread",
         SHOW_BYTES_PER_SECOND, BENEFIT_AT_LEAST, 0.5, 1.2}}},
    {"transfer-inline", DIRECT, measure_inline_transfers, {
        {"16 MiB up, inline", "a bare socket",
         SHOW_BYTES_PER_SECOND, BENEFIT_AT_LEAST, 0.6, 0.6},
        {"16 MiB down, inline", "a bare socket",
         SHOW_BYTES_PER_SECOND, BENEFIT_AT_LEAST, 0.6, 0.6}}},
    {"long-kernel", DIRECT, measure_long_kernel, {
        {"A kernel of 1 ms", "direct",
         SHOW_SECONDS, COST_AT_MOST, 1.05, 1.03}}},
    {"first-result", DIRECT, measure_first_result, {
        {"Connect to first result", "a new context, warm cache",
         SHOW_SECONDS, BENEFIT_AT_LEAST, 50, 100}}},
    {"allocation", DIRECT, measure_allocation, {
        {"Create, fill and free 64 MiB", "clCreateBuffer each time",
         SHOW_SECONDS, BENEFIT_AT_LEAST, 5, 2.5}}},
    {"processes", DIRECT, measure_total_rate, {
        {"8 processes of 50 us jobs", "a context each",
         SHOW_PER_SECOND, BENEFIT_AT_LEAST, 0.8, 12}}},
    {"memory", DIRECT, measure_memory, {
        {"Memory of 16 clients and daemon", "a context each",
         SHOW_BYTES, BENEFIT_AT_LEAST, 3, 8}}},
    {"neighbours", SCALE, measure_neighbours, {
        {"p99 round trip beside uploads", "clmux, alone",
         SHOW_SECONDS, TAIL_AT_MOST, NO_TARGET, 5},
        {"p99 round trip beside compiles", "clmux, alone",
         SHOW_SECONDS, TAIL_AT_MOST, NO_TARGET, 5}}},
    {"sharing-worker", SHARING, measure_pipelines_in_one_worker, {
        {"p99 small job beside 4 pipelines", "one of their kernels, alone",
         SHOW_SECONDS, TAIL_IN_MEDIANS_AT_MOST, 2.5, 2.5},
        {"Their total rate", "direct, in one context",
         SHOW_PER_SECOND, BENEFIT_AT_LEAST, NO_TARGET, NO_TARGET}}},
    {"sharing-isolated", SHARING, measure_pipelines_in_other_workers, {
        {"p99 beside 4 isolated pipelines", "one of their kernels, alone",
         SHOW_SECONDS, TAIL_IN_MEDIANS_AT_MOST, 3.5, 3.5},
        {"Their total rate, isolated", "direct, in one context",
         SHOW_PER_SECOND, BENEFIT_AT_LEAST, NO_TARGET, NO_TARGET}}},
    {"sharing-narrow", SHARING, measure_narrow_pipelines, {
        {"p99 beside 4 narrow pipelines", "one of their kernels, alone",
         SHOW_SECONDS, TAIL_IN_MEDIANS_AT_MOST, 2.5, 2.5},
        {"Their total rate, narrow", "direct, in one context",
         SHOW_PER_SECOND, BENEFIT_AT_LEAST, NO_TARGET, NO_TARGET}}},
    {"sharing-lengths", SHARING, measure_equal_shares, {
        {"Device time with 0.2 ms kernels", "a neighbour with 5 ms kernels",
         SHOW_FRACTION, RATIO_NEAR, 1, 1}}},
    {"sharing-weights", SHARING, measure_weights, {
        {"Device time with weight 3", "another user with weight 1",
         SHOW_FRACTION, RATIO_NEAR, 3, 3}}},
    {"many-clients", SCALE, measure_many_clients, {
        {"Round trip among 1,000 clients", "clmux, 10 clients",
         SHOW_SECONDS, COST_AT_MOST, FLAT, FLAT},
        {"Disconnect among 1,000 clients", "clmux, 10 clients",
         SHOW_SECONDS, COST_AT_MOST, FLAT, FLAT}}},
    {"many-buffers", SCALE, measure_many_buffers, {
        {"Round trip among 100,000 buffers", "clmux, 1,000 buffers",
         SHOW_SECONDS, COST_AT_MOST, FLAT, FLAT},
        {"Pipelined among 100,000 buffers", "clmux, 1,000 buffers",
         SHOW_SECONDS, COST_AT_MOST, FLAT, FLAT}}},
    {"upgrade", HAND_OVER, measure_upgrade, {
        {"Longest gap in an upgrade", "one second",
         SHOW_SECONDS, COST_AT_MOST, NO_TARGET, 1},
        {"The same gap", "the daemon's own pause_seconds",
         SHOW_SECONDS, COST_AT_MOST, NO_TARGET, NO_TARGET}}},
    {"opencl-launch", DRIVER, measure_driver_launches, {
        {"OpenCL: launch and clFinish", "the same program, direct",
         SHOW_SECONDS, COST_AT_MOST, 2, 1.2},
        {"OpenCL: pipelined launches", "the same program, direct",
         SHOW_PER_SECOND, BENEFIT_AT_LEAST, NO_TARGET, 0.92}}},
    {"opencl-pause", DRIVER, measure_driver_pauses, {
        {"OpenCL: after a pause of 3 ms", "the same program, direct",
         SHOW_SECONDS, COST_AT_MOST, NO_TARGET, 1.2},
        {"OpenCL: after a pause of 30 ms", "the same program, direct",
         SHOW_SECONDS, COST_AT_MOST, NO_TARGET, 1.2}}},
    {"opencl-transfer", DRIVER, measure_driver_transfers, {
        {"OpenCL: write 256 MiB of an array", "the same program, direct",
         SHOW_BYTES_PER_SECOND, BENEFIT_AT_LEAST, NO_TARGET, 2},
        {"OpenCL: read 256 MiB to an array", "the same program, direct",
         SHOW_BYTES_PER_SECOND, BENEFIT_AT_LEAST, NO_TARGET, 2}}},
    {"opencl-start", DRIVER, measure_driver_start, {
        {"OpenCL: start to first result", "the same program, direct",
         SHOW_SECONDS, BENEFIT_AT_LEAST, 10, 30}}},
    {"opencl-processes", DRIVER, measure_driver_total_rate, {
        {"OpenCL: 8 processes of 50 us jobs", "the same program, direct",
         SHOW_PER_SECOND, BENEFIT_AT_LEAST, NO_TARGET, 12}}},
};
/* clang-format on */

const size_t measure_count = COUNT_OF(measures);
