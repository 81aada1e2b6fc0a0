#include "daemon/common/crowd.h"

#include <malloc.h>

/* Fewer are not worth a walk through the heap. */
#define LEAVERS_MIN 32

static unsigned count, peak;

void crowd_join(void)
{
    if (++count > peak)
        peak = count;
}

void crowd_leave(void)
{
    if (--count > peak / 2 || peak - count < LEAVERS_MIN)
        return;
    peak = count;
#ifdef __GLIBC__
    malloc_trim(0);
#endif
}
