/* One connection's state, apart from its socket. */
#pragma once

#include "daemon/core/engine.h"

/* Besides the limit on ids, for the kinds that each cost a mapping or a compiled binary. */
#define SESSION_SHM_MAX 1024
#define SESSION_PROGRAMS_MAX 1024

typedef struct Session {
    Task task;
    Engine *engine;
    List link;
    int32_t pid;
    char name[WIRE_NAME_BYTES + 1];
    uint64_t commands;

    Queue *queue;
    Account *account;
    Table objects;
    uint32_t next_id, shm_count, program_count;
    Names scratch;
    StagingArena uploads, downloads;
    HostMemory *rings;
    bool wants_rings;

    /* What the current message has made so far; see session_recall(). */
    Object **drafts;
    uint32_t draft_count, draft_capacity, next_draft;
    /* Progress of a handler that waits again after enqueuing. 0 when a message starts. */
    uint64_t stage;
    /* The batch is about to end, so a fence on this command would save a separate one. */
    bool answer_is_near;

    /* The failure of a notification, until the next sync. */
    bool is_halted;
    Error halt;
    char halt_method[64];
    char *halt_log;
} Session;

#define session_fail(session, ...) task_fail(&(session)->task, __VA_ARGS__)

/* On failure, session_deinit() still applies. */
bool session_init(Session *session, Engine *engine, int32_t pid, void (*run)(Task *));
/* Frees all that the connection held. Commands already submitted keep what they use. */
void session_deinit(Session *session);

/* Makes sure that session_add() will work for this id, or for any if it is 0. */
Step session_reserve(Session *session, uint32_t id, const ObjectType *type);
/* Adds a reference, and returns the id, which the daemon picks if it was 0. */
uint32_t session_add(Session *session, uint32_t id, void *object);
/* `type` may be NULL for any. Messages are predicates, as in proto/value.h. */
void *session_find(Session *session, uint64_t id, const ObjectType *type, Error *error);
void session_remove(Session *session, uint32_t id);

/* A handler runs again after each wait, and asks for its drafts in the same order each time. This
 * returns the next one from an earlier run, or NULL if the handler has to make and keep it. */
void *session_recall(Session *session);
/* Takes over the reference, which lasts until the message ends. NULL means out of memory. */
Step session_keep(Session *session, void *object);
void session_begin_run(Session *session);
void session_end_message(Session *session);

/* A draft of a new zero buffer, charged to the connection. It gets its block in access_begin(). */
Step session_draft_buffer(Session *session, Dtype dtype, const Shape *shape, Buffer **buffer);
/* Pinned memory that is valid until the message ends or the next call, or longer if held. */
Step session_stage(Session *session, StagingArena *arena, uint64_t size, HostAddress *address);
