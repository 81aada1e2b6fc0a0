/* The operator's programs: each NAME.cl in --kernel-dir, which clients get by NAME.
 *
 * The folder and the programs' headers are read once, as the worker starts. A client's name is only
 * compared with that list. The log names every file that is neither a program nor a header of one.
 */
#pragma once

#include "daemon/common/files.h"
#include "daemon/core/programs/program.h"
#include "proto/wire.h"
#include "proto/writer.h"

typedef struct {
    char name[WIRE_NAME_BYTES + 1];
    char file_name[WIRE_NAME_BYTES + 1];
    Writer input;     /* for the build, until there is a program */
    Program *program; /* held for life, whether or not it compiles */
    Error error;      /* of reading the file */
} Preloaded;

typedef struct {
    Programs *programs;
    Preloaded *items; /* sorted by name */
    size_t count;
    Task task;
    size_t compiled;
} Preload;

/* A shared worker goes on to compile them one by one. An isolated one waits to be asked. */
void preload_start(Preload *preload, Programs *programs);
/* A reference to the program, which may still be building, or NULL and an error. */
Program *preload_obtain(Preload *preload, Text name, Error *error);
