#include "daemon/ops/radix.h"

#include <stdio.h>

#include "kernels/sources.h"

/* As TEAM in radix.cl. */
#define GROUP_MIN 16
/* An item holds this many elements, or half as many of 64 bits. */
#define RUN 16
/* An array is large with this many elements for each digit of its keys. */
#define LARGE_PER_DIGIT 131072

static uint32_t key_bits(const Sorting *sorting)
{
    return sorting->is_small ? 32 : 8 * (uint32_t)dtype_size(sorting->in->layout.dtype);
}

/* On an H200, a pass over a large array takes about as long as a merge. Over a small one the
 * launches are what takes the time, and a pass has two. */
bool radix_is_quicker(const OpCall *call, const Sorting *sorting, uint32_t merges)
{
    uint32_t group = share_group_size(call);
    if (group < GROUP_MIN || sorting->lines.inner != 1 || sorting->lines.length > UINT32_MAX)
        return false;
    uint64_t digits = divide_up(key_bits(sorting), log2_down(group));
    bool is_large = sorting->in->layout.count > digits * LARGE_PER_DIGIT;
    return merges >= (is_large ? digits : 2 * digits);
}

Step radix_sort(Passes *passes, Records *records, const Sorting *sorting, const uint64_t flip[2])
{
    Dtype dtype = sorting->in->layout.dtype;
    uint64_t lines = sorting->lines.outer, length = sorting->lines.length, count = lines * length;
    uint64_t group = share_group_size(passes->call), run = dtype_size(dtype) == 8 ? RUN / 2 : RUN;
    uint64_t flips[2] = {flip[0], flip[1]};
    uint32_t tiles = (uint32_t)divide_up(length, group * run), digit_bits = log2_down(group);
    /* While the tiles are few, each group adds up their counts for itself. */
    uint32_t are_summed = tiles > group / 2;
    char options[48];
    snprintf(options, sizeof options, "-DT=%s -DRUN=%u -DHAS_ORDER=%d", dtype_name(dtype),
             (unsigned)run, sorting->indices != NULL);
    Pass counting = {radix_cl, "count_digits", options, .tasks = lines * tiles};
    Pass summing = {radix_cl, "sum_counts", options, .tasks = are_summed ? lines * group / 2 : 0};
    Pass distributing = {radix_cl, "distribute", options, .tasks = lines * tiles};
    TRY(passes_temporary(passes, DTYPE_U32, lines * (tiles + 1) * group, &records->counts));

    Buffer *in = sorting->in, *order_in = NULL;
    for (uint32_t shift = 0, turn = 0; shift < key_bits(sorting); shift += digit_bits, turn ^= 1) {
        bool is_last = shift + digit_bits >= key_bits(sorting);
        if (!is_last)
            TRY(passes_temporary(passes, dtype, count, &records->runs[turn]));
        if (!is_last && sorting->indices)
            TRY(passes_temporary(passes, DTYPE_U32, count, &records->orders[turn]));
        Buffer *out = is_last ? sorting->values : records->runs[turn];
        Buffer *order = is_last ? NULL : records->orders[turn];
        uint64_t keep = is_last ? sorting->keep : length;

#define SHAPE ARGUMENT_OF(lines), ARGUMENT_OF(length), ARGUMENT_OF(tiles)
#define DIGIT ARGUMENT_OF(flips), ARGUMENT_OF(shift)
        Argument counts = passes_write(passes, records->counts), from = passes_read(passes, in);
        TRY(passes_launch(passes, &counting, (Argument[]){counts, from, SHAPE, DIGIT}));
        TRY(passes_launch(passes, &summing, (Argument[]){counts, SHAPE}));
        Argument arguments[] = {passes_write(passes, out),
                                passes_write(passes, order),
                                passes_write(passes, is_last ? sorting->indices : NULL),
                                from,
                                passes_read(passes, order_in),
                                counts,
                                SHAPE,
                                DIGIT,
                                ARGUMENT_OF(are_summed),
                                ARGUMENT_OF(keep)};
        TRY(passes_launch(passes, &distributing, arguments));
        in = out;
        order_in = order;
    }
    return STEP_DONE;
}
