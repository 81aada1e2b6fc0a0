/* A built-in operation: its entry in the catalogue, and one checked call of it.
 *
 * A family keeps its entries in kernels/FAMILY.def, beside its kernels. daemon/ops/FAMILY.c has
 * their shape rules and launches, and ends with
 *
 *     static const Op ops[] = {
 *     #include "kernels/FAMILY.def"
 *     };
 *     OP_FAMILY(FAMILY, ops);
 *
 * A call is checked first, from dtypes and shapes alone. Its inputs are then made contiguous and
 * cast to one dtype, and its launch is given a contiguous result, which is written back if need be.
 * An entry's `takes` lists what its launch can do without those copies.
 *
 * Like a handler, a launch runs again from the top after each wait. It keeps what it has made, such
 * as temporaries, in a struct of its own, which OP_PROGRESS() gives it. */
#pragma once

#include "daemon/clients/call.h"
#include "daemon/core/commands/command.h"
#include "proto/value.h"

#define OP_OPERANDS_MAX 4
#define OP_MORE_RESULTS_MAX 3
#define OP_INPUTS_MAX 16 /* of a variadic operation */
#define OP_PARAMS_MAX 8
#define OP_PROGRESS_BYTES 1024

typedef uint32_t DtypeSet;

#define DTYPES_OF(name) (1U << DTYPE_##name)
#define DTYPES_INTEGER (DTYPES_OF(F16) - 1)
#define DTYPES_FLOAT (DTYPES_OF(F16) | DTYPES_OF(F32) | DTYPES_OF(F64))
#define DTYPES_COMPLEX (DTYPES_OF(C64) | DTYPES_OF(C128))
#define DTYPES_REAL (DTYPES_INTEGER | DTYPES_FLOAT)
#define DTYPES_ALL (DTYPES_REAL | DTYPES_COMPLEX)
#define DTYPES_ANY (DTYPES_ALL | DTYPES_OF(BOOL))

static inline bool dtypes_have(DtypeSet set, Dtype dtype)
{
    return set >> dtype & 1;
}

typedef struct {
    const char *name;
    bool may_be_scalar;
    /* Not 0 for an operand with a dtype of its own, such as an index. As a scalar, it is a
     * truth value. */
    DtypeSet dtypes;
} OperandSpec;

typedef enum {
    PARAM_COUNT,
    PARAM_INTEGER,
    PARAM_REAL,
    PARAM_FLAG,
    /* The result's dtype, and without operands also the call's. */
    PARAM_DTYPE,
    PARAM_CHOICE,
    PARAM_TEXT,
    PARAM_LIST, /* the family reads value_as_list(given) */
} ParamKind;

typedef struct {
    const char *name;
    ParamKind kind;
    bool is_required;
    Value fallback;             /* nil if there is no default */
    const char *const *choices; /* ends with NULL */
} ParamSpec;

/* As in {"axis", PARAM_INTEGER, DEFAULT_INTEGER(-1)}. */
#define REQUIRED .is_required = true
#define OPTIONAL .is_required = false
#define DEFAULT_INTEGER(n)                                                                         \
    .fallback = {(n) < 0 ? MSGPACK_OBJECT_NEGATIVE_INTEGER : MSGPACK_OBJECT_POSITIVE_INTEGER,      \
                 {.i64 = (n)}}
#define DEFAULT_REAL(x) .fallback = {MSGPACK_OBJECT_FLOAT64, {.f64 = (x)}}
#define DEFAULT_FLAG(b) .fallback = {MSGPACK_OBJECT_BOOLEAN, {.boolean = (b)}}
#define DEFAULT_TEXT(s) .fallback = {MSGPACK_OBJECT_STR, {.str = {sizeof(s) - 1, (s)}}}
#define CHOICES(...) .choices = ((const char *const[]){__VA_ARGS__, NULL})

typedef struct OpCall OpCall;
typedef struct Formula Formula;

typedef struct {
    const char *description; /* for op.list */
    /* Checks what the entry cannot express, and sets result_shape. It sees only the inputs' shapes.
     */
    Step (*apply)(OpCall *call);
    /* Element i of the result needs only element i of an input of its size, so they may be one. */
    bool works_in_place;
    /* The launch itself copes with a result that overlaps the inputs in any way. It must, unless
     * it writes the result with one Command. */
    bool handles_overlap;
    /* For a shape that depends on the data. It runs once the inputs are ready and before the
     * results are made, and may launch and wait. */
    Step (*measure)(OpCall *call);
    /* `measure` may refuse the data but leaves the shape alone, so a client need not wait. */
    bool only_checks;
} ShapeRule;

enum {
    TAKES_STRIDES = 1,     /* its inputs may be strided */
    TAKES_STRIDED_OUT = 2, /* and so may its first result */
    TAKES_DTYPES = 4,      /* its inputs keep their own dtypes */
    /* It reads its only input through formula_add_input(), so it can be the end of a chain. */
    TAKES_FORMULA = 8,
    /* Its result may have any dtype, and any shape that the inputs broadcast to. */
    TAKES_ANY_OUT = 16,
    /* An input of u8 or bool has no say in the dtype, if there are others. */
    TAKES_MASKS = 32,
};

typedef struct {
    const char *name;
    Dtype (*result)(Dtype dtype); /* NULL for the same */
} OutputSpec;

typedef struct {
    const char *name;
    OperandSpec operands[OP_OPERANDS_MAX];
    bool is_variadic; /* its last operand may be repeated, up to OP_INPUTS_MAX in all */
    DtypeSet dtypes;
    /* With `promote`, a common dtype that is not among `dtypes` becomes widen(common), or else the
     * smallest of them that holds it. Those in `refuses` are an error instead. */
    Dtype (*widen)(Dtype common);
    DtypeSet refuses;
    /* NULL for the same. Without `promote`, bool becomes u8 unless the inputs are bool. */
    Dtype (*result)(Dtype dtype);
    OutputSpec outputs[OP_MORE_RESULTS_MAX]; /* after the first */
    const char *aliases;                     /* other names, with spaces between them */
    unsigned takes;
    bool updates; /* it changes an existing `out`, whose dtype and shape are those of the call */
    bool assigns; /* an existing `out` may have any dtype, even one that loses information */
    ParamSpec params[OP_PARAMS_MAX];
    const ShapeRule *shape;
    /* Writes every element of `out`, which is not empty. The inputs may be. */
    Step (*run)(OpCall *call);
    /* For the family's own use. */
    const char *kernel;
    int variant;
} Op;

typedef struct {
    const Op *ops;
    size_t count;
} OpFamily;

#define OP_FAMILY(family, entries) const OpFamily family##_family = {entries, COUNT_OF(entries)}

typedef struct {
    Buffer *buffer;     /* NULL for a scalar */
    const Value *given; /* of a scalar */
    Dtype dtype;
    char scalar[DTYPE_SIZE_MAX];
    bool is_weak; /* a scalar without a dtype of its own */
    Buffer *copy; /* that is being made, to take the place of `buffer` */
} Operand;

typedef struct {
    Dtype dtype;
    Shape shape; /* that of the first result, unless the rule sets `has_shape` */
    bool has_shape, is_wanted;
    Buffer *buffer; /* NULL unless it is wanted */
} MoreResult;

typedef struct {
    const Value *given; /* or the default. NULL if there is neither; the rest is then zero */
    union {
        Text text;
        uint64_t count;
        int64_t integer;
        double real;
        bool flag;
        Dtype dtype;
        unsigned choice;
    };
} Param;

struct OpCall {
    const Call *message; /* in which to look ids up */
    Work *work;
    const Op *op;
    bool promotes; /* as NumPy 2 does; otherwise the inputs must have one dtype */
    /* Set if the input of an operation that TAKES_FORMULA is still to be computed. */
    const Formula *chain;
    size_t input_count;
    Operand in[OP_INPUTS_MAX];
    Param params[OP_PARAMS_MAX];
    Dtype dtype; /* that the operands share */

    Dtype result_dtype; /* from the entry, though a rule may change it */
    Shape result_shape;
    /* Overlaps no input, except as the shape rule allows. */
    Buffer *out;
    MoreResult more[OP_MORE_RESULTS_MAX];

    _Alignas(max_align_t) char progress[OP_PROGRESS_BYTES];
};

/* The launch's own struct for this call, which starts as zeros. */
#define OP_PROGRESS(call, Type) PROGRESS_AS(Type, (call)->progress)

#define op_fail(call, ...) work_fail((call)->work, __VA_ARGS__)
/* Names the subject of a predicate that was written to op_error(). */
#define op_blame(call, ...) (error_prepend(op_error(call), __VA_ARGS__), STEP_FAILED)

static inline Error *op_error(const OpCall *call)
{
    return &call->work->task.error;
}

/* A parameter that the entry does not declare is absent. */
const Param *op_param(const OpCall *call, const char *name);
/* As in "f16 f32 f64". */
Phrase dtypes_describe(DtypeSet set);
size_t op_operand_count(const Op *op);
size_t op_more_result_count(const Op *op);
/* The entry's description of input `index`. */
const OperandSpec *op_operand(const Op *op, size_t index);
/* For an entry's `result`. The last makes integers and bool f64, and leaves other dtypes alone. */
Dtype always_bool(Dtype dtype);
Dtype always_i64(Dtype dtype);
Dtype inexact_dtype(Dtype dtype);

/* These fail with `unsupported` if the device cannot compute in this dtype. */
Step work_check_precision(Work *work, Dtype dtype);
Step op_check_precision(const OpCall *call, Dtype dtype);
