#include "daemon/handover/loader.h"

const ObjectType passed_memory_type = {.name = "passed memory", .destroy = host_memory_destroy};

bool loader_expect_memory(Record record, bool claim)
{
    if (!claim && record_is_sound(record))
        error_format(record.error, ERROR_OUT_OF_MEMORY, "the host is out of memory");
    return claim;
}

static bool append(Writer *objects, Record record, void *object)
{
    size_t before = objects->length;
    if (object)
        ARRAY_ADD(objects, void *, object);
    if (objects->length == before)
        object_unref(object);
    return loader_expect_memory(record, objects->length > before);
}

bool loader_add(Loader *loader, Record record, void *object)
{
    return append(&loader->objects, record, object);
}

bool loader_keep(Loader *loader, Record record, void *object)
{
    return append(&loader->kept, record, object);
}

void *loader_object(const Loader *loader, uint64_t number, const ObjectType *type)
{
    if (number == 0 || number > ARRAY_COUNT(&loader->objects, Object *))
        return NULL;
    Object *object = ARRAY_AT(&loader->objects, Object *, number - 1);
    if (!type)
        return object_as_host_memory(object);
    return object->type == type ? object : NULL;
}

void *loader_find(const Loader *loader, Record record, const char *key, const ObjectType *type)
{
    uint64_t number = record_number(record, key, UINT64_MAX);
    void *object = loader_object(loader, number, type);
    record_expect(record, key, object || !number);
    return object;
}

void *loader_need(const Loader *loader, Record record, const char *key, const ObjectType *type)
{
    void *object = loader_find(loader, record, key, type);
    record_expect(record, key, object);
    return object;
}

int loader_take_fd(Loader *loader, Record record, const char *key)
{
    uint64_t number = record_number(record, key, UINT32_MAX);
    int fd = parcel_take(&loader->parcel, number);
    record_expect(record, key, fd >= 0 || !number);
    return fd;
}

static void inherit(Loader *loader, BudgetKind kind, uint64_t bytes)
{
    budget_inherit(&loader->engine->memory.budgets[kind], bytes);
    loader->leases[kind] += bytes;
}

HostMemory *loader_claim_memory(Loader *loader, Record record, const char *key,
                                const ObjectType *use)
{
    HostMemory *memory = loader_find(loader, record, key, &passed_memory_type);
    if (!memory)
        return NULL;
    memory->object.type = use;
    if (use != &rings_type) {
        inherit(loader, BUDGET_HOST, memory->size);
        host_memory_take_budget(memory);
    }
    return object_ref(memory);
}

Charge loader_charge(Loader *loader, Account *account, ChargeKind kind, uint64_t bytes)
{
    inherit(loader, BUDGET_USER, bytes);
    return account_take(account, kind, bytes);
}

Name *loader_add_name(Loader *loader, Record record, Names *names, bool persists)
{
    Text text = record_bytes(record, "name", WIRE_NAME_BYTES);
    Buffer buffer = {.storage = loader_need(loader, record, "storage", &storage_type)};
    record_expect(record, "name", text.length && text_is_utf8(text) && !names_find(names, text));
    if (!manifest_read_layout(record, buffer.storage, &buffer.layout))
        return NULL;
    Name *name = names_add(names, text, &buffer, persists);
    loader_expect_memory(record, name);
    return name;
}

void loader_truncate(Writer *objects, size_t count)
{
    for (size_t i = ARRAY_COUNT(objects, Object *); i > count; i--)
        object_unref(ARRAY_AT(objects, Object *, i - 1));
    writer_rewind(objects, count * sizeof(Object *));
}
