/* Builds programs. Everything here blocks, and is safe on any thread. */
#pragma once

#include "daemon/opencl/handles.h"
#include "proto/error.h"
#include "proto/writer.h"

typedef enum {
    GOAL_BUILD,   /* an executable, straight from source */
    GOAL_COMPILE, /* an object */
    GOAL_LINK,    /* an executable, from objects */
    GOAL_LINK_LIBRARY,
} BuildGoal;

static inline bool goal_is_executable(BuildGoal goal)
{
    return goal == GOAL_BUILD || goal == GOAL_LINK;
}

static inline bool goal_is_link(BuildGoal goal)
{
    return goal == GOAL_LINK || goal == GOAL_LINK_LIBRARY;
}

typedef struct {
    Text source;
    Text all_text; /* the source and its headers, in some form that can be searched for a name */
    const char *options;
    DeviceProgram *object; /* for a link: the unit already compiled, if that is at hand */
} CompilerUnit;

typedef struct {
    Device *device;
    BuildGoal goal;
    const CompilerUnit *units; /* without a link they are compiled as one source */
    size_t unit_count;
} Compilation;

/* Changes to a compilation, to learn about the program or to get round a driver's fault. */
typedef struct {
    Text prefix; /* goes before every unit */
    Text suffix;
    size_t suffixed_unit;
    bool omits_descriptions; /* of the kernels' parameters */
} Amendment;

/* `log`, unless NULL, holds NULL or a string to free. It is replaced by the compiler's messages,
 * also on failure. */
DeviceProgram *compiler_make(const Compilation *compilation, const Amendment *amendment, char **log,
                             Error *error);
DeviceProgram *compiler_build(Device *device, Text source, const char *options, char **log,
                              Error *error);
DeviceProgram *compiler_load(Device *device, Text binary, const char *options, Error *error);
/* Appends the binary that compiler_load() takes. */
bool compiler_save(DeviceProgram *program, Writer *binary);
void compiler_release(DeviceProgram *program);
