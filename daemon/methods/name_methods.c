/* Buffers that the clients of one worker share by name. */
#include <inttypes.h>

#include "daemon/methods/buffer_support.h"
#include "daemon/methods/table.h"

static Step check_freezable(Call *call, const Storage *storage)
{
    if (storage->is_scratch)
        return call_fail(call, ERROR_INVALID_ARGUMENT,
                         "a scratch buffer is reused, so it cannot become read-only; use a copy");
    if (storage->write_maps)
        return call_fail(call, ERROR_BUSY,
                         "the buffer is mapped for writing; unmap it before it becomes read-only");
    return STEP_DONE;
}

#define FREEZE_ARGUMENTS(X) X(id, WRITTEN_BUFFER, REQUIRED)

METHOD(buffer_freeze, "buffer.freeze", FREEZE_ARGUMENTS, 0)
{
    Storage *storage = ((Buffer *)args->id.object)->storage;
    TRY(check_freezable(call, storage));
    storage->is_readonly = true;
    return STEP_DONE;
}

static Step check_room(Call *call, const Names *published)
{
    uint64_t limit = call->runtime->settings.objects;
    if (published->count < limit)
        return STEP_DONE;
    error_format(call->error, ERROR_QUOTA_EXCEEDED,
                 "this worker has %" PRIu64 " names, which is the limit; unlink some, or raise "
                 "--objects",
                 limit);
    error_set_amounts(call->error, 1, published->count, limit);
    return STEP_FAILED;
}

#define PUBLISH_ARGUMENTS(X)                                                                       \
    X(id, WRITTEN_BUFFER, REQUIRED)                                                                \
    X(name, NAME, REQUIRED) X(readonly, FLAG, OPTIONAL) X(persist, FLAG, OPTIONAL)

METHOD(buffer_publish, "buffer.publish", PUBLISH_ARGUMENTS, 0)
{
    Names *published = &call->work->memory->published;
    const Buffer *buffer = args->id.object;
    Storage *storage = buffer->storage;
    if (storage->is_scratch)
        return call_fail(call, ERROR_INVALID_ARGUMENT,
                         "a scratch buffer belongs to its connection; publish a copy of it");
    if (names_find(published, args->name.text))
        return call_fail(call, ERROR_ALREADY_EXISTS,
                         "a buffer named %s exists; unlink it, or choose another name",
                         text_quote(args->name.text).chars);
    if (args->readonly.number)
        TRY(check_freezable(call, storage));
    TRY(check_room(call, published));
    if (!slot_join_published(call_find_slot(call, args->id.number), storage))
        return task_out_of_memory(call->task);

    Name *name = names_add(published, args->name.text, buffer, args->persist.number);
    if (!name)
        return task_out_of_memory(call->task);
    name->client_pid = client_pid(call->client);
    storage->was_published = true;
    storage->is_readonly |= args->readonly.number;
    return STEP_DONE;
}

static Step find_name(Call *call, const Names *names, Text text, Name **name)
{
    *name = names_find(names, text);
    if (*name)
        return STEP_DONE;
    if (names != &call->work->memory->published)
        return call_fail(call, ERROR_NOT_FOUND, "this connection has no scratch buffer named %s",
                         text_quote(text).chars);
    return call_fail(
        call, ERROR_NOT_FOUND,
        "no buffer is named %s in this %s worker; a name lasts while someone holds its "
        "buffer, unless it was published with persist",
        text_quote(text).chars, call->runtime->identity.isolated ? "isolated" : "user's");
}

#define OPEN_ARGUMENTS(X) X(id, NEW_BUFFER, OPTIONAL) X(name, NAME, REQUIRED)

METHOD(buffer_open, "buffer.open", OPEN_ARGUMENTS, 0)
{
    Name *name;
    TRY(find_name(call, &call->work->memory->published, args->name.text, &name));
    Buffer *buffer = buffer_new(name->storage, &name->layout);
    TRY(work_keep(call->work, buffer));
    if (!slot_join_published(call_reserved_slot(call, args->id.number, &buffer_type),
                             name->storage))
        return task_out_of_memory(call->task);
    MapWriter map = buffer_register(call, args->id.number, buffer);
    writer_bool(map_key(&map, "readonly"), name->storage->is_readonly);
    writer_u64(map_key(&map, "version"), name->storage->version);
    return STEP_DONE;
}

static Names *names_for(Call *call, const Arg *scratch)
{
    return scratch->number ? &call->client->scratch : &call->work->memory->published;
}

#define LIST_ARGUMENTS(X) X(scratch, FLAG, OPTIONAL)

METHOD(buffer_list, "buffer.list", LIST_ARGUMENTS, 0)
{
    Names *names = names_for(call, &args->scratch);
    writer_array(call->result, names->count);
    LIST_EACH (Name, name, &names->all, link) {
        MapWriter map = map_begin(call->result);
        writer_text(map_key(&map, "name"), name_text(name));
        layout_write(&name->layout, &map);
        writer_bool(map_key(&map, "readonly"), name->storage->is_readonly);
        writer_bool(map_key(&map, "persist"), name->persists);
        writer_u64(map_key(&map, "version"), name->storage->version);
        writer_i64(map_key(&map, "pid"),
                   args->scratch.number ? client_pid(call->client) : name->client_pid);
    }
    return STEP_DONE;
}

#define UNLINK_ARGUMENTS(X) X(name, NAME, REQUIRED) X(scratch, FLAG, OPTIONAL)

METHOD(buffer_unlink, "buffer.unlink", UNLINK_ARGUMENTS, 0)
{
    Name *name;
    TRY(find_name(call, names_for(call, &args->scratch), args->name.text, &name));
    name_remove(name);
    return STEP_DONE;
}

typedef struct {
    bool has_baseline;
    uint64_t baseline; /* the version to get past */
    Timeout *timeout;
} WaitProgress;

static Step await_version(Call *call, Storage *storage, WaitProgress *progress, double seconds,
                          bool gives_way)
{
    if (storage->version > progress->baseline)
        return STEP_DONE;
    bool has_expired;
    TRY(timeout_check(call, seconds, &progress->timeout, &has_expired));
    if (has_expired)
        return call_fail(call, ERROR_TIMED_OUT,
                         "the buffer is still at version %" PRIu64 " after %g seconds",
                         storage->version, seconds);
    if (call->must_give_way && gives_way) {
        const Client *client = call->client;
        error_format(call->error, ERROR_QUOTA_EXCEEDED,
                     "the messages that wait behind this one fill the connection's backlog of %s, "
                     "which would stop its other queues; send less before the wait has ended, or "
                     "raise --backlog-bytes",
                     text_bytes(client_backlog_limit(client)).chars);
        error_set_amounts(call->error, 0, client->backlog_bytes, client_backlog_limit(client));
        return STEP_FAILED;
    }
    call->is_parked = true;
    return task_wait(call->task, &storage->version_waiters);
}

#define WAIT_ARGUMENTS(X)                                                                          \
    X(id, BUFFER, REQUIRED)                                                                        \
    X(version, COUNT, OPTIONAL) X(timeout, ANY, OPTIONAL) X(give_way, FLAG, OPTIONAL)

METHOD(buffer_wait, "buffer.wait", WAIT_ARGUMENTS, 0)
{
    Work *work = call->work;
    Storage *storage = ((Buffer *)args->id.object)->storage;
    WaitProgress *progress = CALL_PROGRESS(call, WaitProgress);
    double seconds;
    TRY(arg_timeout(call, &args->timeout, &seconds));
    if (!progress->has_baseline)
        progress->baseline = args->version.given ? args->version.number : storage->version;
    progress->has_baseline = true;
    TRY(await_version(call, storage, progress, seconds,
                      !args->give_way.given || args->give_way.number));

    /* A version counts from when its write is enqueued; the answer waits until it has finished. */
    TRY(queue_ready(work->queue, call->task));
    TRY(storage_follow(storage, work->queue, call->task, false));
    MapWriter map = map_begin(call->result);
    writer_u64(map_key(&map, "version"), storage->version);
    return STEP_DONE;
}
