#include "daemon/core/session.h"

#include <inttypes.h>
#include <stdlib.h>

/* The daemon's ids stay below 2^31, which every client language holds as a plain integer. */
#define LAST_DAEMON_ID (2 * WIRE_FIRST_DAEMON_ID - 1)

bool session_init(Session *session, Engine *engine, int32_t pid, void (*run)(Task *))
{
    *session = (Session){.engine = engine, .pid = pid, .next_id = WIRE_FIRST_DAEMON_ID};
    task_init(&session->task, engine, run);
    names_init(&session->scratch);
    list_init(&session->link);
    list_append(&engine->sessions, &session->link);
    session->account = account_new(engine);
    session->queue = queue_acquire(engine);
    if (session->queue)
        session->queue->client_pid = pid;
    return session->account && session->queue;
}

static void disown(Object *object)
{
    if (object->type->disown)
        object->type->disown(object);
    object_unref(object);
}

void session_deinit(Session *session)
{
    session_end_message(session);
    if (session->queue)
        queue_release(session->queue);
    for (size_t i = 0; i < session->objects.capacity; i++)
        if (session->objects.slots[i].value)
            disown(session->objects.slots[i].value);
    table_deinit(&session->objects);
    names_deinit(&session->scratch);
    staging_arena_clear(&session->uploads);
    staging_arena_clear(&session->downloads);
    object_unref(session->rings);
    object_unref(session->account);
    list_remove(&session->link);
    free(session->drafts);
    free(session->halt_log);
}

static Step check_count(Session *session, uint64_t count, uint64_t limit, const char *what)
{
    if (count < limit)
        return STEP_DONE;
    error_format(&session->task.error, ERROR_QUOTA_EXCEEDED,
                 "this connection holds %" PRIu64 " %s, which is the limit; free some", count,
                 what);
    error_set_amounts(&session->task.error, 1, count, limit);
    return STEP_FAILED;
}

Step session_reserve(Session *session, uint32_t id, const ObjectType *type)
{
    const Object *existing = id ? table_find(&session->objects, id) : NULL;
    if (existing)
        return session_fail(session, ERROR_ALREADY_EXISTS,
                            "id %" PRIu32 " is in use (%s); free it first, or choose another", id,
                            existing->type->name);
    TRY(check_count(session, session->objects.count + session->scratch.count,
                    session->engine->settings.objects, "objects"));
    if (type == &shm_type)
        TRY(check_count(session, session->shm_count, SESSION_SHM_MAX, "shared memory objects"));
    if (type == &program_type)
        TRY(check_count(session, session->program_count, SESSION_PROGRAMS_MAX, "programs"));
    return table_reserve(&session->objects) ? STEP_DONE : task_out_of_memory(&session->task);
}

uint32_t session_add(Session *session, uint32_t id, void *object)
{
    while (id == 0 || table_find(&session->objects, id)) {
        id = session->next_id;
        session->next_id = id == LAST_DAEMON_ID ? WIRE_FIRST_DAEMON_ID : id + 1;
    }
    const ObjectType *type = ((Object *)object)->type;
    session->shm_count += type == &shm_type;
    session->program_count += type == &program_type;
    table_put(&session->objects, id, object_ref(object));
    return id;
}

void *session_find(Session *session, uint64_t id, const ObjectType *type, Error *error)
{
    Object *object = table_find(&session->objects, id);
    if (!object)
        error_format(error, ERROR_NOT_FOUND,
                     "%" PRIu64 " names no %s of this connection; it was freed or never created",
                     id, type ? type->name : "object");
    else if (type && object->type != type)
        error_format(error, ERROR_TYPE_MISMATCH, "%" PRIu64 " is of the kind \"%s\", not \"%s\"",
                     id, object->type->name, type->name);
    else
        return object;
    return NULL;
}

void session_remove(Session *session, uint32_t id)
{
    Object *object = table_remove(&session->objects, id);
    session->shm_count -= object->type == &shm_type;
    session->program_count -= object->type == &program_type;
    disown(object);
}

void *session_recall(Session *session)
{
    return session->next_draft < session->draft_count ? session->drafts[session->next_draft++]
                                                      : NULL;
}

Step session_keep(Session *session, void *object)
{
    if (object && session->draft_count == session->draft_capacity) {
        uint32_t capacity = 2 * session->draft_capacity + 4;
        Object **drafts = reallocarray(session->drafts, capacity, sizeof(Object *));
        if (!drafts) {
            object_unref(object);
            return task_out_of_memory(&session->task);
        }
        session->drafts = drafts;
        session->draft_capacity = capacity;
    }
    if (!object)
        return task_out_of_memory(&session->task);
    session->drafts[session->draft_count++] = object;
    session->next_draft = session->draft_count;
    return STEP_DONE;
}

void session_begin_run(Session *session)
{
    session->next_draft = 0;
}

void session_end_message(Session *session)
{
    task_reset(&session->task);
    while (session->draft_count)
        object_unref(session->drafts[--session->draft_count]);
    session->stage = 0;
}

Step session_draft_buffer(Session *session, Dtype dtype, const Shape *shape, Buffer **buffer)
{
    if ((*buffer = session_recall(session)))
        return STEP_DONE;
    Layout layout;
    Charge charge;
    REQUIRE(layout_init(&layout, session->engine, dtype, shape, &session->task.error));
    TRY(account_charge(session->account, &session->task, CHARGE_BUFFER, layout.bytes, &charge));
    Storage *storage = storage_new(session->engine, layout.bytes, charge);
    *buffer = storage ? buffer_new(storage, &layout) : NULL;
    object_unref(storage);
    return session_keep(session, *buffer);
}

Step session_stage(Session *session, StagingArena *arena, uint64_t size, HostAddress *address)
{
    if (size <= STAGING_PIECE_MAX)
        return staging_arena_take(arena, &session->task, size, address);
    HostMemory *memory = session_recall(session);
    if (!memory) {
        memory = staging_take(session->engine, size, &session->task.error);
        REQUIRE(memory);
        TRY(session_keep(session, memory));
    }
    *address = (HostAddress){memory, memory->bytes};
    return host_memory_pin(memory, &session->task);
}
