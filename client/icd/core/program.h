/* A program, and what it has become on each device.
 *
 * The daemon compiles, links and caches. A program here holds its source and, for each device, the
 * id of the daemon's program with what the last step said about it. Every step waits for its
 * answer, on a queue of its own, so other threads' calls are not held up by a compile. */
#pragma once

#include "client/icd/core/context.h"
#include "client/icd/core/executable.h"

typedef struct {
    cl_build_status status;
    cl_program_binary_type type;
    uint32_t id;         /* 0 while the type is NONE */
    char *options, *log; /* NULL for none */
    Executable *outcome; /* the daemon's answer, whatever the type */
    clmux_value *binary; /* fetched when it is first asked for */
} Build;

typedef struct {
    unsigned slots[DEVICES_MAX];
    unsigned count;
} SlotList;

struct _cl_program {
    Object object;
    Context *context;
    SlotList devices; /* in the order in which the program reports them */
    char *source;     /* NULL if it came from binaries or a link */
    bool is_linked;
    Build builds[DEVICES_MAX];
    /* By slot; NULL where there is none. They do not change while the program has kernels. */
    Executable *executables[DEVICES_MAX];
    size_t attached_kernels;
    bool is_building;
    size_t readers; /* calls that are using its ids while they have unlocked */
};

typedef struct {
    const char *const *names;
    Program *const *programs;
    cl_uint count;
} EmbeddedHeaders;

bool slot_list_has(const SlotList *list, unsigned slot);
/* NULL if it is built for no device. */
const Executable *program_first_executable(const Program *program);

/* NULL if memory ran out. */
Program *program_new(Context *context, const SlotList *devices);

/* Each of these makes the build of one device anew, and unlocks. They return the status that the
 * entry point of the same name would. `options` may be NULL. If they are not, `presets` go to the
 * compiler before them, but are never reported back. */
cl_int program_build(Program *program, unsigned slot, const char *presets, const char *options);
cl_int program_compile(Program *program, unsigned slot, const char *presets, const char *options,
                       const EmbeddedHeaders *headers);
cl_int program_link(Program *program, unsigned slot, const char *options, Program *const *inputs,
                    cl_uint input_count);
cl_int program_load(Program *program, unsigned slot, const void *binary, size_t size);

/* Makes sure that the build has its `binary`, unless its type is NONE. Unlocks. */
cl_int program_fetch_binary(Program *program, unsigned slot);
