/* Copies an array to or from a ring of slots, chunk by chunk, on several threads if it is large.
 *
 * The caller says how many chunks may be copied so far. Every thread then claims the next small
 * piece within those and copies it, so that all of them work on the chunk that is needed first.
 *
 * One core copies far more slowly than a GPU's link. The helper threads last for one transfer, so
 * an idle client has none and a fork finds no pool to repair. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

#define COPIER_SLOTS 8
#define COPIER_HELPERS_MAX 15

/* Chunk n of the array has `slot_bytes`, unless it is the last, and uses slot n % COPIER_SLOTS. */
typedef struct {
    char *array, *ring;
    uint64_t bytes, slot_bytes;
    bool into_ring;
} CopyJob;

typedef struct {
    CopyJob job;
    uint64_t chunks;
    pthread_t helpers[COPIER_HELPERS_MAX];
    unsigned helper_count;

    pthread_mutex_t lock; /* over all that follows */
    pthread_cond_t more_allowed, piece_done;
    uint64_t claimed, allowed;      /* bytes from the start of the array */
    unsigned copying[COPIER_SLOTS]; /* pieces claimed and not yet done */
    bool stopping;
} Copier;

/* Cannot fail: without helpers, the calling thread does all the work. */
void copier_init(Copier *copier, CopyJob job);
void copier_deinit(Copier *copier);

/* The first `chunks` chunks may be copied. A chunk's predecessor in its slot must be finished. */
void copier_allow(Copier *copier, uint64_t chunks);
/* Joins in until this chunk, which must be allowed, is copied. Chunks are finished in order. */
void copier_finish(Copier *copier, uint64_t chunk);
