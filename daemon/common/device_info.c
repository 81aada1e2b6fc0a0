#include "daemon/common/device_info.h"

#include <inttypes.h>

#include "proto/checked.h"

static const char *const type_names[] = {"gpu", "cpu", "accelerator", "other"};

const char *device_type_name(DeviceType type)
{
    return type_names[type];
}

/* Of two matches the earlier wins, unless only the later can be used. */
static const DeviceInfo *prefer(const DeviceInfo *earlier, const DeviceInfo *later)
{
    return !earlier || (later && earlier->is_obsolete && !later->is_obsolete) ? later : earlier;
}

static const DeviceInfo *first_of_type(const DeviceList *list, DeviceType type)
{
    const DeviceInfo *found = NULL;
    for (uint32_t i = 0; i < list->count; i++)
        if (list->items[i].type == type)
            found = prefer(found, &list->items[i]);
    return found;
}

static const DeviceInfo *default_device(const DeviceList *list)
{
    const DeviceInfo *found =
        prefer(first_of_type(list, DEVICE_GPU), first_of_type(list, DEVICE_CPU));
    for (uint32_t i = 0; i < list->count; i++)
        found = prefer(found, &list->items[i]);
    return found ? found : &list->items[0];
}

static const DeviceInfo *by_index(const DeviceList *list, uint64_t index)
{
    return index < list->count ? &list->items[index] : NULL;
}

static const DeviceInfo *by_text(const DeviceList *list, Text text)
{
    /* An index from a flag or a variable arrives as text. Longer numbers are model names. */
    uint64_t index = 0;
    size_t digits = 0;
    for (; digits < text.length && text.chars[digits] >= '0' && text.chars[digits] <= '9'; digits++)
        index = index * 10 + (uint64_t)(text.chars[digits] - '0');
    if (digits == text.length && digits <= 2)
        return digits ? by_index(list, index) : default_device(list);

    for (size_t type = 0; type < COUNT_OF(type_names); type++)
        if (text_is_ignoring_case(text, type_names[type]))
            return first_of_type(list, (DeviceType)type);
    const DeviceInfo *found = NULL;
    for (uint32_t i = 0; i < list->count; i++)
        if (text_is_ignoring_case(text, list->items[i].name))
            found = prefer(found, &list->items[i]);
    if (found)
        return found;
    for (uint32_t i = 0; i < list->count; i++)
        if (text_contains_ignoring_case(list->items[i].name, text) ||
            text_contains_ignoring_case(list->items[i].platform, text))
            found = prefer(found, &list->items[i]);
    return found;
}

static void refuse_choice(const DeviceList *list, const Value *choice, Error *error)
{
    error_format(error, ERROR_NOT_FOUND, "no device matches %s; choose from",
                 value_describe(choice).chars);
    for (uint32_t i = 0; i < list->count; i++)
        text_append(error->message, sizeof error->message, "%s %" PRIu32 " (%s, %s)", i ? "," : "",
                    i, type_names[list->items[i].type], list->items[i].name);
}

static const DeviceInfo *find_choice(const DeviceList *list, const Value *choice, Error *error)
{
    if (!choice)
        return default_device(list);

    const DeviceInfo *info;
    Integer index;
    Text text;
    if (value_get_integer(choice, &index)) {
        info = index.negative ? NULL : by_index(list, index.magnitude);
    } else if (value_get_text(choice, &text)) {
        info = by_text(list, text);
    } else {
        error_format(error, ERROR_INVALID_ARGUMENT,
                     "device must be an index, a type or a name, not %s",
                     value_describe(choice).chars);
        return NULL;
    }
    if (!info)
        refuse_choice(list, choice, error);
    return info;
}

const DeviceInfo *device_list_select(const DeviceList *list, const Value *choice, Error *error)
{
    const DeviceInfo *info = find_choice(list, choice, error);
    if (!info || !info->is_obsolete)
        return info;
    error_format(
        error, ERROR_UNSUPPORTED,
        "device %" PRIu32 ", %s, has only %s from the driver %s, and clmux needs OpenCL "
        "1.2; install a newer driver (for Mesa, Rusticl: set RUSTICL_ENABLE for the daemon)",
        info->index, info->name, info->version, info->platform);
    return NULL;
}

static void write_quirks(Writer *writer, QuirkSet quirks)
{
    writer_array(writer, (size_t)__builtin_popcount(quirks));
    for (Quirk quirk = 0; quirk < QUIRK_COUNT; quirk++)
        if (quirks_have(quirks, quirk))
            writer_string(writer, quirk_name(quirk));
}

static void write_sizes(Writer *writer, const uint64_t *sizes, size_t count)
{
    writer_array(writer, count);
    for (size_t i = 0; i < count; i++)
        writer_u64(writer, sizes[i]);
}

void device_info_write(const DeviceInfo *info, const DeviceList *list, Writer *writer)
{
    MapWriter map = map_begin(writer);
    writer_u64(map_key(&map, "index"), info->index);
    writer_string(map_key(&map, "name"), info->name);
    writer_string(map_key(&map, "type"), type_names[info->type]);
    writer_string(map_key(&map, "platform"), info->platform);
    writer_string(map_key(&map, "vendor"), info->vendor);
    writer_string(map_key(&map, "driver"), info->driver);
    writer_string(map_key(&map, "version"), info->version);
    writer_bool(map_key(&map, "default"), info->index == default_device(list)->index);
    writer_u64(map_key(&map, "compute_units"), info->compute_units);
    writer_u64(map_key(&map, "memory_bytes"), info->memory_bytes);
    writer_u64(map_key(&map, "max_buffer_bytes"), info->max_buffer_bytes);
    writer_u64(map_key(&map, "local_memory_bytes"), info->local_memory_bytes);
    writer_u64(map_key(&map, "max_constant_bytes"), info->max_constant_bytes);
    writer_u64(map_key(&map, "max_work_group_size"), info->max_work_group_size);
    write_sizes(map_key(&map, "max_work_item_sizes"), info->max_work_item_sizes, 3);
    write_sizes(map_key(&map, "max_image2d"), info->max_image2d, 2);
    write_sizes(map_key(&map, "max_image3d"), info->max_image3d, 3);
    writer_bool(map_key(&map, "unified_memory"), info->unified_memory);
    writer_bool(map_key(&map, "fp16"), info->fp16);
    writer_bool(map_key(&map, "fp64"), info->fp64);
    writer_bool(map_key(&map, "images"), info->images);
    writer_bool(map_key(&map, "usable"), !info->is_obsolete);
    write_quirks(map_key(&map, "quirks"), info->quirks);
}

uint64_t device_memory_limit(const DeviceInfo *info, const Settings *settings)
{
    if (settings->device_memory != SETTING_AUTO)
        return settings->device_memory;
    bool is_host_memory = info->unified_memory || info->type == DEVICE_CPU;
    return is_host_memory ? info->memory_bytes / 2 : info->memory_bytes / 10 * 9;
}
