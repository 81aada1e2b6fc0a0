/* One or more kernel launches that take effect as a unit:
 *
 *     command_init, command_use..., command_begin, command_launch..., command_end
 *
 * command_begin() is the handler's last wait. */
#pragma once

#include "daemon/core/commands/access.h"
#include "daemon/core/commands/image.h"

/* A buffer as a kernel sees it, from its first element on. */
typedef struct {
    Buffer *buffer;
    AccessMode mode;
    const ImageFormat *overlay; /* set if the kernel sees the buffer as an IMAGE_1D_BUFFER */
    Buffer *stand_in;           /* an aligned copy, for a view that the device cannot address */
    DeviceMemory *memory;
    uint64_t serial; /* identifies `memory`, or is 0 */
} Binding;

typedef enum {
    ARGUMENT_VALUE,
    ARGUMENT_LOCAL,
    ARGUMENT_BUFFER,
} ArgumentKind;

typedef struct {
    ArgumentKind kind;
    const void *value;      /* of ARGUMENT_VALUE */
    uint64_t size;          /* of that, or of local memory */
    const Binding *binding; /* of ARGUMENT_BUFFER; NULL for a null pointer */
} Argument;

#define ARGUMENT_OF(variable) ((Argument){ARGUMENT_VALUE, &(variable), sizeof(variable), NULL})
#define ARGUMENT_BOUND(bound) ((Argument){ARGUMENT_BUFFER, NULL, 0, (bound)})
#define ARGUMENT_LOCAL_BYTES(bytes) ((Argument){ARGUMENT_LOCAL, NULL, (bytes), NULL})

typedef struct {
    Work *work;
    Access access;
    size_t binding_count;
    Binding bindings[KERNEL_PARAMETERS_MAX];
    bool has_launched;
} Command;

void command_init(Command *command, Work *work);
/* Up to KERNEL_PARAMETERS_MAX times. ACCESS_REPLACE promises that the kernels write every element
 * before anyone can read it: otherwise an earlier owner's data shows through. */
const Binding *command_use(Command *command, Buffer *buffer, AccessMode mode);
const Binding *command_use_image(Command *command, const Image *image, AccessMode mode);
Step command_begin(Command *command);
/* `arguments` has one for each parameter. The grid is not empty and has been checked. */
Step command_launch(Command *command, Kernel *kernel, const Argument *arguments, const Grid *grid);
Step command_end(Command *command);
