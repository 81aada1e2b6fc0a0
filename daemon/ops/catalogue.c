#include "daemon/ops/catalogue.h"

#include "daemon/ops/params.h"
#include "daemon/ops/promotion.h"

static const OpFamily *const families[] = {
#define X(family) &family##_family,
    OP_FAMILIES(X)
#undef X
};

/* An open-addressed table of every name and alias, which is filled at the first search. */
#define NAME_SLOTS 1024

typedef struct {
    Text name;
    const Op *op;
} NameSlot;

static NameSlot *slot_for(Text name)
{
    static NameSlot slots[NAME_SLOTS];
    size_t at = text_hash(name) % NAME_SLOTS;
    while (slots[at].op && !text_equal(slots[at].name, name))
        at = (at + 1) % NAME_SLOTS;
    return &slots[at];
}

/* Takes the next word off the front of the list. False at its end. */
static bool next_alias(const char **list, Text *alias)
{
    if (!*list || !**list)
        return false;
    *alias = (Text){*list, strcspn(*list, " ")};
    *list += alias->length + ((*list)[alias->length] == ' ');
    return true;
}

static void index_names(const Op *op)
{
    Text name = text_of(op->name);
    const char *aliases = op->aliases;
    do
        *slot_for(name) = (NameSlot){name, op};
    while (next_alias(&aliases, &name));
}

const Op *catalogue_find(Text name)
{
    static bool is_indexed;
    for (size_t i = 0; !is_indexed && i < COUNT_OF(families); i++)
        for (size_t j = 0; j < families[i]->count; j++)
            index_names(&families[i]->ops[j]);
    is_indexed = true;
    return slot_for(name)->op;
}

/* Clients that do not ask for promotion may never have heard of bool. */
static void write_dtypes(DtypeSet set, bool promotes, Writer *writer)
{
    set &= promotes ? DTYPES_ANY : DTYPES_ALL;
    writer_array(writer, (size_t)__builtin_popcount(set));
    for (Dtype dtype = 0; dtype < DTYPE_COUNT; dtype++)
        if (dtypes_have(set, dtype))
            writer_string(writer, dtype_name(dtype));
}

static void write_operands(const Op *op, bool promotes, Writer *writer)
{
    size_t count = op_operand_count(op);
    writer_array(writer, count);
    for (const OperandSpec *operand = op->operands; operand < op->operands + count; operand++) {
        MapWriter map = map_begin(writer);
        writer_string(map_key(&map, "name"), operand->name);
        writer_bool(map_key(&map, "scalar"), operand->may_be_scalar);
        if (operand->dtypes)
            write_dtypes(operand->dtypes, promotes, map_key(&map, "dtypes"));
    }
}

static void write_results(const Op *op, Dtype (*rule)(Dtype), bool promotes, Writer *writer)
{
    MapWriter map = map_begin(writer);
    for (Dtype common = 0; common < (promotes ? DTYPE_COUNT : DTYPE_BOOL); common++) {
        Dtype dtype = promotes ? promotion_widen(op, common) : common;
        if (dtypes_have(op->dtypes, dtype))
            writer_string(map_key(&map, dtype_name(common)),
                          dtype_name(promotion_result(rule, dtype, promotes)));
    }
}

static void write_outputs(const Op *op, bool promotes, Writer *writer)
{
    size_t count = op_more_result_count(op);
    writer_array(writer, count);
    for (const OutputSpec *output = op->outputs; output < op->outputs + count; output++) {
        MapWriter map = map_begin(writer);
        writer_string(map_key(&map, "name"), output->name);
        write_results(op, output->result, promotes, map_key(&map, "results"));
    }
}

static void write_aliases(const Op *op, Writer *writer)
{
    Text alias;
    size_t count = 0;
    for (const char *list = op->aliases; next_alias(&list, &alias);)
        count++;
    writer_array(writer, count);
    for (const char *list = op->aliases; next_alias(&list, &alias);)
        writer_text(writer, alias);
}

static void write_op(const Op *op, bool promotes, Writer *writer)
{
    MapWriter map = map_begin(writer);
    writer_string(map_key(&map, "name"), op->name);
    write_aliases(op, map_key(&map, "aliases"));
    write_operands(op, promotes, map_key(&map, "in"));
    writer_bool(map_key(&map, "variadic"), op->is_variadic);
    write_dtypes(op->dtypes, promotes, map_key(&map, "dtypes"));
    write_results(op, op->result, promotes, map_key(&map, "results"));
    write_outputs(op, promotes, map_key(&map, "outputs"));
    params_write(op, map_key(&map, "params"));
    writer_string(map_key(&map, "shape"), op->shape->description);
    writer_bool(map_key(&map, "elementwise"), op_is_elementwise(op));
    writer_bool(map_key(&map, "waits"), op->shape->measure && !op->shape->only_checks);
    writer_bool(map_key(&map, "updates"), op->updates);
}

static void write_ops(bool promotes, Writer *writer)
{
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(families); i++)
        count += families[i]->count;
    writer_array(writer, count);
    for (size_t i = 0; i < COUNT_OF(families); i++)
        for (size_t j = 0; j < families[i]->count; j++)
            write_op(&families[i]->ops[j], promotes, writer);
}

void catalogue_write(Writer *writer, bool promotes)
{
    if (!promotes) {
        write_ops(false, writer);
        return;
    }
    MapWriter map = map_begin(writer);
    write_ops(true, map_key(&map, "ops"));
    promotion_write(&map);
}
