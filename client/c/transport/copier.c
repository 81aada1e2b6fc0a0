#include "client/c/transport/copier.h"

#include <signal.h>
#include <string.h>

#include "client/c/base/host.h"
#include "proto/checked.h"
#include "proto/wire.h"

#define PIECE_BYTES KIB(512)
/* Starting a thread takes about as long as copying a tenth of this. */
#define BYTES_PER_THREAD MIB(4)
#define USUAL_THREADS_MAX 8

/* Called with the lock, which it gives up while it copies. */
static void copy_piece(Copier *copier)
{
    const CopyJob *job = &copier->job;
    uint64_t start = copier->claimed, within = start % job->slot_bytes;
    uint64_t slot = start / job->slot_bytes % COPIER_SLOTS;
    uint64_t bytes = min_u64(min_u64(PIECE_BYTES, job->slot_bytes - within), job->bytes - start);
    copier->claimed += bytes;
    copier->copying[slot]++;
    pthread_mutex_unlock(&copier->lock);

    char *in_array = job->array + start, *in_ring = job->ring + slot * job->slot_bytes + within;
    memcpy(job->into_ring ? in_ring : in_array, job->into_ring ? in_array : in_ring, bytes);

    pthread_mutex_lock(&copier->lock);
    if (--copier->copying[slot] == 0)
        pthread_cond_signal(&copier->piece_done);
}

static void *help(void *context)
{
    Copier *copier = context;
    pthread_mutex_lock(&copier->lock);
    while (!copier->stopping && copier->claimed < copier->job.bytes) {
        if (copier->claimed < copier->allowed)
            copy_piece(copier);
        else
            pthread_cond_wait(&copier->more_allowed, &copier->lock);
    }
    pthread_mutex_unlock(&copier->lock);
    return NULL;
}

static void start_helpers(Copier *copier, uint64_t count)
{
    /* The caller's handlers must not run on these threads, except for a fault in the caller's own
     * array, which would kill the process outright if it were blocked. */
    sigset_t blocked, before;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGSEGV);
    sigdelset(&blocked, SIGBUS);
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
    while (copier->helper_count < count &&
           pthread_create(&copier->helpers[copier->helper_count], NULL, help, copier) == 0)
        copier->helper_count++;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void copier_init(Copier *copier, CopyJob job)
{
    *copier = (Copier){.job = job,
                       .chunks = round_up(job.bytes, job.slot_bytes) / job.slot_bytes,
                       .lock = PTHREAD_MUTEX_INITIALIZER,
                       .more_allowed = PTHREAD_COND_INITIALIZER,
                       .piece_done = PTHREAD_COND_INITIALIZER};
    uint64_t threads = job.bytes / BYTES_PER_THREAD;
    if (threads < 2)
        return;
    uint64_t usual = min_u64(host_cores() / 2, USUAL_THREADS_MAX);
    threads = min_u64(threads, host_setting("CLMUX_COPY_THREADS", usual, COPIER_HELPERS_MAX + 1));
    if (threads > 1)
        start_helpers(copier, threads - 1);
}

void copier_deinit(Copier *copier)
{
    pthread_mutex_lock(&copier->lock);
    copier->stopping = true;
    pthread_mutex_unlock(&copier->lock);
    pthread_cond_broadcast(&copier->more_allowed);
    for (unsigned i = 0; i < copier->helper_count; i++)
        pthread_join(copier->helpers[i], NULL);
    pthread_cond_destroy(&copier->more_allowed);
    pthread_cond_destroy(&copier->piece_done);
    pthread_mutex_destroy(&copier->lock);
}

static uint64_t end_of(const Copier *copier, uint64_t chunks)
{
    return min_u64(chunks * copier->job.slot_bytes, copier->job.bytes);
}

void copier_allow(Copier *copier, uint64_t chunks)
{
    pthread_mutex_lock(&copier->lock);
    copier->allowed = end_of(copier, chunks);
    pthread_mutex_unlock(&copier->lock);
    pthread_cond_broadcast(&copier->more_allowed);
}

void copier_finish(Copier *copier, uint64_t chunk)
{
    uint64_t end = end_of(copier, chunk + 1);
    pthread_mutex_lock(&copier->lock);
    while (copier->claimed < end || copier->copying[chunk % COPIER_SLOTS]) {
        if (copier->claimed < copier->allowed)
            copy_piece(copier);
        else
            pthread_cond_wait(&copier->piece_done, &copier->lock);
    }
    pthread_mutex_unlock(&copier->lock);
}
