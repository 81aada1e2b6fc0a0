#include "daemon/ops/sweep.h"

#include <stdio.h>

#include "daemon/ops/multikernel.h"
#include "daemon/ops/share.h"
#include "daemon/ops/traversal.h"
#include "kernels/sources.h"

#define ARRAYS_MAX (SWEEP_RESULTS_MAX + FORMULA_BUFFERS_MAX)
_Static_assert(ARRAYS_MAX <= TRAVERSAL_ARRAYS_MAX, "a traversal holds results and inputs");

/* The widest access of a GPU's thread, which it needs to reach the memory's bandwidth. */
#define PACK_BYTES 16
/* Without such accesses, a thread needs this many narrow ones in flight. */
#define SPREAD_LANES 4
#define TILE_SIDE 32
#define TILE_SIDE_MIN 16
/* Half of the local memory that every device has. */
#define TILE_BYTES_MAX KIB(16)
/* A CPU's task: long enough to hide its divisions, and for a transposed array a square that stays
 * in the cache. */
#define SERIAL_TASK_ELEMENTS 8192
#define SERIAL_TILE_SIDE 64
/* A CPU finds its place once for a task, so all lower ranks can share this one's kernel. */
#define SERIAL_RANK 3
/* Indices of 32 bits are much quicker on a GPU. The margin is for the lanes past the end. */
#define NARROW_INDEX_MAX (INT32_MAX - 65536)

/* kernels/sweep.cl explains these two. */
typedef enum {
    WALK_ROWS,
    WALK_PACKED,
    WALK_SPREAD,
    WALK_TILED,
} Walk;

typedef enum {
    GOES_ALONG,
    GOES_NOWHERE,
    GOES_APART,
    GOES_ACROSS,
} Stepping;

/* All that the kernel's source depends on, apart from the formula. It has no padding. */
typedef struct {
    uint8_t walk, rank, lanes, tile_side;
    uint8_t has_wide_index, result_count;
    uint8_t steppings[ARRAYS_MAX]; /* the results', then the inputs' */
    NodeId result_nodes[SWEEP_RESULTS_MAX];
} SweepCode;

typedef struct {
    SweepCode code;
    Buffer *buffers[ARRAYS_MAX];
    Traversal traversal;
    uint64_t tile[2]; /* the extents of a task, along axes 0 and 1 */
    uint64_t tasks;
} Sweep;

/* The kernel takes a number and then one more for each axis, as a vector of this length. */
static unsigned vector_length(const SweepCode *code)
{
    return 1U << log2_up(code->rank + 1U);
}

static void emit_arrays(const SweepCode *code, const FormulaCode *formula, Writer *program)
{
    static const char *const steppings[] = {"ALONG", "NOWHERE", "APART", "ACROSS"};
    writer_format(program, "#define RESULTS(X)");
    for (unsigned i = 0; i < code->result_count; i++)
        writer_format(program, " X(result%u, %s, %s, stored%u)", i,
                      dtype_name(formula->nodes[code->result_nodes[i]].dtype),
                      steppings[code->steppings[i]], code->result_nodes[i]);
    writer_format(program, "\n#define INPUTS(X)");
    for (const Node *node = formula->nodes; node < formula->nodes + formula->node_count; node++)
        if (node->kind == NODE_BUFFER)
            writer_format(
                program, " X(input%u, %s, %s, element%u)", node->index, dtype_name(node->dtype),
                steppings[code->steppings[code->result_count + node->index]], node->index);
    writer_format(program, "\n");
}

static void compose(const char *source, Text variant, Writer *program)
{
    static const char *const walks[] = {"ROWS", "PACKED", "SPREAD", "TILED"};
    SweepCode code;
    FormulaCode formula;
    Text key = {variant.chars + sizeof code, variant.length - sizeof code};
    memcpy(&code, variant.chars, sizeof code);
    memcpy(&formula, key.chars, key.length);
    formula_emit(key, program);
    const char *index = code.has_wide_index ? "long" : "int";
    writer_format(program,
                  "#define WALK %s\n#define RANK %u\n#define LANES %u\n#define TILE_SIDE %u\n"
                  "#define HAS_WIDE_INDEX %u\n#define Index %s\n#define Indices %s%u\n",
                  walks[code.walk], code.rank, code.lanes, code.tile_side, code.has_wide_index,
                  index, index, vector_length(&code));
    emit_arrays(&code, &formula, program);
    writer_append(program, text_of(source));
}

static uint64_t count_tiles(const Sweep *sweep)
{
    const uint64_t *extents = sweep->traversal.extents;
    return divide_up(extents[0], sweep->tile[0]) * divide_up(extents[1], sweep->tile[1]) *
           (sweep->traversal.count / (extents[0] * extents[1]));
}

static void plan_rows(Sweep *sweep)
{
    Traversal *traversal = &sweep->traversal;
    bool is_crossed = traversal_find_crossing(traversal, TILE_SIDE_MIN);
    sweep->code.walk = WALK_ROWS;
    sweep->code.rank = traversal->rank <= SERIAL_RANK ? SERIAL_RANK : SHAPE_RANK_MAX;
    sweep->code.has_wide_index = true;
    sweep->tile[0] =
        min_u64(traversal->extents[0], is_crossed ? SERIAL_TILE_SIDE : SERIAL_TASK_ELEMENTS);
    sweep->tile[1] = is_crossed ? SERIAL_TILE_SIDE : SERIAL_TASK_ELEMENTS / sweep->tile[0];
    sweep->tasks = count_tiles(sweep);
}

/* Inputs that are transposed go through local memory, for as long as there is room. */
static void plan_tiles(Sweep *sweep, uint64_t group)
{
    SweepCode *code = &sweep->code;
    uint64_t side = TILE_SIDE, room = TILE_BYTES_MAX;
    while (side * side > 8 * group)
        side /= 2;
    code->walk = WALK_TILED;
    code->tile_side = (uint8_t)side;
    code->lanes = (uint8_t)(side * side / group);
    for (size_t i = code->result_count; i < sweep->traversal.array_count; i++) {
        uint64_t bytes = side * side * dtype_size(sweep->buffers[i]->layout.dtype);
        if (placement_is_crossed(&sweep->traversal.arrays[i]) && bytes <= room) {
            code->steppings[i] = GOES_ACROSS;
            room -= bytes;
        }
    }
    sweep->tile[0] = sweep->tile[1] = side;
    sweep->tasks = count_tiles(sweep);
}

/* Whether a thread's elements always lie in one row, and start at a multiple of their number. */
static bool can_pack(const Sweep *sweep, uint64_t lanes)
{
    const Traversal *traversal = &sweep->traversal;
    uint64_t starts = traversal->rank > 1 ? traversal->extents[0] : 0;
    for (size_t i = 0; i < traversal->array_count; i++) {
        const Placement *array = &traversal->arrays[i];
        if (sweep->code.steppings[i] != GOES_ALONG)
            continue;
        starts |= (uint64_t)array->first;
        for (uint32_t axis = 1; axis < traversal->rank; axis++)
            starts |= (uint64_t)array->strides[axis];
    }
    return (starts & (lanes - 1)) == 0;
}

static void plan_groups(Sweep *sweep, uint64_t group)
{
    SweepCode *code = &sweep->code;
    Traversal *traversal = &sweep->traversal;
    uint64_t widest = 1, highest = traversal->count;
    bool has_gaps = false;
    for (size_t i = 0; i < traversal->array_count; i++) {
        const Buffer *buffer = sweep->buffers[i];
        uint32_t shift = log2_down(dtype_size(buffer->layout.dtype));
        widest = max_u64(widest, UINT64_C(1) << shift);
        highest = max_u64(highest, buffer->storage->size >> shift);
        has_gaps |= code->steppings[i] == GOES_APART;
    }
    code->rank = (uint8_t)traversal->rank;
    code->has_wide_index = highest > NARROW_INDEX_MAX;
    if (traversal_find_crossing(traversal, TILE_SIDE_MIN)) {
        plan_tiles(sweep, group);
        return;
    }
    bool is_packed = !has_gaps && can_pack(sweep, PACK_BYTES / widest);
    code->walk = is_packed ? WALK_PACKED : WALK_SPREAD;
    code->lanes = (uint8_t)(is_packed ? PACK_BYTES / widest : SPREAD_LANES);
    sweep->tile[0] = sweep->tile[1] = 1;
    sweep->tasks = divide_up(traversal->count, group * code->lanes);
}

static void plan(Sweep *sweep, const Formula *formula, const SweepResults *results, uint64_t group)
{
    SweepCode *code = &sweep->code;
    size_t count = results->count + formula->code.buffer_count;
    *code = (SweepCode){.result_count = (uint8_t)results->count};
    memcpy(code->result_nodes, results->nodes, results->count * sizeof(NodeId));
    for (size_t i = 0; i < count; i++)
        sweep->buffers[i] =
            i < results->count ? results->buffers[i] : formula->buffers[i - results->count];
    traversal_init(&sweep->traversal, sweep->buffers, count);
    for (size_t i = 0; i < count; i++) {
        int64_t stride = sweep->traversal.arrays[i].strides[0];
        code->steppings[i] = stride == 1 ? GOES_ALONG : stride ? GOES_APART : GOES_NOWHERE;
    }
    if (group == 1)
        plan_rows(sweep);
    else
        plan_groups(sweep, group);
}

static Step find_kernel(Work *work, const SweepCode *code, const FormulaCode *formula,
                        uint32_t group, Kernel **kernel)
{
    char key[sizeof *code + sizeof *formula];
    Text formula_part = formula_key(formula);
    memcpy(key, code, sizeof *code);
    memcpy(key + sizeof *code, formula_part.chars, formula_part.length);
    /* The group's size never changes, and formatting it each time would show in a short launch. */
    static char options[24];
    if (!options[0])
        snprintf(options, sizeof options, "-DGROUP=%u", group);
    Recipe recipe = {sweep_cl, options, compose, {key, sizeof *code + formula_part.length}};
    return work_kernel_from(work, &recipe, "elementwise", kernel);
}

/* A value of the kernel's type Indices. */
typedef union {
    _Alignas(128) int64_t wide[16];
    int32_t narrow[16];
} Indices;

static Argument pack_indices(const SweepCode *code, Indices *room, int64_t first,
                             const int64_t *by_axis)
{
    unsigned length = vector_length(code);
    for (unsigned i = 0; i < length; i++) {
        int64_t number = i == 0 ? first : i <= code->rank ? by_axis[i - 1] : 0;
        if (code->has_wide_index)
            room->wide[i] = number;
        else
            room->narrow[i] = (int32_t)number;
    }
    size_t size = code->has_wide_index ? sizeof(int64_t) : sizeof(int32_t);
    return (Argument){ARGUMENT_VALUE, room, length * size, NULL};
}

/* With this, the kernel divides a number below 2^31 by multiplying. The method is Granlund and
 * Montgomery's. */
static int64_t reciprocal_of(uint64_t divisor)
{
    uint64_t excess = (UINT64_C(1) << log2_up(divisor)) - divisor;
    return (int64_t)((excess << 32) / divisor + 1);
}

/* The kernel's `extents` and `divisors`. */
static Argument *pack_geometry(const Sweep *sweep, Indices room[2], Argument *next)
{
    const SweepCode *code = &sweep->code;
    int64_t extents[SHAPE_RANK_MAX] = {0}, divisors[SHAPE_RANK_MAX] = {0};
    for (uint32_t axis = 0; axis < code->rank; axis++) {
        uint64_t extent = sweep->traversal.extents[axis], tile = axis < 2 ? sweep->tile[axis] : 1;
        extents[axis] = (int64_t)extent;
        if (code->walk == WALK_ROWS)
            divisors[axis] = (int64_t)tile;
        else if (!code->has_wide_index && axis + 1 < code->rank)
            divisors[axis] = reciprocal_of(divide_up(extent, tile));
    }
    *next++ = pack_indices(code, &room[0], (int64_t)sweep->traversal.count, extents);
    *next++ = pack_indices(code, &room[1], (int64_t)sweep->tasks, divisors);
    return next;
}

Step sweep_run(Work *work, const Formula *formula, const SweepResults *results)
{
    uint32_t group = share_device_group_size(work_device_info(work));
    Sweep sweep;
    Kernel *kernel;
    TRY(formula_check_precision(&formula->code, work));
    if (multikernel_fits(work, formula, results))
        return multikernel_run(work, formula, results);
    plan(&sweep, formula, results, group);
    TRY(find_kernel(work, &sweep.code, &formula->code, group, &kernel));

    Command command;
    command_init(&command, work);
    Indices room[2 + ARRAYS_MAX];
    Argument arguments[2 + 2 * ARRAYS_MAX + FORMULA_SCALARS_MAX];
    Argument *next = pack_geometry(&sweep, room, arguments);
    for (size_t i = 0; i < sweep.traversal.array_count; i++) {
        const Placement *array = &sweep.traversal.arrays[i];
        AccessMode mode = i < results->count ? ACCESS_REPLACE : ACCESS_READ;
        *next++ = ARGUMENT_BOUND(command_use_storage(&command, sweep.buffers[i], mode));
        *next++ = pack_indices(&sweep.code, &room[2 + i], array->first, array->strides);
    }
    formula_bind_scalars(formula, next);
    /* A long chain takes longer than its bytes suggest, and must be cut into more slices. */
    command.access.products = sweep.traversal.count * formula_cost(&formula->code);
    TRY(command_begin(&command));
    TRY(share_launch_tasks(&command, kernel, arguments, sweep.tasks, sweep.traversal.count));
    return command_end(&command);
}

Step sweep_into(Work *work, Formula *formula, NodeId value, Buffer *out)
{
    static const Dtype bits_of_size[] = {
        [1] = DTYPE_U8, [2] = DTYPE_U16, [4] = DTYPE_U32, [8] = DTYPE_U64, [16] = DTYPE_C128};
    SweepResults results = {1, {out}, {formula_add_cast(formula, value, out->layout.dtype)}};
    /* A plain copy only moves bits, so dtypes of one size share its kernel, and f64 needs no fp64.
     */
    if (formula->code.node_count == 1)
        formula->code.nodes[0].dtype = (uint8_t)bits_of_size[dtype_size(out->layout.dtype)];
    return sweep_run(work, formula, &results);
}
