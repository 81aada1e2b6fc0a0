/* The command line's reader of .npy files. */
#include "proto/npy.h"
#include "tests/fuzz/fuzz.h"

/* Where the file keeps the element that comes at this place in row-major order. */
static uint64_t stored_index(const NpyArray *array, uint64_t index)
{
    if (!array->is_fortran)
        return index;
    uint64_t stored = 0;
    for (uint32_t axis = array->shape.rank; axis-- > 0;) {
        uint64_t extent = array->shape.extents[axis];
        stored = stored * extent + index % extent;
        index /= extent;
    }
    return stored;
}

static void check_run(const NpyArray *array, uint64_t first, uint64_t count)
{
    size_t size = dtype_size(array->dtype);
    size_t flip = array->is_big_endian ? dtype_size(dtype_component(array->dtype)) - 1 : 0;
    /* Exactly the room needed, so that ASan sees a byte too many. */
    char *copy = malloc(count ? count * size : 1);
    npy_copy(array, first, count, copy);
    for (uint64_t i = 0; i < count; i++) {
        const char *stored = array->elements + stored_index(array, first + i) * size;
        for (size_t byte = 0; byte < size; byte++)
            EXPECT(copy[i * size + byte] == (array->is_bool ? *stored != 0 : stored[byte ^ flip]));
    }
    free(copy);
}

static void check_written_again(const NpyArray *array)
{
    size_t bytes = array->count * dtype_size(array->dtype);
    char *file = malloc(NPY_HEADER_BYTES_MAX + bytes);
    size_t header_bytes = npy_format_header(file, array->dtype, &array->shape);
    EXPECT(header_bytes <= NPY_HEADER_BYTES_MAX && header_bytes % 64 == 0);
    npy_copy(array, 0, array->count, file + header_bytes);

    NpyArray again;
    Error error;
    EXPECT(npy_parse((Text){file, header_bytes + bytes}, &again, &error));
    EXPECT(npy_is_plain(&again) && again.dtype == array->dtype);
    EXPECT(shape_equal(&again.shape, &array->shape));
    free(file);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Text file = {(const char *)data, size};
    NpyArray array;
    Error error;
    if (!npy_parse(file, &array, &error)) {
        expect_printable(text_of(error.message));
        return 0;
    }
    EXPECT(npy_has_magic(file));
    EXPECT(array.elements + array.count * dtype_size(array.dtype) == file.chars + size);
    uint64_t split = data[size - 1] % (array.count + 1);
    check_run(&array, 0, split);
    check_run(&array, split, array.count - split);
    check_written_again(&array);
    return 0;
}
