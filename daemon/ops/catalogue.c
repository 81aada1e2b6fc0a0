#include "daemon/ops/catalogue.h"

#include "daemon/ops/params.h"

static const OpFamily *const families[] = {
#define X(family) &family##_family,
    OP_FAMILIES(X)
#undef X
};

const Op *family_find(const OpFamily *family, Text name)
{
    for (const Op *op = family->ops; name.length && op < family->ops + family->count; op++)
        if (op->name[0] == name.chars[0] && text_is(name, op->name))
            return op;
    return NULL;
}

const Op *catalogue_find(Text name)
{
    const Op *op = NULL;
    for (size_t i = 0; !op && i < COUNT_OF(families); i++)
        op = family_find(families[i], name);
    return op;
}

static void write_dtypes(DtypeSet set, Writer *writer)
{
    writer_array(writer, (size_t)__builtin_popcount(set));
    for (Dtype dtype = 0; dtype < DTYPE_COUNT; dtype++)
        if (dtypes_have(set, dtype))
            writer_string(writer, dtype_name(dtype));
}

static void write_operands(const Op *op, Writer *writer)
{
    size_t count = op_operand_count(op);
    writer_array(writer, count);
    for (const OperandSpec *operand = op->operands; operand < op->operands + count; operand++) {
        MapWriter map = map_begin(writer);
        writer_string(map_key(&map, "name"), operand->name);
        writer_bool(map_key(&map, "scalar"), operand->may_be_scalar);
        if (operand->dtypes)
            write_dtypes(operand->dtypes, map_key(&map, "dtypes"));
    }
}

static void write_results(const Op *op, Writer *writer)
{
    MapWriter map = map_begin(writer);
    for (Dtype dtype = 0; dtype < DTYPE_COUNT; dtype++)
        if (dtypes_have(op->dtypes, dtype))
            writer_string(map_key(&map, dtype_name(dtype)),
                          dtype_name(op->result ? op->result(dtype) : dtype));
}

static void write_op(const Op *op, Writer *writer)
{
    MapWriter map = map_begin(writer);
    writer_string(map_key(&map, "name"), op->name);
    write_operands(op, map_key(&map, "in"));
    writer_bool(map_key(&map, "variadic"), op->is_variadic);
    write_dtypes(op->dtypes, map_key(&map, "dtypes"));
    write_results(op, map_key(&map, "results"));
    params_write(op, map_key(&map, "params"));
    writer_string(map_key(&map, "shape"), op->shape->description);
}

void catalogue_write(Writer *writer)
{
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(families); i++)
        count += families[i]->count;
    writer_array(writer, count);
    for (size_t i = 0; i < COUNT_OF(families); i++)
        for (size_t j = 0; j < families[i]->count; j++)
            write_op(&families[i]->ops[j], writer);
}
