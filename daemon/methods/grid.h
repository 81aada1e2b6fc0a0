/* Checks a dispatch's `global`, `local` and `offset` against the kernel and the device. */
#pragma once

#include "daemon/clients/call.h"

/* `local` and `offset` may be NULL. */
Step grid_parse(Call *call, const Kernel *kernel, const Value *global, const Value *local,
                const Value *offset, Grid *grid);
bool grid_is_empty(const Grid *grid);
