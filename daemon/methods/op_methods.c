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

typedef struct {
    Output output;
    bool is_checked;
    OpCall op;
} OpProgress;

static Step check(OpCall *op, const Value *in, const Value *params, const Buffer *existing)
{
    TRY(params_parse(op, params));
    TRY(operands_parse(op, in, existing));
    TRY(op->op->shape->apply(op));
    TRY(op_check_precision(op, op->result_dtype));
    return existing ? check_out(op, &existing->layout) : STEP_DONE;
}

static Step perform(Call *call, OpProgress *progress, const Value *in, const Value *params,
                    const Arg *out)
{
    OpCall *op = &progress->op;
    Output *output = &progress->output;
    TRY(output_resolve(call, out, output));
    if (!progress->is_checked)
        TRY(check(op, in, params, output->existing));
    progress->is_checked = true;
    bool overlaps = output->existing && would_clobber_input(op, output->existing);
    TRY(output_prepare(call, output, overlaps, op->result_dtype, &op->result_shape, &op->out));
    return op->out->layout.count ? op->op->run(op) : STEP_DONE;
}

#define OP_ARGUMENTS(X)                                                                            \
    X(name, TEXT, REQUIRED) X(in, READ_IDS, OPTIONAL) X(out, OUT, OPTIONAL) X(params, ANY, OPTIONAL)

METHOD(op, "op", OP_ARGUMENTS, 0)
{
    OpProgress *progress = CALL_PROGRESS(call, OpProgress);
    OpCall *op = &progress->op;
    op->message = call;
    op->work = call->work;
    if (!op->op && !(op->op = catalogue_find(args->name.text)))
        return call_fail(call, ERROR_NOT_FOUND, "there is no operation %s; op.list names them",
                         text_quote(args->name.text).chars);
    Step step = perform(call, progress, args->in.given, args->params.given, &args->out);
    if (step == STEP_FAILED)
        return call_blame(call, "%s: ", op->op->name);
    TRY(step);
    output_describe(call, &args->out, &progress->output);
    return STEP_DONE;
}

METHOD(op_list, "op.list", NO_ARGUMENTS, 0)
{
    catalogue_write(call->result);
    return STEP_DONE;
}
