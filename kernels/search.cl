/* Binary search in a sorted array, in the order of sort.cl. */
#include "bits.clh"

/* The first two are as the parameter `side` lists them. */
enum {
    LEFT,
    RIGHT,
    IS_IN,
    IS_NOT_IN,
};

/* The result is an index for a side, and otherwise a bool. */
KERNEL void search(global uchar *out, global const uchar *sorted, ulong length,
                   global const uchar *values, ulong count, uint2 format, uint question, SLICE)
{
#define KEY_AT(at) key_of(bits_at(sorted, at, format.x), format, 0)
    EACH_ITEM (at, count) {
        ulong bits = bits_at(values, at, format.x), wanted = key_of(bits, format, 0), low = 0;
        for (ulong left = length; left; left /= 2) {
            ulong key = KEY_AT(low + left / 2);
            low += (question == RIGHT ? key <= wanted : key < wanted) ? left - left / 2 : 0;
        }
        if (question <= RIGHT)
            ((global long *)out)[at] = low;
        else
            out[at] = (low < length && KEY_AT(low) == wanted && !bits_are_nan(bits, format)) ==
                      (question == IS_IN);
    }
}
