/* Buffers that the clients of one worker share by name, and that a user keeps on disk.
 * core/memory/durable.h explains the turns that these methods take at a name. */
#include <inttypes.h>

#include "daemon/core/commands/transfer.h"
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

typedef struct {
    NameTurn *turn;
    bool has_snapshot; /* its read has been enqueued */
} NameProgress;

/* Waits until the name is this message's alone, and the job that it last started has ended. */
static Step take_turn(Call *call, Text name, NameProgress *progress)
{
    TRY(require_expected_names(call));
    if (!progress->turn)
        TRY(work_keep(call->work, progress->turn = name_turn_new(&call->work->memory->durables,
                                                                 name, client_pid(call->client))));
    return name_turn_await(progress->turn, call->task);
}

static Name *find_published(const Call *call, const NameTurn *turn)
{
    return names_find(&call->work->memory->published, name_copy_text(&turn->name));
}

static bool has_file(const NameTurn *turn)
{
    return turn->file == FILE_IS_PRESENT || turn->file == FILE_IS_UNREADABLE;
}

static Step fail_missing(Call *call, Text name)
{
    return call_fail(
        call, ERROR_NOT_FOUND,
        "no buffer is named %s in this %s worker; a name lasts while someone holds its "
        "buffer, unless it was published with persist or durable",
        text_quote(name).chars, call->runtime->identity.isolated ? "isolated" : "user's");
}

static Step fail_unreadable(Call *call, const NameTurn *turn)
{
    *call->error = turn->disk.error;
    return STEP_FAILED;
}

/* The checks for giving a name to the buffer of this id. */
static Step prepare_naming(Call *call, const Arg *id, bool is_new_name)
{
    const Storage *storage = ((Buffer *)id->object)->storage;
    if (storage->is_scratch)
        return call_fail(call, ERROR_INVALID_ARGUMENT,
                         "a scratch buffer belongs to its connection; publish a copy of it");
    if (is_new_name)
        TRY(check_room(call, &call->work->memory->published));
    if (!slot_join_published(call_find_slot(call, id->number), storage))
        return task_out_of_memory(call->task);
    return STEP_DONE;
}

/* The copy is a single command, so it never holds half of another's write, and later writes need
 * not wait for the disk. */
static Step take_snapshot(Call *call, NameProgress *progress, Storage *storage,
                          const Layout *layout, bool freezes)
{
    NameTurn *turn = progress->turn;
    REQUIRE(durables_check_folder(turn->disk.durables, call->error));
    TRY(name_turn_prepare_save(turn, call->task, storage, layout));
    TRY(transfer_read(call->work, (HostAddress){turn->bytes, turn->bytes->bytes}, turn->buffer, 0,
                      layout->bytes));
    turn->array.version = storage->version;
    turn->array.is_readonly = storage->is_readonly || freezes;
    progress->has_snapshot = true;
    return STEP_DONE;
}

static Step save_snapshot(Call *call, NameTurn *turn, SaveMode mode)
{
    TRY(queue_drain(call->work->queue, call->task));
    return name_turn_save(turn, call->task, mode);
}

#define PUBLISH_ARGUMENTS(X)                                                                       \
    X(id, WRITTEN_BUFFER, REQUIRED)                                                                \
    X(name, NAME, REQUIRED)                                                                        \
    X(readonly, FLAG, OPTIONAL)                                                                    \
    X(persist, FLAG, OPTIONAL) X(durable, FLAG, OPTIONAL) X(replace, FLAG, OPTIONAL)

METHOD(buffer_publish, "buffer.publish", PUBLISH_ARGUMENTS, 0)
{
    const Buffer *buffer = args->id.object;
    Storage *storage = buffer->storage;
    NameProgress *progress = CALL_PROGRESS(call, NameProgress);
    TRY(take_turn(call, args->name.text, progress));
    NameTurn *turn = progress->turn;
    if (progress->has_snapshot)
        return save_snapshot(call, turn, SAVE_NEW);

    TRY(name_turn_look(turn, call->task));
    Name *old = find_published(call, turn);
    if (has_file(turn) || (old && (old->saved.is_durable || !args->replace.number)))
        return call_fail(call, ERROR_ALREADY_EXISTS,
                         "a %sbuffer named %s exists; unlink it, or choose another name",
                         has_file(turn) ? "durable " : "", text_quote(args->name.text).chars);
    TRY(prepare_naming(call, &args->id, !old));
    if (args->readonly.number)
        TRY(check_freezable(call, storage));
    if (args->durable.number) {
        TRY(take_snapshot(call, progress, storage, &buffer->layout, args->readonly.number));
        return save_snapshot(call, turn, SAVE_NEW);
    }

    Name *name =
        names_add(&call->work->memory->published, args->name.text, buffer, args->persist.number);
    if (!name)
        return task_out_of_memory(call->task);
    if (old)
        name_remove(old);
    name->client_pid = client_pid(call->client);
    storage->was_published = true;
    storage->is_readonly |= args->readonly.number;
    return STEP_DONE;
}

/* The durable name that stands for the buffer, or else the one that shares its memory. */
static Step choose_durable_name(Call *call, const Buffer *buffer, Text *chosen)
{
    size_t sharing = 0, exact = 0;
    LIST_EACH (const Name, name, &buffer->storage->names, storage_link) {
        if (!name->saved.is_durable)
            continue;
        bool is_exact = name_stands_for(name, buffer);
        if (is_exact || !exact)
            *chosen = name_text(name);
        sharing++;
        exact += is_exact;
    }
    if (exact == 1 || sharing == 1)
        return STEP_DONE;
    return call_fail(call, ERROR_INVALID_ARGUMENT,
                     sharing ? "the buffer has several durable names; say which with name"
                             : "the buffer has no durable name; publish it as durable first");
}

#define SAVE_ARGUMENTS(X) X(id, BUFFER, OPTIONAL) X(name, NAME, OPTIONAL)

/* Takes the snapshot that the arguments ask for. There is none to take of a name that is only on
 * disk, since nobody can have changed that, but success must mean that its file is whole. */
static Step start_save(Call *call, const Arg *id, bool has_name, NameProgress *progress)
{
    NameTurn *turn = progress->turn;
    Text text = name_copy_text(&turn->name);
    const Buffer *buffer = id->object;
    if (!buffer)
        TRY(name_turn_look(turn, call->task));
    const Name *name = find_published(call, turn);
    if (name && !name->saved.is_durable)
        return call_fail(call, ERROR_INVALID_ARGUMENT,
                         "%s is not a durable name; unlink it, and publish it as durable",
                         text_quote(text).chars);
    if (buffer && has_name) {
        TRY(prepare_naming(call, id, !name));
        return take_snapshot(call, progress, buffer->storage, &buffer->layout, false);
    }
    if (name && (!buffer || buffer->storage == name->storage))
        return take_snapshot(call, progress, name->storage, &name->layout, false);
    if (buffer)
        return call_fail(call, ERROR_NOT_FOUND, "the buffer has just lost its name %s",
                         text_quote(text).chars);
    if (turn->file == FILE_IS_PRESENT)
        TRY(name_turn_verify(turn, call->task));
    if (turn->file == FILE_IS_UNREADABLE)
        return fail_unreadable(call, turn);
    return turn->file == FILE_IS_PRESENT ? STEP_DONE : fail_missing(call, text);
}

METHOD(buffer_save, "buffer.save", SAVE_ARGUMENTS, 0)
{
    NameProgress *progress = CALL_PROGRESS(call, NameProgress);
    Text text = args->name.text;
    if (!args->id.given && !args->name.given)
        return call_fail(call, ERROR_INVALID_ARGUMENT, "buffer.save needs id, name or both");
    if (!args->name.given && !progress->turn)
        TRY(choose_durable_name(call, args->id.object, &text));
    TRY(take_turn(call, text, progress));
    if (!progress->has_snapshot)
        TRY(start_save(call, &args->id, args->name.given, progress));
    if (progress->has_snapshot)
        TRY(save_snapshot(call, progress->turn, SAVE_REPLACE));
    MapWriter map = map_begin(call->result);
    writer_u64(map_key(&map, "version"), progress->turn->array.version);
    return STEP_DONE;
}

/* Finds the name in memory, and loads it first if its newest version is only on disk. */
static Step obtain_name(Call *call, Text text, Name **name)
{
    Memory *memory = call->work->memory;
    NameProgress *progress = CALL_PROGRESS(call, NameProgress);
    *name = names_find(&memory->published, text);
    if (*name && !progress->turn && durables_are_saving(&memory->durables, *name))
        return STEP_DONE;

    TRY(take_turn(call, text, progress));
    NameTurn *turn = progress->turn;
    TRY(name_turn_look(turn, call->task));
    if ((*name = find_published(call, turn)))
        return STEP_DONE;
    if (turn->file == FILE_IS_UNREADABLE)
        return fail_unreadable(call, turn);
    if (turn->file != FILE_IS_PRESENT)
        return fail_missing(call, text);
    TRY(check_room(call, &memory->published));
    TRY(name_turn_load(turn, call->task, call->work->account));
    /* The load has ended, and yet the name could not be added. */
    return task_out_of_memory(call->task);
}

#define OPEN_ARGUMENTS(X) X(id, NEW_BUFFER, OPTIONAL) X(name, NAME, REQUIRED)

METHOD(buffer_open, "buffer.open", OPEN_ARGUMENTS, 0)
{
    Name *name;
    TRY(obtain_name(call, args->name.text, &name));
    Buffer *buffer = buffer_new(name->storage, &name->layout);
    TRY(work_keep(call->work, buffer));
    if (!slot_join_published(call_reserved_slot(call, args->id.number, &buffer_type),
                             name->storage))
        return task_out_of_memory(call->task);
    MapWriter map = buffer_register(call, args->id.number, buffer);
    writer_bool(map_key(&map, "readonly"), name->storage->is_readonly);
    writer_u64(map_key(&map, "version"), name->storage->version);
    if (name->saved.is_durable)
        writer_bool(map_key(&map, "durable"), true);
    return STEP_DONE;
}

#define UNLINK_ARGUMENTS(X) X(name, NAME, REQUIRED) X(scratch, FLAG, OPTIONAL)

static Step unlink_scratch(Call *call, Text text)
{
    Name *name = names_find(&call->client->scratch, text);
    if (!name)
        return call_fail(call, ERROR_NOT_FOUND, "this connection has no scratch buffer named %s",
                         text_quote(text).chars);
    name_remove(name);
    return STEP_DONE;
}

METHOD(buffer_unlink, "buffer.unlink", UNLINK_ARGUMENTS, 0)
{
    if (args->scratch.number)
        return unlink_scratch(call, args->name.text);
    NameProgress *progress = CALL_PROGRESS(call, NameProgress);
    TRY(take_turn(call, args->name.text, progress));
    TRY(name_turn_look(progress->turn, call->task));
    if (has_file(progress->turn))
        return name_turn_remove(progress->turn, call->task);
    Name *name = find_published(call, progress->turn);
    if (!name)
        return fail_missing(call, args->name.text);
    name_remove(name);
    return STEP_DONE;
}

typedef struct {
    Timeout *timeout;
} WaitProgress;

static Step await_version(Call *call, Storage *storage, WaitProgress *progress, double seconds,
                          bool gives_way)
{
    if (storage->version >= call->message->awaited_version)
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
    if (!call->message->awaited_version)
        call->message->awaited_version =
            (args->version.given ? min_u64(args->version.number, UINT64_MAX - 1)
                                 : storage->version) +
            1;
    TRY(await_version(call, storage, progress, seconds,
                      !args->give_way.given || args->give_way.number));

    /* A version counts from when its write is enqueued; the answer waits until it has finished. */
    TRY(queue_ready(work->queue, call->task));
    TRY(storage_follow(storage, work->queue, call->task, false));
    MapWriter map = map_begin(call->result);
    writer_u64(map_key(&map, "version"), storage->version);
    return STEP_DONE;
}
