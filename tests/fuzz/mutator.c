/* Changing a byte rarely leaves a message whole. So most mutations replace one msgpack value, with
 * a number at some edge or with another of the input's values, or repeat a whole message. */
#include "proto/checked.h"
#include "proto/frame.h"
#include "proto/writer.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/input.h"

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);

typedef struct {
    size_t count;
    Text items[4096];
} Spans;

static void add(Spans *spans, Text span)
{
    if (spans->count < COUNT_OF(spans->items))
        spans->items[spans->count++] = span;
}

static Text pick(const Spans *spans, unsigned *seed)
{
    return spans->items[(size_t)rand_r(seed) % spans->count];
}

static size_t container_header_bytes(uint8_t first)
{
    if (first >= 0x80 && first <= 0x9f)
        return 1;
    return first < 0xdc || first > 0xdf ? 0 : first % 2 ? 5 : 3;
}

static void find_spans(const uint8_t *data, size_t size, Spans *messages, Spans *values,
                       Spans *numbers)
{
    static const FrameLimits limits = {MIB(1), MIB(1), WIRE_DEPTH_MAX};
    messages->count = values->count = numbers->count = 0;
    for (size_t at = INPUT_HEADER_BYTES, start = at, end = at; at < size;) {
        Frame frame = {0};
        if (frame_scan(&frame, &limits, (const char *)data + at, size - at) != FRAME_COMPLETE) {
            at += input_escape(data, size, at) ? 2 : 1;
            continue;
        }
        Text span = {(const char *)data + at, frame.length};
        if (at >= end) {
            start = at;
            end = at + span.length;
            add(messages, span);
        } else if (at > start + 2) { /* past the type and the msgid */
            bool is_number = data[at] < 0x80 || (data[at] >= 0xca && data[at] <= 0xd3);
            add(values, span);
            if (is_number)
                add(numbers, span);
        }
        size_t header = container_header_bytes(data[at]);
        at += header ? header : span.length;
    }
}

static void write_edge(Writer *writer, unsigned *seed)
{
    int kind = rand_r(seed) % 10;
    int bits = rand_r(seed) % (kind < 2 ? 4 : kind < 4 ? 20 : 65);
    uint64_t edge = (bits == 64 ? 0 : UINT64_C(1) << bits) + (uint64_t)(rand_r(seed) % 3 - 1);
    if (kind == 6)
        writer_i64(writer, (int64_t)(0 - edge));
    else if (kind == 7)
        writer_double(writer, (double)(int64_t)edge / (rand_r(seed) % 3));
    else /* A small number may be an id, or that of an object in a manifest. */
        writer_u64(writer, kind < 8 ? edge : (uint64_t)(rand_r(seed) % 48));
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
    static Spans messages, values, numbers;
    static Writer fresh;
    int kind = rand_r(&seed) % 10;
    find_spans(data, size, &messages, &values, &numbers);
    if (kind < 3 || !numbers.count)
        return LLVMFuzzerMutate(data, size, room);

    Text old = pick(kind < 6 ? &numbers : kind < 8 ? &values : &messages, &seed);
    Text other = pick(kind < 8 ? &values : &messages, &seed);
    writer_rewind(&fresh, 0);
    if (kind < 6)
        write_edge(&fresh, &seed);
    else
        writer_raw(&fresh, other.chars, other.length);
    if (kind == 9)
        old.length = 0;
    if (size - old.length + fresh.length > room)
        return LLVMFuzzerMutate(data, size, room);

    size_t at = (size_t)(old.chars - (const char *)data);
    memmove(data + at + fresh.length, data + at + old.length, size - at - old.length);
    memcpy(data + at, fresh.bytes, fresh.length);
    return size - old.length + fresh.length;
}
