/* op and op.list */
#include "daemon/methods/buffer_support.h"
#include "daemon/methods/table.h"
#include "daemon/ops/catalogue.h"
#include "daemon/ops/operands.h"
#include "daemon/ops/params.h"

static Step check_out(const OpCall *op, const Layout *out)
{
    if (out->dtype == op->result_dtype && shape_equal(&out->shape, &op->result_shape))
        return STEP_DONE;
    return op_fail(op,
                   out->dtype == op->result_dtype ? ERROR_INVALID_ARGUMENT : ERROR_TYPE_MISMATCH,
                   "out is %s of shape %s, but the result is %s of shape %s",
                   dtype_name(out->dtype), shape_describe(&out->shape).chars,
                   dtype_name(op->result_dtype), shape_describe(&op->result_shape).chars);
}

static bool would_clobber_input(const OpCall *op, const Buffer *out)
{
    for (size_t i = 0; i < op->input_count && !op->op->shape->handles_overlap; i++) {
        const Buffer *input = op->in[i].buffer;
        if (!input || !buffers_overlap(input, out))
            continue;
        if (!op->op->shape->works_in_place || input->layout.offset != out->layout.offset ||
            input->layout.bytes != out->layout.bytes || input->layout.count != out->layout.count)
            return true;
    }
    return false;
}

/* Leaves the result in `existing`, or if that is NULL in op->out. */
static Step produce(OpCall *op, Buffer *existing)
{
    Buffer *out = existing;
    if (!existing || would_clobber_input(op, existing)) {
        TRY(session_draft_buffer(op->session, op->result_dtype, &op->result_shape, &out));
        out->destination = existing;
    }
    op->out = out;
    return out->layout.count ? op->op->run(op) : STEP_DONE;
}

static Step perform(OpCall *op, const Value *in, const Value *params, Buffer *existing)
{
    TRY(params_parse(op, params));
    TRY(operands_parse(op, in, existing));
    TRY(op->op->shape->apply(op));
    TRY(op_check_precision(op, op->result_dtype));
    if (existing)
        TRY(check_out(op, &existing->layout));
    return produce(op, existing);
}

#define OP_ARGUMENTS(X)                                                                            \
    X(name, TEXT, REQUIRED) X(in, ANY, OPTIONAL) X(out, COUNT, OPTIONAL) X(params, ANY, OPTIONAL)

METHOD(op, "op", OP_ARGUMENTS, 0)
{
    OpCall op = {.session = call->session, .op = catalogue_find(args->name.text)};
    if (!op.op)
        return call_fail(call, ERROR_NOT_FOUND, "there is no operation %s; op.list names them",
                         text_quote(args->name.text).chars);
    Buffer *existing;
    Step step = arg_out(call, &args->out, &existing);
    if (step == STEP_DONE)
        step = perform(&op, args->in.given, args->params.given, existing);
    if (step == STEP_FAILED)
        return call_blame(call, "%s: ", op.op->name);
    TRY(step);
    out_describe(call, &args->out, existing, op.out);
    return STEP_DONE;
}

METHOD(op_list, "op.list", NO_ARGUMENTS, 0)
{
    catalogue_write(call->result);
    return STEP_DONE;
}
