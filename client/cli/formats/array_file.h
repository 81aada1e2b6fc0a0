/* Turns the contents of a file into an array, whichever format it has.
 *
 * The contents decide before the name does. A file is read as raw elements only if it has a dtype
 * from the user and is not plainly something else, or if the user insists with ":raw". */
#pragma once

#include "client/cli/formats/table.h"

/* What the command line says about the file. */
typedef struct {
    const char *path;
    Dtype dtype;        /* as named after the path, or DTYPE_UNKNOWN */
    Dtype implied;      /* by the kernel's parameter or the other inputs, or DTYPE_UNKNOWN */
    bool is_raw;        /* whatever the file looks like */
    const char *member; /* of a .npz file; NULL for its only one */
    TableOptions table;
} ArrayFileRequest;

typedef struct {
    NpyArray array; /* points into the contents or into `memory` */
    void *memory;
} ArrayFile;

/* Even after a failure, the file must be given to array_file_deinit(). An error's message continues
 * a sentence that starts with the file's name. */
bool array_file_parse(Text contents, const ArrayFileRequest *request, ArrayFile *file,
                      Error *error);
void array_file_deinit(ArrayFile *file);
