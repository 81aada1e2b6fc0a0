/* Reads the files that the daemon asks for while it looks for a program's headers.
 *
 * The daemon does the searching. It refuses a build with a list of paths, and the client sends the
 * same request again, with what it has found at those paths added to `files`.
 *
 * On a CPU device a kernel can take over its worker, which could then ask for keys that the sandbox
 * keeps from it. So a private or hidden file is sent only if it is named as source code is, or the
 * program's own text names it. A header's text does not count, since a worker can write files. */
#pragma once

#include "client/c/base/failure.h"
#include "proto/writer.h"

/* Starts zeroed, apart from the source. */
typedef struct {
    const char *source; /* the program's text, or NULL */
    Writer entries;
    size_t count;
} HeaderFiles;

void header_files_deinit(HeaderFiles *files);
/* If the refusal asks for files, reads them and returns true. */
bool header_files_answer(HeaderFiles *files, const Failure *refusal);
/* Writes the value of the argument `files`. */
void header_files_write(const HeaderFiles *files, Writer *writer);
