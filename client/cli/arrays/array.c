#include "client/cli/arrays/array.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "client/cli/base/input_file.h"
#include "client/cli/base/progress.h"
#include "client/cli/formats/literal.h"
#include "client/cli/formats/npy.h"
#include "proto/checked.h"

typedef struct {
    char *source; /* the word without its suffixes */
    Dtype dtype;
    Shape shape;
    bool has_shape;
} Description;

/* A file whose own name ends like a suffix keeps it. */
static char *find_suffix(char *word)
{
    char *colon = strrchr(word, ':');
    return colon && access(word, F_OK) < 0 ? colon : NULL;
}

static Description describe(const char *word)
{
    Description description = {.source = cli_need(strdup(word)), .dtype = DTYPE_UNKNOWN};
    char *colon = find_suffix(description.source);
    if (colon && (description.has_shape = literal_shape(colon + 1, &description.shape))) {
        *colon = '\0';
        colon = find_suffix(description.source);
    }
    if (colon && dtype_parse(text_of(colon + 1), &description.dtype))
        *colon = '\0';
    return description;
}

bool path_has_extension(const char *path, const char *extension)
{
    const char *dot = strrchr(path, '.');
    return dot && strcasecmp(dot, extension) == 0;
}

static bool is_raw_path(const char *path)
{
    return path_has_extension(path, ".bin") || path_has_extension(path, ".raw");
}

bool array_has_suffix(const char *word)
{
    Description description = describe(word);
    const char *source = description.source;
    /* A shape alone may be part of a name, such as the time in run-12:30. */
    bool has =
        description.dtype != DTYPE_UNKNOWN ||
        (description.has_shape && (path_has_extension(source, ".npy") || is_raw_path(source)));
    free(description.source);
    return has;
}

bool array_needs_dtype(const char *word)
{
    Description description = describe(word);
    const char *source = description.source;
    bool needs = description.dtype == DTYPE_UNKNOWN && word[0] != '@' &&
                 (literal_count(source) || strcmp(source, "zeros") == 0 || is_raw_path(source));
    free(description.source);
    return needs;
}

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

/* With no `elements->elements`, the buffer is left zero. */
static ExitCode upload(clmux_connection *connection, const Description *description,
                       const NpyArray *elements, Array *array)
{
    const char *name = input_file_name(description->source);
    const Shape *shape = description->has_shape ? &description->shape : &elements->shape;
    uint64_t count;
    if (elements->elements && (!shape_count(shape, &count) || count != elements->count))
        return cli_error(CLI_BAD_FILE, "%s has %" PRIu64 " %s elements, which is not the shape %s",
                         name, elements->count, dtype_name(elements->dtype),
                         shape_describe(shape).chars);

    clmux_status status = clmux_buffer_create(connection, (clmux_dtype)elements->dtype, shape->rank,
                                              shape->extents, NULL, &array->buffer);
    if (status == CLMUX_OK)
        status = send_elements(connection, elements, name, array->buffer);
    if (status == CLMUX_OK)
        status = clmux_sync(connection);
    return cli_check_about(connection, status, name);
}

static NpyArray plain_elements(const char *elements, uint64_t count, Dtype dtype)
{
    return (NpyArray){
        .dtype = dtype, .shape = shape_flat(count), .count = count, .elements = elements};
}

static ExitCode parse_file(const Description *description, Text contents, Dtype implied,
                           NpyArray *elements)
{
    const char *path = description->source, *name = input_file_name(path);
    Dtype dtype = description->dtype;
    if (npy_has_magic(contents) || path_has_extension(path, ".npy") ||
        path_has_extension(path, ".npz")) {
        Error error;
        if (!npy_parse(contents, elements, &error))
            return cli_error(CLI_BAD_FILE, "%s %s", name, error.message);
        if (dtype != DTYPE_UNKNOWN && dtype != elements->dtype)
            return cli_error(CLI_BAD_FILE, "%s holds %s, not %s; `clmux op cast` converts", name,
                             dtype_name(elements->dtype), dtype_name(dtype));
        return CLI_OK;
    }

    /* Any file can be read as raw elements, so that is never a guess. */
    if (dtype == DTYPE_UNKNOWN && is_raw_path(path))
        dtype = implied;
    if (dtype == DTYPE_UNKNOWN)
        return cli_error(CLI_BAD_FILE,
                         "%s is %s; if it holds raw elements, name their dtype, as in %s:f32", name,
                         contents.length ? "not a .npy file" : "empty", path);
    if (contents.length % dtype_size(dtype))
        return cli_error(CLI_BAD_FILE, "%s is truncated or not %s: %zu bytes do not divide by %zu",
                         name, dtype_name(dtype), contents.length, dtype_size(dtype));
    *elements = plain_elements(contents.chars, contents.length / dtype_size(dtype), dtype);
    return CLI_OK;
}

static ExitCode load_file(clmux_connection *connection, const Description *description,
                          Dtype implied, Array *array)
{
    InputFile file;
    NpyArray elements = {0};
    ExitCode code = input_file_open(&file, description->source);
    if (code == CLI_OK)
        code = parse_file(description, file.contents, implied, &elements);
    if (code == CLI_OK)
        code = upload(connection, description, &elements, array);
    input_file_close(&file);
    return code;
}

static ExitCode load_list(clmux_connection *connection, const Description *description, Dtype dtype,
                          Array *array)
{
    size_t count = literal_count(description->source);
    char *bytes = cli_need(calloc(count, dtype_size(dtype)));
    NpyArray elements = plain_elements(bytes, count, dtype);
    Error error;
    ExitCode code = literal_store(description->source, dtype, bytes, &error)
                        ? upload(connection, description, &elements, array)
                        : cli_error(CLI_USAGE, "a number in %s %s",
                                    text_quote(text_of(description->source)).chars, error.message);
    free(bytes);
    return code;
}

static ExitCode load_described(clmux_connection *connection, const Description *description,
                               Dtype implied, Array *array)
{
    const char *source = description->source;
    bool is_zeros = strcmp(source, "zeros") == 0;
    if (!is_zeros && !literal_count(source)) {
        if ((!*source || strchr(source, ',')) && access(source, F_OK) < 0)
            return cli_error(CLI_USAGE, "%s is neither a file nor numbers such as 1,2.5,-3",
                             text_quote(text_of(source)).chars);
        return load_file(connection, description, implied, array);
    }

    Dtype dtype = description->dtype != DTYPE_UNKNOWN ? description->dtype : implied;
    if (dtype == DTYPE_UNKNOWN)
        dtype = !is_zeros && literal_dtype(source) == DTYPE_C128 ? DTYPE_C64 : DTYPE_F32;
    if (!is_zeros)
        return load_list(connection, description, dtype, array);
    if (!description->has_shape)
        return cli_error(CLI_USAGE, "zeros needs a shape, as in zeros:480x640");
    return upload(connection, description, &(NpyArray){.dtype = dtype}, array);
}

ExitCode array_load(clmux_connection *connection, const char *word, Dtype implied, Array *array)
{
    *array = (Array){.is_named = word[0] == '@'};
    if (array->is_named)
        return cli_check(connection, clmux_buffer_open(connection, word + 1, &array->buffer));
    Description description = describe(word);
    ExitCode code = load_described(connection, &description, implied, array);
    free(description.source);
    return code;
}
