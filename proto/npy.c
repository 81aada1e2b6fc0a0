#include "proto/npy.h"

#include <inttypes.h>

#include "proto/checked.h"

#define MAGIC "\x93NUMPY"
#define MAGIC_BYTES (sizeof MAGIC - 1)
#define VERSION_END (MAGIC_BYTES + 2)
#define ALIGNMENT 64

#define refuse(error, ...) error_set(error, ERROR_INVALID_ARGUMENT, __VA_ARGS__)

static const char kind_letters[] = {
    [NUMBER_UNSIGNED] = 'u', [NUMBER_SIGNED] = 'i', [NUMBER_FLOAT] = 'f', [NUMBER_COMPLEX] = 'c'};

static void advance(Text *rest, size_t length)
{
    *rest = (Text){rest->chars + length, rest->length - length};
}

static void skip_space(Text *rest)
{
    while (rest->length && rest->chars[0] && strchr(" \t\r\n", rest->chars[0]))
        advance(rest, 1);
}

static bool take(Text *rest, const char *word)
{
    skip_space(rest);
    size_t length = strlen(word);
    if (rest->length < length || memcmp(rest->chars, word, length) != 0)
        return false;
    advance(rest, length);
    return true;
}

static bool take_string(Text *rest, Text *string)
{
    if (!take(rest, "'") && !take(rest, "\""))
        return false;
    const char *end = memchr(rest->chars, rest->chars[-1], rest->length);
    if (!end)
        return false;
    *string = (Text){rest->chars, (size_t)(end - rest->chars)};
    advance(rest, string->length + 1);
    return true;
}

/* Without the spaces around it. */
static Text take_line(Text *rest)
{
    while (rest->length && rest->chars[0] == ' ')
        advance(rest, 1);
    const char *end = memchr(rest->chars, '\n', rest->length);
    Text line = {rest->chars, end ? (size_t)(end - rest->chars) : rest->length};
    advance(rest, line.length);
    while (line.length && line.chars[line.length - 1] == ' ')
        line.length--;
    return line;
}

static bool take_number(Text *rest, uint64_t *number)
{
    skip_space(rest);
    size_t length = 0;
    for (*number = 0; length < rest->length; length++) {
        unsigned digit = (unsigned)(rest->chars[length] - '0');
        if (digit > 9)
            break;
        if (!checked_mul(*number, 10, number) || !checked_add(*number, digit, number))
            return false;
    }
    advance(rest, length);
    return length > 0;
}

static bool malformed(Text rest, const char *expected, Error *error)
{
    return refuse(error, "has a malformed .npy header: expected %s at %s", expected,
                  text_quote(rest).chars);
}

static bool find_dtype(Text code, NpyArray *array)
{
    array->is_bool = text_is(code, "b1") || text_is(code, "?");
    for (int dtype = 0; dtype < DTYPE_COUNT; dtype++) {
        const DtypeInfo *info = &dtype_table[dtype];
        char name[8] = "";
        text_append(name, sizeof name, "%c%zu", kind_letters[info->kind], info->size);
        if (array->is_bool ? dtype == DTYPE_U8 : text_is(code, name)) {
            array->dtype = (Dtype)dtype;
            return true;
        }
    }
    return false;
}

static bool parse_descr(Text *rest, NpyArray *array, Error *error)
{
    Text descr;
    if (take(rest, "["))
        return refuse(error, "holds records, which are unsupported; save each field by itself");
    if (!take_string(rest, &descr))
        return malformed(*rest, "a dtype", error);
    Text code = descr;
    array->is_big_endian = take(&code, ">");
    if (!array->is_big_endian && code.length && code.chars[0] && strchr("<|=", code.chars[0]))
        advance(&code, 1);
    return find_dtype(code, array) ||
           refuse(error, "has the unsupported dtype %s; use astype() to make it bool or one of %s",
                  text_quote(descr).chars, DTYPE_NAMES);
}

static bool parse_order(Text *rest, NpyArray *array, Error *error)
{
    array->is_fortran = take(rest, "True");
    return array->is_fortran || take(rest, "False") || malformed(*rest, "True or False", error);
}

static bool parse_shape(Text *rest, NpyArray *array, Error *error)
{
    Shape *shape = &array->shape;
    if (!take(rest, "("))
        return malformed(*rest, "a shape", error);
    while (!take(rest, ")")) {
        if (shape->rank == SHAPE_RANK_MAX)
            return refuse(error, "has more than %d dimensions, which is unsupported",
                          SHAPE_RANK_MAX);
        if (!take_number(rest, &shape->extents[shape->rank++]))
            return malformed(*rest, "an extent", error);
        take(rest, "L"); /* from Python 2 */
        if (!take(rest, ","))
            return take(rest, ")") || malformed(*rest, "the end of the shape", error);
    }
    return true;
}

static const struct {
    const char *key;
    bool (*parse)(Text *rest, NpyArray *array, Error *error);
} fields[] = {{"descr", parse_descr}, {"fortran_order", parse_order}, {"shape", parse_shape}};

static bool parse_field(Text *rest, bool *seen, NpyArray *array, Error *error)
{
    Text start = *rest, key;
    if (take_string(rest, &key) && take(rest, ":"))
        for (size_t i = 0; i < COUNT_OF(fields); i++)
            if (text_is(key, fields[i].key) && !seen[i]) {
                seen[i] = true;
                return fields[i].parse(rest, array, error);
            }
    return malformed(start, "descr, fortran_order and shape, once each,", error);
}

/* The header is a Python dict, with its keys in any order. */
static bool parse_header(Text rest, NpyArray *array, Error *error)
{
    bool seen[COUNT_OF(fields)] = {0};
    if (!take(&rest, "{"))
        return malformed(rest, "{", error);
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        if (!parse_field(&rest, seen, array, error))
            return false;
        if (!take(&rest, ",") && i + 1 < COUNT_OF(fields))
            return malformed(rest, "a comma", error);
    }
    if (!take(&rest, "}"))
        return malformed(rest, "}", error);
    if (take(&rest, "#"))
        array->comment = take_line(&rest);
    skip_space(&rest);
    return rest.length == 0 || malformed(rest, "its end", error);
}

static bool take_header(Text *rest, Text *header, Error *error)
{
    const unsigned char *bytes = (const unsigned char *)rest->chars;
    if (rest->length >= VERSION_END) {
        unsigned major = bytes[MAGIC_BYTES], minor = bytes[MAGIC_BYTES + 1];
        if (major < 1 || major > 3 || minor != 0)
            return refuse(error, "has the unsupported .npy version %u.%u; 1.0 to 3.0 are known",
                          major, minor);
        size_t start = VERSION_END + (major == 1 ? 2 : 4);
        uint32_t length = 0;
        if (rest->length >= start)
            memcpy(&length, bytes + VERSION_END, start - VERSION_END);
        if (range_fits(start, length, rest->length)) {
            *header = (Text){rest->chars + start, length};
            advance(rest, start + length);
            return true;
        }
    }
    return refuse(error, "is truncated: it ends inside its header, after %zu bytes", rest->length);
}

bool npy_has_magic(Text file)
{
    return file.length >= MAGIC_BYTES && memcmp(file.chars, MAGIC, MAGIC_BYTES) == 0;
}

static bool check_magic(Text file, Error *error)
{
    if (file.length == 0)
        return refuse(error, "is empty, so it is truncated or was never written");
    if (memcmp(file.chars, MAGIC, min_u64(file.length, MAGIC_BYTES)) == 0)
        return true;
    return refuse(error, "is not a .npy file: it starts with %s",
                  text_quote((Text){file.chars, min_u64(file.length, 16)}).chars);
}

bool npy_parse_start(Text start, uint64_t file_bytes, NpyArray *array, Error *error)
{
    *array = (NpyArray){0};
    Text rest = start, header;
    if (!check_magic(start, error) || !take_header(&rest, &header, error) ||
        !parse_header(header, array, error))
        return false;

    uint64_t bytes, following = file_bytes - (start.length - rest.length);
    if (!shape_count(&array->shape, &array->count) ||
        !checked_mul(array->count, dtype_size(array->dtype), &bytes))
        return refuse(error, "has the impossible shape %s", shape_describe(&array->shape).chars);
    /* Surplus bytes are a second array, or the mark of a transfer that changed line ends. */
    if (following != bytes)
        return refuse(error, "%s: %s %s takes %" PRIu64 " bytes, but %" PRIu64 " follow the header",
                      following < bytes ? "is truncated" : "is damaged or holds several arrays",
                      dtype_name(array->dtype), shape_describe(&array->shape).chars, bytes,
                      following);
    array->elements = rest.chars;
    array->is_fortran &= array->shape.rank > 1;
    return true;
}

bool npy_parse(Text file, NpyArray *array, Error *error)
{
    return npy_parse_start(file, file.length, array, error);
}

bool npy_is_plain(const NpyArray *array)
{
    return !array->is_bool && !array->is_big_endian && !array->is_fortran;
}

static void gather_fortran(const NpyArray *array, uint64_t first, uint64_t count, char *out)
{
    const Shape *shape = &array->shape;
    size_t size = dtype_size(array->dtype);
    uint64_t index[SHAPE_RANK_MAX] = {0}, strides[SHAPE_RANK_MAX] = {0};
    uint64_t stride = array->count, at = 0;
    for (uint32_t axis = shape->rank; axis-- > 0; first /= shape->extents[axis]) {
        strides[axis] = stride /= shape->extents[axis];
        index[axis] = first % shape->extents[axis];
        at += index[axis] * stride;
    }
    for (; count > 0; count--, out += size) {
        memcpy(out, array->elements + at * size, size);
        for (uint32_t axis = shape->rank; axis-- > 0; index[axis] = 0) {
            at += strides[axis];
            if (++index[axis] < shape->extents[axis])
                break;
            at -= index[axis] * strides[axis];
        }
    }
}

static void swap_bytes(char *numbers, size_t bytes, size_t size)
{
    for (size_t start = 0; start < bytes; start += size)
        for (size_t low = start, high = start + size - 1; low < high; low++, high--) {
            char byte = numbers[low];
            numbers[low] = numbers[high];
            numbers[high] = byte;
        }
}

void npy_copy(const NpyArray *array, uint64_t first, uint64_t count, char *out)
{
    size_t size = dtype_size(array->dtype);
    if (count == 0)
        return;
    if (array->is_fortran)
        gather_fortran(array, first, count, out);
    else
        memcpy(out, array->elements + first * size, count * size);
    if (array->is_big_endian)
        swap_bytes(out, count * size, dtype_size(dtype_component(array->dtype)));
    if (array->is_bool)
        for (uint64_t i = 0; i < count; i++)
            out[i] = (char)(out[i] != 0);
}

size_t npy_format_commented_header(char *header, size_t size, Dtype dtype, const Shape *shape,
                                   const char *comment)
{
    const size_t start = VERSION_END + 2, room = size - start;
    char *dict = header + start;
    *dict = '\0';
    text_append(dict, room, "{'descr': '%c%c%zu', 'fortran_order': False, 'shape': (",
                dtype_size(dtype) == 1 ? '|' : '<',
                dtype == DTYPE_BOOL ? 'b' : kind_letters[dtype_table[dtype].kind],
                dtype_size(dtype));
    for (uint32_t axis = 0; axis < shape->rank; axis++)
        text_append(dict, room, "%s%" PRIu64, axis ? ", " : "", shape->extents[axis]);
    text_append(dict, room, "%s), }", shape->rank == 1 ? "," : "");
    if (comment)
        text_append(dict, room, " # %s", comment);

    size_t used = strlen(dict);
    uint16_t length = (uint16_t)(round_up(start + used + 1, ALIGNMENT) - start);
    memset(dict + used, ' ', length - used);
    dict[length - 1] = '\n';
    memcpy(header, MAGIC "\1", VERSION_END);
    memcpy(header + VERSION_END, &length, sizeof length);
    return start + length;
}

size_t npy_format_header(char header[NPY_HEADER_BYTES_MAX], Dtype dtype, const Shape *shape)
{
    return npy_format_commented_header(header, NPY_HEADER_BYTES_MAX, dtype, shape, NULL);
}
