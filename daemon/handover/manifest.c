#include "daemon/handover/manifest.h"

#include "proto/checked.h"

#define CONSTANTS_MAX 64
#define CONSTANT_BYTES 256

static const char *const extent_keys[IMAGE_AXES_MAX] = {"width", "height", "depth"};

void manifest_put_error(MapWriter *record, const char *key, const Error *error)
{
    MapWriter part = map_begin(map_key(record, key));
    record_put_string(&part, "code", error_code_name(error->code));
    record_put_string(&part, "message", error->message);
    record_put_string(&part, "reason", error->reason);
    record_put_string(&part, "summary", error->summary);
    record_put(&part, "driver_status", (uint32_t)error->driver_status);
    if (error->has_amounts) {
        record_put(&part, "has_amounts", true);
        record_put(&part, "requested", error->requested);
        record_put(&part, "used", error->used);
        record_put(&part, "limit", error->limit);
    }
}

/* An Error points to strings that last for ever. A release has only a few, so they fit a table. */
static const char *read_constant(Record record, const char *key)
{
    static char constants[CONSTANTS_MAX][CONSTANT_BYTES];
    char string[CONSTANT_BYTES];
    record_string(record, key, string, sizeof string);
    for (size_t i = 0; string[0] && i < CONSTANTS_MAX; i++)
        if (!constants[i][0] || strcmp(constants[i], string) == 0)
            return memcpy(constants[i], string, strlen(string) + 1);
    return NULL;
}

bool manifest_read_error(Record record, const char *key, Error *error)
{
    Record part = record_part(record, key);
    if (!part.map)
        return false;
    *error = (Error){.code = error_code_parse(record_bytes(part, "code", CONSTANT_BYTES)),
                     .reason = read_constant(part, "reason"),
                     .summary = read_constant(part, "summary"),
                     .driver_status = (int32_t)record_number(part, "driver_status", UINT32_MAX),
                     .has_amounts = record_flag(part, "has_amounts"),
                     .requested = record_number(part, "requested", UINT64_MAX),
                     .used = record_number(part, "used", UINT64_MAX),
                     .limit = record_number(part, "limit", UINT64_MAX)};
    record_string(part, "message", error->message, sizeof error->message);
    /* A message that fails with device_error ends its worker. */
    record_expect(part, "code", error->code != ERROR_NONE && error->code != ERROR_DEVICE_ERROR);
    return true;
}

void manifest_put_layout(MapWriter *record, const Layout *layout)
{
    record_put_string(record, "dtype", dtype_name(layout->dtype));
    shape_write(&layout->shape, map_key(record, "shape"));
    record_put(record, "offset", layout->offset);
}

bool manifest_read_layout(Record record, const Storage *storage, Layout *layout)
{
    const Value *extents = value_find(record.map, "shape");
    Dtype dtype;
    Shape shape;
    Error ignored;
    if (!storage || storage_is_image(storage))
        return record_expect(record, "storage", false);
    if (!dtype_parse(record_bytes(record, "dtype", CONSTANT_BYTES), &dtype) || !extents ||
        !shape_from_value(extents, &shape, &ignored) ||
        !layout_init(layout, storage->storages->runtime->info, dtype, &shape, &ignored))
        return record_expect(record, "shape", false);
    layout->offset = record_number(record, "offset", storage->size);
    return record_expect(record, "offset",
                         layout->offset % dtype_size(dtype) == 0 &&
                             range_fits(layout->offset, layout->bytes, storage->size));
}

void manifest_put_format(MapWriter *record, const ImageFormat *format)
{
    if (format->type == IMAGE_NONE)
        return;
    MapWriter part = map_begin(map_key(record, "format"));
    record_put(&part, "type", format->type);
    record_put(&part, "order", format->texel.order);
    record_put(&part, "packed_order", format->packed.order);
    record_put(&part, "channel_type", format->texel.type);
    for (size_t axis = 0; axis < IMAGE_AXES_MAX; axis++)
        record_put(&part, extent_keys[axis], format->extents[axis]);
}

bool manifest_read_format(Record record, const Device *device, ImageFormat *format)
{
    Record part = record_part(record, "format");
    *format = (ImageFormat){0};
    if (!part.map)
        return record_is_sound(record);
    format->type = (ImageType)record_number(part, "type", UINT16_MAX);
    format->texel.order = (ChannelOrder)record_number(part, "order", UINT16_MAX);
    format->packed.order = (ChannelOrder)record_number(part, "packed_order", UINT16_MAX);
    format->texel.type = format->packed.type =
        (ChannelType)record_number(part, "channel_type", UINT16_MAX);
    if (!record_expect(record, "format",
                       device_find_image_offer(device, format->type, format->texel)))
        return false;
    uint64_t bytes = texel_bytes(format->texel);
    for (uint32_t axis = 0; axis < IMAGE_AXES_MAX; axis++) {
        uint64_t most = axis < image_type_axes(format->type)
                            ? device_image_limit(device, format->type, axis)
                            : 1;
        format->extents[axis] = (uint32_t)record_number(part, extent_keys[axis], most);
        record_expect(part, extent_keys[axis],
                      checked_mul(bytes, format->extents[axis], &bytes) && bytes);
    }
    return record_is_sound(record);
}
