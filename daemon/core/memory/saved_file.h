/* The file of a durable name. This is a stored format: every later release must read what this one
 * writes, and tests/integration/buffers/saved_names holds samples.
 *
 * It is a .npy file whose header ends in a Python comment, which NumPy passes over:
 *
 *     {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), } # clmux 1 name=my%20table
 *     readonly=0 version=7 crc32=0a1b2c3d
 *
 * (all on one line). Keeping these facts inside the file lets one rename replace everything. The
 * checksum is zlib's CRC-32 of the whole file, with its own eight digits read as zeros.
 *
 * These functions block, so they run on a lane. Their errors continue a sentence that starts with
 * the file's name. */
#pragma once

#include "proto/dtype.h"
#include "proto/shape.h"
#include "proto/wire.h"

/* A name that is held by value. It may contain NULs. */
typedef struct {
    size_t length;
    char chars[WIRE_NAME_BYTES];
} NameCopy;

/* What a file's header says. */
typedef struct {
    NameCopy name;
    Dtype dtype;
    Shape shape;
    uint64_t bytes; /* of the elements */
    bool is_readonly;
    uint64_t version;
    uint32_t checksum; /* also tells one save from another */
} SavedArray;

/* A file's name, without a folder. */
typedef struct {
    char chars[208];
} SavedFileName;

static inline Text name_copy_text(const NameCopy *name)
{
    return (Text){name->chars, name->length};
}

/* The text has at most WIRE_NAME_BYTES bytes. */
NameCopy name_copy_of(Text text);

/* Whatever the name holds, this is one plain component of a path that ends in .npy. */
SavedFileName saved_file_name(Text name);
/* The reverse, for a file whose header is of no use. False for a name that had to be shortened, and
 * for a file that no name leads to. */
bool saved_file_name_decode(const char *file, NameCopy *name);

uint64_t saved_file_size(const SavedArray *array);
/* Sets the checksum. On failure errno has the cause. */
bool saved_file_write(int fd, SavedArray *array, const char *elements);

/* A file whose header has been read. */
typedef struct {
    SavedArray array;
    uint64_t header_bytes;
    uint32_t header_checksum;
} SavedHeader;

bool saved_file_read_header(int fd, SavedHeader *header, Error *error);
/* Fails unless the whole file matches its checksum. With NULL for `elements`, it only checks. */
bool saved_file_read_elements(int fd, const SavedHeader *header, char *elements, Error *error);
