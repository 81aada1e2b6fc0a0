#include "daemon/common/heap_trim.h"

#include <malloc.h>

/* Fewer are not worth a walk through the heap. */
#define LEAVERS_MIN 32

static unsigned count, peak;

void heap_trim_add_client(void)
{
    if (++count > peak)
        peak = count;
}

void heap_trim_remove_client(void)
{
    if (--count > peak / 2 || peak - count < LEAVERS_MIN)
        return;
    peak = count;
#ifdef __GLIBC__
    malloc_trim(0);
#endif
}
