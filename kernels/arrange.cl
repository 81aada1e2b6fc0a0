/* Results in which each element is one of the input's, chosen by its position, or a constant. */
#include "route.clh"

/* As the parameter `mode` of pad lists them. */
enum {
    CONSTANT,
    EDGE,
    REFLECT,
    SYMMETRIC,
    WRAP,
};

/* The position inside an axis that stands for one that may be outside it, or -1 for none. */
INLINE long position_inside(long position, long length, uint mode)
{
    if (position >= 0 && position < length)
        return position;
    if (mode == CONSTANT)
        return -1;
    if (mode == EDGE || length == 1)
        return position < 0 ? 0 : length - 1;
    long period = mode == WRAP ? length : mode == SYMMETRIC ? 2 * length : 2 * length - 2;
    if (position < -period || position >= period)
        position %= period;
    position += position < 0 ? period : 0;
    return position < length ? position : period - position - (mode == SYMMETRIC);
}

/* Continues the input beyond its ends. Along each axis, listed from the innermost, the result has
 * `extents` elements, and the input's `lengths` elements lie after the first `before` of them. */
KERNEL void extend(global uchar *out, global const uchar *in, ulong count, uint rank,
                   ulong8 extents, long8 lengths, long8 before, long8 strides, long start,
                   uint mode, uint size, ulong2 scalar, SLICE)
{
    EACH_RUN (first, run, 0, count, extents.s0, ULONG_MAX) {
        ulong8 extent = extents;
        long8 length = lengths, shift = before, stride = strides;
        ulong rest = first / extents.s0;
        long row = start;
        bool is_inside = true;
        UNROLL_AXES
        for (uint axis = 1; axis < 8; axis++) {
            if (axis >= rank)
                break;
            NEXT_AXIS(extent), NEXT_AXIS(length), NEXT_AXIS(shift), NEXT_AXIS(stride);
            ulong outer = rest < extent.s0 ? 0 : rest / extent.s0;
            long position = position_inside(rest - outer * extent.s0 - shift.s0, length.s0, mode);
            is_inside &= position >= 0;
            row += position * stride.s0;
            rest = outer;
        }
        long column = first % extents.s0 - before.s0;
        for (ulong k = 0; k < run;) {
            long position = position_inside(column + k, lengths.s0, mode);
            bool is_read = is_inside && position >= 0;
            bool runs_forward = mode == WRAP || position == column + k;
            /* A CPU copies the rest of the input's row at once. */
            if (IS_SERIAL && is_read && runs_forward && strides.s0 == 1) {
                ulong stretch = min(run - k, (ulong)(lengths.s0 - position));
                elements_copy(out, first + k, in, row + position, size, stretch);
                k += stretch;
            } else {
                element_move(out, first + k++, is_read ? in : 0, row + position * strides.s0, size,
                             scalar);
            }
        }
    }
}

/* Keeps the diagonals from band.x to band.y, and writes zero elsewhere. The route leads through the
 * input (x) and tells each element's diagonal (y). Without an input, `scalar` fills the band. */
KERNEL void keep_band(global uchar *out, global const uchar *in, ulong count, ROUTE(route),
                      long2 band, uint size, ulong2 scalar, SLICE)
{
    EACH_RUN (first, run, 0, count, route.s0, ULONG_MAX) {
        long4 at = ROUTE_AT(route, first);
        for (ulong k = 0; k < run; k++, at += ROUTE_STEP(route)) {
            bool is_kept = band.x <= at.y && at.y <= band.y;
            element_move(out, first + k, is_kept ? in : 0, at.x, size,
                         is_kept ? scalar : (ulong2)0);
        }
    }
}
