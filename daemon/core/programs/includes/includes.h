/* Turns a client's source and headers into files that compile the same anywhere.
 *
 * The compiler runs in the daemon, which cannot see the client's files. So every #include is
 * looked up among the files that the client has sent (search.h), whether or not the compiler will
 * reach it, and is rewritten to name a file of ours by its number, or to be an #error. What comes
 * out depends on no file system, so it can be the cache's key, and no name of the client's is ever
 * opened here. A name that macros compute becomes a choice for the compiler to make (macros.h).
 *
 * A rewritten line is always replaced by as many lines as it had, and each file starts with a
 * #line, so the compiler's log speaks of the client's own files and lines. */
#pragma once

#include "daemon/core/programs/includes/search.h"

#define INCLUDES_FILES_MAX 8192
/* How the rewritten files name each other. The compile starts with number 0. */
#define INCLUDES_FILE_FORMAT "clmux-%zu.h"
/* What logs call the text that stands for the options, and a source without a path. */
#define INCLUDES_PRELUDE_NAME "<options>"
#define INCLUDES_SOURCE_NAME "<source>"
/* How the #error for a missing header ends, which is also how compilers put it. */
#define INCLUDES_NOT_FOUND "file not found"

typedef struct {
    Text prelude; /* directives to put before the source */
    Text source;
    Text path; /* of the source, or empty */
    /* NULL to leave every #include to the driver, which then reads the daemon's files. */
    const SearchRules *rules;
} IncludesRequest;

typedef struct {
    Arena arena;
    /* If there are wishes, the client must answer for these paths first, and there are no files. */
    const Text *wishes, *files;
    size_t wish_count, file_count;
    bool reads_files; /* some #include was left to the driver */
} Includes;

/* Call includes_deinit() whatever this returns. */
bool includes_resolve(const IncludesRequest *request, Includes *includes, Error *error);
void includes_deinit(Includes *includes);
