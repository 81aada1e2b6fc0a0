/* A message while it is being carried out: all that its method's handler works with.
 *
 * A handler that has to wait returns STEP_WAIT, and later runs again from the top, with the same
 * arguments. What it wrote to `result` is dropped in between. What it must not do twice, it records
 * in a struct of its own, which CALL_PROGRESS() gives it. It changes nothing that anyone can see
 * before its last wait, so that a refused or abandoned message has no effect. */
#pragma once

#include "daemon/clients/client.h"
#include "daemon/clients/message.h"
#include "proto/shape.h"
#include "proto/writer.h"

#define CALL_PROGRESS_BYTES 4096

typedef struct {
    uint32_t asked_for; /* 0 if the daemon was to pick */
    const ObjectType *type;
    Slot *slot;
} NewId;

struct Call {
    /* These stay the same from one message to the next. */
    Client *client;
    Engine *engine;
    Runtime *runtime;
    Work *work;
    Task *task;
    Error *error;
    Writer *result; /* left alone for nil */

    Message *message;
    bool has_started;
    Arg args[METHOD_ARGUMENTS_MAX];
    NewId new_ids[5]; /* the method's own, of which `op` has up to four, and its event's */
    size_t new_id_count;
    /* The messages behind this one fill the backlog, so it should fail rather than stay parked. */
    bool must_give_way;

    /* A handler may set these. They are cleared before each run. */
    HostAddress payload; /* sent after the result's own bytes, once the device has finished */
    uint64_t payload_bytes;
    int fd;              /* to send with the answer and close, or -1 */
    bool starts_rings;   /* the answer is the last to go through the socket */
    bool is_parked;      /* see QueueState */
    size_t fused_count;  /* of the later messages that it has marked `is_fused` */
    const char *log;     /* for the details of an error */
    Writer wanted_files; /* likewise; released once the error has been written */
    Halt *inherited;     /* the failure to report in place of `error` */

    bool has_progress;
    _Alignas(max_align_t) char progress[CALL_PROGRESS_BYTES];
};

#define call_fail(call, ...) (error_format((call)->error, __VA_ARGS__), STEP_FAILED)
/* Names the argument that a predicate from a lower layer is about. */
#define call_blame(call, ...) (error_prepend((call)->error, __VA_ARGS__), STEP_FAILED)

/* A byte array as a struct, which is checked to fit while compiling. */
#define PROGRESS_FITS(Type, bytes) sizeof(char[sizeof(Type) <= sizeof(bytes) ? 1 : -1])
#define PROGRESS_AS(Type, bytes) ((void)PROGRESS_FITS(Type, bytes), (Type *)(void *)(bytes))

/* The handler's own struct for this message, zeroed the first time. Use one type throughout. */
#define CALL_PROGRESS(call, Type)                                                                  \
    (call_start_progress(call, sizeof(Type)), PROGRESS_AS(Type, (call)->progress))
void call_start_progress(Call *call, size_t size);

void call_init(Call *call, Client *client, Work *work, Writer *result);
/* Lets go of all that was kept for the message, but not of the message itself. */
void call_end(Call *call);

/* Checks the values that method_match_keys() found, and fills in one Arg for each. */
Step call_parse_arguments(Call *call, const Method *method, const Value *const *given, Arg *args);

/* The slot of an id as the message saw it when it was sent, or NULL. It may be empty. */
Slot *call_find_slot(const Call *call, uint64_t id);
/* The object of such an id, or NULL and an error whose message is a predicate, as in
 * proto/value.h. `type` may be NULL for any. */
void *call_find(const Call *call, uint64_t id, const ObjectType *type);
/* Makes sure that call_add() will work for this id, or for a new one if it is 0. An ARG_NEW_ID has
 * had this done. It is safe to repeat. */
Step call_reserve(Call *call, uint64_t id, const ObjectType *type);
/* The slot that call_add() will fill, or NULL if there has been no such call_reserve(). */
Slot *call_reserved_slot(const Call *call, uint64_t id, const ObjectType *type);
/* Gives the object the id that was reserved, and returns its slot. Adds a reference. */
Slot *call_add(Call *call, uint64_t id, void *object);
