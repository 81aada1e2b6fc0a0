#include "proto/frame.h"

#include "proto/checked.h"

#define SHORT_STRING_BYTES_MAX 32

typedef enum {
    HOLDS_BYTES,
    HOLDS_ITEMS,
    HOLDS_PAIRS,
    HOLDS_NOTHING_VALID,
} Holds;

typedef struct {
    Holds holds;
    uint8_t count_width; /* bytes of big-endian count after the tag */
    uint8_t fixed_count; /* added to that count */
} Format;

static inline Format format_of(uint8_t tag)
{
    static const Format from_0xc0[32] = {
        {HOLDS_BYTES, 0, 0}, {HOLDS_NOTHING_VALID, 0, 0},                      /* nil, unused */
        {HOLDS_BYTES, 0, 0}, {HOLDS_BYTES, 0, 0},                              /* false, true */
        {HOLDS_BYTES, 1, 0}, {HOLDS_BYTES, 2, 0},         {HOLDS_BYTES, 4, 0}, /* bin */
        {HOLDS_BYTES, 1, 1}, {HOLDS_BYTES, 2, 1},         {HOLDS_BYTES, 4, 1}, /* ext */
        {HOLDS_BYTES, 0, 4}, {HOLDS_BYTES, 0, 8},                              /* float */
        {HOLDS_BYTES, 0, 1}, {HOLDS_BYTES, 0, 2},                              /* uint 8, 16 */
        {HOLDS_BYTES, 0, 4}, {HOLDS_BYTES, 0, 8},                              /* uint 32, 64 */
        {HOLDS_BYTES, 0, 1}, {HOLDS_BYTES, 0, 2},                              /* int 8, 16 */
        {HOLDS_BYTES, 0, 4}, {HOLDS_BYTES, 0, 8},                              /* int 32, 64 */
        {HOLDS_BYTES, 0, 2}, {HOLDS_BYTES, 0, 3},         {HOLDS_BYTES, 0, 5}, /* fixext 1, 2, 4 */
        {HOLDS_BYTES, 0, 9}, {HOLDS_BYTES, 0, 17},                             /* fixext 8, 16 */
        {HOLDS_BYTES, 1, 0}, {HOLDS_BYTES, 2, 0},         {HOLDS_BYTES, 4, 0}, /* str */
        {HOLDS_ITEMS, 2, 0}, {HOLDS_ITEMS, 4, 0},                              /* array */
        {HOLDS_PAIRS, 2, 0}, {HOLDS_PAIRS, 4, 0},                              /* map */
    };
    if (tag < 0x80 || tag >= 0xe0)
        return (Format){HOLDS_BYTES, 0, 0};
    if (tag < 0x90)
        return (Format){HOLDS_PAIRS, 0, tag & 0x0f};
    if (tag < 0xa0)
        return (Format){HOLDS_ITEMS, 0, tag & 0x0f};
    if (tag < 0xc0)
        return (Format){HOLDS_BYTES, 0, tag & 0x1f};
    return from_0xc0[tag - 0xc0];
}

static uint64_t big_endian(const uint8_t *bytes, size_t width)
{
    uint64_t number = 0;
    for (size_t i = 0; i < width; i++)
        number = number << 8 | bytes[i];
    return number;
}

static void finish_value(Frame *frame)
{
    while (frame->depth && --frame->missing[frame->depth - 1] == 0)
        frame->depth--;
}

/* Most values are short strings and small integers inside a container. This passes over a run of
 * them without touching memory, and leaves the container's last value to the general case. */
static void skip_simple_values(Frame *frame, const uint8_t *bytes, uint64_t end)
{
    if (frame->depth == 0)
        return;
    uint32_t missing = frame->missing[frame->depth - 1];
    uint64_t at = frame->length;
    for (; missing > 1 && at + SHORT_STRING_BYTES_MAX < end; missing--) {
        uint8_t tag = bytes[at];
        if (tag < 0x80)
            at += 1;
        else if (tag >= 0xa0 && tag < 0xc0)
            at += 1U + (tag & 0x1f);
        else
            break;
    }
    frame->missing[frame->depth - 1] = missing;
    frame->length = at;
}

FrameStatus frame_scan(Frame *frame, const FrameLimits *limits, const char *bytes, size_t available)
{
    while (frame->length == 0 || frame->depth) {
        skip_simple_values(frame, (const uint8_t *)bytes, min_u64(available, limits->bytes));
        if (frame->length >= available)
            return FRAME_INCOMPLETE;
        const uint8_t *header = (const uint8_t *)bytes + frame->length;
        Format format = format_of(header[0]);
        if (format.holds == HOLDS_NOTHING_VALID)
            return FRAME_INVALID;
        if (available - frame->length <= format.count_width)
            return FRAME_INCOMPLETE;

        uint64_t count = big_endian(header + 1, format.count_width) + format.fixed_count;
        frame->length += 1U + format.count_width + (format.holds == HOLDS_BYTES ? count : 0);
        if (frame->length > limits->bytes)
            return FRAME_TOO_LONG;
        if (format.holds == HOLDS_BYTES) {
            finish_value(frame);
            continue;
        }

        if (format.holds == HOLDS_PAIRS)
            count *= 2;
        frame->values += count;
        if (frame->values > limits->values || count > UINT32_MAX)
            return FRAME_TOO_MANY_VALUES;
        if (frame->depth >= limits->depth)
            return FRAME_TOO_DEEP;
        if (count)
            frame->missing[frame->depth++] = (uint32_t)count;
        else
            finish_value(frame);
    }
    return frame->length <= available ? FRAME_COMPLETE : FRAME_INCOMPLETE;
}

uint64_t frame_peek_msgid(const char *bytes, size_t available)
{
    const uint8_t *start = (const uint8_t *)bytes;
    if (available < 3 || start[0] != 0x94 || start[1] != WIRE_REQUEST)
        return 0;
    uint8_t tag = start[2];
    if (tag < 0x80)
        return tag;
    bool is_integer = tag >= 0xcc && tag <= 0xd3;
    size_t width = format_of(tag).fixed_count;
    return is_integer && available >= 3 + width ? big_endian(start + 3, width) : 0;
}
