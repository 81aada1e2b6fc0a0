#include "daemon/handover/load_slot.h"

#include <stdlib.h>

#include "daemon/core/commands/texture.h"
#include "proto/checked.h"

/* Each of these returns a reference to the object that the slot stands for, or NULL. */

static void *read_buffer(Loader *loader, Record part)
{
    Storage *storage = loader_need(loader, part, "storage", &storage_type);
    bool is_mapped = record_flag(part, "is_mapped"), is_writing = record_flag(part, "is_writing");
    Layout layout;
    if (!manifest_read_layout(part, storage, &layout) ||
        !record_expect(part, "is_mapped", !is_mapped || storage->is_mappable))
        return NULL;
    Buffer *buffer = buffer_new(storage, &layout);
    if (buffer && is_mapped) {
        buffer->map_state = is_writing ? MAPPED_FOR_WRITING : MAPPED_FOR_READING;
        ++*(is_writing ? &storage->write_maps : &storage->read_maps);
    }
    return buffer;
}

/* Whether texture.create would choose this very format. */
static bool is_texture_format(const ImageFormat *format, const Runtime *runtime)
{
    Shape shape = {.rank = image_type_axes(format->type)};
    for (uint32_t axis = 0; axis < shape.rank; axis++)
        shape.extents[shape.rank - 1 - axis] = format->extents[axis];
    ImageFormat chosen;
    Error ignored;
    return texture_format_init(&chosen, runtime, texture_dtype(format), &shape,
                               texture_channels(format), &ignored) &&
           chosen.type == format->type && texel_formats_equal(chosen.texel, format->texel) &&
           texel_formats_equal(chosen.packed, format->packed);
}

static void *read_image(Loader *loader, Record part, const ObjectType *type)
{
    const Runtime *runtime = &loader->engine->runtime;
    Storage *storage = loader_need(loader, part, "storage", &storage_type);
    ImageFormat format;
    if (!storage || !manifest_read_format(part, runtime->device, &format))
        return NULL;
    bool is_over_buffer = format.type != IMAGE_NONE;
    if (!is_over_buffer)
        format = storage->image;
    if (!record_expect(part, "format",
                       is_over_buffer ? format.type == IMAGE_1D_BUFFER && !storage_is_image(storage)
                                      : storage_is_image(storage)))
        return NULL;
    /* A copy between two images takes it that they do not overlap. So the image must be the first
     * to hold its storage, besides the loader. */
    record_expect(part, "storage", is_over_buffer || storage->object.refs == 1);
    uint64_t bytes = image_bytes(&format);
    Layout layout = {DTYPE_U8, shape_flat(bytes), bytes, bytes,
                     record_number(part, "offset", storage->size)};
    Sampling sampling = {(AddressMode)record_number(part, "address", ADDRESS_BORDER),
                         record_flag(part, "is_linear"), record_flag(part, "is_normalized")};
    record_expect(part, "offset",
                  range_fits(layout.offset, bytes, storage->size) &&
                      layout.offset % texel_bytes(format.texel) == 0);
    if (!record_expect(part, "format",
                       type == &texture_type ? is_texture_format(&format, runtime)
                                             : !image_is_padded(&format)))
        return NULL;
    Buffer *memory = buffer_new(storage, &layout);
    Image *image = memory ? image_new(type, &format, memory) : NULL;
    object_unref(memory);
    if (image)
        image->sampling = sampling;
    return image;
}

static void *read_event(Loader *loader, Record part)
{
    Halt *failure = loader_find(loader, part, "failure", &halt_type);
    Event *event = event_new(false);
    if (event) {
        event->failure = failure ? object_ref(failure) : NULL;
        event->has_timestamps = record_flag(part, "has_timestamps");
        event->timestamps = (Timestamps){record_number(part, "queued_ns", UINT64_MAX),
                                         record_number(part, "submitted_ns", UINT64_MAX),
                                         record_number(part, "started_ns", UINT64_MAX),
                                         record_number(part, "ended_ns", UINT64_MAX)};
    }
    return event;
}

static void *read_shm(Loader *loader, Record record)
{
    HostMemory *memory = loader_claim_memory(loader, record, "shm", &shm_type);
    if (memory)
        memory->charge = loader_charge(loader, loader->client->account, CHARGE_SHM, memory->size);
    record_expect(record, "shm", memory);
    return memory;
}

static void *read_shared(Loader *loader, Record record, const char *key, const ObjectType *type)
{
    void *object = loader_need(loader, record, key, type);
    return object ? object_ref(object) : NULL;
}

static void fill(Loader *loader, Record record, Slot *slot)
{
    Object *target;
    if (value_find(record.map, "buffer"))
        target = read_buffer(loader, record_part(record, "buffer"));
    else if (value_find(record.map, "event"))
        target = read_event(loader, record_part(record, "event"));
    else if (value_find(record.map, "image"))
        target = read_image(loader, record_part(record, "image"), &image_object_type);
    else if (value_find(record.map, "texture"))
        target = read_image(loader, record_part(record, "texture"), &texture_type);
    else if (value_find(record.map, "shm"))
        target = read_shm(loader, record);
    else if (value_find(record.map, "program"))
        target = read_shared(loader, record, "program", &program_type);
    else if (value_find(record.map, "queue"))
        target = read_shared(loader, record, "queue", &client_queue_type);
    else
        return;
    if (target && target->type == &client_queue_type)
        record_expect(record, "queue", ((ClientQueue *)target)->halt.queue_id == slot->id);
    if (loader_expect_memory(record, target) && record_is_sound(record))
        slot_fill(slot, target);
    object_unref(target);
}

static void join_family(Loader *loader, Record record, Slot *slot)
{
    Slot *kin = loader_find(loader, record, "kin", &slot_type);
    if (kin)
        loader_expect_memory(record, slot_join_family(slot, kin));
    const Storage *storage = object_storage(slot->target);
    if (record_flag(record, "is_published") && storage)
        loader_expect_memory(record, slot_join_published(slot, storage));
    ValueList writes = record_list(record, "skipped_writes");
    for (size_t i = 0; i < writes.count && record_is_sound(record); i++) {
        Record write = {&writes.items[i], record.error};
        Halt *halt = loader_need(loader, write, "halt", &halt_type);
        if (halt)
            loader_expect_memory(
                record, slot_family(slot) &&
                            skipped_writes_add(&slot->family->skipped_writes, halt,
                                               record_number(write, "sequence", UINT64_MAX)));
    }
}

void load_slot(Loader *loader, Record record)
{
    Ids *ids = &loader->client->ids;
    uint32_t id = (uint32_t)record_number(record, "id", UINT32_MAX);
    Halt *skipped_by = loader_find(loader, record, "skipped_by", &halt_type);
    if (!record_expect(record, "id", id && !table_find(&ids->slots, id)))
        return;
    Slot *slot = ids_hold(ids, id);
    if (!loader_add(loader, record, slot))
        return;
    if (record_flag(record, "is_freed"))
        slot_unlist(slot);
    slot->skipped_by = skipped_by ? object_ref(skipped_by) : NULL;
    fill(loader, record, slot);
    join_family(loader, record, slot);
}

void load_skipped(Loader *loader, Record record)
{
    ClientQueue *queue = loader_need(loader, record, "queue", &client_queue_type);
    Slot *slot = loader_need(loader, record, "slot", &slot_type);
    /* A queue that held its own slot, or that of another which holds its, would never be freed. So
     * only an empty slot is kept, and a filled one has no more use for its mark. */
    if (queue && slot && record_expect(record, "queue", queue->halt.halt) && !slot->target)
        loader_expect_memory(record, halt_state_keep(&queue->halt, slot));
}
