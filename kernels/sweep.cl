/* The kernel that computes a formula for every element of its results. Ahead of this come the
 * formula (see daemon/ops/formula.h) and these, from daemon/ops/sweep.c:
 *
 *     WALK               how the elements are shared out; see below
 *     RANK               the number of axes, of which axis 0 is the innermost
 *     LANES, TILE_SIDE   the elements that a GPU's thread computes, and the side of a TILED task
 *     Index, Indices     int or long, and a vector of them: a number, and then one for each axis
 *     RESULTS(X)         X(array, dtype, stepping, the formula's value to store)
 *     INPUTS(X)          X(array, dtype, stepping, the formula's name for its element)
 *
 * An array comes as its whole storage and its place: the index of its first element, and its
 * strides. Along axis 0 it steps ALONG to the next element, NOWHERE, or any distance APART. One that
 * steps ACROSS is contiguous along axis 1 instead. */
#define ROWS 1   /* a CPU's task is a rectangle over axes 0 and 1, in rows that vectorise */
#define PACKED 2 /* a thread's elements are adjacent and aligned, and move in one access */
#define SPREAD 3 /* neighbouring threads take neighbouring elements, several times over */
#define TILED 4  /* a group takes a square, and turns arrays that step ACROSS in local memory */

#define ALONG 1
#define NOWHERE 2
#define APART 3
#define ACROSS 4

#define OF_AXIS(indices, axis) (((const Index *)&(indices))[1 + (axis)])
#define UNROLLED _Pragma("unroll")

#define DECLARE_RESULT(array, t, stepping, value) , global STORED(t) *array, Indices array##_place
#define DECLARE_INPUT(array, t, stepping, name) , global const STORED(t) *array, Indices array##_place
/* extents.s0 is the number of elements, and divisors.s0 that of tasks. */
#define PARAMETERS                                                                                 \
    Indices extents, Indices divisors RESULTS(DECLARE_RESULT) INPUTS(DECLARE_INPUT) FORMULA_SCALARS

INLINE Index offset_at(Indices place, const Index *at)
{
    Index offset = place.s0;
    UNROLLED for (int axis = 0; axis < RANK; axis++)
        offset += at[axis] * OF_AXIS(place, axis);
    return offset;
}

#if WALK == ROWS

#define STRIDE(array, stepping) (stepping == ALONG ? 1 : stepping == NOWHERE ? 0 : array##_place.s1)
#define FIND_RESULT(array, t, stepping, value)                                                     \
    global STORED(t) *array##_row = array + offset_at(array##_place, at);
#define FIND_INPUT(array, t, stepping, name)                                                       \
    global const STORED(t) *array##_row = array + offset_at(array##_place, at);                    \
    STORED(t) array##_first = *array##_row;
#define READ(array, t, stepping, name)                                                             \
    STORED(t) name = stepping == NOWHERE ? array##_first : array##_row[i * STRIDE(array, stepping)];
#define WRITE(array, t, stepping, value) array##_row[i * STRIDE(array, stepping)] = value;

/* Here `divisors` has the extents of a task. PoCL generates a kernel's own code three times over,
 * but that of a function which is not inlined only once. */
static __attribute__((noinline)) void run_task(ulong task, PARAMETERS)
{
    Index at[RANK];
    UNROLLED for (int axis = 0; axis < RANK; axis++) {
        ulong tiles = divide_up(OF_AXIS(extents, axis), OF_AXIS(divisors, axis));
        at[axis] = task % tiles * OF_AXIS(divisors, axis);
        task /= tiles;
    }
    Index width = min(divisors.s1, extents.s1 - at[0]), end = min(at[1] + divisors.s2, extents.s2);
#pragma nounroll
    for (; at[1] < end; at[1]++) {
        RESULTS(FIND_RESULT)
        INPUTS(FIND_INPUT)
        /* A result may be an input too, but then element for element. */
#pragma clang loop vectorize(assume_safety) interleave_count(1) unroll(disable)
        for (Index i = 0; i < width; i++) {
            INPUTS(READ)
            FORMULA_STEPS
            RESULTS(WRITE)
        }
    }
}

#define PASS_ON(array, t, stepping, name) , array, array##_place

KERNEL void elementwise(PARAMETERS, SLICE)
{
    EACH_TASK(task, (ulong)divisors.s0)
        run_task(task, extents, divisors RESULTS(PASS_ON) INPUTS(PASS_ON) FORMULA_SCALAR_NAMES);
}

#else

#define TASK_EXTENT(axis) (WALK == TILED && (axis) < 2 ? TILE_SIDE : 1)

/* Finds the coordinates of an element, or of a tile's corner, from its number. With narrow indices,
 * `divisors` has the reciprocals that turn each division into a multiplication. */
INLINE void locate(Index *at, Index number, Indices extents, Indices divisors)
{
    UNROLLED for (int axis = 0; axis < RANK - 1; axis++) {
        Index length = (OF_AXIS(extents, axis) + TASK_EXTENT(axis) - 1) / TASK_EXTENT(axis);
#if HAS_WIDE_INDEX
        Index outer = (ulong)number / (ulong)length;
#else
        Index outer = (mul_hi((uint)number, (uint)OF_AXIS(divisors, axis)) + (uint)number) >>
                      (32 - clz((uint)length - 1));
#endif
        at[axis] = (number - outer * length) * TASK_EXTENT(axis);
        number = outer;
    }
    at[RANK - 1] = number * TASK_EXTENT(RANK - 1);
}

#define CELL(lane) ((lane) * GROUP + (int)get_local_id(0))

/* The coordinates of this thread's element in a lane, and whether there is such an element. In a
 * tile that `is_turned`, neighbouring threads go along axis 1. */
INLINE bool locate_lane(Index *at, Index task, int lane, bool is_turned, Indices extents,
                        Indices divisors)
{
#if WALK == TILED
    locate(at, task, extents, divisors);
    at[0] += is_turned ? CELL(lane) / TILE_SIDE : CELL(lane) % TILE_SIDE;
    at[1] += is_turned ? CELL(lane) % TILE_SIDE : CELL(lane) / TILE_SIDE;
    return at[0] < extents.s1 && at[1] < extents.s2;
#elif WALK == SPREAD
    Index number = task * (GROUP * LANES) + CELL(lane);
    locate(at, number, extents, divisors);
    return number < extents.s0;
#else
    Index number = (task * GROUP + (int)get_local_id(0)) * LANES;
    locate(at, number, extents, divisors);
    at[0] += lane;
    return number + lane < extents.s0;
#endif
}

/* A thread's elements of one array, which can also move as one value of up to 16 bytes. */
#define DECLARE_LANES(array, t, stepping, name)                                                    \
    union {                                                                                        \
        STORED(t) lanes[LANES];                                                                    \
        uchar bytes_1;                                                                             \
        ushort bytes_2;                                                                            \
        uint bytes_4;                                                                              \
        uint2 bytes_8;                                                                             \
        uint4 bytes_16;                                                                            \
    } array##_own;

#define MOVE_PACK(move, array, t)                                                                  \
    switch (LANES * BYTES(t)) {                                                                    \
    case 1: move(array, uchar, bytes_1); break;                                                    \
    case 2: move(array, ushort, bytes_2); break;                                                   \
    case 4: move(array, uint, bytes_4); break;                                                     \
    case 8: move(array, uint2, bytes_8); break;                                                    \
    default: move(array, uint4, bytes_16);                                                         \
    }
#define LOAD_AS(array, type, field)                                                                \
    array##_own.field = *(global const type *)(array + offset_at(array##_place, at))
#define STORE_AS(array, type, field)                                                               \
    *(global type *)(array + offset_at(array##_place, at)) = array##_own.field
#define LOAD_PACK(array, t, stepping, name)                                                        \
    if (stepping == ALONG) {                                                                       \
        MOVE_PACK(LOAD_AS, array, t)                                                               \
    } else {                                                                                       \
        STORED(t) only = array[offset_at(array##_place, at)];                                      \
        UNROLLED for (int lane = 0; lane < LANES; lane++) array##_own.lanes[lane] = only;          \
    }
#define STORE_PACK(array, t, stepping, value) MOVE_PACK(STORE_AS, array, t)

#define LOAD_LANE(array, t, stepping, name)                                                        \
    array##_own.lanes[lane] = locate_lane(at, task, lane, stepping == ACROSS, extents, divisors)   \
                                  ? array[offset_at(array##_place, at)]                            \
                                  : (STORED(t))0;
#define STORE_LANE(array, t, stepping, value)                                                      \
    array[offset_at(array##_place, at)] = array##_own.lanes[lane];
#define TAKE(array, t, stepping, name) STORED(t) name = array##_own.lanes[lane];
#define GIVE(array, t, stepping, value) array##_own.lanes[lane] = value;

/* A row of a tile has one element to spare, so that a column lies in different banks. */
#define DECLARE_TILE(array, t, stepping, name)                                                     \
    local STORED(t) array##_tile[stepping == ACROSS ? TILE_SIDE * (TILE_SIDE + 1) : 1];
#define INTO_TILE(array, t, stepping, name)                                                        \
    if (stepping == ACROSS)                                                                        \
        array##_tile[CELL(lane) % TILE_SIDE * (TILE_SIDE + 1) + CELL(lane) / TILE_SIDE] =          \
            array##_own.lanes[lane];
#define OUT_OF_TILE(array, t, stepping, name)                                                      \
    if (stepping == ACROSS)                                                                        \
        array##_own.lanes[lane] = array##_tile[CELL(lane) + CELL(lane) / TILE_SIDE];

/* All of a thread's loads come before its first store. The compiler could not move them there,
 * since a result may be an input too. */
KERNEL void elementwise(PARAMETERS, SLICE)
{
#if WALK == TILED
    INPUTS(DECLARE_TILE)
#endif
    EACH_TASK(wide_task, (ulong)divisors.s0) {
        Index task = (Index)wide_task, at[RANK];
        RESULTS(DECLARE_LANES)
        INPUTS(DECLARE_LANES)
        bool is_pack = WALK == PACKED && locate_lane(at, task, LANES - 1, false, extents, divisors);
        /* With several axes, a pack is never cut short. */
        if (WALK == PACKED && RANK > 1 && !is_pack)
            continue;

        if (is_pack) {
            locate_lane(at, task, 0, false, extents, divisors);
            INPUTS(LOAD_PACK)
        } else {
            UNROLLED for (int lane = 0; lane < LANES; lane++) {
                INPUTS(LOAD_LANE)
            }
        }
#if WALK == TILED
        barrier(CLK_LOCAL_MEM_FENCE);
        UNROLLED for (int lane = 0; lane < LANES; lane++) {
            INPUTS(INTO_TILE)
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        UNROLLED for (int lane = 0; lane < LANES; lane++) {
            INPUTS(OUT_OF_TILE)
        }
#endif
        UNROLLED for (int lane = 0; lane < LANES; lane++) {
            INPUTS(TAKE)
            FORMULA_STEPS
            RESULTS(GIVE)
        }
        if (is_pack) {
            RESULTS(STORE_PACK)
        } else {
            UNROLLED for (int lane = 0; lane < LANES; lane++) {
                if (locate_lane(at, task, lane, false, extents, divisors)) {
                    RESULTS(STORE_LANE)
                }
            }
        }
    }
}

#endif
