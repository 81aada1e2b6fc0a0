#include "daemon/handover/save.h"

#include "daemon/core/commands/launch.h"
#include "daemon/handover/parcel.h"
#include "daemon/handover/save_client.h"
#include "proto/checked.h"

static MapWriter begin(Saver *saver, const Engine *engine)
{
    MapWriter record = record_begin(&saver->manifest, "manifest");
    record_put(&record, "version", MANIFEST_VERSION);
    record_put(&record, "uid", engine->runtime.identity.uid);
    record_put_string(&record, "device", engine->runtime.info->name);
    record_put(&record, "epoch_ns", event_clock_epoch_for_heir(&engine->queues.clock, uv_hrtime()));
    record_put(&record, "state_folder", engine->memory.durables.folder_id);
    if (list_is_empty(&engine->clients))
        return record;
#define X(field, flag) record_put(&record, #field, engine->runtime.settings.field);
    MANIFEST_PROMISED_LIMITS(X)
#undef X
    return record;
}

static bool finish(Saver *saver, int socket, Error *error)
{
    record_begin(&saver->manifest, "end");
    saver->manifest.failed |= saver->shared->has_failed;
    bool is_sent = parcel_send(socket, &saver->manifest, &saver->fds, error);
    writer_deinit(&saver->manifest);
    writer_deinit(&saver->fds);
    return is_sent;
}

static void save_program(Saver *saver, Item *item)
{
    MapWriter record = saver_begin_object(saver, "program", &item->number);
    record_put_bytes(&record, "input", ((Program *)item->object)->build.key);
}

/* `announced` is NULL in an advance manifest. */
static void save_carrier(Saver *saver, const HostMemory *carrier, const Table *announced,
                         uint64_t *number)
{
    MapWriter record = saver_begin_object(saver, "memory", number);
    record_put(&record, "serial", carrier->serial);
    if (announced && table_find(announced, carrier->serial))
        record_put(&record, "is_announced", true);
    else
        saver_put_fd(saver, &record, "fd", carrier->fd);
}

static void announce(Saver *saver, HostMemory *memory, Table *announced)
{
    uint64_t number;
    if (memory->fd < 0 || !memory->pin || !table_reserve(announced))
        return;
    table_put(announced, memory->serial, announced);
    save_carrier(saver, memory, NULL, &number);
}

bool save_advance(Engine *engine, Table *announced, int socket, Error *error)
{
    Inventory inventory = {0};
    Saver saver = {.shared = &inventory};
    MapWriter record = begin(&saver, engine);
    record_put(&record, "is_advance", true);
    const Table *programs = &engine->programs.by_hash;
    for (size_t i = 0; i < programs->capacity; i++) {
        Program *program = programs->slots[i].value;
        if (program && program->object.refs && program->state == PROGRAM_READY)
            save_program(&saver, inventory_item(&inventory, program));
    }
    LIST_EACH (const Storage, storage, &engine->memory.storages.hosted, hosted_link)
        announce(&saver, storage->host, announced);
    LIST_EACH (const Client, client, &engine->clients, link) {
        for (size_t i = 0; client->ids.shm_count && i < client->ids.slots.capacity; i++) {
            const Slot *slot = client->ids.slots.slots[i].value;
            if (slot && slot->target && slot->target->type == &shm_type)
                announce(&saver, (HostMemory *)slot->target, announced);
        }
    }
    bool is_sent = finish(&saver, socket, error);
    inventory_deinit(&inventory);
    return is_sent;
}

static void save_memory(Saver *saver, Item *item, const Table *announced)
{
    uint64_t *number = item->object->type == &block_type ? &item->memory_number : &item->number;
    if (item->carrier) {
        save_carrier(saver, item->carrier, announced, number);
        return;
    }
    MapWriter record = saver_begin_object(saver, "memory", number);
    record_put(&record, "offset", item->offset);
    record_put(&record, "size", contents_size(item));
}

static void save_account(Saver *saver, Account *account)
{
    Item *item = account ? inventory_item(saver->shared, account) : NULL;
    if (!item || item->number)
        return;
    MapWriter record = saver_begin_object(saver, "account", &item->number);
    record_put(&record, "peak_bytes", account->pool.peak_bytes);
    record_put(&record, "hits", account->pool.hits);
    record_put(&record, "misses", account->pool.misses);
}

static void save_storage(Saver *saver, Item *item)
{
    Storage *storage = (Storage *)item->object;
    save_account(saver, storage->charge.account);
    MapWriter record = saver_begin_object(saver, "storage", &item->number);
    record_put(&record, "size", storage->size);
    saver_put_object(saver->shared, &record, "account", storage->charge.account);
    manifest_put_format(&record, &storage->image);
    Source source = storage_source(storage);
    if (source == SOURCE_HOST) {
        saver_put_object(saver->shared, &record, "memory", storage->host);
        record_put(&record, "is_mappable", storage->is_mappable);
    } else if (source == SOURCE_BLOCK) {
        Item *block = inventory_item(saver->shared, storage->block);
        block->number = item->number;
        record_put(&record, "memory", block->memory_number);
        record_put(&record, "is_mappable", storage->is_mappable && block->carrier);
    }
    record_put(&record, "is_on_device", storage->device_is_current);
    record_put(&record, "version", storage->version);
    record_put(&record, "is_readonly", storage->is_readonly);
    record_put(&record, "is_scratch", storage->is_scratch);
    record_put(&record, "was_published", storage->was_published);
    record_put(&record, "uploaded_bytes", storage->uploaded_bytes);
    record_put(&record, "downloaded_bytes", storage->downloaded_bytes);
}

/* A block that only commands still need becomes a storage that nobody is charged for. */
static void save_loose_block(Saver *saver, Item *item)
{
    MapWriter record = saver_begin_object(saver, "storage", &item->number);
    record_put(&record, "size", contents_size(item));
    record_put(&record, "memory", item->memory_number);
}

static void save_name(Saver *saver, const Name *name)
{
    MapWriter record = record_begin(&saver->manifest, "name");
    saver_put_name(saver, &record, name);
    record_put(&record, "persists", name->persists);
    record_put(&record, "pid", (uint32_t)name->client_pid);
    record_put(&record, "is_durable", name->saved.is_durable);
    record_put(&record, "is_from_other_folder", name->saved.is_from_other_folder);
    record_put(&record, "saved_checksum", name->saved.checksum);
    record_put(&record, "saved_version", name->saved.version);
}

static void save_shared(Saver *saver, Engine *engine, const Table *announced)
{
    Inventory *inventory = saver->shared;
    for (size_t i = 0; i < inventory_count(inventory); i++) {
        Item *item = inventory_at(inventory, i);
        if (item->object->type == &program_type)
            save_program(saver, item);
        else if (item->is_needed)
            save_memory(saver, item, announced);
    }
    for (size_t i = 0; i < inventory_count(inventory); i++) {
        Item *item = inventory_at(inventory, i);
        if (item->object->type == &storage_type)
            save_storage(saver, item);
        else if (item->memory_number && !item->storage)
            save_loose_block(saver, item);
    }
    LIST_EACH (const Client, client, &engine->clients, link)
        save_account(saver, client->account);
    LIST_EACH (const Name, name, &engine->memory.published.all, link)
        save_name(saver, name);
}

static void put_place(MapWriter *record, const char *key, const Touch *touch)
{
    MapWriter place = map_begin(map_key(record, key));
    record_put(&place, "memory", touch->item->number);
    record_put(&place, "offset", touch->offset);
}

static void save_move(Saver *saver, const UnfinishedCommand *command, const Touch *touches)
{
    const JournalMove *move = (const JournalMove *)command->entry;
    /* A fill may clear the part of a block beyond its storage's end. That part is not passed on. */
    uint64_t room = contents_size(touches[0].item);
    uint64_t size = min_u64(move->size, room - min_u64(touches[0].offset, room));
    if (size == 0)
        return;
    MapWriter record = record_begin(&saver->manifest, "move");
    record_put(&record, "client", command->owner ? command->owner->number : 0);
    record_put(&record, "size", size);
    record_put_bytes(&record, "pattern", (Text){move->pattern, move->pattern_size});
    put_place(&record, "to", &touches[0]);
    if (!move->pattern_size)
        put_place(&record, "from", &touches[1]);
}

static void put_sizes(MapWriter *record, const char *key, const uint64_t *sizes, uint64_t count)
{
    writer_array(map_key(record, key), count);
    for (uint64_t i = 0; i < count; i++)
        writer_u64(record->writer, sizes[i]);
}

static void save_launch(Saver *saver, const UnfinishedCommand *command, const Touch *touch)
{
    const JournalLaunch *launch = (const JournalLaunch *)command->entry;
    const Kernel *kernel = launch->kernel;
    const Grid *grid = &launch->grid;
    MapWriter record = record_begin(&saver->manifest, "launch");
    record_put(&record, "client", command->owner ? command->owner->number : 0);
    saver_put_object(saver->shared, &record, "program", kernel->program);
    record_put_bytes(&record, "kernel", kernel->name);
    put_sizes(&record, "global", grid->global, grid->dimensions);
    put_sizes(&record, "offset", grid->offset, grid->dimensions);
    if (grid->local[0])
        put_sizes(&record, "local", grid->local, grid->dimensions);

    const char *values = (const char *)(launch->arguments + kernel->parameter_count);
    writer_array(map_key(&record, "arguments"), kernel->parameter_count);
    for (uint32_t i = 0; i < kernel->parameter_count; i++) {
        const JournalArgument *argument = &launch->arguments[i];
        MapWriter part = map_begin(&saver->manifest);
        record_put(&part, "size", argument->size);
        record_put(&part, "is_written", argument->is_written);
        if (argument->place.memory)
            put_place(&part, "at", touch++);
        if (argument->kind == ARGUMENT_VALUE) {
            record_put_bytes(&part, "value", (Text){values, argument->size});
            values += argument->size;
        }
    }
}

/* A launch that is to be repeated may be of a program that no client holds. */
static void add_programs_of_commands(Losses *losses)
{
    for (size_t i = 0; i < ARRAY_COUNT(&losses->unfinished.commands, UnfinishedCommand); i++) {
        const UnfinishedCommand *command =
            &ARRAY_AT(&losses->unfinished.commands, UnfinishedCommand, i);
        if (!command->is_dropped && command->entry->kind == ENTRY_LAUNCH)
            inventory_item(&losses->inventory,
                           ((const JournalLaunch *)command->entry)->kernel->program);
    }
}

/* Whether the heir may serve only once this process has ended. Until then the driver here can still
 * run commands, which may write to shared memory, and keeps this worker's memory on the device. */
static bool must_end_first(const Engine *engine)
{
    const Budget *device = &engine->memory.budgets[BUDGET_DEVICE];
    return engine->runtime.failed || !engine_is_idle(engine) ||
           device->used + device->others > device->limit / 2;
}

bool save_all(Losses *losses, const Contents *contents, const Table *announced, int socket,
              Error *error)
{
    Engine *engine = losses->engine;
    Saver saver = {.shared = &losses->inventory};
    MapWriter record = begin(&saver, engine);
    record_put(&record, "awaits_exit", must_end_first(engine));
    add_programs_of_commands(losses);
    saver_put_fd(&saver, &record, "bundle", contents->bundle->fd);
    save_shared(&saver, engine, announced);

    uint64_t client_count = 0;
    LIST_EACH (Client, client, &engine->clients, link) {
        inventory_item(saver.shared, client->owner)->number = ++client_count;
        save_client(&saver, client);
    }
    const Unfinished *unfinished = &losses->unfinished;
    for (size_t i = 0; i < ARRAY_COUNT(&unfinished->commands, UnfinishedCommand); i++) {
        const UnfinishedCommand *command = &ARRAY_AT(&unfinished->commands, UnfinishedCommand, i);
        if (!command->is_dropped)
            (command->entry->kind == ENTRY_MOVE ? save_move : save_launch)(
                &saver, command, unfinished_touches(unfinished, command));
    }
    return finish(&saver, socket, error);
}
