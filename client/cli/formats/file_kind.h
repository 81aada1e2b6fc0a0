/* Tells what kind of file a name or the first bytes announce. Any file can be read or written as
 * raw elements without an error, so this is all that keeps a picture from being summed as floats.
 */
#pragma once

#include "proto/text.h"

typedef enum {
    FILE_UNKNOWN,
    FILE_RAW, /* .bin and .raw */
    FILE_NPY,
    FILE_NPZ,
    FILE_CSV,
    FILE_TSV,
    FILE_TEXT,    /* .txt, which may or may not hold a table */
    FILE_FOREIGN, /* a format that clmux neither reads nor writes */
} FileKind;

/* By the extension, in either case. */
FileKind file_kind_of_name(const char *path);
/* The format that the contents start like, such as "a PNG image", if clmux does not read it.
 * Otherwise NULL. */
const char *foreign_format_of(Text contents);
