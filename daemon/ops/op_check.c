#include "daemon/ops/op_check.h"

#include "daemon/ops/broadcast.h"
#include "daemon/ops/params.h"
#include "daemon/ops/promotion.h"

Step op_check(OpCall *call, const BufferFinder *finder, Buffer *out)
{
    const Value *const *given = finder->message->given;
    TRY(params_parse(call, given[OP_ARGUMENT_params]));
    TRY(operands_parse(call, finder, given[OP_ARGUMENT_in], out));
    if (call->op->updates && out) {
        call->out = out;
        call->result_shape = out->layout.shape;
    }
    TRY(call->op->shape->apply(call));
    return call->op->assigns ? STEP_DONE : op_check_precision(call, call->result_dtype);
}

Step op_check_out(const OpCall *call, const Buffer *out)
{
    const Op *op = call->op;
    const Layout *layout = &out->layout;
    bool fits_dtype = layout->dtype == call->result_dtype || op->assigns ||
                      (call->promotes && promotion_may_store(call->result_dtype, layout->dtype));
    bool may_stretch = (op->takes & TAKES_ANY_OUT) && (call->promotes || op->assigns);
    bool fits_shape = may_stretch ? shape_broadcasts_to(&call->result_shape, &layout->shape)
                                  : shape_equal(&call->result_shape, &layout->shape);
    if (fits_dtype && fits_shape)
        return STEP_DONE;
    return op_fail(call, fits_dtype ? ERROR_INVALID_ARGUMENT : ERROR_TYPE_MISMATCH,
                   "out is %s of shape %s, but the result is %s of shape %s",
                   dtype_name(layout->dtype), shape_describe(&layout->shape).chars,
                   dtype_name(call->result_dtype), shape_describe(&call->result_shape).chars);
}

bool op_would_clobber(const Op *op, const Buffer *input, const Buffer *out)
{
    return input && !op->shape->handles_overlap && buffers_overlap(input, out) &&
           !(op->shape->works_in_place && buffers_coincide(input, out));
}
