/* One or more kernel launches that take effect as a unit:
 *
 *     command_init, command_use..., command_begin, command_launch..., command_end
 *
 * command_begin() is the handler's last wait. */
#pragma once

#include "daemon/core/commands/access.h"
#include "daemon/core/commands/image.h"
#include "daemon/core/commands/launch.h"

typedef struct {
    Work *work;
    Access access;
    size_t binding_count;
    Binding bindings[KERNEL_PARAMETERS_MAX];
    bool has_launched;
    /* Set this before command_begin() if anything but launches is enqueued after the first. */
    bool is_indivisible;
    /* After command_begin(): into how many parts each launch should be cut, if it can be. */
    uint64_t slice_count;
    Recording *recording;
} Command;

/* The launches of a command that goes in slices are recorded, and command_end() starts on them. */
void command_init(Command *command, Work *work);
/* Up to KERNEL_PARAMETERS_MAX times. ACCESS_REPLACE promises that the kernels write every element
 * before anyone can read it: otherwise an earlier owner's data shows through. */
const Binding *command_use(Command *command, Buffer *buffer, AccessMode mode);
/* The same for a kernel that is given the whole storage, and finds the buffer's elements in it
 * through buffer_first() and buffer_stride(). This never needs a copy. */
const Binding *command_use_storage(Command *command, Buffer *buffer, AccessMode mode);
const Binding *command_use_image(Command *command, const Image *image, AccessMode mode);
Step command_begin(Command *command);
/* `arguments` has one for each parameter. The grid is not empty and has been checked. */
Step command_launch(Command *command, Kernel *kernel, const Argument *arguments, const Grid *grid);
Step command_end(Command *command);
