/* A method is described once: its arguments are listed, and the struct that its handler receives,
 * the validation and --list-methods all come from that list.
 *
 *     #define FILL_ARGUMENTS(X) X(id, BUFFER, REQUIRED) X(offset, COUNT, OPTIONAL)
 *     METHOD(buffer_fill, "buffer.fill", FILL_ARGUMENTS, 0)
 *     {
 *         ... args->id.object ... args->offset.given ...
 *     }
 *
 * A handler that waits runs again from the top (see core/task.h), and what it wrote is dropped. */
#pragma once

#include "daemon/core/session.h"
#include "proto/shape.h"
#include "proto/value.h"
#include "proto/writer.h"

#define METHOD_ARGUMENTS_MAX 16

typedef struct {
    Session *session;
    Engine *engine;
    Task *task;
    Error *error;
    HostMemory *message_memory; /* the staging memory that holds the message, if it is large */
    uint64_t message_bytes;

    Writer *result; /* left alone for nil */
    /* Sent after the result's own bytes, once the device has finished. */
    HostAddress payload;
    uint64_t payload_bytes;
    int fd;          /* to send with the answer and close, or -1 */
    const char *log; /* for the details of an error */
} Call;

typedef struct {
    const Value *given; /* NULL if absent; the rest is then zero, or the empty text */
    uint64_t number;    /* of a count, a flag or any id */
    union {
        Text text;
        void *object;
        Dtype dtype;
    };
} Arg;

typedef enum {
    ARG_ANY,
    ARG_COUNT,
    ARG_FLAG,
    ARG_TEXT,
    ARG_NAME, /* text that is fit to be listed again */
    ARG_DTYPE,
    ARG_NEW_ID,
    ARG_OBJECT,
} ArgKind;

typedef struct {
    const char *name;
    size_t name_length;
    ArgKind kind;
    const ObjectType *type; /* of an object or a new id; NULL for any */
    bool is_required;
} ArgSpec;

#define ARG_IS_ANY ARG_ANY, NULL
#define ARG_IS_COUNT ARG_COUNT, NULL
#define ARG_IS_FLAG ARG_FLAG, NULL
#define ARG_IS_TEXT ARG_TEXT, NULL
#define ARG_IS_NAME ARG_NAME, NULL
#define ARG_IS_DTYPE ARG_DTYPE, NULL
#define ARG_IS_OBJECT ARG_OBJECT, NULL
#define ARG_IS_BUFFER ARG_OBJECT, &buffer_type
#define ARG_IS_SHM ARG_OBJECT, &shm_type
#define ARG_IS_PROGRAM ARG_OBJECT, &program_type
#define ARG_IS_NEW_BUFFER ARG_NEW_ID, &buffer_type
#define ARG_IS_NEW_SHM ARG_NEW_ID, &shm_type
#define ARG_IS_NEW_PROGRAM ARG_NEW_ID, &program_type
#define ARG_REQUIRED true
#define ARG_OPTIONAL false
#define NO_ARGUMENTS(X)

enum {
    METHOD_SENDS_FD = 1,
    METHOD_RUNS_WHILE_HALTED = 2,
    METHOD_RESUMES = 4,
    METHOD_NEEDS_REQUEST = 8,
};

typedef struct {
    const char *name;
    size_t name_length;
    const ArgSpec *arguments; /* ends with the reserved `queue` */
    size_t argument_count;
    unsigned flags;
    Step (*handle)(Call *call, const void *args);
} Method;

#define METHOD_ARG_FIELD(name, kind, need) Arg name;
#define METHOD_ARG_SPEC(name, kind, need) {#name, sizeof #name - 1, ARG_IS_##kind, ARG_##need},

#define METHOD(symbol, wire_name, ARGUMENTS, method_flags)                                         \
    typedef struct {                                                                               \
        ARGUMENTS(METHOD_ARG_FIELD)                                                                \
        Arg queue;                                                                                 \
    } symbol##_args;                                                                               \
    static const ArgSpec symbol##_specs[] = {ARGUMENTS(METHOD_ARG_SPEC)                            \
                                                 METHOD_ARG_SPEC(queue, COUNT, OPTIONAL)};         \
    _Static_assert(COUNT_OF(symbol##_specs) <= METHOD_ARGUMENTS_MAX, "too many arguments");        \
    static Step handle_##symbol(Call *call, const symbol##_args *args);                            \
    static Step enter_##symbol(Call *call, const void *args)                                       \
    {                                                                                              \
        return handle_##symbol(call, args);                                                        \
    }                                                                                              \
    const Method method_##symbol = {wire_name,      sizeof(wire_name) - 1,                         \
                                    symbol##_specs, COUNT_OF(symbol##_specs),                      \
                                    method_flags,   enter_##symbol};                               \
    static Step handle_##symbol(Call *call __attribute__((unused)),                                \
                                const symbol##_args *args __attribute__((unused)))

#define call_fail(call, ...) (error_format((call)->error, __VA_ARGS__), STEP_FAILED)
/* Names the argument that a predicate from a lower layer is about. */
#define call_blame(call, ...) (error_prepend((call)->error, __VA_ARGS__), STEP_FAILED)

/* Checks `map`, which may be NULL, and fills in one Arg for each of the method's arguments. */
Step method_parse_arguments(const Method *method, Call *call, const Value *map, Arg *args);
