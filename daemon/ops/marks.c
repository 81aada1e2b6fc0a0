#include "daemon/ops/marks.h"

#include "kernels/sources.h"

#define WORD_BITS 32
#define CHUNK_SHIFT_MIN 11
/* There are at most 2^this chunks, so that one group can add up their totals. */
#define CHUNKS_SHIFT 10

static Step add_up_chunks(Passes *passes, Buffer *in, uint32_t counts_bits, uint32_t shift,
                          Buffer **starts, Buffer **totals)
{
    uint64_t count = in->layout.count, chunks = divide_up(count, UINT64_C(1) << shift);
    Format format = format_of(in->layout.dtype);
    TRY(passes_temporary(passes, DTYPE_U64, count, starts));
    TRY(passes_temporary(passes, DTYPE_U64, chunks, totals));
    Argument arguments[] = {passes_write(passes, *starts),
                            passes_write(passes, *totals),
                            passes_read(passes, in),
                            ARGUMENT_OF(count),
                            ARGUMENT_OF(format),
                            ARGUMENT_OF(counts_bits),
                            ARGUMENT_OF(shift)};
    return passes_launch(passes, &(Pass){marks_cl, "add_up", .tasks = chunks, .work = count},
                         arguments);
}

static Step add_up(Passes *passes, Sums *sums, Buffer *in, bool counts_bits)
{
    uint64_t count = in->layout.count;
    if (count == 0)
        return STEP_DONE;
    sums->shift = (uint32_t)max_u64(CHUNK_SHIFT_MIN, log2_up(count >> CHUNKS_SHIFT) + 1);
    if (count <= UINT64_C(1) << sums->shift)
        return add_up_chunks(passes, in, counts_bits, sums->shift, &sums->starts, &sums->total);
    TRY(add_up_chunks(passes, in, counts_bits, sums->shift, &sums->starts, &sums->chunk_totals));
    return add_up_chunks(passes, sums->chunk_totals, false, CHUNKS_SHIFT, &sums->bases,
                         &sums->total);
}

Step sums_add_up(Passes *passes, Sums *sums, Buffer *counts)
{
    return add_up(passes, sums, counts, false);
}

/* Both marking kernels take two arguments of their own, which describe the test. */
static Step mark(Passes *passes, Marks *marks, Buffer *in, const char *kernel, Argument first,
                 Argument second)
{
    uint64_t count = in->layout.count, words = divide_up(count, WORD_BITS);
    TRY(passes_temporary(passes, DTYPE_U32, words, &marks->words));
    Argument arguments[] = {passes_write(passes, marks->words), passes_read(passes, in),
                            ARGUMENT_OF(count), first, second};
    TRY(passes_launch(passes, &(Pass){marks_cl, kernel, .items = words, .work = count}, arguments));
    return add_up(passes, &marks->sums, marks->words, true);
}

Step marks_of_nonzero(Passes *passes, Marks *marks, Buffer *in)
{
    Dtype dtype = in->layout.dtype;
    uint32_t size = (uint32_t)dtype_size(dtype);
    uint64_t part_bits = 8 * dtype_size(dtype_component(dtype)), significant = UINT64_MAX;
    if (dtypes_have(DTYPES_FLOAT | DTYPES_COMPLEX, dtype))
        for (uint64_t sign = part_bits - 1; sign < 64; sign += part_bits)
            significant ^= UINT64_C(1) << sign;
    return mark(passes, marks, in, "mark_nonzero", ARGUMENT_OF(size), ARGUMENT_OF(significant));
}

Step marks_of_changes(Passes *passes, Marks *marks, Buffer *in, bool nans_are_equal)
{
    Format format = format_of(in->layout.dtype);
    uint32_t flag = nans_are_equal;
    return mark(passes, marks, in, "mark_changes", ARGUMENT_OF(format), ARGUMENT_OF(flag));
}

static Step list_marked(Passes *passes, Marks *marks, Route route, Argument table, Buffer *out,
                        uint64_t first)
{
    uint32_t size = (uint32_t)dtype_size(out->layout.dtype);
    uint64_t items = share_group_size(passes->call) == 1 ? marks->words->layout.count : route.count;
    Argument arguments[] = {passes_write(passes, out),
                            ARGUMENT_OF(first),
                            table,
                            ARGUMENT_OF(size),
                            passes_read(passes, marks->words),
                            SUMS_ARGUMENTS(passes, marks->sums),
                            ARGUMENT_OF(items),
                            ROUTE_ARGUMENTS(route)};
    return passes_launch(
        passes, &(Pass){marks_cl, "list_marked", .items = items, .work = route.count}, arguments);
}

Step marks_list(Passes *passes, Marks *marks, const Shape *shape, const Strides *strides,
                Buffer *out, uint64_t first)
{
    return list_marked(passes, marks, route_of(shape, strides, NULL, NULL), ARGUMENT_BOUND(NULL),
                       out, first);
}

Step marks_gather(Passes *passes, Marks *marks, Buffer *table, Buffer *out)
{
    const Shape *shape = &table->layout.shape;
    Strides strides = strides_of(table, shape);
    return list_marked(passes, marks, route_of(shape, &strides, NULL, NULL),
                       passes_storage(passes, table, ACCESS_READ), out, 0);
}
