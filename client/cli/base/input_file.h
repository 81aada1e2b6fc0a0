/* The whole contents of a file, or of stdin for "-". */
#pragma once

#include "client/cli/base/cli.h"

typedef struct {
    Text contents;
    void *memory;
    bool is_mapped;
} InputFile;

/* Even after a failure, which it prints, the file must be closed. */
ExitCode input_file_open(InputFile *file, const char *path);
void input_file_close(InputFile *file);
/* For messages. */
const char *input_file_name(const char *path);
