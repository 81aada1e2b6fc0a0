/* NumPy's .npz format, in memory: a zip archive with a .npy file for each array, which
 * numpy.savez() stores as it is and numpy.savez_compressed() deflates. */
#pragma once

#include "proto/npy.h"

bool npz_has_magic(Text file);
/* Reads the array called `name`, or with NULL the only one, and verifies its checksum. The array
 * points into the file or into `*memory`, which the caller frees even after a failure. An error's
 * message continues a sentence that starts with the file's name. */
bool npz_parse(Text file, const char *name, NpyArray *array, void **memory, Error *error);
