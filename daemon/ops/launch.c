#include "daemon/ops/launch.h"

#include <stdio.h>

#define CHUNK_GROUPS (UINT64_C(1) << 18)

Step op_kernel(const OpCall *call, const char *source, Dtype dtype, const char *name,
               Kernel **kernel)
{
    char options[16];
    snprintf(options, sizeof options, "-DT=%s", dtype_name(dtype));
    return work_kernel(call->work, source, options, name, kernel);
}

Step op_launch(Command *command, Kernel *kernel, const Argument *arguments, uint64_t *first,
               uint64_t items)
{
    uint64_t local = min_u64(OP_GROUP_SIZE, kernel->limits.max_group_size);
    uint64_t chunk =
        min_u64(CHUNK_GROUPS * local, round_up(items / command->slice_count + 1, local));
    for (*first = 0; *first < items; *first += chunk) {
        Grid grid = {.dimensions = 1,
                     .global = {round_up(min_u64(items - *first, chunk), local)},
                     .local = {local}};
        TRY(command_launch(command, kernel, arguments, &grid));
    }
    return STEP_DONE;
}

Step op_generate(OpCall *call, Kernel *kernel, Argument *arguments)
{
    Command command;
    command_init(&command, call->work);
    uint64_t first, count = call->out->layout.count;
    arguments[0] = ARGUMENT_BOUND(command_use(&command, call->out, ACCESS_REPLACE));
    arguments[1] = ARGUMENT_OF(first);
    arguments[2] = ARGUMENT_OF(count);
    TRY(command_begin(&command));
    TRY(op_launch(&command, kernel, arguments, &first, count));
    return command_end(&command);
}
