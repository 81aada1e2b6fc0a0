/* Compiled programs, shared by all of a worker's clients and kept for a while after the last. */
#pragma once

#include "daemon/common/table.h"
#include "daemon/core/programs/build.h"
#include "daemon/core/runtime/lane.h"
#include "daemon/core/runtime/object.h"
#include "daemon/core/runtime/task.h"

typedef struct Programs Programs;

typedef enum {
    PROGRAM_BUILDING,
    PROGRAM_READY,
    PROGRAM_FAILED,
} ProgramState;

struct Program {
    Object object;
    Programs *programs;
    ProgramState state;
    List waiters;
    List idle_link;
    Job job;

    Build build;
    bool prints;     /* a kernel may call printf */
    bool is_listed;  /* in Programs.by_hash */
    bool is_claimed; /* a client has been told that it caused the compile */
};

struct Programs {
    Runtime *runtime;
    Table by_hash;
    List idle; /* held by nobody, least recently used first */
    uint64_t idle_count, idle_bytes;
    uint64_t building;
    List awaiting_room; /* tasks */
};

extern const ObjectType program_type;

void programs_init(Programs *programs, Runtime *runtime);
/* Waits while the worker has --queued-builds, unless none of them is this client's. */
Step programs_await_room(Programs *programs, Task *task);
/* A reference to the program for an encoded input, which may still be building. NULL if out of
 * memory. Takes over the writer's bytes. */
Program *program_obtain_input(Programs *programs, Writer *input);
/* The same for a source of the daemon's own, whose options go to the driver as they are. */
Program *program_obtain(Programs *programs, Text source, Text options);
/* Waits for the build, and fails as it did. */
Step program_await(Program *program, Task *task);
/* Adds what keeps this worker from building or caching programs. */
void programs_report_warnings(const Programs *programs, WorkerReport *report);
/* NULL if there is none of this name. */
Kernel *program_find_kernel(const Program *program, Text name);
