#include "daemon/ops/reduction.h"

#include "daemon/ops/share.h"
#include "kernels/sources.h"

#define RESULT_ARGUMENTS 4

/* A fold counts its terms in a float. */
#define CHUNK_MAX (UINT64_C(1) << 24)

#define SERIAL_TASKS 64
#define SERIAL_TASK_TERMS 65536
#define SERIAL_BLOCK_VECTORS 4
/* A CPU walks along a line that is at least this long, if fewer than this many are side by side. */
#define SERIAL_LENGTH_MIN 24
#define SERIAL_INNER_MIN 8

/* Lines are cut into parts until a GPU has about this many groups to run. That is just under six
 * for each compute unit of an H200, where both 512 and 1024 are slower. */
#define GROUP_TASKS 768
/* But not if a work-item has this few blocks, since merging the parts takes another launch. */
#define UNCUT_BLOCKS_MAX 8
/* With this many work-items, it is better to give each more terms than to merge more lanes. */
#define ITEMS_WANTED (UINT64_C(1) << 18)
/* How many neighbouring work-items should read neighbouring elements. */
#define SIDE_BY_SIDE 32
/* A work-item loads 16 bytes at once, and keeps several loads in flight. */
#define VECTOR_BYTES 16
#define BLOCK_BYTES 64
#define BLOCK_TERMS_MAX 16
/* From this many short lines on, a smaller block repays a program of its own. */
#define MANY_LINES 4096

/* Cuts lines until there are `wanted` tasks, into parts of at least `shortest` terms. */
static void cut(Reduction *reduction, uint64_t wanted, uint64_t shortest, uint64_t multiple)
{
    Split *split = &reduction->split;
    uint64_t length = max_u64(split->length, 1);
    uint64_t parts =
        min_u64(divide_up(wanted, max_u64(reduction_tiles(reduction), 1)), length / shortest);
    uint64_t chunk = round_up(divide_up(length, max_u64(parts, 1)), multiple);
    split->chunk = min_u64(min_u64(chunk, CHUNK_MAX), length);
    split->parts = divide_up(length, max_u64(split->chunk, 1));
}

static void plan_for_a_cpu(Reduction *reduction)
{
    Split *split = &reduction->split;
    bool is_along = split->inner < SERIAL_INNER_MIN && split->length >= SERIAL_LENGTH_MIN;
    split->mode |= is_along ? FOLD_WALKS_ALONG : 0;
    reduction->blocking = (Blocking){1, SERIAL_BLOCK_VECTORS};
    cut(reduction, SERIAL_TASKS,
        SERIAL_TASK_TERMS / min_u64(split->lines, is_along ? FOLD_WIDTH : FOLD_STRIP),
        FOLD_SERIAL_BLOCK);
}

static uint64_t choose_block(Reduction *reduction)
{
    const Split *split = &reduction->split;
    bool is_along = split->mode & FOLD_WALKS_ALONG;
    uint64_t size = dtype_size(reduction->terms.operand_dtype);
    uint64_t block = min_u64(BLOCK_BYTES / size, BLOCK_TERMS_MAX);
    if (split->lines >= MANY_LINES)
        block = min_u64(block, UINT64_C(1) << log2_up(split->length));
    uint64_t vector = is_along ? min_u64(VECTOR_BYTES / size, block) : 1;
    reduction->blocking = (Blocking){(uint32_t)vector, (uint32_t)(block >> log2_down(vector))};
    return block;
}

static void plan_for_a_gpu(Reduction *reduction)
{
    Split *split = &reduction->split;
    bool is_along = split->inner == 1;
    split->mode |= is_along ? FOLD_WALKS_ALONG : 0;
    uint64_t block = choose_block(reduction);
    uint64_t room = reduction->group >> log2_up(min_u64(split->inner, SIDE_BY_SIDE));
    split->lanes = UINT64_C(1) << log2_down(min_u64(room, split->length / block));
    while (split->lanes > (is_along ? SIDE_BY_SIDE : 1) &&
           split->lanes / 2 * split->lines >= ITEMS_WANTED)
        split->lanes /= 2;
    uint64_t round = split->lanes * block;
    cut(reduction, split->length > UNCUT_BLOCKS_MAX * round ? GROUP_TASKS : 1, 2 * round, round);
}

static uint64_t bits_of(double number, Dtype dtype)
{
    uint64_t bits = 0;
    if (dtype_component(dtype) == DTYPE_F64)
        memcpy(&bits, &number, sizeof number);
    else
        memcpy(&bits, &(float){(float)number}, sizeof(float));
    return bits;
}

void reduction_plan(Reduction *reduction, const OpCall *call, Folding folding)
{
    const Terms *terms = &reduction->terms;
    reduction->split =
        (Split){terms->lines,         terms->length,
                .lanes = 1,           .inner = terms->inner,
                .mode = folding.mode, .parameter = bits_of(folding.parameter, terms_dtype(terms))};
    reduction->group = share_group_size(call);
    reduction->partials = NULL;
    (reduction->group > 1 ? plan_for_a_gpu : plan_for_a_cpu)(reduction);
    reduction->folding = folding;
    reduction->folding.mode = (uint32_t)reduction->split.mode;
}

uint64_t reduction_tiles(const Reduction *reduction)
{
    const Split *split = &reduction->split;
    if (reduction->group > 1)
        return divide_up(split->lines * split->lanes, reduction->group);
    return divide_up(split->lines, split->mode & FOLD_WALKS_ALONG ? FOLD_WIDTH : FOLD_STRIP);
}

static Step find_kernel(const Reduction *reduction, const OpCall *call, const char *name,
                        Kernel **kernel)
{
    return terms_kernel(&reduction->terms, call, &reduction->folding, reduction->blocking,
                        reduce_cl, name, kernel);
}

Step reduction_prepare(Reduction *reduction, const OpCall *call, Buffer **partials)
{
    const Split *split = &reduction->split;
    TRY(find_kernel(reduction, call, "reduce", &reduction->reduce));
    if (split->parts == 1)
        return STEP_DONE;
    TRY(find_kernel(reduction, call, "merge", &reduction->merge));
    Shape bytes = shape_flat(split->lines * split->parts * FOLD_BYTES_MAX);
    TRY(work_make_buffer(call->work, DTYPE_U8, &bytes, partials));
    reduction->partials = *partials;
    return STEP_DONE;
}

void reduction_bind(Reduction *reduction, Command *command, Buffer *out)
{
    terms_bind(&reduction->terms, command);
    reduction->bound_out = command_use_storage(command, out, ACCESS_REPLACE);
    reduction->bound_partials =
        reduction->partials ? command_use(command, reduction->partials, ACCESS_REPLACE) : NULL;
}

/* Appends the kernels' RESULTS. */
static Argument *result_arguments(const Reduction *reduction, const Split *split, Argument *next)
{
    *next++ = ARGUMENT_BOUND(reduction->bound_out);
    *next++ = ARGUMENT_OF(reduction->bound_out->buffer->layout.offset);
    *next++ = ARGUMENT_BOUND(reduction->bound_partials);
    *next++ = ARGUMENT_OF(*split);
    return next;
}

Step reduction_launch_like(const Reduction *reduction, Command *command, Kernel *kernel,
                           const Split *split, uint64_t tasks)
{
    Argument arguments[RESULT_ARGUMENTS + TERMS_ARGUMENTS_MAX];
    terms_arguments(&reduction->terms, result_arguments(reduction, split, arguments));
    return share_launch_tasks(command, kernel, arguments, tasks,
                              split->lines * (split->length + 1));
}

Step reduction_launch_parts(const Reduction *reduction, Command *command)
{
    return reduction_launch_like(reduction, command, reduction->reduce, &reduction->split,
                                 reduction_tiles(reduction) * reduction->split.parts);
}

Step reduction_launch(const Reduction *reduction, Command *command)
{
    TRY(reduction_launch_parts(reduction, command));
    if (!reduction->partials)
        return STEP_DONE;
    Split split = reduction->split;
    split.lanes = min_u64(reduction->group, UINT64_C(1) << log2_down(split.parts));
    Argument arguments[RESULT_ARGUMENTS];
    result_arguments(reduction, &split, arguments);
    return share_launch_tasks(command, reduction->merge, arguments,
                              divide_up(split.lines * split.lanes, reduction->group),
                              split.lines * split.parts);
}
