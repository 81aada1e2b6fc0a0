#include "daemon/clients/view_argument.h"

#include <inttypes.h>

typedef struct {
    Dtype dtype;
    uint64_t offset;
    Shape shape;
    bool has_shape;
    const Value *strides;
} ViewFields;

static bool parse_field(const msgpack_object_kv *entry, ViewFields *fields, Error *error)
{
    const Value *value = &entry->val;
    Text key = {0};
    value_get_text(&entry->key, &key);
    if (value_is_nil(value) || text_is(key, "buffer"))
        return true;
    if (text_is(key, "offset"))
        return value_to_u64(value, &fields->offset, error) || error_wrap(error, "offset ");
    if (text_is(key, "dtype"))
        return dtype_from_value(value, &fields->dtype, error) || error_wrap(error, "dtype ");
    if (text_is(key, "shape")) {
        fields->has_shape = true;
        return shape_from_value(value, &fields->shape, error) || error_wrap(error, "shape ");
    }
    if (!text_is(key, "strides"))
        return error_set(error, ERROR_INVALID_ARGUMENT,
                         "has the key %s, but a view takes buffer, offset, shape, strides, dtype",
                         value_describe(&entry->key).chars);
    fields->strides = value;
    return true;
}

static bool parse_strides(const ViewFields *fields, int64_t *strides, Error *error)
{
    const Shape *shape = &fields->shape;
    if (!fields->strides) {
        uint64_t stride = 1;
        for (uint32_t axis = shape->rank; axis--; stride *= shape->extents[axis])
            strides[axis] = (int64_t)stride;
        return true;
    }
    ValueList list = value_as_list(fields->strides);
    if (list.count != shape->rank)
        return error_set(error, ERROR_INVALID_ARGUMENT, "has %zu strides for the shape %s",
                         list.count, shape_describe(shape).chars);
    for (uint32_t axis = 0; axis < shape->rank; axis++)
        if (!value_to_i64(&list.items[axis], &strides[axis], error))
            return error_wrap(error, "stride %" PRIu32 " ", axis);
    return true;
}

/* Whether every element of a view that is not empty is among the first `length`. */
static bool stays_inside(const ViewFields *fields, const int64_t *strides, uint64_t length)
{
    if (fields->offset >= length)
        return false;
    uint64_t room_below = fields->offset, room_above = length - 1 - fields->offset;
    for (uint32_t axis = 0; axis < fields->shape.rank; axis++) {
        bool descends = strides[axis] < 0;
        uint64_t step = descends ? 0 - (uint64_t)strides[axis] : (uint64_t)strides[axis], reach;
        uint64_t *room = descends ? &room_below : &room_above;
        if (!checked_mul(step, fields->shape.extents[axis] - 1, &reach) || reach > *room)
            return false;
        *room -= reach;
    }
    return true;
}

static bool refuse_outside(const ViewFields *fields, const int64_t *strides, uint64_t length,
                           Error *error)
{
    Phrase listed = {""};
    for (uint32_t axis = 0; axis < fields->shape.rank; axis++)
        text_append(listed.chars, sizeof listed.chars, "%s%" PRId64, axis ? ", " : "",
                    strides[axis]);
    return error_set(error, ERROR_OUT_OF_RANGE,
                     "has the offset %" PRIu64 ", the shape %s and the strides [%s], which reach "
                     "outside the buffer's %" PRIu64 " elements of %s",
                     fields->offset, shape_describe(&fields->shape).chars, listed.chars, length,
                     dtype_name(fields->dtype));
}

static bool make_view(const DeviceInfo *info, const Value *map, const Buffer *base, Buffer *view,
                      Error *error)
{
    ViewFields fields = {base->layout.dtype, .shape = base->layout.shape};
    for (uint32_t i = 0; i < map->via.map.size; i++)
        if (!parse_field(&map->via.map.ptr[i], &fields, error))
            return false;
    uint64_t size = dtype_size(fields.dtype), length = base->layout.bytes / size;
    if (!fields.has_shape && (fields.offset || size != dtype_size(base->layout.dtype)))
        fields.shape = shape_flat(length - min_u64(fields.offset, length));
    if (base->layout.offset % size)
        return error_set(error, ERROR_INVALID_ARGUMENT,
                         "would start at byte %" PRIu64 ", but %s needs a multiple of %" PRIu64,
                         base->layout.offset, dtype_name(fields.dtype), size);

    /* Strides of 0 could ask for any amount of work, so a view is as limited as a buffer. */
    Buffer retyped = {.storage = base->storage};
    int64_t strides[SHAPE_RANK_MAX] = {0};
    if (!layout_init(&retyped.layout, info, fields.dtype, &fields.shape, error) ||
        !parse_strides(&fields, strides, error))
        return false;
    if (!retyped.layout.count)
        fields.offset = 0;
    else if (!stays_inside(&fields, strides, length))
        return refuse_outside(&fields, strides, length, error);
    *view = buffer_window(&retyped, (int64_t)(base->layout.offset / size + fields.offset),
                          &fields.shape, strides);
    return true;
}

Buffer *view_parse(Task *task, Message *message, const Value *argument, Buffer *base)
{
    if (!value_is_map(argument))
        return base;
    Buffer *view = msgpack_zone_malloc(&message->zone, sizeof *view);
    if (!view)
        error_format(&task->error, ERROR_OUT_OF_MEMORY, "needs more memory than the host has");
    return view && make_view(task->runtime->info, argument, base, view, &task->error) ? view : NULL;
}

bool view_check_writable(const Buffer *view, Error *error)
{
    return !buffer_overlaps_itself(view) ||
           error_set(error, ERROR_INVALID_ARGUMENT,
                     "has strides that may reach an element twice, so it cannot be written");
}
