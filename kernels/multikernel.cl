/* One work-item computes any of a group of functions in the dtype T, over small arrays of any dtypes
 * and strides. daemon/ops/multikernel.c defines, ahead of this:
 *
 *     CASTS   CAST_FROM(number, dtype, expression) for each dtype that an input may have
 *     CALLS   CALL(number, result's dtype, expression of a, b and c) for each function
 *
 * A place has an array's eight strides, a scalar's bytes, the array's first index and its dtype. */
#define FIRST(place) (place).sa
#define DTYPE(place) (place).sb
#define BLOCK 64
#define COMPACT _Pragma("clang loop vectorize(disable) unroll(disable)")

#define CAST_FROM(number, t, expression)                                                           \
    case number:                                                                                   \
        COMPACT for (int i = 0; i < count; i++, at += stride) {                                    \
            STORED(t) stored = ((global const STORED(t) *)array)[at];                              \
            VALUE(t) value = DECODE(t, stored);                                                    \
            to[i] = expression;                                                                    \
        }                                                                                          \
        break;

/* A scalar's block has been filled beforehand. */
static __attribute__((noinline)) void fetch(STORED(T) *to, int count, global const uchar *array,
                                            long dtype, long at, long stride)
{
    switch (dtype) { CASTS }
}

#define CONDITION (x[at[1] + i * x_place.s0] != 0)
#define CALL(number, t, expression)                                                                \
    case number:                                                                                   \
        ((global STORED(t) *)out)[at[0] + i * out_place.s0] = ENCODE(t, expression);               \
        break;

#define PARAMETERS                                                                                 \
    long16 order, global uchar *out, long16 out_place, global const uchar *x, long16 x_place,      \
        global const uchar *y, long16 y_place, global const uchar *z, long16 z_place

/* `order` has the eight extents from the innermost, the number of elements and the function. PoCL
 * compiles this faster as a function than as the kernel itself. */
static __attribute__((noinline)) void run(PARAMETERS)
{
    long16 places[] = {out_place, x_place, y_place, z_place};
    STORED(T) blocks[3][BLOCK];
    COMPACT for (int k = 0; k < 3; k++) {
        union {
            long2 bytes;
            STORED(T) element;
        } scalar = {places[1 + k].s89};
        for (int i = 0; i < BLOCK; i++)
            blocks[k][i] = scalar.element;
    }

    int count;
    COMPACT for (int done = 0; done < order.s8; done += count) {
        long at[] = {FIRST(out_place), FIRST(x_place), FIRST(y_place), FIRST(z_place)};
        COMPACT for (int axis = 0, rest = done; rest; axis++) {
            int extent = (int)((const long *)&order)[axis];
            for (int k = 0; k < 4; k++)
                at[k] += rest % extent * ((const long *)&places[k])[axis];
            rest /= extent;
        }
        count = min(BLOCK, (int)order.s0 - done % (int)order.s0);
        fetch(blocks[0], count, x, DTYPE(x_place), at[1], x_place.s0);
        fetch(blocks[1], count, y, DTYPE(y_place), at[2], y_place.s0);
        fetch(blocks[2], count, z, DTYPE(z_place), at[3], z_place.s0);
        COMPACT for (int i = 0; i < count; i++) {
            VALUE(T) a = LOAD(T, blocks[0], i), b = LOAD(T, blocks[1], i), c = LOAD(T, blocks[2], i);
            switch (order.s9) {
                CALLS
            default:
                ((global STORED(T) *)out)[at[0] + i * out_place.s0] = blocks[0][i];
            }
        }
    }
}

KERNEL void elementwise(PARAMETERS)
{
    run(order, out, out_place, x, x_place, y, y_place, z, z_place);
}
