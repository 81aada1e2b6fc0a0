#include "daemon/ops/fusion.h"

#include <stdlib.h>

#include "daemon/ops/catalogue.h"
#include "daemon/ops/chain_cut.h"
#include "daemon/ops/multikernel.h"
#include "daemon/ops/op_check.h"

#define SILENCE_MS 1
/* A kernel that may never be needed again is compiled only once it would have saved this many
 * launches. */
#define LAUNCHES_TO_REPAY 64
#define TALLY_SLOTS 1024
#define TALLY_LIFETIME 32
/* See expects_request(). */
#define LONE_STEPS_MIN 8
/* On arrays up to this size, a GPU takes longer to launch a kernel than to run it. */
#define LAUNCH_BOUND_BYTES KIB(128)

struct Fusion {
    Object object;
    Chain chain;
    size_t last; /* the steps up to this one are fused */
    Formula formula;
    SweepResults results;
    uint8_t result_steps[SWEEP_RESULTS_MAX];
    OpCall reduction;
};

static bool is_reduction(const Fusion *fusion)
{
    return link_is_reduction(fusion->chain.steps[fusion->last].link);
}

static NodeId add_buffer_once(Formula *formula, Buffer *buffer)
{
    for (NodeId id = 0; id < formula->code.node_count; id++) {
        const Node *node = &formula->code.nodes[id];
        if (node->kind == NODE_BUFFER && formula->buffers[node->index] == buffer)
            return id;
    }
    return formula_add_buffer(formula, buffer);
}

static NodeId add_step(Formula *formula, const ChainStep *step, const NodeId *values)
{
    const Link *link = step->link;
    NodeId inputs[FORMULA_ARGUMENTS_MAX] = {0};
    for (size_t i = 0; i < link->input_count; i++) {
        if (step->sources[i] != CHAIN_NONE)
            inputs[i] = values[step->sources[i]];
        else if (step->buffers[i])
            inputs[i] = add_buffer_once(formula, step->buffers[i]);
        else
            inputs[i] = formula_add_scalar(formula, link->in[i].dtype, link->in[i].scalar);
    }
    if (link_is_reduction(link))
        return inputs[0];
    return formula_add_cast(formula, elementwise_add(formula, &link->elementwise, inputs),
                            link->result.layout.dtype);
}

static void build_formula(Fusion *fusion)
{
    const Chain *chain = &fusion->chain;
    SweepResults *results = &fusion->results;
    NodeId values[CHAIN_STEPS_MAX] = {0};
    formula_init(&fusion->formula);
    *results = (SweepResults){0};
    for (size_t i = 0; i <= fusion->last; i++) {
        values[i] = fusion->formula.root = add_step(&fusion->formula, &chain->steps[i], values);
        if (i < fusion->last && chain_is_temporary(chain, i, fusion->last))
            continue;
        fusion->result_steps[results->count] = (uint8_t)i;
        results->nodes[results->count] = values[i];
        results->buffers[results->count++] = chain->steps[i].existing;
    }
}

/* Adds to the launches that this formula would have saved, and tells whether those repay a compile.
 * A formula that loses its slot to another only starts counting again. So does one that
 * `may_be_rare` and has not come up for a while, since given time, chance would repeat any piece of
 * a loop. */
static bool add_to_tally(const Formula *formula, uint64_t launches, bool may_be_rare)
{
    static uint64_t now; /* counts formulas */
    static struct {
        uint64_t hash, saved, seen_at;
    } tallies[TALLY_SLOTS];
    uint64_t hash = text_hash(formula_key(&formula->code));
    size_t slot = hash % TALLY_SLOTS;
    bool has_lapsed = may_be_rare && tallies[slot].saved < LAUNCHES_TO_REPAY &&
                      now - tallies[slot].seen_at > TALLY_LIFETIME;
    if (tallies[slot].hash != hash || has_lapsed)
        tallies[slot].saved = 0;
    tallies[slot].hash = hash;
    tallies[slot].seen_at = now++;
    tallies[slot].saved += launches;
    return tallies[slot].saved >= LAUNCHES_TO_REPAY;
}

/* A fused kernel usually takes the place of several single ones, and is compiled at once. There are
 * two exceptions. Small arrays on a CPU need no single kernels. And the pieces that silence or a
 * read cuts out of a long loop may start and end anywhere, so a kernel for each would be too many.
 */
static bool is_worth_compiling(const Fusion *fusion, const Call *call)
{
    const Chain *chain = &fusion->chain;
    const FusionHints *hints = &call->message->queue->fusion;
    uint64_t count = 0;
    for (size_t i = 0; i <= fusion->last; i++)
        count = max_u64(count, chain->steps[i].link->result.layout.count);
    bool is_long = chain->end == CHAIN_IS_FULL && 2 * fusion->last >= chain->count;
    bool is_piece = hints->is_within_chain && !(is_long && hints->was_full);
    bool is_small = multikernel_serves(call->work, count) && !is_long;
    return add_to_tally(&fusion->formula, is_piece || is_small ? fusion->last : LAUNCHES_TO_REPAY,
                        is_piece);
}

static void run_one_by_one(const Fusion *fusion)
{
    for (size_t i = 0; i <= fusion->last; i++)
        fusion->chain.steps[i].message->runs_alone = true;
}

/* Waits for the next message, unless there has been none for a while. */
static Step await_more(Call *call, FusionProgress *progress, uint64_t last_sequence)
{
    QueueState *queue = call->message->queue;
    if (progress->silence && progress->silence->has_expired) {
        queue->fusion.silent_after = progress->awaited_after;
        progress->silence = NULL;
    }
    if (queue->fusion.silent_after == last_sequence || !list_is_empty(&queue->waiters))
        return STEP_DONE;
    if (!progress->silence) {
        TRY(work_keep(call->work, progress->silence = timeout_new(call->task, SILENCE_MS)));
        progress->awaited_after = last_sequence;
    }
    return task_wait(call->task, &call->client->arrivals);
}

/* Whether the inputs are scalars and whole small buffers of one shape, so the result is small. */
static bool has_small_inputs(const Call *call)
{
    const Value *in = call->args[OP_ARGUMENT_in].given;
    ValueList inputs = in ? value_as_list(in) : (ValueList){0};
    const Buffer *first = NULL;
    for (size_t i = 0; i < inputs.count; i++) {
        Integer id;
        if (value_find(&inputs.items[i], "scalar"))
            continue;
        const Slot *slot =
            value_get_integer(&inputs.items[i], &id) ? call_find_slot(call, id.magnitude) : NULL;
        const Buffer *buffer = slot ? slot_buffer(slot) : NULL;
        if (!buffer)
            return false;
        first = first ? first : buffer;
        if (buffer->layout.bytes > LAUNCH_BOUND_BYTES ||
            !shape_equal(&buffer->layout.shape, &first->layout.shape))
            return false;
    }
    return first;
}

/* A client that keeps waiting for single small operations is better served at once, since the
 * launch then overlaps its sending of the request. A wrong guess costs one small launch. */
static bool expects_request(const Call *call, FusionProgress *progress)
{
    FusionHints *hints = &call->message->queue->fusion;
    if (progress->is_counted)
        return false;
    progress->is_counted = true;
    hints->lone_steps =
        hints->has_had_step ? 0 : (uint8_t)min_u64(hints->lone_steps + 1U, LONE_STEPS_MIN);
    hints->has_had_step = true;
    return hints->lone_steps == LONE_STEPS_MIN && has_small_inputs(call);
}

static void fusion_destroy(Object *object)
{
    free(object);
}

/* Leaves `fusion` NULL if the message is to run alone. */
static Step decide(Call *call, FusionProgress *progress)
{
    static const ObjectType type = {.name = "fusion", .destroy = fusion_destroy};
    Message *message = call->message;
    Chain chain;
    chain_read(&chain, call);
    if (chain.end == CHAIN_IS_OPEN)
        TRY(await_more(call, progress, chain.last_sequence));
    if (chain.count > 1)
        message->queue->fusion.lone_steps = 0;
    size_t last = chain_cut(&chain);
    Fusion *fusion = last ? malloc(sizeof *fusion) : NULL;
    if (fusion) {
        object_init(&fusion->object, &type);
        TRY(work_keep(call->work, fusion));
        fusion->chain = chain;
        fusion->last = last;
        fusion->reduction.chain = NULL;
        build_formula(fusion);
        if (is_worth_compiling(fusion, call))
            progress->fusion = fusion;
        else
            run_one_by_one(fusion);
    }
    message->queue->fusion.was_full = chain.end == CHAIN_IS_FULL;
    message->queue->fusion.is_within_chain =
        chain.end != CHAIN_IS_CLOSED &&
        (last + 1 >= chain.count || chain.steps[last].first_use != CHAIN_NONE);
    return STEP_DONE;
}

static Step launch(Call *call, Fusion *fusion)
{
    Client *client = call->client;
    SweepResults *results = &fusion->results;
    /* One by one, the messages might have run out of ids. */
    TRY(ids_check_room(&client->ids, call->task, &buffer_type,
                       client->scratch.count + fusion->last));
    for (size_t i = 0; i < results->count; i++) {
        const Layout *layout = &fusion->chain.steps[fusion->result_steps[i]].link->result.layout;
        TRY(work_make_buffer(call->work, layout->dtype, &layout->shape, &results->buffers[i]));
    }
    if (!is_reduction(fusion))
        return sweep_run(call->work, &fusion->formula, results);

    OpCall *reduction = &fusion->reduction;
    if (!reduction->chain)
        TRY(chain_check_step(&fusion->chain, fusion->last, call, reduction));
    reduction->chain = &fusion->formula;
    reduction->out = results->buffers[0];
    return reduction->op->run(reduction);
}

static void finish_message(Call *call, Message *message)
{
    if (message && message != call->message) {
        message->is_fused = true;
        call->fused_count++;
    }
}

/* The id of a temporary never comes to exist, so its `free` goes too. */
static void commit(Call *call, const Fusion *fusion)
{
    const Chain *chain = &fusion->chain;
    for (size_t i = 0; i <= fusion->last; i++) {
        finish_message(call, chain->steps[i].message);
        if (i < fusion->last && chain_is_temporary(chain, i, fusion->last))
            finish_message(call, chain->steps[i].free);
    }
    for (size_t i = 0; i < fusion->results.count; i++) {
        const ChainStep *step = &chain->steps[fusion->result_steps[i]];
        if (step->existing)
            continue;
        fusion->results.buffers[i]->storage->version = step->version;
        slot_fill(step->link->slot, fusion->results.buffers[i]);
    }
}

static bool may_start_chain(const Call *call, const Op *op)
{
    const Message *message = call->message;
    const Arg *out = &call->args[OP_ARGUMENT_out];
    uint64_t id;
    if (message->runs_alone || message->envelope.is_request || !op_is_elementwise(op) ||
        call->client->halts_in_force || call->args[OP_ARGUMENT_event].given || !out->given ||
        !value_to_u64(out->given, &id, call->error))
        return false;
    const Slot *slot = call_find_slot(call, id);
    return !slot || !slot->target;
}

Step fusion_attempt(Call *call, const Op *op, FusionProgress *progress)
{
    Message *message = call->message;
    if (!progress->fusion && may_start_chain(call, op)) {
        const Message *next = LIST_AFTER(message->queue->messages, &message->link, Message, link);
        bool hurries = expects_request(call, progress);
        if (!next && !hurries)
            TRY(await_more(call, progress, message->sequence));
        else if (next && !next->envelope.is_request)
            TRY(decide(call, progress));
    }
    Fusion *fusion = progress->fusion;
    message->runs_alone = !fusion;
    if (!fusion)
        return STEP_DONE;

    Step step = launch(call, fusion);
    if (step == STEP_DONE)
        commit(call, fusion);
    if (step != STEP_FAILED || call->error->code == ERROR_DEVICE_ERROR)
        return step;
    /* The memory that the attempt was charged for may be what the first message needs. */
    run_one_by_one(fusion);
    *progress = (FusionProgress){0};
    work_end_message(call->work);
    return STEP_DONE;
}
