/* The blocking half of a program's life, which runs on the build lane. */
#pragma once

#include "daemon/core/programs/program.h"

/* Loads the program from the disk cache, or compiles and stores it. Sets `is_built` or the error.
 */
void build_run(Program *program);
/* Releases all results except the log. */
void build_discard(Program *program);
