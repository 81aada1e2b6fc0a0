/* The command line's reader of text tables, and its choice between a table and raw elements. The
 * first byte of an input selects the file's name and the options. */
#include "client/cli/formats/array_file.h"
#include "client/cli/formats/array_print.h"
#include "tests/fuzz/fuzz.h"

static Text print_table(const NpyArray *array)
{
    char *chars;
    size_t length;
    FILE *stream = open_memstream(&chars, &length);
    ArrayPrinter printer = {
        .dtype = array->dtype, .shape = array->shape, .is_table = true, .separator = ','};
    array_print(&printer, array->elements, array->count, stream);
    fclose(stream);
    return (Text){chars, length};
}

/* What was read, written as CSV, reads back with no options and prints the same. */
static void check_written_again(const NpyArray *array)
{
    Text written = print_table(array);
    ArrayFileRequest request = {.path = "x.csv", .dtype = array->dtype};
    ArrayFile again;
    Error error;
    EXPECT(array_file_parse(written, &request, &again, &error));
    EXPECT(shape_equal(&again.array.shape, &array->shape));
    Text rewritten = print_table(&again.array);
    EXPECT(text_equal(written, rewritten));
    array_file_deinit(&again);
    free((char *)written.chars);
    free((char *)rewritten.chars);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const paths[] = {"x.csv", "x.txt", "x.bin", "-"};
    static const Dtype dtypes[] = {DTYPE_UNKNOWN, DTYPE_F64, DTYPE_U8, DTYPE_I64};
    static const TableOptions options[] = {
        {0},         {.separator = ' '},  {.separator = ';'},   {.decimal_mark = ','},
        {.skip = 1}, {.columns = "2-,1"}, {.columns = "b,1-1"}, {.decimal_mark = '.'}};
    if (size == 0)
        return 0;
    ArrayFileRequest request = {.path = paths[data[0] % 4],
                                .dtype = dtypes[data[0] / 4 % 4],
                                .implied = DTYPE_UNKNOWN,
                                .table = options[data[0] / 16 % 8]};
    ArrayFile file;
    Error error;
    if (!array_file_parse((Text){(const char *)data + 1, size - 1}, &request, &file, &error))
        expect_printable(text_of(error.message));
    else if (file.memory && file.array.elements == file.memory)
        check_written_again(&file.array);
    array_file_deinit(&file);
    return 0;
}
