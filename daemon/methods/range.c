#include "daemon/methods/range.h"

#include <inttypes.h>

Step range_resolve(Call *call, const Buffer *buffer, const char *prefix, uint64_t offset,
                   const uint64_t *count, Range *range)
{
    const Layout *layout = &buffer->layout;
    range->is_box = false;
    range->count = count ? *count : layout->count - min_u64(offset, layout->count);
    if (!range_fits(offset, range->count, layout->count))
        return call_fail(call, ERROR_OUT_OF_RANGE,
                         "%soffset %" PRIu64 " and count %" PRIu64
                         " pass the end of the buffer, which has %" PRIu64 " elements",
                         prefix, offset, range->count, layout->count);
    range->offset_bytes = offset * dtype_size(layout->dtype);
    range->bytes = range->count * dtype_size(layout->dtype);
    return STEP_DONE;
}

/* Reads up to `most` numbers, and leaves the others as they are. */
static Step parse_numbers(Call *call, const char *prefix, const char *name, const Value *given,
                          size_t most, uint64_t *numbers)
{
    ValueList list = value_as_list(given);
    if (list.count == 0 || list.count > most)
        return call_fail(call, ERROR_INVALID_ARGUMENT, "%s%s must have 1 to %zu numbers, not %zu",
                         prefix, name, most, list.count);
    for (size_t i = 0; i < list.count; i++)
        if (!value_to_u64(&list.items[i], &numbers[i], call->error))
            return call_blame(call, "%s%s[%zu] ", prefix, name, i);
    return STEP_DONE;
}

/* Fills in pitches of 0, and gives the distance from the box's first element to past its last. */
static bool measure(const uint64_t extents[3], uint64_t pitches[2], uint64_t *span)
{
    uint64_t rows, before_last_row, before_last_slice;
    pitches[0] = pitches[0] ? pitches[0] : extents[0];
    if (!checked_mul(pitches[0], extents[1], &rows))
        return false;
    pitches[1] = pitches[1] && extents[2] > 1 ? pitches[1] : rows;
    return checked_mul(pitches[0], extents[1] - 1, &before_last_row) &&
           checked_mul(pitches[1], extents[2] - 1, &before_last_slice) &&
           checked_add(before_last_row, before_last_slice, span) &&
           checked_add(*span, extents[0], span);
}

Step range_resolve_box(Call *call, const Buffer *buffer, const char *prefix, uint64_t offset,
                       const uint64_t *count, const Arg *box, const Arg *pitch, Range *range)
{
    if (!box->given && pitch->given)
        return call_fail(call, ERROR_INVALID_ARGUMENT, "%spitch needs box", prefix);
    if (!box->given)
        return range_resolve(call, buffer, prefix, offset, count, range);
    uint64_t extents[3] = {1, 1, 1}, pitches[2] = {0}, span;
    TRY(parse_numbers(call, "", "box", box->given, 3, extents));
    if (pitch->given)
        TRY(parse_numbers(call, prefix, "pitch", pitch->given, 2, pitches));
    if (!extents[0] || !extents[1] || !extents[2])
        return range_resolve(call, buffer, prefix, offset, &(uint64_t){0}, range);
    if (extents[1] == 1 && extents[2] == 1)
        return range_resolve(call, buffer, prefix, offset, &extents[0], range);

    if (!measure(extents, pitches, &span) || !range_fits(offset, span, buffer->layout.count))
        return call_fail(call, ERROR_OUT_OF_RANGE,
                         "the box at %soffset %" PRIu64
                         " passes the end of the buffer, which has %" PRIu64 " elements",
                         prefix, offset, buffer->layout.count);
    if (pitches[0] < extents[0] || pitches[1] < pitches[0] * extents[1] || pitches[1] % pitches[0])
        return call_fail(call, ERROR_INVALID_ARGUMENT,
                         "%spitch is [%" PRIu64 ", %" PRIu64 "], but a row needs %" PRIu64
                         " elements, and a slice must be a whole number of at least %" PRIu64
                         " rows",
                         prefix, pitches[0], pitches[1], extents[0], extents[1]);

    /* The pitches are at most twice the span, which fits the buffer, so nothing here overflows. */
    uint64_t size = dtype_size(buffer->layout.dtype);
    *range = (Range){
        .count = extents[0] * extents[1] * extents[2],
        .offset_bytes = offset * size,
        .is_box = true,
        .box = {{extents[0] * size, extents[1], extents[2]}, pitches[0] * size, pitches[1] * size}};
    range->bytes = range->count * size;
    return STEP_DONE;
}

Step range_write(Work *work, Buffer *to, const Range *range, HostAddress from)
{
    if (range->is_box)
        return transfer_move_box(work, to, range->offset_bytes, &range->box, from, true);
    return transfer_write(work, to, range->offset_bytes, from, range->bytes);
}

Step range_read(Work *work, HostAddress to, Buffer *from, const Range *range)
{
    if (range->is_box)
        return transfer_move_box(work, from, range->offset_bytes, &range->box, to, false);
    return transfer_read(work, to, from, range->offset_bytes, range->bytes);
}
