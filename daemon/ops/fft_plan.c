#include "daemon/ops/fft_plan.h"

#include "daemon/ops/share.h"

#define PRIME_MAX 13
#define FACTORS_MAX 31
/* What a work-item can keep in registers, in bytes of points. */
#define HELD_BYTES 128
/* A group that reads across lines takes at least this many, so that it uses whole sectors. */
#define LINES_ACROSS_MIN 4
/* Lines of a pass that only copies. */
#define COPY_LENGTH 8

static const uint32_t primes[] = {PRIME_MAX, 11, 7, 5, 3, 2};

void fft_plan_init(FftPlan *plan, uint32_t group, uint64_t local_bytes, Dtype complex_dtype)
{
    uint64_t size = dtype_size(complex_dtype);
    plan->group = group;
    plan->held = (uint32_t)(HELD_BYTES / size);
    /* The kernel's padding adds a sixteenth, and up to one point for each line. */
    uint64_t fitting = (local_bytes / size - group) * 16 / 17;
    plan->capacity = (uint32_t)min_u64((uint64_t)group * plan->held, fitting);
    plan->step_count = 0;
    memset(plan->counts, 0, sizeof plan->counts);
}

static bool has_only_small_factors(uint64_t length)
{
    for (size_t i = 0; i < COUNT_OF(primes); i++)
        while (length % primes[i] == 0)
            length /= primes[i];
    return length == 1;
}

/* Deals the prime factors, from the largest, each to the product that is the least so far. */
static uint64_t deal_factors(uint64_t total, uint64_t *factors, size_t count)
{
    uint64_t largest = 1;
    for (size_t i = 0; i < count; i++)
        factors[i] = 1;
    for (size_t i = 0; i < COUNT_OF(primes); i++) {
        for (; total % primes[i] == 0; total /= primes[i]) {
            uint64_t *least = factors;
            for (size_t j = 1; j < count; j++)
                least = factors[j] < *least ? &factors[j] : least;
            *least *= primes[i];
            largest = max_u64(largest, *least);
        }
    }
    return largest;
}

/* The lengths of the fewest passes that transform `total` points. */
static size_t choose_lengths(const FftPlan *plan, uint64_t total, bool is_dense, uint64_t *lengths)
{
    for (size_t count = 1;; count++) {
        uint64_t longest = plan->group == 1         ? FFT_SERIAL_LENGTH_MAX
                           : count == 1 && is_dense ? plan->capacity
                                                    : plan->capacity / LINES_ACROSS_MIN;
        if (deal_factors(total, lengths, count) <= max_u64(longest, PRIME_MAX))
            return count;
    }
}

/* Sets the radices, and returns the largest. A power of two is shared evenly among the fewest
 * stages, though on a GPU among at least two, so that several items read each line side by side. */
static uint32_t choose_radices(const FftPlan *plan, FftPass *pass)
{
    uint32_t twos = (uint32_t)__builtin_ctzll(pass->length), shift = 0, largest = 1;
    uint64_t odd = pass->length >> twos;
    uint32_t stages = (uint32_t)divide_up(twos, plan->group == 1 ? 3 : log2_down(plan->held));
    if (plan->group > 1 && stages == 1 && odd == 1 && twos > 1)
        stages = 2;
    for (; stages; stages--, shift += 4) {
        uint32_t bits = (uint32_t)divide_up(twos, stages);
        pass->radices |= ((UINT64_C(1) << bits) - 1) << shift;
        largest = (uint32_t)max_u64(largest, 1U << bits);
        twos -= bits;
    }
    for (size_t i = 0; i < COUNT_OF(primes); i++) {
        for (; odd % primes[i] == 0; odd /= primes[i], shift += 4) {
            pass->radices |= (uint64_t)(primes[i] - 1) << shift;
            largest = (uint32_t)max_u64(largest, primes[i]);
        }
    }
    return largest;
}

static void choose_group(const FftPlan *plan, FftStep *step, uint32_t largest_radix)
{
    const FftPass *pass = &step->pass;
    step->items = step->group = 1;
    if (plan->group == 1)
        return;
    uint64_t butterflies = pass->length / largest_radix;
    uint64_t turns = max_u64(plan->held / largest_radix, 1);
    bool is_along = (pass->mode & FFT_IS_DENSE) && (pass->mode & FFT_IS_WHOLE);
    /* Along a line, fewer than 16 items would not fill a cache line between them. */
    if (is_along)
        turns = max_u64(min_u64(turns, butterflies / 16), 1);
    /* Odd radices leave some items idle in each stage, and need more registers. */
    if (is_along && (pass->length & (pass->length - 1)))
        turns = 1;
    uint64_t items_max = max_u64(is_along ? plan->group : plan->group / LINES_ACROSS_MIN, 1);
    turns = max_u64(turns, divide_up(butterflies, items_max));
    uint64_t items = max_u64(divide_up(butterflies, turns), 1);
    uint64_t lines = min_u64(plan->group / items, plan->capacity / pass->length);
    if (!is_along)
        lines = UINT64_C(1) << log2_down(lines);
    step->items = (uint32_t)items;
    step->group = (uint32_t)max_u64(items * lines, 2); /* 1 would select the CPU's kernel */
}

/* A forward transform of `total` complex points, with what happens at its two ends. */
typedef struct {
    uint64_t outer, inner, total, points;
    uint64_t load_mode, in_extent, available;
    uint64_t store_mode, out_extent;
    double sign, scale[2];
} Run;

static Run plain_run(const Run *like, uint64_t total)
{
    return (Run){like->outer,         like->inner,        total,
                 like->points,        .in_extent = total, .available = total,
                 .out_extent = total, .sign = 1,          .scale = {1, 1}};
}

static Run with_start_of(Run run, const Run *other)
{
    run.load_mode = other->load_mode;
    run.in_extent = other->in_extent;
    run.available = other->available;
    run.sign = other->sign;
    return run;
}

static Run with_end_of(Run run, const Run *other)
{
    run.store_mode = other->store_mode;
    run.out_extent = other->out_extent;
    memcpy(run.scale, other->scale, sizeof run.scale);
    return run;
}

static bool add_step(FftPlan *plan, const Run *run, uint64_t length, uint64_t span, bool transforms)
{
    if (plan->step_count == FFT_STEPS_MAX)
        return false;
    FftStep *step = &plan->steps[plan->step_count++];
    uint64_t mode = run->load_mode | run->store_mode | (run->inner == 1 ? FFT_IS_DENSE : 0) |
                    (span == 1 ? FFT_IS_FIRST : 0) | (length == run->total ? FFT_IS_WHOLE : 0) |
                    (transforms && span > 1 ? FFT_TWIDDLES : 0);
    *step =
        (FftStep){.pass = {mode, run->outer * (run->total / length) * run->inner, run->inner,
                           run->in_extent, run->out_extent, run->available, run->points, run->total,
                           length, .span = span, .reciprocal = UINT64_MAX / (2 * run->points)},
                  .factors = {run->scale[0], run->scale[1], run->sign}};
    choose_group(plan, step, transforms ? choose_radices(plan, &step->pass) : COPY_LENGTH);
    return true;
}

/* With `convolves`, there and back again: the passes come in reverse order the second time, so that
 * one pass can be both the last of the first transform and the first of the second. */
static bool add_passes(FftPlan *plan, const Run *run, bool convolves)
{
    uint64_t lengths[FACTORS_MAX], span = 1;
    size_t count = choose_lengths(plan, run->total, run->inner == 1, lengths);
    size_t last = convolves ? 2 * count - 2 : count - 1;
    for (size_t i = 0; i <= last; i++) {
        uint64_t length = lengths[i < count ? i : last - i];
        bool turns_back = convolves && i + 1 == count;
        Run part = plain_run(run, run->total);
        part = i == 0 ? with_start_of(part, run) : part;
        part = i == last ? with_end_of(part, run) : part;
        part.load_mode |= turns_back ? FFT_CONVOLVES : 0;
        if (!add_step(plan, &part, length, span, true))
            return false;
        span = turns_back ? length : span * length;
    }
    return true;
}

/* A step that ends a transform writes just the places that it has read. */
static bool works_in_place(const FftPass *pass)
{
    uint64_t reshaping = FFT_REAL_INPUT | FFT_LOADS_MIRRORED | FFT_LOADS_PACKED |
                         FFT_LOADS_UNPACKED | FFT_REAL_OUTPUT | FFT_STORES_UNPACKED;
    return !(pass->mode & reshaping) && pass->in_extent == pass->out_extent &&
           (pass->mode & FFT_CONVOLVES ? 1 : pass->span) * pass->length == pass->total;
}

/* For the steps from `first` on, which compute the filter. The first of them reads nothing. */
static void choose_filter_arrays(FftPlan *plan, size_t first)
{
    FftArray to = FFT_FILTER_A;
    for (size_t i = plan->step_count; i-- > first;) {
        FftStep *step = &plan->steps[i];
        step->to = to;
        if (i > first && !works_in_place(&step->pass))
            to = to == FFT_FILTER_A ? FFT_FILTER_B : FFT_FILTER_A;
        step->from = to;
    }
}

/* The transform is a convolution with a chirp, which is done by transforms of a convenient length.
 * Few lengths count as convenient, so that many others share their programs. */
static bool add_bluestein(FftPlan *plan, const Run *run)
{
    uint64_t total = UINT64_C(1) << log2_up(2 * run->points - 1);
    if (total > FFT_POINTS_MAX)
        return false;
    if (total / 4 * 3 >= 2 * run->points - 1)
        total = total / 4 * 3;

    Run filter = plain_run(run, total), convolution = *run;
    filter.outer = filter.inner = 1;
    filter.load_mode = FFT_LOADS_CHIRP;
    filter.scale[0] = filter.scale[1] = 1 / (double)total;
    convolution.total = total;
    convolution.load_mode |= FFT_CHIRPS_INPUT;
    convolution.store_mode |= FFT_CHIRPS_OUTPUT;

    size_t first = plan->step_count;
    if (!add_passes(plan, &filter, false))
        return false;
    choose_filter_arrays(plan, first);
    return add_passes(plan, &convolution, true);
}

static bool add_run(FftPlan *plan, const Run *run)
{
    return has_only_small_factors(run->total) ? add_passes(plan, run, false)
                                              : add_bluestein(plan, run);
}

/* `run` reads real numbers, of which there are twice its points. */
static bool add_packed_to_half(FftPlan *plan, Run run)
{
    if (run.inner == 1 && run.in_extent % 2 == 0) {
        run.load_mode = 0; /* in memory, the pairs are complex numbers already */
        run.in_extent /= 2;
        run.available /= 2;
    } else {
        run.load_mode |= FFT_LOADS_PAIRS;
    }
    run.scale[0] /= 2;
    run.scale[1] /= 2;

    uint64_t lengths[FACTORS_MAX];
    if (has_only_small_factors(run.total) &&
        choose_lengths(plan, run.total, run.inner == 1, lengths) == 1) {
        run.store_mode = FFT_STORES_UNPACKED;
        return add_passes(plan, &run, false);
    }
    Run plain = plain_run(&run, run.total), packed = with_start_of(plain, &run),
        unpacking = with_end_of(plain, &run);
    unpacking.load_mode = FFT_LOADS_UNPACKED;
    unpacking.total = round_up(run.out_extent, COPY_LENGTH);
    return add_run(plan, &packed) &&
           add_step(plan, &unpacking, COPY_LENGTH, unpacking.total / COPY_LENGTH, false);
}

/* An inverse transform is the forward one between two conjugations. Real numbers need none. */
bool fft_plan_add(FftPlan *plan, const FftAxis *axis)
{
    uint64_t n = axis->points, half = n / 2 + 1;
    bool from_half = axis->kind == FFT_FROM_HALF, to_half = axis->kind == FFT_TO_HALF;
    bool is_packed = (from_half || to_half) && n % 2 == 0;
    if (n > FFT_POINTS_MAX)
        return false;
    Run run = {.outer = axis->input.outer,
               .inner = axis->input.inner,
               .total = is_packed ? n / 2 : n,
               .points = is_packed ? n / 2 : n,
               .load_mode = axis->has_real_input ? FFT_REAL_INPUT : 0,
               .in_extent = axis->input.length,
               .available = min_u64(axis->input.length, from_half ? half : n),
               .out_extent = to_half ? half : n,
               .sign = axis->is_inverse && !axis->has_real_input ? -1 : 1,
               .scale = {axis->scale, axis->is_inverse && !from_half ? -axis->scale : axis->scale}};
    if (to_half && is_packed)
        return add_packed_to_half(plan, run);
    if (from_half) {
        run.load_mode |= is_packed ? FFT_LOADS_PACKED : FFT_LOADS_MIRRORED;
        if (is_packed && run.inner == 1)
            run.out_extent /= 2;
        else
            run.store_mode = FFT_REAL_OUTPUT | (is_packed ? FFT_STORES_PAIRS : 0);
    }
    return add_run(plan, &run);
}

static uint64_t count_written(const FftPass *pass)
{
    uint64_t count;
    return checked_mul(pass->lines / (pass->total / pass->length), pass->out_extent, &count)
               ? count
               : UINT64_MAX;
}

/* The first step from `index` on that works on the operand rather than on a filter. */
static size_t next_step(const FftPlan *plan, size_t index)
{
    while (index < plan->step_count && plan->steps[index].to >= FFT_FILTER_A)
        index++;
    return index;
}

/* Works back from the result, so that it serves in place of a temporary wherever it can. */
void fft_plan_finish(FftPlan *plan, bool is_in_place)
{
    size_t first = next_step(plan, 0), second = next_step(plan, first + 1);
    FftArray to = FFT_OUT;
    for (size_t i = plan->step_count; i-- > 0;) {
        FftStep *step = &plan->steps[i];
        if (step->to < FFT_FILTER_A) {
            step->to = to;
            if (!works_in_place(&step->pass) || (is_in_place && i == second))
                to = to == FFT_TEMPORARY_A ? FFT_TEMPORARY_B : FFT_TEMPORARY_A;
            step->from = i == first ? FFT_IN : to;
        }
        plan->counts[step->to] = max_u64(plan->counts[step->to], count_written(&step->pass));
    }
}
