/* A measure is a function that starts what it needs and prints its rows. */
#pragma once

#include "tests/bench/report.h"

typedef struct {
    const char *name;
    const char *table; /* of docs/performance.md */
    void (*run)(const Row *rows);
    Row rows[2];
} Measure;

extern const Measure measures[];
extern const size_t measure_count;

/* measure_dispatch.c */
void measure_round_trip(const Row *rows);
void measure_pipelined(const Row *rows);
void measure_pauses(const Row *rows);
void measure_long_kernel(const Row *rows);

/* measure_transfers.c */
void measure_shared_transfers(const Row *rows);
void measure_array_transfers(const Row *rows);
void measure_inline_transfers(const Row *rows);

/* measure_driver.c */
void measure_driver_launches(const Row *rows);
void measure_driver_pauses(const Row *rows);
void measure_driver_transfers(const Row *rows);

/* measure_allocation.c */
void measure_allocation(const Row *rows);

/* measure_processes.c */
void measure_first_result(const Row *rows);
void measure_total_rate(const Row *rows);
void measure_driver_start(const Row *rows);
void measure_driver_total_rate(const Row *rows);
void measure_neighbours(const Row *rows);

/* measure_sharing.c */
void measure_pipelines_in_one_worker(const Row *rows);
void measure_pipelines_in_other_workers(const Row *rows);
void measure_narrow_pipelines(const Row *rows);
void measure_equal_shares(const Row *rows);
void measure_weights(const Row *rows);

/* measure_memory.c */
void measure_memory(const Row *rows);

/* measure_scaling.c */
void measure_many_clients(const Row *rows);
void measure_many_buffers(const Row *rows);

/* measure_upgrade.c */
void measure_upgrade(const Row *rows);
