#include "client/c/base/host.h"

#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "proto/checked.h"

uint64_t host_now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

unsigned host_cores(void)
{
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        return (unsigned)CPU_COUNT(&allowed);
    long online = sysconf(_SC_NPROCESSORS_ONLN);
    return online > 0 ? (unsigned)online : 1;
}

uint64_t host_setting(const char *name, uint64_t fallback, uint64_t most)
{
    const char *text = secure_getenv(name);
    if (!text || *text < '0' || *text > '9')
        return fallback;
    char *end;
    uint64_t number = strtoull(text, &end, 10);
    return *end ? fallback : min_u64(number, most);
}

/* Written only in a new child, which has one thread. */
static unsigned generation;
static bool watching;

static void enter_child(void)
{
    generation++;
}

static void install_handler(void)
{
    watching = pthread_atfork(NULL, NULL, enter_child) == 0;
}

bool host_watch_forks(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, install_handler);
    return watching;
}

unsigned host_generation(void)
{
    return generation;
}
