/* Quantiles of sorted lines. Built with -DT=dtype, -DR=the result's, which is a float, and
 * -DQ=the widest float that the device has. */
#include "bits.clh"

/* All but the last are as the parameter `method` lists them. */
enum {
    LINEAR,
    LOWER,
    HIGHER,
    NEAREST,
    MIDPOINT,
    MEDIAN,
};

/* Each formula is NumPy's, so that the roundings are too. */
INLINE VALUE(R) between(VALUE(R) a, VALUE(R) b, VALUE(R) weight, uint method)
{
    if (a == b)
        return a;
    if (method == MEDIAN)
        return (a + b) / 2;
    return weight < 0.5f ? a + (b - a) * weight : b - (b - a) * (1 - weight);
}

/* The result is [quantiles, outer, inner]. The lines are [outer, length, inner], and
 * `shape` has outer * inner, the length and inner. */
KERNEL void quantile(global STORED(R) *out, global const STORED(T) *sorted,
                     global const VALUE(Q) *q, ulong count, ulong4 shape, uint method,
                     uint skips_nan, SLICE)
{
#define ELEMENT(index) ((VALUE(R))LOAD(T, sorted, start + (index) * shape.z))
    EACH_ITEM (at, count) {
        ulong line = at % shape.x;
        ulong start = line / shape.z * shape.y * shape.z + line % shape.z, length = shape.y;
        if (length && isnan(ELEMENT(length - 1))) {
            length = 0;
            for (ulong left = skips_nan ? shape.y : 0; left; left /= 2)
                length += isnan(ELEMENT(length + left / 2)) ? 0 : left - left / 2;
        }
        VALUE(R) result = NAN;
        if (length) {
            VALUE(Q) position = q[at / shape.x] * (VALUE(Q))(length - 1);
            if (method == LOWER || method == HIGHER || method == NEAREST)
                position = method == LOWER    ? floor(position)
                           : method == HIGHER ? ceil(position)
                                              : rint(position);
            ulong below = min((ulong)position, length - 1);
            ulong above = min((ulong)ceil(position), length - 1);
            if (method == MEDIAN)
                below = (length - 1) / 2, above = length / 2;
            result = between(ELEMENT(below), ELEMENT(above),
                             method == LINEAR ? position - floor(position) : 0.5f, method);
        }
        STORE(R, out, at, result);
    }
}
