/* The linker's --wrap sends the library's calls here. */
#include <pthread.h>
#include <signal.h>
#include <sys/socket.h>

#include "tests/client/support.h"

Spy spy;

#define WRAP(result, name, parameters)                                                             \
    result __real_##name parameters;                                                               \
    result __wrap_##name parameters;                                                               \
    result __wrap_##name parameters

static bool allocation_fails(void)
{
    return ++spy.allocations == spy.failing_allocation;
}

WRAP(void *, malloc, (size_t size))
{
    return allocation_fails() ? NULL : __real_malloc(size);
}

WRAP(void *, calloc, (size_t count, size_t size))
{
    return allocation_fails() ? NULL : __real_calloc(count, size);
}

WRAP(void *, realloc, (void *old, size_t size))
{
    return allocation_fails() ? NULL : __real_realloc(old, size);
}

WRAP(ssize_t, sendmsg, (int fd, const struct msghdr *message, int flags))
{
    spy.writes++;
    return __real_sendmsg(fd, message, flags);
}

WRAP(int, pthread_create,
     (pthread_t * thread, const pthread_attr_t *attributes, void *(*run)(void *), void *context))
{
    sigset_t inherited;
    pthread_sigmask(SIG_BLOCK, NULL, &inherited);
    spy.threads++;
    spy.threads_with_signals += !sigismember(&inherited, SIGINT);
    return __real_pthread_create(thread, attributes, run, context);
}
