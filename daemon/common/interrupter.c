#include "daemon/common/interrupter.h"

#include <signal.h>
#include <stdbool.h>
#include <sys/time.h>

#define TICK_US 2000

static uv_prepare_t before_sleep;

static void on_tick(int number)
{
    (void)number;
}

static void tick_every(suseconds_t microseconds)
{
    struct timeval period = {.tv_usec = microseconds};
    setitimer(ITIMER_REAL, &(struct itimerval){period, period}, NULL);
}

static void on_sleep(uv_prepare_t *handle)
{
    tick_every(0);
    uv_prepare_stop(handle);
}

void interrupter_init(uv_loop_t *loop)
{
    struct sigaction action = {.sa_handler = on_tick, .sa_flags = SA_RESTART};
    sigaction(SIGALRM, &action, NULL);
    sigset_t ticks;
    sigemptyset(&ticks);
    sigaddset(&ticks, SIGALRM);
    sigprocmask(SIG_UNBLOCK, &ticks, NULL);
    uv_prepare_init(loop, &before_sleep);
}

void interrupter_arm(void)
{
    if (!before_sleep.loop || uv_is_active((uv_handle_t *)&before_sleep))
        return;
    tick_every(TICK_US);
    uv_prepare_start(&before_sleep, on_sleep);
}
