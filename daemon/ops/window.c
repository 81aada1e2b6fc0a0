/* The window functions. */
#include "daemon/ops/catalogue.h"
#include "daemon/ops/launch.h"
#include "kernels/sources.h"

static Step apply_length(OpCall *call)
{
    call->result_shape = shape_flat(op_param(call, "length")->count);
    return STEP_DONE;
}

static const ShapeRule of_length = {"[length]", .apply = apply_length};

static Step run_window(OpCall *call)
{
    Kernel *kernel;
    TRY(op_kernel(call, window_cl, call->dtype, call->op->kernel, &kernel));
    uint64_t length = call->out->layout.count;
    uint64_t period = op_param(call, "periodic")->flag && length > 1 ? length : length - 1;
    Argument arguments[] = {[GENERATOR_ARGUMENTS] = ARGUMENT_OF(period)};
    return op_generate(call, kernel, arguments);
}

static const Op ops[] = {
#include "kernels/window.def"
};
OP_FAMILY(window, ops);
