/* Windows that are sums of cosines. Built with -DT=dtype. */
#include "prelude.clh"

/* sin(pi * i / period) squared. Taking i from the nearer end makes the two halves equal bit for
 * bit, and keeps the angle small where the result is, so f32 is accurate at any length. */
PART(T) haversine(ulong i, ulong period)
{
    PART(T) sine = sinpi((PART(T))min(i, period - i) / (PART(T))period);
    return sine * sine;
}

/* `first` is where this launch starts. A period of 0 stands for the window of one point. */
#define WINDOW(name, formula)                                                                      \
    kernel void name(global STORED(T) *out, ulong first, ulong length, ulong period)               \
    {                                                                                              \
        ulong i = first + get_global_id(0);                                                        \
        if (i >= length)                                                                           \
            return;                                                                                \
        PART(T) h = period ? haversine(i, period) : 1;                                             \
        STORE(T, out, i, formula);                                                                 \
    }

/* The usual formulas with cos 2x = 1 - 2h, which leaves no terms that cancel. */
WINDOW(hann, h)
WINDOW(hamming, (2 + 23 * h) / 25)
WINDOW(blackman, h * (9 + 16 * h) / 25)
