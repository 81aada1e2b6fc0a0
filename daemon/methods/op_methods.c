/* op and op.list */
#include "daemon/clients/view_argument.h"
#include "daemon/methods/buffer_support.h"
#include "daemon/methods/table.h"
#include "daemon/ops/catalogue.h"
#include "daemon/ops/copy.h"
#include "daemon/ops/fusion.h"
#include "daemon/ops/op_check.h"

/* How far a call has got. Each stage may wait, and none is done twice. */
typedef enum {
    STAGE_NEW,
    STAGE_CHECKED,
    STAGE_MEASURED,
    STAGE_HAS_OUT,
    STAGE_LAUNCHED,
} Stage;

typedef struct {
    FusionProgress fusion;
    Stage stage;
    Arg ids[1 + OP_MORE_RESULTS_MAX]; /* of the results */
    Output output;                    /* the first of them */
    bool writes_back;                 /* the launch writes a temporary, which is then copied */
    OpCall op;
} OpProgress;

static Buffer *find_buffer(const Call *call, const Message *message, uint64_t id)
{
    (void)message;
    return call_find(call, id, &buffer_type);
}

static Step resolve_first_result(Call *call, const Value *given, OpProgress *progress)
{
    Arg *id = &progress->ids[0];
    Output *output = &progress->output;
    id->given = given && !value_is_nil(given) ? given : NULL;
    if (id->given && !value_to_u64(view_id(given), &id->number, call->error))
        return call_blame(call, "out ");
    if (!id->given || !value_is_map(given))
        return output_resolve(call, id, output);

    Buffer *base = call_find(call, id->number, &buffer_type);
    output->existing = base ? view_parse(call->task, call->message, given, base) : NULL;
    if (!output->existing || !view_check_writable(output->existing, call->error))
        return call_blame(call, "out ");
    return access_check(call->work, base->storage, true);
}

static Step reserve_further_result(Call *call, const Value *given, size_t index, Arg *id)
{
    if (id->given)
        return STEP_DONE;
    id->given = given;
    if (!value_to_u64(given, &id->number, call->error) || id->number == 0 ||
        id->number >= WIRE_FIRST_DAEMON_ID || call_reserved_slot(call, id->number, &buffer_type))
        return call_fail(call, ERROR_INVALID_ARGUMENT,
                         "out[%zu] must be nil or a free id of its own, not %s", index,
                         value_describe(given).chars);
    return call_reserve(call, id->number, &buffer_type);
}

static Step resolve_results(Call *call, const Value *given, OpProgress *progress)
{
    OpCall *op = &progress->op;
    ValueList list = given ? value_as_list(given) : (ValueList){0};
    size_t most = 1 + op_more_result_count(op->op);
    if (list.count > most)
        return call_fail(call, ERROR_INVALID_ARGUMENT, "out has %zu items, but the limit is %zu",
                         list.count, most);
    TRY(resolve_first_result(call, list.count ? list.items : NULL, progress));
    for (size_t i = 1; i < list.count; i++)
        if ((op->more[i - 1].is_wanted = !value_is_nil(&list.items[i])))
            TRY(reserve_further_result(call, &list.items[i], i, &progress->ids[i]));
    return STEP_DONE;
}

static Step check(Call *call, OpProgress *progress)
{
    OpCall *op = &progress->op;
    TRY(resolve_results(call, call->message->given[OP_ARGUMENT_out], progress));
    Buffer *existing = progress->output.existing;
    TRY(op_check(op, &(BufferFinder){call->message, find_buffer}, existing));
    return existing && !op->op->shape->measure ? op_check_out(op, existing) : STEP_DONE;
}

static Step measure(OpCall *op, const Buffer *existing)
{
    TRY(operands_prepare(op));
    if (!op->op->shape->measure)
        return STEP_DONE;
    TRY(op->op->shape->measure(op));
    op->work->is_admitted = false;
    return existing ? op_check_out(op, existing) : STEP_DONE;
}

static bool would_clobber_input(const OpCall *op, const Buffer *out)
{
    for (size_t i = 0; i < op->input_count; i++)
        if (op_would_clobber(op->op, op->in[i].buffer, out))
            return true;
    return false;
}

/* The launch writes an existing buffer itself if it can. If only an overlap is in the way, its
 * command also copies the result there. Otherwise that takes a command of its own. */
static Step make_first_result(Call *call, OpProgress *progress)
{
    OpCall *op = &progress->op;
    Output *output = &progress->output;
    Buffer *existing = output->existing;
    if (!existing)
        return output_prepare(call, output, false, op->result_dtype, &op->result_shape, &op->out);

    unsigned takes = op->op->takes;
    Dtype dtype = takes & TAKES_ANY_OUT ? existing->layout.dtype : op->result_dtype;
    const Shape *shape = &existing->layout.shape;
    bool overlaps = would_clobber_input(op, existing);
    progress->writes_back = dtype != existing->layout.dtype ||
                            (existing->is_strided && (overlaps || !(takes & TAKES_STRIDED_OUT)));
    if (!progress->writes_back)
        return output_prepare(call, output, overlaps, dtype, shape, &op->out);
    TRY(work_make_buffer(call->work, dtype, shape, &output->made));
    op->out = output->made;
    return op->op->updates ? copy_elements(call->work, op->out, existing) : STEP_DONE;
}

static Step make_results(Call *call, OpProgress *progress)
{
    OpCall *op = &progress->op;
    for (MoreResult *more = op->more; more < op->more + op_more_result_count(op->op); more++)
        if (more->is_wanted)
            TRY(work_make_buffer(call->work, more->dtype,
                                 more->has_shape ? &more->shape : &op->result_shape,
                                 &more->buffer));
    return make_first_result(call, progress);
}

static Step launch(OpCall *op)
{
    bool has_elements = op->out->layout.count;
    for (size_t i = 0; i < op_more_result_count(op->op); i++)
        has_elements |= op->more[i].is_wanted && op->more[i].buffer->layout.count;
    return has_elements ? op->op->run(op) : STEP_DONE;
}

static Step perform(Call *call, OpProgress *progress)
{
    OpCall *op = &progress->op;
    if (progress->stage == STAGE_NEW) {
        TRY(check(call, progress));
        progress->stage = STAGE_CHECKED;
    }
    if (progress->stage == STAGE_CHECKED) {
        TRY(measure(op, progress->output.existing));
        progress->stage = STAGE_MEASURED;
    }
    if (progress->stage == STAGE_MEASURED) {
        TRY(make_results(call, progress));
        progress->stage = STAGE_HAS_OUT;
    }
    if (progress->stage == STAGE_HAS_OUT) {
        TRY(launch(op));
        progress->stage = STAGE_LAUNCHED;
        call->work->is_admitted = false;
    }
    return progress->writes_back ? copy_elements(call->work, progress->output.existing, op->out)
                                 : STEP_DONE;
}

static void describe_results(Call *call, const Value *given, const OpProgress *progress)
{
    size_t listed = given && value_is_array(given) ? max_u64(given->via.array.size, 1) : 0;
    if (listed)
        writer_array(call->result, listed);
    output_describe(call, &progress->ids[0], &progress->output);
    for (size_t i = 1; i < listed; i++) {
        const MoreResult *more = &progress->op.more[i - 1];
        if (more->is_wanted)
            output_describe(call, &progress->ids[i], &(Output){.made = more->buffer});
        else
            writer_nil(call->result);
    }
}

METHOD(op, "op", OP_ARGUMENTS, 0)
{
    OpProgress *progress = CALL_PROGRESS(call, OpProgress);
    OpCall *op = &progress->op;
    op->message = call;
    op->work = call->work;
    op->promotes = args->promote.number;
    if (!op->op && !(op->op = catalogue_find(args->name.text)))
        return call_fail(call, ERROR_NOT_FOUND, "there is no operation %s; op.list names them",
                         text_quote(args->name.text).chars);
    TRY(fusion_attempt(call, op->op, &progress->fusion));
    if (call->fused_count)
        return STEP_DONE;
    Step step = perform(call, progress);
    if (step == STEP_FAILED)
        return call_blame(call, "%s: ", op->op->name);
    TRY(step);
    describe_results(call, args->out.given, progress);
    return STEP_DONE;
}

#define LIST_ARGUMENTS(X) X(promote, FLAG, OPTIONAL)

METHOD(op_list, "op.list", LIST_ARGUMENTS, 0)
{
    catalogue_write(call->result, args->promote.number);
    return STEP_DONE;
}
