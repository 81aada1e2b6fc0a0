#include "client/cli/arrays/array.h"

#include <inttypes.h>
#include <stdlib.h>

#include "client/cli/base/input_file.h"
#include "client/cli/base/progress.h"
#include "client/cli/formats/literal.h"
#include "proto/checked.h"

Shape array_shape(const Array *array)
{
    Shape shape = {.rank = (uint32_t)clmux_buffer_rank(array->buffer)};
    for (uint32_t axis = 0; axis < shape.rank; axis++)
        shape.extents[axis] = clmux_buffer_shape(array->buffer)[axis];
    return shape;
}

static clmux_status send_elements(clmux_connection *connection, const NpyArray *elements,
                                  const char *name, clmux_buffer *buffer)
{
    size_t size = dtype_size(elements->dtype);
    uint64_t step = ARRAY_CHUNK_BYTES / size;
    char *chunk = npy_is_plain(elements) ? NULL : cli_need(malloc(ARRAY_CHUNK_BYTES));
    Progress progress = progress_begin(name, elements->count * size);
    clmux_status status = CLMUX_OK;
    for (uint64_t first = 0; first < elements->count && status == CLMUX_OK; first += step) {
        uint64_t count = min_u64(step, elements->count - first);
        if (chunk)
            npy_copy(elements, first, count, chunk);
        status = clmux_buffer_write(connection, buffer, first, count,
                                    chunk ? chunk : elements->elements + first * size);
        progress_update(&progress, (first + count) * size);
    }
    progress_end(&progress);
    free(chunk);
    return status;
}

/* Creates the buffer and fills it. If `elements->elements` is NULL, it is left as zeros. */
static ExitCode upload(clmux_connection *connection, const ArrayWord *word,
                       const NpyArray *elements, Array *array)
{
    const char *name = input_file_name(word->source);
    const Shape *shape = word->has_shape ? &word->shape : &elements->shape;
    uint64_t count;
    if (elements->elements && (!shape_count(shape, &count) || count != elements->count))
        return cli_error(CLI_BAD_FILE, "%s has %" PRIu64 " %s elements, which is not the shape %s",
                         name, elements->count, dtype_name(elements->dtype),
                         shape_describe(shape).chars);

    array->holds_truths = elements->is_bool;
    clmux_status status = clmux_buffer_create(connection, (clmux_dtype)elements->dtype, shape->rank,
                                              shape->extents, NULL, &array->buffer);
    if (status == CLMUX_OK)
        status = send_elements(connection, elements, name, array->buffer);
    if (status == CLMUX_OK)
        status = clmux_sync(connection);
    return cli_check_about(connection, status, name);
}

static ExitCode load_file(clmux_connection *connection, const ArrayWord *word, Array *array)
{
    InputFile input;
    ArrayFile file = {0};
    Error error;
    ExitCode code = input_file_open(&input, word->source);
    if (code == CLI_OK)
        code = array_file_parse(input.contents, &word->file, &file, &error)
                   ? upload(connection, word, &file.array, array)
                   : cli_error(CLI_BAD_FILE, "%s %s", input_file_name(word->source), error.message);
    array_file_deinit(&file);
    input_file_close(&input);
    return code;
}

static ExitCode load_list(clmux_connection *connection, const ArrayWord *word, Dtype dtype,
                          Array *array)
{
    size_t count = literal_count(word->source);
    char *bytes = cli_need(calloc(count, dtype_size(dtype)));
    NpyArray elements = npy_plain(bytes, count, dtype);
    Error error;
    ExitCode code = literal_store(word->source, dtype, bytes, &error)
                        ? upload(connection, word, &elements, array)
                        : cli_error(CLI_USAGE, "a number in %s %s",
                                    text_quote(text_of(word->source)).chars, error.message);
    free(bytes);
    return code;
}

static ExitCode load_word(clmux_connection *connection, const ArrayWord *word, Array *array)
{
    const char *source = word->source;
    CLI_TRY(array_word_check(word));
    if (word->kind == SOURCE_FILE && !word->exists && (!*source || strchr(source, ',')))
        return cli_error(CLI_USAGE, "%s is neither a file nor numbers such as 1,2.5,-3",
                         text_quote(text_of(source)).chars);
    if (word->kind == SOURCE_FILE)
        return load_file(connection, word, array);

    bool is_zeros = word->kind == SOURCE_ZEROS;
    Dtype dtype = word->file.dtype != DTYPE_UNKNOWN ? word->file.dtype : word->file.implied;
    if (dtype == DTYPE_UNKNOWN)
        dtype = !is_zeros && literal_dtype(source) == DTYPE_C128 ? DTYPE_C64 : DTYPE_F32;
    if (!is_zeros)
        return load_list(connection, word, dtype, array);
    if (!word->has_shape)
        return cli_error(CLI_USAGE, "zeros needs a shape, as in zeros:480x640");
    return upload(connection, word, &(NpyArray){.dtype = dtype}, array);
}

ExitCode array_load(clmux_connection *connection, const char *text, Dtype implied, Array *array)
{
    ArrayWord word = array_word_parse(text);
    word.file.implied = implied;
    *array = (Array){.is_named = word.kind == SOURCE_NAME};
    ExitCode code =
        array->is_named
            ? cli_check(connection, clmux_buffer_open(connection, text + 1, &array->buffer))
            : load_word(connection, &word, array);
    array_word_deinit(&word);
    return code;
}
