/* All that a program is made from, as one string of bytes.
 *
 * It names the compiler, the goal and the units. A unit is one source as includes.h rewrote it,
 * with its flags. A link lists the units of its objects and libraries, not the objects themselves.
 * So the same bytes serve as the key of both caches, as the order for a build, and, under a
 * checksum, as the program's "binary": a client never gets or gives native code, and loading a
 * binary is a build that the cache usually answers. */
#pragma once

#include "daemon/common/device_info.h"
#include "daemon/opencl/compiler.h"

#define BUILD_UNITS_MAX 1024

typedef struct {
    Text encoded;
    const char *flags;
    bool reads_files;  /* the driver may open files, whose contents no key covers */
    bool allows_state; /* it may have variables that outlive a launch, which must not be shared */
    ValueList files;   /* each a bin; the compile starts with the first */
} Unit;

/* It points into the bytes that it was decoded from. */
typedef struct {
    BuildGoal goal;
    Unit *units;
    size_t unit_count;
    msgpack_zone *zone;
} BuildInput;

/* Ignores `encoded` and `files` in `unit`. */
void unit_encode(const Unit *unit, const Text *files, size_t file_count, Writer *encoded);
Text unit_file(const Unit *unit, size_t index);

/* Starts an input. It must be followed by this many calls of build_input_add(). */
void build_input_begin(const DeviceInfo *info, BuildGoal goal, size_t unit_count, Writer *input);
void build_input_add(Text encoded_unit, Writer *input);
/* Writes the same input for this device's driver, which may be a later one. False if `bytes` do not
 * start as an input does. */
bool build_input_retarget(Text bytes, const DeviceInfo *info, Writer *input);
/* Takes any bytes. Call build_input_deinit() whatever this returns. */
bool build_input_decode(Text bytes, const DeviceInfo *info, BuildInput *input);
void build_input_deinit(BuildInput *input);

bool build_input_allows_state(const BuildInput *input);
/* Whether its result can be kept for others, provided that it turns out to have no variables. */
bool build_input_is_cacheable(const BuildInput *input);

/* Writes the binary as one bin. */
void binary_write(Text input, Writer *writer);
/* Finds the input in a client's binary, and checks that the client could have asked for it with
 * sources and options. */
bool binary_open(Text binary, const DeviceInfo *info, uint64_t source_bytes, Text *input,
                 Error *error);
/* The most that a unit may take, given --source-bytes. */
uint64_t unit_bytes_max(uint64_t source_bytes);

/* Decodes msgpack that may be damaged. The result lives in `zone` and points into `bytes`. */
bool record_decode(Text bytes, uint64_t values_max, msgpack_zone *zone, Value *value);
