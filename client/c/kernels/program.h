/* What a launch needs to know of its program. */
#pragma once

#include "client/c/connection/handle.h"

struct clmux_program {
    Handle handle;
    clmux_value *info;
    bool prints; /* its kernels may call printf */
};
