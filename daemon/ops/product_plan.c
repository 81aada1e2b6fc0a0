#include "daemon/ops/product_plan.h"

#include <stdio.h>
#include <stdlib.h>

#include "daemon/ops/product_tuning.h"
#include "daemon/ops/share.h"
#include "kernels/sources.h"

#define OPTIONS_SIZE 256
#define PACKET_BYTES 16
/* A work-item adds at most this many terms in sequence, which keeps the error of a long sum down.
 */
#define SEQUENCE_MAX 16384
/* Smaller results than this would leave most of any tile empty. */
#define MATRIX_ELEMENTS_MIN 128
/* A multiply-add on a factor that is read only once takes about this many times as long. */
#define DOT_WORK 16

/* What a GPU's time is estimated with: the least that a tile's step along the depth takes, and what
 * a second launch adds. */
#define STEP_NS 350
#define LAUNCH_NS 6000
/* A GPU is kept busy by this many groups for each compute unit. */
#define GROUPS_PER_UNIT 4
/* The depth is not cut so finely that a tile has fewer steps, or a lane fewer loads, than this. */
#define PART_STEPS_MIN 4
#define PART_LOADS_MIN 24
/* This many neighbouring items read whole lines of the cache. */
#define COALESCED_ITEMS 16
/* An item takes several rows of a matrix by a vector if each has at most this many loads. */
#define SHORT_ROW_LOADS 256
#define SHORT_ROWS_TOGETHER 4
/* On a CPU: the most results in a task of `dots`, and about how many terms such a task should have.
 */
#define SERIAL_RUN_MAX 1024
#define SERIAL_TASK_TERMS 16384

static void swap_axes(Product *product, uint32_t first, uint32_t second)
{
    ProductAxis axis = product->axes[first];
    product->axes[first] = product->axes[second];
    product->axes[second] = axis;
}

static void swap_pair(int64_t values[PRODUCT_OPERANDS])
{
    int64_t of_a = values[PRODUCT_A];
    values[PRODUCT_A] = values[PRODUCT_B];
    values[PRODUCT_B] = of_a;
}

static void swap_factors(Product *product)
{
    Buffer *a = product->buffers[PRODUCT_A];
    product->buffers[PRODUCT_A] = product->buffers[PRODUCT_B];
    product->buffers[PRODUCT_B] = a;
    swap_pair(product->starts);
    swap_pair(product->depth.steps);
    for (uint32_t i = 0; i < product->axis_count; i++)
        swap_pair(product->axes[i].steps);
}

static uint64_t distance(const ProductAxis *axis, int operand)
{
    return (uint64_t)llabs(axis->steps[operand]);
}

static bool continues(const ProductAxis *inner, const ProductAxis *outer)
{
    for (int i = 0; i < PRODUCT_OPERANDS; i++)
        if ((uint64_t)outer->steps[i] != (uint64_t)inner->steps[i] * inner->extent)
            return false;
    return true;
}

static void merge_axes(Product *product)
{
    ProductAxis *axes = product->axes;
    for (uint32_t i = 1; i < product->axis_count; i++)
        for (uint32_t j = i; j && distance(&axes[j], PRODUCT_C) < distance(&axes[j - 1], PRODUCT_C);
             j--)
            swap_axes(product, j, j - 1);
    uint32_t count = 0;
    for (uint32_t i = 0; i < product->axis_count; i++) {
        if (axes[i].extent == 1)
            continue;
        if (count && continues(&axes[count - 1], &axes[i]))
            axes[count - 1].extent *= axes[i].extent;
        else
            axes[count++] = axes[i];
    }
    product->axis_count = count;
    for (uint32_t i = count; i < PRODUCT_AXES_MAX; i++)
        axes[i] = (ProductAxis){.extent = 1};
}

/* The longest axis along which only this factor moves, or else PRODUCT_AXES_MAX. */
static uint32_t find_own_axis(const Product *product, int factor)
{
    uint32_t found = PRODUCT_AXES_MAX;
    uint64_t longest = 1;
    for (uint32_t i = 0; i < product->axis_count; i++) {
        const ProductAxis *axis = &product->axes[i];
        if (axis->steps[factor] && !axis->steps[PRODUCT_A + PRODUCT_B - factor] &&
            axis->extent > longest) {
            found = i;
            longest = axis->extent;
        }
    }
    return found;
}

bool product_arrange(Product *product)
{
    merge_axes(product);
    uint32_t rows = find_own_axis(product, PRODUCT_A), columns = find_own_axis(product, PRODUCT_B);
    if (rows == PRODUCT_AXES_MAX || columns == PRODUCT_AXES_MAX ||
        product->axes[rows].extent * product->axes[columns].extent < MATRIX_ELEMENTS_MIN)
        return false;
    /* The kernels write c along the columns, so a transposed c is computed as b' a'. */
    if (rows < columns)
        swap_factors(product);
    swap_axes(product, 0, rows < columns ? rows : columns);
    swap_axes(product, 1, rows < columns ? columns : rows);
    return true;
}

bool product_has_packets(const Product *product, int operand, const ProductAxis *axis,
                         uint64_t width)
{
    uint64_t bits = axis->extent | (uint64_t)product->starts[operand];
    if (axis != &product->depth)
        bits |= (uint64_t)product->depth.steps[operand];
    for (uint32_t i = 0; i < product->axis_count; i++)
        if (axis != &product->axes[i])
            bits |= (uint64_t)product->axes[i].steps[operand];
    return axis->steps[operand] == 1 && bits % width == 0;
}

uint64_t product_result_count(const Product *product)
{
    uint64_t count = 1;
    for (uint32_t i = 0; i < product->axis_count; i++)
        count *= product->axes[i].extent;
    return count;
}

static Dtype dtype_of(const Product *product, int operand)
{
    return product->buffers[operand]->layout.dtype;
}

Dtype product_parts_dtype(const Product *product)
{
    Dtype dtype = dtype_of(product, PRODUCT_A);
    return dtype == DTYPE_F16 ? DTYPE_F32 : dtype;
}

static const char *kernel_dtype_name(Dtype dtype)
{
    static const Dtype by_size[] = {DTYPE_U8, DTYPE_U16, DTYPE_U32, DTYPE_U64};
    bool is_whole = dtypes_have(DTYPES_INTEGER | DTYPES_OF(BOOL), dtype);
    return dtype_name(is_whole ? by_size[log2_down(dtype_size(dtype))] : dtype);
}

static Step find_kernel(const OpCall *call, ProductPlan *plan, const char *source, const char *name,
                        uint32_t group, const char *more_options)
{
    const Product *product = &plan->product;
    Dtype dtype = dtype_of(product, PRODUCT_A);
    Dtype result = plan->parts > 1 ? product_parts_dtype(product) : dtype_of(product, PRODUCT_C);
    char options[OPTIONS_SIZE];
    snprintf(options, sizeof options, "-DGROUP=%u -DT=%s -DR=%s -DLOGICAL=%d -DUNARY=%d %s", group,
             kernel_dtype_name(dtype), kernel_dtype_name(result), dtype == DTYPE_BOOL,
             !product->buffers[PRODUCT_B], more_options);
    return work_kernel(call->work, source, options, name, &plan->kernel);
}

/* Into about that many parts, whose depths are multiples of `unit`. */
static void cut_depth(ProductPlan *plan, uint64_t parts, uint64_t unit)
{
    uint64_t depth = plan->product.depth.extent;
    plan->part_depth = parts > 1 ? round_up(divide_up(depth, parts), unit) : depth;
    plan->parts = divide_up(depth, plan->part_depth);
}

static void share_tiles(ProductPlan *plan, const Tile *tile, uint64_t parts)
{
    const Product *product = &plan->product;
    uint64_t n = product->axes[0].extent, m = product->axes[1].extent;
    plan->part_tasks =
        product_result_count(product) / (m * n) * divide_up(m, tile->m) * divide_up(n, tile->n);
    cut_depth(plan, max_u64(parts, divide_up(product->depth.extent, SEQUENCE_MAX)), tile->k);
    plan->task_work = (uint64_t)tile->m * tile->n * round_up(plan->part_depth, tile->k);
}

static double estimate_ns(const ProductPlan *plan, const TileTuning *tuning, uint64_t units)
{
    double turns = (double)divide_up(plan->part_tasks * plan->parts, units);
    double busy = turns * (double)plan->task_work / tuning->speed;
    double waiting = (double)divide_up(plan->part_depth, tuning->tile.k) * STEP_NS;
    return (busy > waiting ? busy : waiting) + (plan->parts > 1 ? LAUNCH_NS : 0);
}

/* Tries each tile with the whole depth, and with enough parts to keep the device busy. */
static const Tile *choose_tile(const DeviceInfo *info, ProductPlan *plan)
{
    const Tile *best = NULL;
    uint64_t best_parts = 1, units = info->compute_units;
    double best_ns = 0;
    for (const TileTuning *tuning = tile_tunings; tuning->dtypes; tuning++) {
        if (!tile_tuning_suits(tuning, info, dtype_of(&plan->product, PRODUCT_A)))
            continue;
        uint64_t most = plan->product.depth.extent / tuning->tile.k / PART_STEPS_MIN;
        for (uint64_t turn = 0, parts = 1; turn < 2; turn++) {
            share_tiles(plan, &tuning->tile, parts);
            double ns = estimate_ns(plan, tuning, units);
            if (!best || ns < best_ns) {
                best = &tuning->tile;
                best_ns = ns;
                best_parts = parts;
            }
            parts = min_u64(GROUPS_PER_UNIT * units / plan->part_tasks, most);
        }
    }
    if (best)
        share_tiles(plan, best, best_parts);
    return best;
}

static Step find_serial_kernel(const OpCall *call, ProductPlan *plan, const char *name)
{
    Tile tile = tile_for_serial(dtype_of(&plan->product, PRODUCT_A));
    char options[OPTIONS_SIZE / 4];
    snprintf(options, sizeof options, "-DTILE_M=%u -DTILE_N=%u -DTILE_K=%u", tile.m, tile.n,
             tile.k);
    return find_kernel(call, plan, product_serial_cl, name, 1, options);
}

/* Says how a factor is read; see kernels/product_tiling.clh. */
static void append_reading(char *options, size_t size, const Product *product, int factor,
                           uint64_t width)
{
    const ProductAxis *side = &product->axes[factor == PRODUCT_A];
    bool is_deep =
        product->depth.extent > 1 && distance(&product->depth, factor) < distance(side, factor);
    if (!product_has_packets(product, factor, is_deep ? &product->depth : side, width))
        width = 1;
    char letter = factor == PRODUCT_A ? 'A' : 'B';
    text_append(options, size, " -D%c_DEEP=%d -D%c_WIDTH=%u", letter, is_deep, letter,
                (unsigned)width);
}

Step plan_matrices(const OpCall *call, const Product *product, ProductPlan *plan)
{
    *plan = (ProductPlan){.product = *product};
    Dtype dtype = dtype_of(product, PRODUCT_A);
    if (share_group_size(call) == 1) {
        Tile tile = tile_for_serial(dtype);
        share_tiles(plan, &tile, 1);
        plan->task_work = min_u64(tile.m, product->axes[1].extent) *
                          min_u64(tile.n, product->axes[0].extent) * plan->part_depth;
        return find_serial_kernel(call, plan, "tiles");
    }
    const Tile *tile = choose_tile(work_device_info(call->work), plan);
    if (!tile)
        return plan_dots(call, product, plan);

    char options[OPTIONS_SIZE * 3 / 4] = "";
    text_append(options, sizeof options,
                "-DTILE_M=%u -DTILE_N=%u -DTILE_K=%u -DITEM_M=%u -DITEM_N=%u -DSTAGES=%u", tile->m,
                tile->n, tile->k, tile->item_m, tile->item_n, tile->stages);
    uint64_t width = PACKET_BYTES / (tile->stages ? dtype_size(dtype) : sum_size(dtype));
    append_reading(options, sizeof options, product, PRODUCT_A, width);
    append_reading(options, sizeof options, product, PRODUCT_B, width);
    if (tile->registers)
        text_append(options, sizeof options, " -cl-nv-maxrregcount=%u", tile->registers);
    return find_kernel(call, plan, tile->stages ? product_tensor_cl : product_tiles_cl, "tiles",
                       tile_group_size(tile), options);
}

static uint64_t distinct_results(const Product *product, int factor)
{
    uint64_t count = 1;
    for (uint32_t i = 0; i < product->axis_count; i++)
        count *= product->axes[i].steps[factor] ? product->axes[i].extent : 1;
    return count;
}

/* Makes a the larger factor, since its layout decides the speed. If a is closer together along an
 * axis than along the depth, this makes that axis 0 and returns true. */
static bool orient_dots(Product *product)
{
    if (product->buffers[PRODUCT_B] &&
        distinct_results(product, PRODUCT_B) > distinct_results(product, PRODUCT_A))
        swap_factors(product);
    if (product->depth.extent == 1)
        return true;
    uint64_t least = distance(&product->depth, PRODUCT_A);
    bool is_across = false;
    for (uint32_t i = 0; i < product->axis_count; i++) {
        uint64_t step = distance(&product->axes[i], PRODUCT_A);
        if (step && step < least) {
            least = step;
            is_across = true;
            swap_axes(product, 0, i);
        }
    }
    return is_across;
}

static Step plan_serial_dots(const OpCall *call, ProductPlan *plan, bool is_across, bool may_cut)
{
    const Product *product = &plan->product;
    uint64_t along = product->axes[0].extent;
    cut_depth(plan, may_cut ? divide_up(product->depth.extent, SEQUENCE_MAX) : 1, PACKET_BYTES);
    uint64_t run = is_across ? SERIAL_RUN_MAX : divide_up(SERIAL_TASK_TERMS, plan->part_depth);
    plan->spread = (uint32_t)min_u64(min_u64(run, SERIAL_RUN_MAX), along);
    plan->part_tasks = product_result_count(product) / along * divide_up(along, plan->spread);
    plan->task_work = plan->spread * plan->part_depth * DOT_WORK;
    return find_serial_kernel(call, plan, "dots");
}

static uint64_t dots_width(const Product *product, bool is_across)
{
    uint64_t width = PACKET_BYTES / max_u64(dtype_size(dtype_of(product, PRODUCT_A)), 2);
    const ProductAxis *axis = is_across ? &product->axes[0] : &product->depth;
    bool suits_b = is_across ? axis->steps[PRODUCT_B] == 0
                             : !product->buffers[PRODUCT_B] ||
                                   product_has_packets(product, PRODUCT_B, axis, width);
    return suits_b && product_has_packets(product, PRODUCT_A, axis, width) ? width : 1;
}

/* How many rows of a an item of product_dots.cl takes, if it reads along the depth. */
static uint64_t rows_together(const Product *product, uint64_t width)
{
    bool is_by_vector = product->axis_count == 1 && product->axes[0].steps[PRODUCT_B] == 0;
    bool is_short = width > 1 && product->depth.extent / width <= SHORT_ROW_LOADS;
    return is_by_vector && is_short ? SHORT_ROWS_TOGETHER : 1;
}

/* How many items should share a sum of that many loads, when there are sums enough for the device.
 * Finding its place costs an item as much as several loads, so each gets a few. These ratios were
 * the fastest on an H200. */
static uint64_t lanes_when_busy(uint64_t loads, bool is_across, uint64_t width, uint64_t rows)
{
    if (rows > 1)
        return max_u64(loads / 8, min_u64(loads, 8));
    return loads / (is_across || width == 1 ? 16 : 4);
}

static Step plan_dots_in_parts(const OpCall *call, ProductPlan *plan, bool may_cut)
{
    Product *product = &plan->product;
    bool is_across = orient_dots(product);
    uint32_t group = share_group_size(call);
    if (group == 1)
        return plan_serial_dots(call, plan, is_across, may_cut);

    uint64_t width = dots_width(product, is_across), depth = product->depth.extent;
    uint64_t loads = is_across ? depth : depth / width;
    uint64_t rows = is_across ? 1 : rows_together(product, width), each = is_across ? width : rows;
    uint64_t sums = divide_up(product_result_count(product), each);
    uint64_t busy = GROUPS_PER_UNIT * (uint64_t)work_device_info(call->work)->compute_units;
    uint64_t lanes = max_u64(lanes_when_busy(loads, is_across, width, rows),
                             min_u64(loads / 2, busy * group / sums));
    lanes = min_u64(lanes, group);
    if (is_across)
        lanes = min_u64(lanes, group >> log2_up(min_u64(sums, COALESCED_ITEMS)));
    plan->spread = log2_down(lanes);
    plan->part_tasks = divide_up(sums, group >> plan->spread);

    loads = divide_up(loads, UINT64_C(1) << plan->spread);
    /* Once the depth is cut at all, more parts even out the last turn of groups. */
    uint64_t wanted = plan->part_tasks < busy ? 4 * busy / plan->part_tasks : 1;
    uint64_t parts = max_u64(min_u64(wanted, loads / PART_LOADS_MIN),
                             divide_up(loads * (is_across ? 1 : width), SEQUENCE_MAX));
    cut_depth(plan, may_cut ? parts : 1, width << plan->spread);
    plan->task_work = (group >> plan->spread) * each * plan->part_depth * DOT_WORK;

    char options[OPTIONS_SIZE / 4];
    snprintf(options, sizeof options, "-DACROSS=%d -DWIDTH=%u -DROWS=%u", is_across,
             (unsigned)width, (unsigned)rows);
    return find_kernel(call, plan, product_dots_cl, "dots", group, options);
}

Step plan_dots(const OpCall *call, const Product *product, ProductPlan *plan)
{
    *plan = (ProductPlan){.product = *product};
    return plan_dots_in_parts(call, plan, true);
}

Step plan_sum_of_parts(const OpCall *call, ProductPlan *plan, Buffer *parts, ProductPlan *sum)
{
    Product *product = &plan->product;
    *sum = (ProductPlan){.product = {.buffers = {product->buffers[PRODUCT_C], parts},
                                     .starts = {product->starts[PRODUCT_C]},
                                     .axis_count = product->axis_count,
                                     .subtracts = product->subtracts}};
    int64_t step = 1;
    for (uint32_t i = 0; i < product->axis_count; i++) {
        ProductAxis *axis = &product->axes[i];
        sum->product.axes[i] = (ProductAxis){axis->extent, {axis->steps[PRODUCT_C], step}};
        axis->steps[PRODUCT_C] = step;
        step *= (int64_t)axis->extent;
    }
    sum->product.depth = (ProductAxis){plan->parts, {0, step}};
    product->buffers[PRODUCT_C] = parts;
    product->starts[PRODUCT_C] = 0;
    product->depth.steps[PRODUCT_C] = step;
    product->subtracts = false;
    merge_axes(&sum->product);
    return plan_dots_in_parts(call, sum, false);
}
