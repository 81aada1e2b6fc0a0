/* The command line's reader of .npz files. */
#include "client/cli/formats/npz.h"
#include "tests/fuzz/fuzz.h"

static void check_member(Text file, const char *name)
{
    NpyArray array;
    Error error;
    void *memory;
    if (npz_parse(file, name, &array, &memory, &error)) {
        /* Reading every element lets ASan see whether they are all there. */
        char *copy = malloc(array.count * dtype_size(array.dtype) + 1);
        npy_copy(&array, 0, array.count, copy);
        free(copy);
    } else {
        expect_printable(text_of(error.message));
    }
    free(memory);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    check_member((Text){(const char *)data, size}, NULL);
    check_member((Text){(const char *)data, size}, "a");
    return 0;
}
