#include "daemon/ops/chain.h"

#include "daemon/clients/ordering.h"
#include "daemon/clients/view_argument.h"
#include "daemon/ops/catalogue.h"
#include "daemon/ops/op_check.h"

/* These bound the work of reading a chain, and the arguments of its kernel. */
#define MESSAGES_MAX (4 * CHAIN_STEPS_MAX)
#define BUFFERS_MAX 12
#define REDUCED_BUFFERS_MAX 8
#define SCALARS_MAX 32
/* If so many steps pass without using the first one's result, it no longer waits for one. */
#define UNRELATED_STEPS_MAX 12

_Static_assert(ELEMENTWISE_NODES_MAX *(CHAIN_STEPS_MAX + 1) <= FORMULA_NODES_MAX, "too many nodes");
_Static_assert(BUFFERS_MAX <= FORMULA_BUFFERS_MAX, "too many buffers");
_Static_assert(SCALARS_MAX + CHAIN_STEPS_MAX < FORMULA_SCALARS_MAX, "a step may add a scalar");

typedef struct {
    Chain *chain;
    const Call *call;
    size_t scalar_count, buffer_count;
    const Buffer *buffers[BUFFERS_MAX + FORMULA_ARGUMENTS_MAX];
} Reader;

/* The latest step whose `out` is this slot. */
static uint8_t find_writer(const Chain *chain, size_t before, const Slot *slot)
{
    while (before--)
        if (chain->steps[before].link->slot == slot)
            return (uint8_t)before;
    return CHAIN_NONE;
}

/* A buffer that exists, or the layout of one that an earlier link will make. */
static Buffer *find_buffer(const Call *call, const Message *message, uint64_t id)
{
    const Slot *slot = message_find_slot(message, &call->client->ids, id);
    const Message *creator = slot ? ordering_find_creator(message, slot) : NULL;
    if (creator && creator->link_of_chain && creator->link_of_chain->op)
        return &creator->link_of_chain->result;
    error_format(call->error, ERROR_NOT_FOUND, "names no buffer");
    return slot ? slot_buffer(slot) : NULL;
}

static Slot *slot_named(const Call *call, const Message *message, const Value *argument)
{
    uint64_t id;
    return value_to_u64(view_id(argument), &id, call->error)
               ? message_find_slot(message, &call->client->ids, id)
               : NULL;
}

static Step check_message(const Call *call, Message *message, Buffer *existing, OpCall *op)
{
    const Value *promote = message->given[OP_ARGUMENT_promote];
    Text name = {0};
    value_get_text(message->given[OP_ARGUMENT_name], &name);
    op->message = call;
    op->work = call->work;
    op->chain = NULL;
    op->promotes = false;
    REQUIRE(op->op = catalogue_find(name));
    bool is_reduction = (op->op->takes & TAKES_FORMULA) && op_operand_count(op->op) == 1 &&
                        !op->op->shape->measure && !op_more_result_count(op->op);
    REQUIRE(op_is_elementwise(op->op) || (is_reduction && !existing));
    REQUIRE(!promote || value_to_bool(promote, &op->promotes, call->error));
    TRY(op_check(op, &(BufferFinder){message, find_buffer}, existing));
    return existing ? op_check_out(op, existing) : STEP_DONE;
}

Step chain_check_step(const Chain *chain, size_t step, const Call *call, OpCall *op)
{
    memset(op, 0, sizeof *op);
    return check_message(call, chain->steps[step].message, NULL, op);
}

/* Sets the link's `slot` and `out_view`, and finds the buffer that `out` names, if there is one. */
static Step find_out(const Call *call, Message *message, Link *link, Buffer **existing)
{
    const Value *out = message->given[OP_ARGUMENT_out];
    REQUIRE(out && (link->slot = slot_named(call, message, out)));
    Buffer *base = find_buffer(call, message, link->slot->id);
    *existing = base ? view_parse(call->task, message, out, base) : NULL;
    link->out_view = *existing == base ? NULL : *existing;
    if (base)
        REQUIRE(*existing && view_check_writable(*existing, call->error));
    else
        REQUIRE(!link->slot->target && !link->slot->is_reserved && !value_is_map(out) &&
                link->slot->id < WIRE_FIRST_DAEMON_ID);
    return STEP_DONE;
}

/* It leaves `op` NULL unless all is well. The message then fails or runs in its own turn. */
static Step make_link(const Call *call, Message *message, Link *link)
{
    OpCall op;
    Buffer *existing;
    REQUIRE(!message->given[OP_ARGUMENT_event]);
    TRY(find_out(call, message, link, &existing));
    TRY(check_message(call, message, existing, &op));
    if (existing)
        link->result.layout = existing->layout;
    else
        REQUIRE(layout_init(&link->result.layout, call->runtime->info, op.result_dtype,
                            &op.result_shape, call->error));
    REQUIRE(link->result.layout.count);

    const Value *inputs = value_as_list(message->given[OP_ARGUMENT_in]).items;
    for (size_t i = 0; i < op.input_count; i++) {
        const Operand *input = &op.in[i];
        link->in[i].slot = input->buffer ? slot_named(call, message, &inputs[i]) : NULL;
        link->in[i].view = value_is_map(&inputs[i]) ? input->buffer : NULL;
        link->in[i].dtype = input->dtype;
        memcpy(link->in[i].scalar, input->scalar, sizeof input->scalar);
    }
    link->input_count = op.input_count;
    link->elementwise = elementwise_of(&op);
    link->op = op.op;
    return STEP_DONE;
}

static const Link *link_of(const Call *call, Message *message)
{
    if (!message->link_of_chain &&
        (message->link_of_chain = msgpack_zone_malloc(&message->zone, sizeof(Link)))) {
        message->link_of_chain->op = NULL;
        message->link_of_chain->result.storage = NULL;
        message->link_of_chain->result.is_strided = false;
        make_link(call, message, message->link_of_chain);
    }
    return message->link_of_chain && message->link_of_chain->op ? message->link_of_chain : NULL;
}

/* A result that is not in memory can be used only whole, and in its own shape. */
static bool is_whole(const Buffer *view, const Buffer *result)
{
    return !view || (!view->is_strided && view->layout.offset == 0 &&
                     view->layout.dtype == result->layout.dtype &&
                     shape_equal(&view->layout.shape, &result->layout.shape));
}

static Buffer *in_memory(Buffer *view, const Slot *slot)
{
    Buffer *base = slot_buffer(slot);
    if (view && base)
        view->storage = base->storage;
    return view && base ? view : base;
}

static bool find_inputs(const Chain *chain, ChainStep *step)
{
    const Link *link = step->link;
    for (size_t i = 0; i < link->input_count; i++) {
        const Slot *slot = link->in[i].slot;
        bool is_computed = slot && !slot->target;
        uint8_t source = is_computed ? find_writer(chain, chain->count, slot) : CHAIN_NONE;
        step->sources[i] = source;
        step->buffers[i] = slot ? in_memory(link->in[i].view, slot) : NULL;
        if (slot && !step->buffers[i] &&
            (source == CHAIN_NONE ||
             !is_whole(link->in[i].view, &chain->steps[source].link->result)))
            return false;
    }
    return !link_is_reduction(link) || step->sources[0] != CHAIN_NONE;
}

static bool make_room(Reader *reader, const ChainStep *step)
{
    for (size_t i = 0; i < step->link->input_count; i++) {
        const Buffer *buffer = step->buffers[i];
        size_t known = 0;
        while (known < reader->buffer_count && reader->buffers[known] != buffer)
            known++;
        if (buffer && known == reader->buffer_count)
            reader->buffers[reader->buffer_count++] = buffer;
        reader->scalar_count += !step->link->in[i].slot;
    }
    return reader->buffer_count <= BUFFERS_MAX && reader->scalar_count <= SCALARS_MAX;
}

/* Each step counts the holds on its slot from its own message on, and takes over the count of the
 * step that it overwrites. */
static void record_uses(Chain *chain, ChainStep *step, uint8_t overwritten)
{
    uint8_t index = (uint8_t)chain->count;
    for (size_t i = 0; i < step->link->input_count; i++) {
        if (step->sources[i] == CHAIN_NONE)
            continue;
        ChainStep *source = &chain->steps[step->sources[i]];
        source->first_use = source->first_use == CHAIN_NONE ? index : source->first_use;
        source->last_use = index;
        source->holds++;
    }
    if (overwritten != CHAIN_NONE) {
        chain->steps[overwritten].overwritten_by = index;
        step->version = chain->steps[overwritten].version + 1;
        step->holds += chain->steps[overwritten].holds;
    }
}

static ChainEnd add_step(Reader *reader, Message *message)
{
    Chain *chain = reader->chain;
    const Link *link = link_of(reader->call, message);
    if (!link)
        return CHAIN_IS_CLOSED;
    if (chain->count == CHAIN_STEPS_MAX)
        return CHAIN_IS_FULL;
    ChainStep *step = &chain->steps[chain->count];
    *step = (ChainStep){message,
                        link,
                        .existing = in_memory(link->out_view, link->slot),
                        .first_use = CHAIN_NONE,
                        .last_use = CHAIN_NONE,
                        .overwritten_by = CHAIN_NONE,
                        .holds = 1};
    uint8_t overwritten =
        step->existing ? CHAIN_NONE : find_writer(chain, chain->count, link->slot);
    if (!find_inputs(chain, step) ||
        (overwritten != CHAIN_NONE &&
         !is_whole(link->out_view, &chain->steps[overwritten].link->result)))
        return CHAIN_IS_CLOSED;
    if (!make_room(reader, step))
        return CHAIN_IS_FULL;
    if (link_is_reduction(link) && reader->buffer_count > REDUCED_BUFFERS_MAX)
        return CHAIN_IS_CLOSED;
    record_uses(chain, step, overwritten);
    chain->count++;
    return CHAIN_IS_OPEN;
}

/* A `free` of anything but a buffer might fail, or have an effect of its own. */
static ChainEnd add_free(Chain *chain, Message *message)
{
    const Slot *slot = message->uses[0].slot;
    uint8_t writer = slot->target ? CHAIN_NONE : find_writer(chain, chain->count, slot);
    if (writer == CHAIN_NONE)
        return slot_buffer(slot) ? CHAIN_IS_OPEN : CHAIN_IS_CLOSED;
    chain->steps[writer].free = message;
    chain->steps[writer].holds++;
    /* No kernel goes past a result that is never used. */
    return chain->steps[writer].first_use == CHAIN_NONE ? CHAIN_IS_CLOSED : CHAIN_IS_OPEN;
}

bool chain_is_temporary(const Chain *chain, size_t index, size_t last)
{
    const ChainStep *step = &chain->steps[index];
    if (step->overwritten_by != CHAIN_NONE)
        return step->overwritten_by <= last;
    /* Any other hold on the slot is that of a message outside the chain, which may read it. */
    return step->free && step->link->slot->object.refs == step->holds &&
           (step->last_use == CHAIN_NONE || step->last_use <= last);
}

static bool takes_more_steps(const Chain *chain)
{
    const ChainStep *last = chain->count ? &chain->steps[chain->count - 1] : NULL;
    return !last || !(last->existing || link_is_reduction(last->link));
}

/* Whether any further message could change how the first step is run. */
static bool is_settled(const Chain *chain)
{
    const ChainStep *first = &chain->steps[0];
    if (chain->count && first->first_use == CHAIN_NONE &&
        (chain->count > UNRELATED_STEPS_MAX || !takes_more_steps(chain)))
        return true;
    if (takes_more_steps(chain))
        return false;
    for (const ChainStep *step = first; step < first + chain->count - 1; step++)
        if (!step->free && step->overwritten_by == CHAIN_NONE)
            return false;
    return true;
}

static ChainEnd add_message(Reader *reader, Message *message)
{
    const Call *call = reader->call;
    if (message->envelope.is_request || message->refusal || !message->method ||
        (call->client->queue_count && ordering_depends_on_other_queue(message)))
        return CHAIN_IS_CLOSED;
    if (message->use_count == 1 && message->uses[0].role == ROLE_FREE)
        return add_free(reader->chain, message);
    return message->method == call->message->method && takes_more_steps(reader->chain)
               ? add_step(reader, message)
               : CHAIN_IS_CLOSED;
}

void chain_read(Chain *chain, const Call *call)
{
    Reader reader = {.chain = chain, .call = call};
    size_t seen = 0;
    chain->count = 0;
    chain->end = CHAIN_IS_OPEN;
    LIST_EACH (Message, message, call->message->queue->messages, link) {
        chain->last_sequence = message->sequence;
        chain->end = seen++ == MESSAGES_MAX ? CHAIN_IS_FULL : add_message(&reader, message);
        if (chain->end == CHAIN_IS_OPEN && is_settled(chain))
            chain->end = CHAIN_IS_CLOSED;
        if (chain->end != CHAIN_IS_OPEN)
            return;
    }
}
