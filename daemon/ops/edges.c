#include "daemon/ops/edges.h"

#include <float.h>
#include <math.h>

#include "proto/element.h"

#define HALF_MAX 65504.0

__extension__ typedef __int128 Wide;

/* NumPy rounds equal bins' edges to the elements' dtype, or to a wider one if they overflow it. */
static double edge_at(const Edges *edges, uint32_t index, Dtype dtype)
{
    double edge = edges->last;
    if (edges->listed) {
        value_get_double(&edges->listed[index], &edge);
        return edge;
    }
    if (index < edges->bins) {
        /* Volatile, since a fused multiply-add would round differently from linspace. */
        volatile double offset = index * ((edges->last - edges->first) / edges->bins);
        edge = fmin(offset + edges->first, edges->last);
    }
    double reach = fmax(fabs(edges->first), fabs(edges->last));
    if (dtype == DTYPE_F16 && reach <= HALF_MAX)
        return half_to_double(half_from_double(edge));
    return edges_floor_dtype(dtype) == DTYPE_F32 && reach <= FLT_MAX ? (float)edge : edge;
}

static float least_float_from(double edge)
{
    float nearest = (float)edge;
    return nearest < edge ? nextafterf(nearest, INFINITY) : nearest;
}

/* NumPy compares an integer as a double, so past 2^53 some that are below the edge reach it. */
static Wide least_integer_from(double edge)
{
    edge = fmax(-0x1p65, fmin(edge, 0x1p65));
    if (fabs(edge) < 0x1p53)
        return (int64_t)ceil(edge);
    Wide middle = ((Wide)edge + (Wide)nextafter(edge, -INFINITY)) / 2;
    return (double)middle >= edge ? middle : middle + 1;
}

static uint32_t write_floats(const Edges *edges, Dtype dtype, void *floors)
{
    for (uint32_t i = 0; i <= edges->bins; i++) {
        double edge = edge_at(edges, i, dtype);
        if (dtype == DTYPE_F64)
            ((double *)floors)[i] = edge;
        else
            ((float *)floors)[i] =
                i < edges->bins ? least_float_from(edge) : -least_float_from(-edge);
    }
    return edges->bins;
}

static uint32_t write_integers(const Edges *edges, Dtype dtype, char *floors, double *origin)
{
    size_t size = dtype_size(dtype);
    bool is_signed = dtype_table[dtype].kind == NUMBER_SIGNED;
    Wide highest = UINT64_MAX >> (64 - 8 * size + is_signed), lowest = is_signed ? -highest - 1 : 0;
    Wide greatest = -least_integer_from(-edges->last);
    if (greatest < lowest)
        return 0;
    greatest = greatest < highest ? greatest : highest;

    uint32_t bins = 0;
    for (; bins < edges->bins; bins++) {
        Wide least = least_integer_from(edge_at(edges, bins, dtype));
        if (least > greatest)
            break;
        least = least > lowest ? least : lowest;
        memcpy(floors + bins * size, &least, size);
    }
    memcpy(floors + bins * size, &greatest, size);
    *origin = fmax(ceil(edges->first), (double)lowest);
    return bins;
}

Floors edges_write_floors(const Edges *edges, Dtype dtype, void *floors)
{
    double origin = edges->first;
    uint32_t bins = dtype_table[dtype].kind == NUMBER_FLOAT
                        ? write_floats(edges, dtype, floors)
                        : write_integers(edges, dtype, floors, &origin);
    double slope = edges->last > edges->first ? edges->bins / (edges->last - edges->first) : 0;
    return (Floors){bins, {(float)slope, (float)((origin - edges->first) * slope)}};
}
