/* arange and linspace, in NumPy's order of operations. Built with -DT=dtype. */
#include "prelude.clh"

/* `second` is given, and the step taken from it, because that is how NumPy rounds. */
kernel void arange(global STORED(T) *out, ulong first, ulong count, STORED(T) start,
                   STORED(T) second)
{
    ulong i = first + get_global_id(0);
    if (i >= count)
        return;
#if IS_INTEGER(T)
    out[i] = (ulong)start + i * ((ulong)second - (ulong)start);
#else
    VALUE(T) step = DECODE(T, second) - DECODE(T, start);
    out[i] = i == 0 ? start : i == 1 ? second : ENCODE(T, DECODE(T, start) + (VALUE(T))i * step);
#endif
}

/* -DWIDE is f64 where the device has it. The element `last` is exactly `stop`. */
#ifdef WIDE
kernel void linspace(global STORED(T) *out, ulong first, ulong count, VALUE(WIDE) start,
                     VALUE(WIDE) step, VALUE(WIDE) stop, ulong last)
{
    ulong i = first + get_global_id(0);
    if (i >= count)
        return;
    VALUE(WIDE) x = i == last ? stop : (VALUE(WIDE))i * step + start;
#if IS_HALF(T) && IS_DOUBLE(WIDE)
    out[i] = half_encode_double(x);
#else
    STORE(T, out, i, x);
#endif
}
#endif
