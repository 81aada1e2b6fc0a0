/* hello, devices, device.query, sync and free */
#include <inttypes.h>

#include "daemon/clients/client_queue.h"
#include "daemon/clients/client_trace.h"
#include "daemon/clients/ordering.h"
#include "daemon/core/engine.h"
#include "daemon/methods/priority_argument.h"
#include "daemon/methods/table.h"
#include "daemon/opencl/query.h"

static const char *const features[] = {
    "shm",      "timing",  "isolated",  "map",      "spill",  "names",  "views",   "scratch",
    "textures", "images",  "preloaded", "op",       "queues", "events", "boxes",   "output",
    "query",    "headers", "link",      "priority", "trace",  "arrays", "durable",
};

static void write_limits(const Engine *engine, Writer *writer)
{
    const Settings *settings = &engine->runtime.settings;
    MapWriter map = map_begin(writer);
    writer_u64(map_key(&map, "inline_bytes"), settings->inline_bytes);
    writer_u64(map_key(&map, "message_bytes"), settings_message_bytes(settings));
    writer_u64(map_key(&map, "message_values"), settings_message_values(settings));
    writer_u64(map_key(&map, "message_depth"), settings->message_depth);
    writer_u64(map_key(&map, "unsent_bytes"), settings->unsent_bytes);
    writer_u64(map_key(&map, "backlog_bytes"), settings->backlog_bytes);
    writer_u64(map_key(&map, "queues"), settings->queues);
    writer_u64(map_key(&map, "source_bytes"), settings->source_bytes);
    writer_u64(map_key(&map, "objects"), settings->objects);
    writer_u64(map_key(&map, "shm_objects"), IDS_SHM_MAX);
    writer_u64(map_key(&map, "programs"), IDS_PROGRAMS_MAX);
    writer_u64(map_key(&map, "buffer_bytes"), engine->runtime.info->max_buffer_bytes);
    writer_u64(map_key(&map, "client_memory"), settings->client_memory);
    writer_u64(map_key(&map, "user_memory"), engine->memory.budgets[BUDGET_USER].limit);
    writer_u64(map_key(&map, "device_memory"), engine->memory.budgets[BUDGET_DEVICE].limit);
    writer_u64(map_key(&map, "host_memory"), engine->memory.budgets[BUDGET_HOST].limit);
}

/* The supervisor has already acted on `device` and `isolated`; this explains what it could not. */
static Step check_routing(Call *call, const Value *device, bool isolated)
{
    const Runtime *runtime = call->runtime;
    if (call->message->sequence > 1)
        return call_fail(call, ERROR_INVALID_ARGUMENT,
                         "hello must be a connection's first message; connect again");
    if (call->message->length > WIRE_HELLO_BYTES)
        return call_fail(call, ERROR_TOO_LARGE,
                         "hello has %" PRIu64 " bytes, past the limit of %" PRIu64,
                         call->message->length, WIRE_HELLO_BYTES);
    const DeviceInfo *chosen = device_list_select(&runtime->devices, device, call->error);
    REQUIRE(chosen);
    const WorkerIdentity *worker = &runtime->identity;
    if (chosen != runtime->info || isolated != (worker->isolated && !worker->is_moved_out))
        return call_fail(call, ERROR_UNSUPPORTED,
                         "the devices have changed since the daemon started; restart it");
    return STEP_DONE;
}

#define HELLO_ARGUMENTS(X)                                                                         \
    X(version, COUNT, OPTIONAL)                                                                    \
    X(name, TEXT, OPTIONAL)                                                                        \
    X(device, ANY, OPTIONAL) X(isolated, FLAG, OPTIONAL) X(priority, TEXT, OPTIONAL)

METHOD(hello, "hello", HELLO_ARGUMENTS, METHOD_NO_EVENT)
{
    TRY(check_routing(call, args->device.given, args->isolated.number));
    if (args->version.given && args->version.number < WIRE_VERSION)
        return call_fail(call, ERROR_UNSUPPORTED, "version is %" PRIu64 ", but the first is %d",
                         args->version.number, WIRE_VERSION);
    Text name = args->name.text;
    if (name.length > WIRE_NAME_BYTES)
        return call_fail(call, ERROR_INVALID_ARGUMENT, "name has %zu bytes, past the limit of %d",
                         name.length, WIRE_NAME_BYTES);
    if (name.length && memchr(name.chars, '\0', name.length))
        return call_fail(call, ERROR_INVALID_ARGUMENT, "name %s contains a NUL byte",
                         text_quote(name).chars);
    Priority priority = call->client->owner->priority;
    TRY(priority_argument(call, &args->priority, &priority));
    client_set_priority(call->client, priority);
    if (name.length) {
        memcpy(call->client->name, name.chars, name.length);
        call->client->name[name.length] = '\0';
        client_trace_name(call->client);
    }

    MapWriter map = map_begin(call->result);
    writer_u64(map_key(&map, "version"), WIRE_VERSION);
    writer_i64(map_key(&map, "worker_pid"), call->runtime->identity.pid);
    writer_string(map_key(&map, "priority"), priority_name(priority));
    /* Rings gain nothing unless the worker polls them. */
    bool offers_rings = call->engine->completion.idle_spin_ns;
    writer_array(map_key(&map, "features"), COUNT_OF(features) + offers_rings);
    if (offers_rings)
        writer_string(call->result, "ring");
    for (size_t i = 0; i < COUNT_OF(features); i++)
        writer_string(call->result, features[i]);
    device_info_write(call->runtime->info, &call->runtime->devices, map_key(&map, "device"));
    write_limits(call->engine, map_key(&map, "limits"));
    return STEP_DONE;
}

/* The supervisor answers a request for this itself, if it is the connection's first message. */
METHOD(upgrade, "upgrade", NO_ARGUMENTS, METHOD_NEEDS_REQUEST | METHOD_NO_EVENT)
{
    return call_fail(
        call, ERROR_INVALID_ARGUMENT,
        "upgrade must be a connection's first message, with no arguments; connect again");
}

METHOD(devices, "devices", NO_ARGUMENTS, 0)
{
    const DeviceList *devices = &call->runtime->devices;
    writer_array(call->result, devices->count);
    for (uint32_t i = 0; i < devices->count; i++)
        device_info_write(&devices->items[i], devices, call->result);
    return STEP_DONE;
}

METHOD(device_query, "device.query", NO_ARGUMENTS, 0)
{
    /* The answer never changes, and every OpenCL program asks for it as it starts. */
    static Writer answer;
    if (!answer.length || answer.failed) {
        writer_rewind(&answer, 0);
        MapWriter map = map_begin(&answer);
        device_write_info(call->runtime->device, map_key(&map, "info"));
        device_write_image_formats(call->runtime->device, map_key(&map, "image_formats"));
    }
    if (answer.failed)
        return task_out_of_memory(call->task);
    writer_raw(call->result, answer.bytes, answer.length);
    return STEP_DONE;
}

#define SYNC_ARGUMENTS(X) X(resume, FLAG, OPTIONAL)

/* Every answer waits for the commands before it, so there is nothing left to do. A halted queue
 * never gets here; clients/execute.c resumes it. */
METHOD(sync, "sync", SYNC_ARGUMENTS, METHOD_RESUMES)
{
    return STEP_DONE;
}

#define FREE_ARGUMENTS(X) X(id, FREED, REQUIRED)

METHOD(free, "free", FREE_ARGUMENTS, METHOD_RUNS_WHILE_HALTED | METHOD_NO_EVENT)
{
    /* Another queue may still be about to create the object, or may have skipped that without the
     * client knowing yet. Neither is a mistake of this message. */
    Slot *slot = call_find_slot(call, args->id.number);
    const Halt *halt = ordering_find_spoiler(call->message);
    bool was_skipped_elsewhere = halt && halt->details.queue != args->queue.number;
    if (!slot ||
        !(slot->target || was_skipped_elsewhere || ordering_find_creator(call->message, slot))) {
        call_find(call, args->id.number, NULL);
        return call_blame(call, "id ");
    }
    slot_unlist(slot);
    return STEP_DONE;
}
