#include "client/icd/core/device.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "client/c/base/host.h"
#include "proto/checked.h"

static cl_device_type type_from(const char *name)
{
    if (name && strcmp(name, "cpu") == 0)
        return host_setting("CLMUX_AS_GPU", 0, 1) ? CL_DEVICE_TYPE_GPU : CL_DEVICE_TYPE_CPU;
    return name && strcmp(name, "gpu") == 0 ? CL_DEVICE_TYPE_GPU : CL_DEVICE_TYPE_ACCELERATOR;
}

Device *device_new(const clmux_value *summary)
{
    Device *device = object_new(OBJECT_DEVICE, sizeof *device, NULL);
    if (device) {
        device->index = clmux_value_uint(clmux_value_get(summary, "index"));
        device->type = type_from(clmux_value_string(clmux_value_get(summary, "type")));
    }
    return device;
}

/* A daemon that was restarted may number its devices differently. */
static bool is_same_device(const Device *device, const Link *link)
{
    const clmux_value *summary = clmux_value_get(channel_greeting(link->channel), "device");
    const char *name = clmux_value_string(clmux_value_get(summary, "name"));
    return !device->is_described || (name && strstr(device_text(device, CL_DEVICE_NAME), name));
}

cl_int device_connect(Device *device)
{
    /* An idle link has not noticed if its worker was lost, so it is tried first. */
    Link *tried = object_hold(device->link);
    if (tried)
        link_call(tried, (Message){.method = "sync"}, NULL);
    object_drop(tried);
    if (device->link && link_status(device->link) == CL_SUCCESS)
        return CL_SUCCESS;
    char index[24];
    snprintf(index, sizeof index, "%" PRIu64, device->index);
    Link *link = link_open(index);
    if (!link || !is_same_device(device, link)) {
        object_drop(link);
        return CL_DEVICE_NOT_AVAILABLE;
    }
    object_drop(device->link);
    device->link = link;
    return CL_SUCCESS;
}

const Attribute *device_attribute(const Device *device, cl_device_info name)
{
    for (size_t i = 0; i < device->attribute_count; i++)
        if (device->attributes[i].name == name)
            return &device->attributes[i];
    return NULL;
}

uint64_t device_number(const Device *device, cl_device_info name)
{
    const Attribute *attribute = device_attribute(device, name);
    uint64_t number = 0;
    if (attribute && attribute->size <= sizeof number)
        memcpy(&number, attribute->value, attribute->size);
    return number;
}

const char *device_text(const Device *device, cl_device_info name)
{
    const Attribute *attribute = device_attribute(device, name);
    return attribute ? attribute->value : "";
}

static ValueList list_at(const Value *map, const char *key)
{
    const Value *list = value_find(map, key);
    return list && value_is_array(list) ? value_as_list(list) : (ValueList){0};
}

static uint64_t number_at(ValueList list, size_t index)
{
    Integer integer;
    return index < list.count && value_get_integer(&list.items[index], &integer) ? integer.magnitude
                                                                                 : 0;
}

/* The values follow the array, in the same allocation. */
static Attribute *read_attributes(ValueList pairs)
{
    size_t bytes = pairs.count * sizeof(Attribute);
    for (size_t i = 0; i < pairs.count; i++) {
        ValueList pair = value_as_list(&pairs.items[i]);
        Text value;
        if (pair.count != 2 || !value_get_text(&pair.items[1], &value))
            return NULL;
        bytes += value.length + 1;
    }
    Attribute *attributes = calloc(1, bytes + 1);
    char *room = attributes ? (char *)(attributes + pairs.count) : NULL;
    for (size_t i = 0; attributes && i < pairs.count; i++) {
        ValueList pair = value_as_list(&pairs.items[i]);
        Text value = {"", 0};
        value_get_text(&pair.items[1], &value);
        attributes[i] = (Attribute){(cl_device_info)number_at(pair, 0), value.length, room};
        room = (char *)mempcpy(room, value.chars, value.length) + 1;
    }
    return attributes;
}

static ImageFormat *read_formats(ValueList rows)
{
    ImageFormat *formats = calloc(rows.count + 1, sizeof *formats);
    for (size_t i = 0; formats && i < rows.count; i++) {
        ValueList row = value_as_list(&rows.items[i]);
        formats[i] = (ImageFormat){(cl_mem_object_type)number_at(row, 0),
                                   number_at(row, 1),
                                   {(cl_uint)number_at(row, 2), (cl_uint)number_at(row, 3)}};
    }
    return formats;
}

static void note_limits(Device *device, const Link *link)
{
    static const char *const budgets[] = {"client_memory", "user_memory", "device_memory"};
    device->memory_bytes = device_number(device, CL_DEVICE_GLOBAL_MEM_SIZE);
    for (size_t i = 0; i < COUNT_OF(budgets); i++)
        device->memory_bytes = min_u64(device->memory_bytes, link_limit(link, budgets[i]));
    device->allocation_bytes =
        min_u64(min_u64(device->memory_bytes, link_limit(link, "buffer_bytes")),
                device_number(device, CL_DEVICE_MAX_MEM_ALLOC_SIZE));
    device->constant_bytes = min_u64(device->allocation_bytes,
                                     device_number(device, CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE));
    device->local_bytes = device_number(device, CL_DEVICE_LOCAL_MEM_SIZE);
    device->alignment = max_u64(device_number(device, CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8, 1);
    device->group_size = device_number(device, CL_DEVICE_MAX_WORK_GROUP_SIZE);
    device->size_max = device_number(device, CL_DEVICE_ADDRESS_BITS) < 64 ? UINT32_MAX : UINT64_MAX;
    device->has_images = device_number(device, CL_DEVICE_IMAGE_SUPPORT);
    const Attribute *sizes = device_attribute(device, CL_DEVICE_MAX_WORK_ITEM_SIZES);
    if (sizes)
        memcpy(device->item_sizes, sizes->value, min_u64(sizes->size, sizeof device->item_sizes));
}

static cl_int take_description(Device *device, const Link *link, const Value *result)
{
    ValueList pairs = list_at(result, "info"), rows = list_at(result, "image_formats");
    Attribute *attributes = read_attributes(pairs);
    ImageFormat *formats = read_formats(rows);
    if (!attributes || !formats) {
        free(attributes);
        free(formats);
        return CL_OUT_OF_HOST_MEMORY;
    }
    device->attributes = attributes;
    device->attribute_count = pairs.count;
    device->formats = formats;
    device->format_count = rows.count;
    note_limits(device, link);
    device->is_described = true;
    return CL_SUCCESS;
}

cl_int device_describe(Device *device)
{
    if (device->is_described)
        return CL_SUCCESS;
    if (device_connect(device))
        return CL_OUT_OF_RESOURCES;
    Link *link = object_hold(device->link);
    Request request;
    cl_int status = link_call(link, (Message){.method = "device.query"}, &request);
    if (!status && !device->is_described)
        status = take_description(device, link, request.result);
    link_release(link, &request);
    object_drop(link);
    return status;
}
