/* A method is described once, by a list of its arguments. The struct that its handler receives, the
 * validation, the ids that a waiting message holds, and --list-methods all come from that list.
 *
 *     #define FILL_ARGUMENTS(X) X(id, WRITTEN_BUFFER, REQUIRED) X(offset, COUNT, OPTIONAL)
 *     METHOD(buffer_fill, "buffer.fill", FILL_ARGUMENTS, 0)
 *     {
 *         ... args->id.object ... args->offset.given ...
 *     }
 *
 * An argument that names an id must have a kind that says so, and whether the method writes to it.
 * That is all that keeps the queues of a connection in order. call.h tells what a handler may do.
 */
#pragma once

#include "daemon/core/runtime/object.h"
#include "daemon/core/runtime/task.h"
#include "proto/dtype.h"
#include "proto/value.h"

#define METHOD_ARGUMENTS_MAX 16

typedef struct Call Call;

typedef struct {
    const Value *given; /* NULL if absent; the rest is then zero, or the empty text */
    uint64_t number;    /* of a count, a flag or any id */
    union {
        Text text;
        void *object;
        Dtype dtype;
    };
} Arg;

/* How an argument is checked before the handler sees it. */
typedef enum {
    ARG_ANY,
    ARG_COUNT,
    ARG_FLAG,
    ARG_TEXT,
    ARG_NAME, /* text that is fit to be listed again */
    ARG_DTYPE,
    ARG_NEW_ID,
    ARG_OBJECT,
    ARG_VIEW, /* a buffer's id, or a view of it as in view_argument.h */
} ArgKind;

/* What a method does with the ids in an argument: one id, or for ARG_ANY also a list of them. */
typedef enum {
    ROLE_NONE,
    ROLE_WATCH,       /* only looks at it, even before it exists */
    ROLE_FREE,        /* ends it */
    ROLE_READ,        /* needs it to exist, and leaves its contents alone */
    ROLE_VIEWED,      /* likewise, and the new id will share its memory */
    ROLE_WRITE,       /* changes its contents, or who may touch them */
    ROLE_CREATE,      /* makes it */
    ROLE_OUT,         /* makes it, or writes to it if it exists */
    ROLE_KERNEL_ARGS, /* a list of {kind: id}, written unless the kernel declares them const */
} IdRole;

typedef struct {
    const char *name;
    size_t name_length;
    ArgKind kind;
    IdRole role;
    const ObjectType *type; /* of an object or a new id; NULL for any */
    bool is_required;
} ArgSpec;

#define ARG_IS_ANY ARG_ANY, ROLE_NONE, NULL
#define ARG_IS_COUNT ARG_COUNT, ROLE_NONE, NULL
#define ARG_IS_FLAG ARG_FLAG, ROLE_NONE, NULL
#define ARG_IS_TEXT ARG_TEXT, ROLE_NONE, NULL
#define ARG_IS_NAME ARG_NAME, ROLE_NONE, NULL
#define ARG_IS_DTYPE ARG_DTYPE, ROLE_NONE, NULL
#define ARG_IS_BUFFER ARG_OBJECT, ROLE_READ, &buffer_type
#define ARG_IS_WRITTEN_BUFFER ARG_OBJECT, ROLE_WRITE, &buffer_type
#define ARG_IS_VIEWED_BUFFER ARG_OBJECT, ROLE_VIEWED, &buffer_type
#define ARG_IS_VIEW ARG_VIEW, ROLE_READ, &buffer_type
#define ARG_IS_WRITTEN_VIEW ARG_VIEW, ROLE_WRITE, &buffer_type
#define ARG_IS_SHM ARG_OBJECT, ROLE_READ, &shm_type
#define ARG_IS_PROGRAM ARG_OBJECT, ROLE_READ, &program_type
#define ARG_IS_EVENT ARG_OBJECT, ROLE_READ, &event_type
#define ARG_IS_NEW_BUFFER ARG_NEW_ID, ROLE_CREATE, &buffer_type
#define ARG_IS_NEW_SHM ARG_NEW_ID, ROLE_CREATE, &shm_type
#define ARG_IS_NEW_PROGRAM ARG_NEW_ID, ROLE_CREATE, &program_type
#define ARG_IS_NEW_EVENT ARG_NEW_ID, ROLE_CREATE, &event_type
/* The handler looks the ids of these up itself. */
#define ARG_IS_FREED ARG_COUNT, ROLE_FREE, NULL
#define ARG_IS_WATCHED ARG_COUNT, ROLE_WATCH, NULL
#define ARG_IS_OUT ARG_COUNT, ROLE_OUT, NULL
#define ARG_IS_OUTS ARG_ANY, ROLE_OUT, NULL
#define ARG_IS_READ_IDS ARG_ANY, ROLE_READ, NULL
#define ARG_IS_KERNEL_ARGS ARG_ANY, ROLE_KERNEL_ARGS, NULL
#define ARG_REQUIRED true
#define ARG_OPTIONAL false
#define NO_ARGUMENTS(X)

enum {
    METHOD_SENDS_FD = 1,
    METHOD_RUNS_WHILE_HALTED = 2,
    METHOD_RESUMES = 4, /* as a request, it lifts its queue's halt */
    METHOD_NEEDS_REQUEST = 8,
    METHOD_NO_EVENT = 16,
    /* It belongs to no queue: it starts on arrival, and holds up nothing while it waits. */
    METHOD_UNQUEUED = 32,
    /* No later message is read until it has finished. */
    METHOD_HOLDS_INPUT = 64,
    METHOD_UNTRACED = 128, /* its waits are left out of a trace */
};

/* Every method takes these two, after its own. */
#define COMMON_ARGUMENTS(X) X(event, NEW_EVENT, OPTIONAL) X(queue, COUNT, OPTIONAL)

typedef struct {
    const char *name;
    size_t name_length;
    const ArgSpec *arguments;
    size_t argument_count;
    size_t own_count; /* without the common ones */
    unsigned flags;
    Step (*handle)(Call *call, const void *args);
} Method;

#define METHOD_ARG_FIELD(name, kind, need) Arg name;
#define METHOD_ARG_SPEC(name, kind, need) {#name, sizeof #name - 1, ARG_IS_##kind, ARG_##need},

#define METHOD(symbol, wire_name, ARGUMENTS, method_flags)                                         \
    typedef struct {                                                                               \
        ARGUMENTS(METHOD_ARG_FIELD)                                                                \
        COMMON_ARGUMENTS(METHOD_ARG_FIELD)                                                         \
    } symbol##_args;                                                                               \
    static const ArgSpec symbol##_specs[] = {ARGUMENTS(METHOD_ARG_SPEC)                            \
                                                 COMMON_ARGUMENTS(METHOD_ARG_SPEC)};               \
    _Static_assert(COUNT_OF(symbol##_specs) <= METHOD_ARGUMENTS_MAX, "too many arguments");        \
    static Step handle_##symbol(Call *call, const symbol##_args *args);                            \
    static Step enter_##symbol(Call *call, const void *args)                                       \
    {                                                                                              \
        return handle_##symbol(call, args);                                                        \
    }                                                                                              \
    const Method method_##symbol = {wire_name,                                                     \
                                    sizeof(wire_name) - 1,                                         \
                                    symbol##_specs,                                                \
                                    COUNT_OF(symbol##_specs),                                      \
                                    COUNT_OF(symbol##_specs) - 2,                                  \
                                    method_flags,                                                  \
                                    enter_##symbol};                                               \
    static Step handle_##symbol(Call *call __attribute__((unused)),                                \
                                const symbol##_args *args __attribute__((unused)))

/* Sets one entry of `given` for each of the method's arguments, to its value in `map` or to NULL.
 * `map` may be NULL. Fails on a key that is unknown, repeated or missing. */
bool method_match_keys(const Method *method, const Value *map, const Value **given, Error *error);
/* The index of the argument with this name, or the number of arguments if there is none. */
size_t method_find_argument(const Method *method, Text name);
