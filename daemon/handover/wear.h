/* Notices that a worker has become worse than a new one would be.
 *
 * Some drivers never unload what they have compiled, or leave its files behind. And the sandbox
 * allows only the folders that were there when the worker started, so one that is deleted cannot be
 * made again. */
#pragma once

#include "daemon/core/engine.h"

typedef struct {
    Engine *engine;
    uint64_t started_ns;
    int cache; /* the folder, or -1 if there was none to begin with */

    /* Adding up the scratch files can take a while, so a job does it. */
    Job job;
    bool is_measuring;
    uint64_t due_ns;
    uint64_t measured_bytes, measuring_ns; /* what the job found, and how long that took */
    uint64_t scratch_bytes;
    uint64_t least_scratch_bytes; /* what live programs need, as far as is known */
} Wear;

void wear_init(Wear *wear, Engine *engine);
/* What is wrong with the worker, or NULL. This makes a few system calls. `has_inherited` says that
 * it has taken another worker's clients. */
const char *wear_find(Wear *wear, bool has_inherited);
