#include "client/icd/core/threads.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <time.h>

#include "client/c/base/host.h"

#define NS_PER_SECOND 1000000000
/* A thread stays this long for another job, since starting one costs more than waking one. */
#define LINGER_NS NS_PER_SECOND

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER, job_added = PTHREAD_COND_INITIALIZER;
static STAILQ_HEAD(, Job) jobs = STAILQ_HEAD_INITIALIZER(jobs);
static unsigned spare_threads; /* those without a job, less the jobs that wait for one */

void driver_lock(void)
{
    pthread_mutex_lock(&lock);
}

void driver_unlock(void)
{
    pthread_mutex_unlock(&lock);
}

/* A child has none of its parent's other threads, though the condition variables remember them. */
static void enter_child(void)
{
    pthread_cond_init(&changed, NULL);
    pthread_cond_init(&job_added, NULL);
    STAILQ_INIT(&jobs);
    spare_threads = 0;
    driver_unlock();
}

/* Holding the lock across a fork gives the child a consistent state. */
__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(driver_lock, driver_unlock, enter_child);
}

/* False if the time ran out. */
static bool wait_for(pthread_cond_t *condition, uint64_t nanoseconds)
{
    uint64_t end = host_now_ns() + nanoseconds;
    struct timespec deadline = {(time_t)(end / NS_PER_SECOND), (long)(end % NS_PER_SECOND)};
    return pthread_cond_clockwait(condition, &lock, CLOCK_MONOTONIC, &deadline) != ETIMEDOUT;
}

void driver_wait(void)
{
    /* NOLINTNEXTLINE(bugprone-spuriously-wake-up-functions,cert-con*): the callers loop. */
    pthread_cond_wait(&changed, &lock);
}

void driver_wait_for(uint64_t nanoseconds)
{
    wait_for(&changed, nanoseconds);
}

void driver_announce(void)
{
    pthread_cond_broadcast(&changed);
}

static void *serve(void *unused)
{
    (void)unused;
    pthread_setname_np(pthread_self(), "clmux-opencl");
    driver_lock();
    while (!STAILQ_EMPTY(&jobs) || wait_for(&job_added, LINGER_NS) || !STAILQ_EMPTY(&jobs)) {
        Job *job = STAILQ_FIRST(&jobs);
        if (!job)
            continue;
        STAILQ_REMOVE_HEAD(&jobs, entry);
        job->run(job->subject);
        spare_threads++;
    }
    spare_threads--;
    driver_unlock();
    return NULL;
}

static bool start_thread(void)
{
    /* The program's signal handlers must not run here, except for a fault in its own memory, which
     * would kill the process outright if it were blocked. */
    sigset_t blocked, before;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGSEGV);
    sigdelset(&blocked, SIGBUS);
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
    pthread_t thread;
    bool started = pthread_create(&thread, NULL, serve, NULL) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (started)
        pthread_detach(thread);
    return started;
}

bool job_start(Job *job)
{
    if (spare_threads)
        spare_threads--;
    else if (!start_thread())
        return false;
    STAILQ_INSERT_TAIL(&jobs, job, entry);
    pthread_cond_signal(&job_added);
    return true;
}
