#include "daemon/ops/route.h"

#include "kernels/sources.h"

_Static_assert(SHAPE_RANK_MAX == 8, "route.clh takes eight axes");

Strides strides_of(const Buffer *buffer, const Shape *shape)
{
    Strides strides = {0};
    if (!buffer)
        return strides;
    strides.first = buffer_first(buffer);
    for (uint32_t axis = 0; axis < shape->rank; axis++)
        strides.along[axis] = buffer_broadcast_stride(buffer, shape, axis);
    return strides;
}

Strides strides_packed(const Shape *shape)
{
    Strides strides = {0};
    uint64_t stride = 1;
    for (uint32_t axis = shape->rank; axis--; stride *= shape->extents[axis])
        strides.along[axis] = (int64_t)stride;
    return strides;
}

/* Whether an axis with these strides carries on where the route's outermost one ends. The products
 * are unsigned, since those of an empty array may overflow. */
static bool continues(const Route *route, const int64_t strides[3])
{
    if (route->rank == 0)
        return false;
    uint32_t last = route->rank - 1;
    for (size_t i = 0; i < 3; i++)
        if ((uint64_t)strides[i] != (uint64_t)route->strides[i][last] * route->extents[last])
            return false;
    return true;
}

Route route_of(const Shape *shape, const Strides *x, const Strides *y, const Strides *z)
{
    static const Strides zeros;
    x = x ? x : &zeros;
    y = y ? y : &zeros;
    z = z ? z : &zeros;
    Route route = {.extents = {1}, .start = {x->first, y->first, z->first}, .count = 1};
    for (uint32_t axis = shape->rank; axis--;) {
        uint64_t extent = shape->extents[axis];
        const int64_t strides[3] = {x->along[axis], y->along[axis], z->along[axis]};
        route.count *= extent;
        if (extent == 1)
            continue;
        if (continues(&route, strides)) {
            route.extents[route.rank - 1] *= extent;
            continue;
        }
        for (size_t i = 0; i < 3; i++)
            route.strides[i][route.rank] = strides[i];
        route.extents[route.rank++] = extent;
    }
    return route;
}

/* Makes pairs of elements into single ones, if no pair is split or misaligned. */
static bool widen(Route *route, uint64_t place_bits)
{
    uint64_t bits = place_bits | route->extents[0] | (uint64_t)(route->start[0] | route->start[1]);
    for (uint32_t axis = 1; axis < route->rank; axis++)
        bits |= (uint64_t)(route->strides[0][axis] | route->strides[1][axis]);
    if (bits % 2 || route->strides[0][0] != 1 || route->strides[1][0] != 1 || route->strides[2][0])
        return false;
    route->count /= 2;
    route->extents[0] /= 2;
    for (size_t i = 0; i < 2; i++) {
        route->start[i] /= 2;
        for (uint32_t axis = 1; axis < route->rank; axis++)
            route->strides[i][axis] /= 2;
    }
    return true;
}

Step route_move(Passes *passes, Move *move)
{
    Route *route = &move->route;
    uint32_t size = (uint32_t)dtype_size(move->dtype), scatters = move->scatters, widening = 0;
    bool is_serial = share_group_size(passes->call) == 1;
    for (; !is_serial && size < DTYPE_SIZE_MAX && widen(route, move->place_bits >> widening);
         widening++)
        size *= 2;
    char scalar[DTYPE_SIZE_MAX] = {0};
    if (move->scalar)
        memcpy(scalar, move->scalar, sizeof scalar);

    Pass pass = {places_cl, "move", .items = route->count, .is_in_order = move->is_in_order};
    Argument arguments[] = {move->to,
                            move->from,
                            passes_read(passes, move->places),
                            ARGUMENT_OF(route->count),
                            ROUTE_ARGUMENTS(*route),
                            ARGUMENT_OF(size),
                            ARGUMENT_OF(scalar),
                            ARGUMENT_OF(scatters),
                            ARGUMENT_OF(widening)};
    return passes_launch(passes, &pass, arguments);
}
