#include "client/cli/arrays/slice.h"

#include <errno.h>
#include <stdlib.h>

/* One index, or start:stop:step of which any may be left out. */
typedef struct {
    size_t count;
    int64_t numbers[3];
    bool is_given[3];
} Item;

size_t slice_start(const char *word)
{
    size_t length = strlen(word);
    const char *bracket = strrchr(word, '[');
    if (!bracket || bracket == word || word[length - 1] != ']' ||
        bracket + 1 + strspn(bracket + 1, "0123456789-:, ") != word + length - 1)
        return length;
    ArrayWord whole = array_word_parse(word);
    array_word_deinit(&whole);
    return whole.exists && !whole.file.member ? length : (size_t)(bracket - word);
}

/* Stops after the comma or the bracket that ends the item. */
static bool parse_item(const char **rest, Item *item)
{
    *item = (Item){0};
    for (char *end; item->count < 3; item->count++) {
        errno = 0;
        item->numbers[item->count] = strtoll(*rest, &end, 10);
        item->is_given[item->count] = end != *rest;
        end += strspn(end, " ");
        *rest = end + 1;
        if (errno || item->numbers[item->count] == INT64_MIN || !strchr(":,]", *end))
            return false;
        if (*end != ':')
            return ++item->count > 1 || item->is_given[0];
    }
    return false;
}

static int64_t resolve_bound(const Item *item, size_t which, int64_t extent, bool descends)
{
    int64_t lowest = descends ? -1 : 0, highest = lowest + extent;
    if (!item->is_given[which])
        return (which == 0) == descends ? highest : lowest;
    int64_t bound = item->numbers[which] + (item->numbers[which] < 0 ? extent : 0);
    return bound < lowest ? lowest : bound > highest ? highest : bound;
}

/* Adds what the item selects of one axis to the view, and to the place of its first element. */
static bool apply_item(const Item *item, int64_t extent, int64_t stride, Slice *slice,
                       int64_t *offset)
{
    if (item->count == 1) {
        int64_t index = item->numbers[0] + (item->numbers[0] < 0 ? extent : 0);
        if (index < 0 || index >= extent)
            return false;
        *offset += index * stride;
        return true;
    }
    int64_t step = item->is_given[2] ? item->numbers[2] : 1;
    if (step == 0)
        return false;
    int64_t start = resolve_bound(item, 0, extent, step < 0);
    int64_t span = (resolve_bound(item, 1, extent, step < 0) - start) * (step < 0 ? -1 : 1);
    int64_t count = span > 0 ? (span - 1) / llabs(step) + 1 : 0;
    *offset += count ? start * stride : 0;
    slice->shape[slice->view.rank] = (uint64_t)count;
    slice->strides[slice->view.rank++] = count > 1 ? step * stride : 0;
    return true;
}

ExitCode slice_parse(const char *brackets, const Array *array, Slice *slice)
{
    Shape shape = array_shape(array);
    slice->view =
        (clmux_strided){.buffer = array->buffer, .shape = slice->shape, .strides = slice->strides};
    const char *rest = brackets + 1;
    int64_t offset = 0, stride = (int64_t)clmux_buffer_count(array->buffer);
    bool fits = true;
    for (uint32_t axis = 0; fits && axis < shape.rank; axis++) {
        Item item = {.count = 2};
        int64_t extent = (int64_t)shape.extents[axis];
        stride /= extent ? extent : 1;
        fits = (!*rest || parse_item(&rest, &item)) &&
               apply_item(&item, extent, stride, slice, &offset);
    }
    slice->view.offset = (uint64_t)offset;
    if (fits && !*rest)
        return CLI_OK;
    return cli_error(CLI_USAGE,
                     "%s does not fit the shape %s; each axis takes an index or START:STOP:STEP",
                     brackets, shape_describe(&shape).chars);
}
