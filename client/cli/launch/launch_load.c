/* Turns the words of a bound launch into arguments, and works out the sizes that were left out. */
#include <inttypes.h>

#include "client/cli/formats/literal.h"
#include "client/cli/launch/launch.h"
#include "proto/checked.h"

static ExitCode load_buffer(Slot *slot, clmux_connection *connection)
{
    Dtype implied = slot->dtype == DTYPE_UNKNOWN ? DTYPE_U8 : slot->dtype;
    CLI_TRY(array_load(connection, slot->word, implied, &slot->array));
    Dtype dtype = array_dtype(&slot->array);
    if (slot->dtype != DTYPE_UNKNOWN && dtype_component(dtype) != slot->dtype)
        return cli_error(CLI_BAD_FILE,
                         "%s holds %s, but %s %s takes %s; convert it with `clmux op cast %s "
                         "dtype=%s -o FILE`",
                         slot->word, dtype_name(dtype), slot->type, slot->name,
                         dtype_name(slot->dtype), slot->word, dtype_name(slot->dtype));
    /* The daemon would refuse this too, but only after the work-items had been counted wrongly. */
    Shape shape = array_shape(&slot->array);
    if (slot->width == 3 && shape.rank && shape.extents[shape.rank - 1] == 3)
        return cli_error(CLI_BAD_FILE,
                         "%s has the shape %s, but each element of %s %s takes the room of 4 "
                         "numbers; pad the rows to 4, or use a pointer to scalars and vload3",
                         slot->word, shape_describe(&shape).chars, slot->type, slot->name);
    return CLI_OK;
}

static ExitCode load_local(const Slot *slot, clmux_arg *arg)
{
    Shape bytes;
    if (!literal_shape(slot->word, &bytes) || bytes.rank != 1)
        return cli_error(CLI_USAGE, "local %s %s takes a number of bytes, not \"%s\"", slot->type,
                         slot->name, slot->word);
    *arg = clmux_arg_local(bytes.extents[0]);
    return CLI_OK;
}

static ExitCode load_value(Slot *slot, clmux_arg *arg)
{
    if (slot->dtype == DTYPE_UNKNOWN) {
        CLI_TRY(input_file_open(&slot->bytes, slot->word));
        *arg = clmux_arg_bytes(slot->bytes.contents.chars, slot->bytes.contents.length);
        return CLI_OK;
    }
    if (literal_count(slot->word) != slot->width || slot->width > VECTOR_WIDTH_MAX)
        return cli_error(CLI_USAGE, "%s %s takes %" PRIu64 " %s, not \"%s\"", slot->type,
                         slot->name, slot->width,
                         slot->width == 1 ? "number" : "numbers with commas between", slot->word);
    Error error;
    if (!literal_store(slot->word, slot->dtype, slot->numbers, &error))
        return cli_error(CLI_USAGE, "%s %s %s", slot->type, slot->name, error.message);
    *arg = clmux_arg_bytes(slot->numbers, min_u64(slot->size, sizeof slot->numbers));
    return CLI_OK;
}

/* The buffer's length, counted in the type that the parameter points to, such as float4. */
static uint64_t item_count(const Slot *slot)
{
    uint64_t count = clmux_buffer_count(slot->array.buffer);
    return slot->size ? count * dtype_size(array_dtype(&slot->array)) / slot->size : count;
}

/* Nothing checks a kernel's indexing, so a size is only inferred where every buffer agrees. */
static ExitCode infer_size(const Launch *launch, Shape *global)
{
    const Slot *first = NULL;
    for (const Slot *slot = launch->slots; slot < launch->slots + launch->count; slot++) {
        if (!slot->array.buffer)
            continue;
        first = first ? first : slot;
        if (item_count(slot) != item_count(first))
            return cli_error(CLI_USAGE,
                             "%s has %" PRIu64 " elements but %s has %" PRIu64
                             "; if that is meant, give the number of work-items with --global",
                             first->name, item_count(first), slot->name, item_count(slot));
        uint64_t bytes =
            clmux_buffer_count(slot->array.buffer) * dtype_size(array_dtype(&slot->array));
        if (!slot->size || bytes % slot->size)
            return cli_error(CLI_USAGE,
                             "%s is no whole number of what %s points to; give the number of "
                             "work-items with --global",
                             slot->word, slot->type);
    }
    if (!first)
        return cli_error(CLI_USAGE, "give the number of work-items with --global");
    *global = shape_flat(item_count(first));
    return CLI_OK;
}

static ExitCode parse_sizes(const char *word, const char *option, Shape *sizes)
{
    *sizes = (Shape){0};
    if (word && (!literal_shape(word, sizes) || sizes->rank > 3))
        return cli_error(CLI_USAGE, "--%s takes 1 to 3 sizes, such as 640x480, not \"%s\"", option,
                         word);
    return CLI_OK;
}

/* The shape of an output that has no argument. It gets an element for each work-item. If an input
 * has that many too, the output takes its shape, and its dtype if both point to the same type. */
static Shape infer_shape(const Launch *launch, const Slot *output, uint64_t items, Dtype *dtype)
{
    uint64_t parts = output->size / dtype_size(*dtype);
    for (const Slot *slot = launch->slots; slot < launch->slots + launch->count; slot++) {
        if (!slot->word || !slot->array.buffer || item_count(slot) != items)
            continue;
        Dtype theirs = array_dtype(&slot->array);
        uint64_t count = clmux_buffer_count(slot->array.buffer);
        bool is_twin = slot->dtype == output->dtype && slot->size == output->size;
        if (is_twin || (parts == 1 && count == items)) {
            *dtype = is_twin ? theirs : *dtype;
            return array_shape(&slot->array);
        }
    }
    return (Shape){.rank = parts == 1 ? 1 : 2, .extents = {items, parts}};
}

static ExitCode create_output(const Launch *launch, Slot *slot, const Shape *global,
                              clmux_connection *connection)
{
    uint64_t items;
    if (!slot->size || !shape_count(global, &items))
        return cli_error(CLI_USAGE, "give the size of %s, as in %s=zeros:f32:1024", slot->name,
                         slot->name);
    Dtype dtype = slot->dtype == DTYPE_UNKNOWN ? DTYPE_U8 : slot->dtype;
    Shape shape = infer_shape(launch, slot, items, &dtype);
    return cli_check(connection, clmux_buffer_create(connection, (clmux_dtype)dtype, shape.rank,
                                                     shape.extents, NULL, &slot->array.buffer));
}

static ExitCode load_words(Launch *launch, clmux_connection *connection)
{
    /* A mistyped number is reported before any large file is moved. */
    for (size_t i = 0; i < launch->count; i++) {
        Slot *slot = &launch->slots[i];
        if (slot->kind != SLOT_BUFFER)
            CLI_TRY(slot->kind == SLOT_LOCAL ? load_local(slot, &launch->args[i])
                                             : load_value(slot, &launch->args[i]));
    }
    for (Slot *slot = launch->slots; slot < launch->slots + launch->count; slot++)
        if (slot->kind == SLOT_BUFFER && slot->word)
            CLI_TRY(load_buffer(slot, connection));
    return CLI_OK;
}

ExitCode launch_load(Launch *launch, const Invocation *invocation, clmux_connection *connection)
{
    Shape global, local;
    CLI_TRY(parse_sizes(invocation->options[OPTION_GLOBAL], "global", &global));
    CLI_TRY(parse_sizes(invocation->options[OPTION_LOCAL], "local", &local));
    if (local.rank && local.rank != max_u64(global.rank, 1))
        return cli_error(CLI_USAGE, "--local and --global must have as many sizes as each other");
    CLI_TRY(load_words(launch, connection));
    if (global.rank == 0)
        CLI_TRY(infer_size(launch, &global));

    for (size_t i = 0; i < launch->count; i++) {
        Slot *slot = &launch->slots[i];
        if (!slot->word)
            CLI_TRY(create_output(launch, slot, &global, connection));
        if (slot->kind == SLOT_BUFFER)
            launch->args[i] = clmux_arg_buffer(slot->array.buffer);
    }
    launch->range.rank = global.rank;
    memcpy(launch->range.global, global.extents, sizeof launch->range.global);
    memcpy(launch->range.local, local.extents, sizeof launch->range.local);
    return CLI_OK;
}
