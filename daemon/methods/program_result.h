/* The answer of every method that makes a program. */
#pragma once

#include "daemon/core/programs/program.h"

/* Everything but the id. */
void program_result_write(const Program *program, MapWriter *map);
