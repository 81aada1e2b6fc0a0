/* Learns what a program's own type names stand for.
 *
 * OpenCL reports a typedef or a struct by name alone, and some drivers then accept an argument of
 * any size. So the source is compiled once more, followed by empty kernels whose required
 * work-group sizes spell out each type's size and kind. Nothing has to run on the device. */
#pragma once

#include "daemon/opencl/compiler.h"
#include "daemon/opencl/signature.h"

/* Blocks. `amendment` is the one that the program was made with. A type that cannot be probed stays
 * TYPE_UNKNOWN. */
void type_probe_resolve(const Compilation *compilation, const Amendment *amendment,
                        Signatures *signatures);
