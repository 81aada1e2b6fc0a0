#include "daemon/handover/load.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/sysinfo.h>

#include "daemon/connections/connection.h"
#include "daemon/core/programs/build_options.h"
#include "daemon/handover/load_client.h"
#include "daemon/handover/load_command.h"
#include "daemon/handover/load_slot.h"
#include "proto/checked.h"

/* Far more than the limits on connections and ids let any worker hold in practice. */
#define RECORDS_MAX (1 << 26)

static uint64_t host_memory_bytes(void)
{
    struct sysinfo host;
    return sysinfo(&host) == 0 ? ((uint64_t)host.totalram + host.totalswap) * host.mem_unit
                               : UINT64_MAX;
}

static HostMemory *take_memory(Loader *loader, Record record, const char *key)
{
    int fd = loader_take_fd(loader, record, key);
    if (fd < 0) {
        record_expect(record, key, false);
        return NULL;
    }
    HostMemory *memory = host_memory_adopt(&loader->engine->memory.budgets[BUDGET_HOST],
                                           &passed_memory_type, fd, record.error);
    if (memory && !record_expect(record, key, memory->size <= host_memory_bytes())) {
        object_unref(memory);
        return NULL;
    }
    return memory;
}

/* A donor that has no clients leaves these keys out. */
static void check_limit(Record record, const char *key, const char *flag, uint64_t own)
{
    uint64_t promised = record_number(record, key, UINT64_MAX);
    if (own < promised && record_is_sound(record))
        error_format(record.error, ERROR_UNSUPPORTED,
                     "the new --%s is %" PRIu64 ", but connected clients rely on %" PRIu64
                     "; lower it when there are none, or with a restart",
                     flag, own, promised);
}

static void load_header(Loader *loader, Record record)
{
    Engine *engine = loader->engine;
    uint64_t version = record_number(record, "version", UINT64_MAX);
    if (version == 0 || version > MANIFEST_VERSION) {
        error_format(record.error, ERROR_UNSUPPORTED,
                     "it is of version %" PRIu64 ", and this release reads up to %d", version,
                     MANIFEST_VERSION);
        return;
    }
    record_expect(record, "uid",
                  record_number(record, "uid", UINT32_MAX) == engine->runtime.identity.uid);
    record_expect(record, "device",
                  text_is(record_bytes(record, "device", UINT64_MAX), engine->runtime.info->name));
#define X(field, flag) check_limit(record, #field, flag, engine->runtime.settings.field);
    MANIFEST_PROMISED_LIMITS(X)
#undef X
    bool is_advance = record_flag(record, "is_advance");
    if (!record_expect(record, "is_advance", !(is_advance && loader->is_advance)))
        return;
    loader->is_advance = is_advance;
    loader->awaits_exit = record_flag(record, "awaits_exit");
    loader->epoch_ns = record_number(record, "epoch_ns", UINT64_MAX);
    loader->has_other_state_folder =
        record_number(record, "state_folder", UINT64_MAX) != engine->memory.durables.folder_id;
    names_init(&loader->names);
    if (!is_advance)
        loader->bundle = take_memory(loader, record, "bundle");
}

/* A driver's other options can load plug-ins and write files. Drivers read quotes in ways of their
 * own, so these could hide such an option, and the daemon never passes any. */
static bool has_listed_flags(Text key, const DeviceInfo *info)
{
    BuildInput input;
    bool is_sound = build_input_decode(key, info, &input);
    for (size_t i = 0; is_sound && i < input.unit_count; i++) {
        BuildOptions options;
        Error ignored;
        is_sound =
            build_options_parse(text_of(input.units[i].flags), STAGE_COMPILE,
                                device_has_quirk(info, QUIRK_NV_OPTIONS), &options, &ignored) &&
            !strpbrk(input.units[i].flags, "\"'\\");
        build_options_deinit(&options);
    }
    build_input_deinit(&input);
    return is_sound;
}

static void load_program(Loader *loader, Record record)
{
    const DeviceInfo *info = loader->engine->runtime.info;
    Writer input = {0};
    bool is_valid = build_input_retarget(record_bytes(record, "input", UINT64_MAX), info, &input) &&
                    has_listed_flags(writer_contents(&input), info);
    if (is_valid)
        loader_add(loader, record, program_obtain_input(&loader->engine->programs, &input));
    /* An advance manifest also has the donor's built-in programs, which are seldom needed. Nothing
     * refers to its objects by number, so one can be left out. */
    record_expect(record, "input", is_valid || loader->is_advance);
    writer_deinit(&input);
}

static HostMemory *unbundle(Loader *loader, Record record)
{
    const HostMemory *bundle = loader->bundle;
    uint64_t room = bundle ? bundle->size : 0;
    uint64_t size = record_number(record, "size", room - loader->unbundled_bytes);
    uint64_t offset = record_number(record, "offset", room - size);
    if (!bundle || !record_is_sound(record))
        return NULL;
    loader->unbundled_bytes += size;
    HostMemory *memory =
        host_memory_new(bundle->budget, &passed_memory_type, size, false, record.error);
    if (memory && size)
        memcpy(memory->bytes, bundle->bytes + offset, size);
    return memory;
}

static void load_memory(Loader *loader, Record record)
{
    uint64_t serial = record_number(record, "serial", SETTING_UNLIMITED);
    HostMemory *memory;
    if (record_flag(record, "is_announced"))
        memory = table_remove(&loader->announced, serial);
    else
        memory = serial ? take_memory(loader, record, "fd") : unbundle(loader, record);
    record_expect(record, "serial", memory);
    if (!memory || !loader_add(loader, record, memory) || !serial)
        return;
    memory->serial = serial;
    if (loader->is_advance &&
        record_expect(record, "serial", !table_find(&loader->announced, serial)) &&
        loader_expect_memory(record, table_reserve(&loader->announced)))
        table_put(&loader->announced, serial, object_ref(memory));
}

static void load_account(Loader *loader, Record record)
{
    Account *account = account_new(&loader->engine->memory.budgets[BUDGET_USER]);
    if (!loader_add(loader, record, account))
        return;
    account->pool.peak_bytes = record_number(record, "peak_bytes", UINT64_MAX);
    account->pool.hits = record_number(record, "hits", INT64_MAX);
    account->pool.misses = record_number(record, "misses", INT64_MAX);
    account->pool.allocations = account->pool.hits + account->pool.misses;
}

static void load_storage(Loader *loader, Record record)
{
    const Runtime *runtime = &loader->engine->runtime;
    uint64_t size = record_number(record, "size", runtime->info->max_buffer_bytes);
    Account *account = loader_find(loader, record, "account", &account_type);
    const HostMemory *contents = loader_find(loader, record, "memory", &passed_memory_type);
    bool is_mappable = record_flag(record, "is_mappable");
    ImageFormat format;
    if (!manifest_read_format(record, runtime->device, &format))
        return;
    record_expect(record, "format",
                  format.type == IMAGE_NONE || (format.type != IMAGE_1D_BUFFER &&
                                                image_bytes(&format) == size && !is_mappable));
    if (!record_expect(record, "memory",
                       contents ? contents->size == size && (contents->fd >= 0 || !is_mappable)
                                : !is_mappable))
        return;
    Storage *storage =
        storage_new(&loader->engine->memory.storages, size,
                    account ? loader_charge(loader, account, CHARGE_BUFFER, size) : (Charge){0});
    if (!loader_add(loader, record, storage))
        return;
    storage->image = format;
    storage->is_mappable = is_mappable;
    storage->version = record_number(record, "version", UINT64_MAX);
    storage->is_readonly = record_flag(record, "is_readonly");
    storage->is_scratch = record_flag(record, "is_scratch");
    storage->was_published = record_flag(record, "was_published");
    storage->uploaded_bytes = record_number(record, "uploaded_bytes", UINT64_MAX);
    storage->downloaded_bytes = record_number(record, "downloaded_bytes", UINT64_MAX);
    if (!contents)
        return;
    storage_attach_host(storage, loader_claim_memory(loader, record, "memory", &host_copy_type),
                        true);
    storage_note_host_write(storage);
    if (record_flag(record, "is_on_device"))
        ARRAY_ADD(&loader->residents, Storage *, storage);
}

static void load_name(Loader *loader, Record record)
{
    Name *name = loader_add_name(loader, record, &loader->names, record_flag(record, "persists"));
    if (!name)
        return;
    record_expect(record, "name", !names_find(&loader->engine->memory.published, name_text(name)));
    name->client_pid = (int32_t)record_number(record, "pid", INT32_MAX);
    if (!record_flag(record, "is_durable"))
        return;
    name->saved =
        (NameSave){.is_durable = true,
                   .is_from_other_folder = record_flag(record, "is_from_other_folder") ||
                                           loader->has_other_state_folder,
                   .checksum = (uint32_t)record_number(record, "saved_checksum", UINT32_MAX),
                   .version = record_number(record, "saved_version", UINT64_MAX)};
}

enum {
    SECTION_NONE,
    SECTION_HEADER,
    SECTION_SLOW, /* what an advance manifest has */
    SECTION_SHARED,
    SECTION_CLIENTS,
    SECTION_COMMANDS,
    SECTION_END,
};

typedef struct {
    const char *name;
    unsigned section;
    bool is_of_client;
    LoadRecord *load;
} RecordKind;

/* The most frequent come first. */
static const RecordKind kinds[] = {
    {"slot", SECTION_CLIENTS, true, load_slot},
    {"storage", SECTION_SHARED, false, load_storage},
    {"memory", SECTION_SLOW, false, load_memory},
    {"span", SECTION_CLIENTS, true, load_span},
    {"message", SECTION_CLIENTS, true, load_message},
    {"answer", SECTION_CLIENTS, true, load_answer},
    {"launch", SECTION_COMMANDS, false, load_launch},
    {"move", SECTION_COMMANDS, false, load_move},
    {"queue", SECTION_CLIENTS, true, load_queue},
    {"halt", SECTION_CLIENTS, true, load_halt},
    {"skipped", SECTION_CLIENTS, true, load_skipped},
    {"scratch", SECTION_CLIENTS, true, load_scratch},
    {"client", SECTION_CLIENTS, false, load_client},
    {"account", SECTION_SHARED, false, load_account},
    {"name", SECTION_SHARED, false, load_name},
    {"program", SECTION_SLOW, false, load_program},
    {"manifest", SECTION_HEADER, false, load_header},
    {"end", SECTION_END, false, NULL},
};

/* NULL unless a record of this kind may come now. */
static const RecordKind *find_kind(const Loader *loader, Record record)
{
    const RecordKind *kind = kinds;
    while (kind < kinds + COUNT_OF(kinds) && !record_is(record, kind->name))
        kind++;
    if (kind == kinds + COUNT_OF(kinds) ||
        (kind->section == SECTION_HEADER) != (loader->section == SECTION_NONE))
        return NULL;
    if (loader->is_advance && kind->section > SECTION_SLOW && kind->section != SECTION_END)
        return NULL;
    return kind->section >= loader->section && (loader->client || !kind->is_of_client) ? kind
                                                                                       : NULL;
}

static Step await_slow_objects(Loader *loader, Task *task)
{
    Step step = STEP_DONE;
    for (size_t i = 0; i < ARRAY_COUNT(&loader->objects, Object *); i++) {
        Object *object = ARRAY_AT(&loader->objects, Object *, i);
        Step own = STEP_DONE;
        if (object->type == &program_type)
            own = program_await((Program *)object, task);
        else if (loader->is_advance)
            own = host_memory_pin((HostMemory *)object, task);
        /* An advance manifest also lists programs that no client holds. */
        if (own == STEP_FAILED && !loader->is_advance) {
            error_prepend(&task->error, "a client's program cannot be built again: ");
            return STEP_FAILED;
        }
        step = own == STEP_WAIT ? STEP_WAIT : step;
    }
    return step;
}

static Step load_record(Loader *loader, Task *task, msgpack_zone *zone)
{
    Text rest = loader->rest;
    Value map;
    Error error = {0};
    Record record = {&map, &error};
    const RecordKind *kind = loader->records < RECORDS_MAX && record_take(&rest, zone, &map)
                                 ? find_kind(loader, record)
                                 : NULL;
    if (!kind)
        return task_fail(task, ERROR_BAD_MESSAGE,
                         "record %" PRIu64 " of the manifest is damaged, unknown or out of place",
                         loader->records + 1);
    if (kind->section > SECTION_SLOW && loader->section <= SECTION_SLOW)
        TRY(await_slow_objects(loader, task));
    if (!loader->client && loader->section <= SECTION_SHARED)
        loader->shared_count = ARRAY_COUNT(&loader->objects, Object *);
    if (loader->client && !kind->is_of_client) {
        loader_truncate(&loader->objects, loader->shared_count);
        loader->client = NULL;
    }
    loader->rest = rest;
    loader->records++;
    loader->section = kind->section;
    if (kind->load)
        kind->load(loader, record);
    if (record_is_sound(record))
        return STEP_DONE;
    return task_fail(task, error.code, "record %" PRIu64 " of the manifest (%s) is refused: %s",
                     loader->records, kind->name, error.message);
}

Step load_parcel(Loader *loader, Task *task)
{
    if (loader->section == SECTION_NONE)
        loader->rest = loader->parcel.manifest;
    msgpack_zone zone;
    if (!msgpack_zone_init(&zone, MSGPACK_ZONE_CHUNK_SIZE))
        return task_out_of_memory(task);
    Step step = STEP_DONE;
    while (step == STEP_DONE && loader->section != SECTION_END) {
        step = load_record(loader, task, &zone);
        msgpack_zone_clear(&zone);
    }
    msgpack_zone_destroy(&zone);
    return step;
}

void load_expect_more(Loader *loader)
{
    /* A program that is held stays in the worker's cache, where the next manifest will find it. */
    writer_append(&loader->kept, writer_contents(&loader->objects));
    if (loader->kept.failed)
        loader_truncate(&loader->objects, 0);
    writer_rewind(&loader->objects, 0);
    parcel_deinit(&loader->parcel);
    loader->section = SECTION_NONE;
    loader->records = 0;
}

static void publish(Engine *engine, const Name *passed)
{
    /* One of this worker's own clients has published that name in the meantime. */
    if (names_find(&engine->memory.published, name_text(passed)))
        return;
    Name *name = names_add(&engine->memory.published, name_text(passed),
                           &(Buffer){.storage = passed->storage, .layout = passed->layout},
                           passed->persists);
    if (!name) {
        runtime_fail(&engine->runtime, "the host has no memory for the names of a hand-over");
        return;
    }
    name->client_pid = passed->client_pid;
    name->saved = passed->saved;
}

void load_commit(Loader *loader)
{
    EventClock *clock = &loader->engine->queues.clock;
    if (!clock->is_set)
        clock->epoch_ns = min_u64(clock->epoch_ns, loader->epoch_ns);
    LIST_EACH (const Name, name, &loader->names.all, link)
        publish(loader->engine, name);
    for (size_t i = 0; i < ARRAY_COUNT(&loader->clients, Client *); i++) {
        Client *client = ARRAY_AT(&loader->clients, Client *, i);
        list_append(&loader->engine->clients, &client->link);
        connection_announce(client);
    }
    writer_deinit(&loader->clients);
    names_deinit(&loader->names);
}

void load_end(Loader *loader)
{
    /* A client's own objects point into it, and so must go first. */
    if (loader->client)
        loader_truncate(&loader->objects, loader->shared_count);
    for (size_t i = 0; i < ARRAY_COUNT(&loader->clients, Client *); i++)
        connection_discard(ARRAY_AT(&loader->clients, Client *, i));
    names_deinit(&loader->names);
    for (size_t i = 0; i < ARRAY_COUNT(&loader->commands, ReplayCommand *); i++)
        free(ARRAY_AT(&loader->commands, ReplayCommand *, i));
    for (size_t i = 0; i < loader->announced.capacity; i++)
        object_unref(loader->announced.slots[i].value);
    loader_truncate(&loader->kept, 0);
    loader_truncate(&loader->objects, 0);
    object_unref(loader->bundle);
    table_deinit(&loader->announced);
    Writer *arrays[] = {&loader->objects, &loader->kept, &loader->clients, &loader->residents,
                        &loader->commands};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        writer_deinit(arrays[i]);
    parcel_deinit(&loader->parcel);
    *loader = (Loader){.engine = loader->engine};
}
