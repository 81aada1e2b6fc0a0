#include "daemon/ops/contraction.h"

#include <stdlib.h>

#include "daemon/ops/copy.h"

typedef uint64_t LabelSet;

#define ONLY(label) (UINT64_C(1) << (label))

/* An array whose axes have labels, all different, and more than one element each. */
typedef struct {
    Buffer *buffer;
    int64_t start;
    LabelSet set;
    uint32_t rank;
    Label labels[SHAPE_RANK_MAX];
    int64_t steps[SHAPE_RANK_MAX];
} Term;

/* An input may be copied and summed by itself, and each pair may need two copies and has a result.
 */
#define TEMPORARIES_MAX (5 * OP_INPUTS_MAX)

typedef struct {
    uint32_t commands_done;
    ProductProgress product;
    Buffer *temporaries[TEMPORARIES_MAX];
} ContractionProgress;

/* One run of the launch. Each run makes the same choices, so it finds the temporaries of earlier
 * runs in order, and skips the commands that they have enqueued. */
typedef struct {
    OpCall *call;
    const uint64_t *extents;
    ContractionProgress *progress;
    uint32_t commands, temporaries;
} Run;

static bool is_done_already(Run *run)
{
    return run->commands++ < run->progress->commands_done;
}

static int64_t step_along(const Term *term, Label label)
{
    for (uint32_t i = 0; term && i < term->rank; i++)
        if (term->labels[i] == label)
            return term->steps[i];
    return 0;
}

static Term term_of(Buffer *buffer, const Label *labels)
{
    Term term = {.buffer = buffer, .start = (int64_t)buffer_first(buffer)};
    for (uint32_t axis = 0; axis < buffer->layout.shape.rank; axis++) {
        if (buffer->layout.shape.extents[axis] == 1)
            continue;
        uint32_t i = 0;
        while (i < term.rank && term.labels[i] != labels[axis])
            i++;
        term.rank += i == term.rank;
        term.labels[i] = labels[axis];
        term.steps[i] += buffer_stride(buffer, axis);
        term.set |= ONLY(labels[axis]);
    }
    return term;
}

/* Gives `to` those labels of `from` that are wanted and that it lacks, in their order. */
static void append_labels(Term *to, const Term *from, LabelSet wanted)
{
    for (uint32_t i = 0; i < from->rank; i++) {
        if (wanted & ~to->set & ONLY(from->labels[i])) {
            to->labels[to->rank++] = from->labels[i];
            to->set |= ONLY(from->labels[i]);
        }
    }
}

static double count_elements(const Run *run, LabelSet set)
{
    double count = 1;
    for (; set; set &= set - 1)
        count *= (double)run->extents[__builtin_ctzll(set)];
    return count;
}

/* Gives a term that has only its labels a contiguous buffer. */
static Step make_temporary(Run *run, Term *term)
{
    Shape shape = {.rank = term->rank};
    for (uint32_t i = 0; i < term->rank; i++)
        shape.extents[i] = run->extents[term->labels[i]];
    Buffer **buffer = &run->progress->temporaries[run->temporaries++];
    TRY(work_make_buffer(run->call->work, run->call->dtype, &shape, buffer));
    *term = term_of(*buffer, term->labels);
    return STEP_DONE;
}

static Step copy_term(Run *run, const Term *to, const Term *from)
{
    if (is_done_already(run))
        return STEP_DONE;
    const Shape *shape = &to->buffer->layout.shape;
    int64_t steps[SHAPE_RANK_MAX] = {0};
    for (uint32_t axis = 0, i = 0; axis < shape->rank; axis++)
        if (shape->extents[axis] != 1)
            steps[axis] = step_along(from, to->labels[i++]);
    Buffer window = buffer_window(from->buffer, from->start, shape, steps);
    TRY(copy_elements(run->call->work, to->buffer, &window));
    run->progress->commands_done++;
    return STEP_DONE;
}

/* The labels to sum over, outermost first as they lie in this term. */
static Term order_by_steps(const Term *term, LabelSet summed)
{
    Term order = {0};
    append_labels(&order, term, summed);
    Label *labels = order.labels;
    for (uint32_t i = 1; i < order.rank; i++) {
        Label label = labels[i];
        uint32_t j = i;
        for (; j && llabs(step_along(term, labels[j - 1])) < llabs(step_along(term, label)); j--)
            labels[j] = labels[j - 1];
        labels[j] = label;
    }
    return order;
}

/* A product sums along a single axis. If the labels of `depth` do not make one in this term, it is
 * replaced by a copy in which they do. */
static Step flatten_depth(Run *run, Term *term, const Term *depth)
{
    bool is_flat = true;
    for (uint32_t i = 1; i < depth->rank; i++)
        is_flat &= (uint64_t)step_along(term, depth->labels[i - 1]) ==
                   (uint64_t)step_along(term, depth->labels[i]) * run->extents[depth->labels[i]];
    if (is_flat)
        return STEP_DONE;
    Term copy = {0};
    append_labels(&copy, term, ~depth->set);
    append_labels(&copy, depth, depth->set);
    TRY(make_temporary(run, &copy));
    TRY(copy_term(run, &copy, term));
    *term = copy;
    return STEP_DONE;
}

static ProductAxis axis_of(const Run *run, Label label, const Term *c, const Term *a, const Term *b)
{
    return (ProductAxis){run->extents[label],
                         {step_along(c, label), step_along(a, label), step_along(b, label)}};
}

/* c = a * b, summed over the labels that c lacks, which a and b both have. b may be NULL. */
static Step multiply(Run *run, const Term *c, Term *a, Term *b)
{
    bool b_is_larger = b && count_elements(run, b->set) > count_elements(run, a->set);
    Term depth = order_by_steps(b_is_larger ? b : a, ~c->set);
    TRY(flatten_depth(run, a, &depth));
    if (b)
        TRY(flatten_depth(run, b, &depth));
    if (is_done_already(run))
        return STEP_DONE;

    Product product = {.buffers = {c->buffer, a->buffer, b ? b->buffer : NULL},
                       .starts = {c->start, a->start, b ? b->start : 0},
                       .depth = {.extent = 1},
                       .axis_count = c->rank};
    for (uint32_t i = 0; i < depth.rank; i++) {
        uint64_t outer = product.depth.extent;
        product.depth = axis_of(run, depth.labels[i], c, a, b);
        product.depth.extent *= outer;
    }
    for (uint32_t i = 0; i < c->rank; i++)
        product.axes[i] = axis_of(run, c->labels[i], c, a, b);
    TRY(product_enqueue(run->call, product, &run->progress->product));
    run->progress->commands_done++;
    return STEP_DONE;
}

/* The labels of the result, and of every term but these two. */
static LabelSet labels_elsewhere(const Term *terms, size_t count, size_t first, size_t second,
                                 const Term *result)
{
    LabelSet set = result->set;
    for (size_t i = 0; i < count; i++)
        set |= i == first || i == second ? 0 : terms[i].set;
    return set;
}

/* Sums each term over the labels that nothing else has. */
static Step sum_own_labels(Run *run, Term *terms, size_t count, const Term *result)
{
    for (size_t i = 0; i < count; i++) {
        Term sum = {0};
        append_labels(&sum, &terms[i], labels_elsewhere(terms, count, i, i, result));
        if (sum.set == terms[i].set)
            continue;
        TRY(make_temporary(run, &sum));
        TRY(multiply(run, &sum, &terms[i], NULL));
        terms[i] = sum;
    }
    return STEP_DONE;
}

/* Replaces two terms by their product, and so frees the last place. It picks the pair that costs
 * least, where an element that is stored counts as many multiply-adds. */
static Step multiply_best_pair(Run *run, Term *terms, size_t count, const Term *result)
{
    const double storing_cost = 32;
    size_t first = 0, second = 0;
    LabelSet kept = 0;
    double least = 0;
    for (size_t i = 0; i < count; i++) {
        for (size_t j = i + 1; j < count; j++) {
            LabelSet both = terms[i].set | terms[j].set;
            LabelSet set = both & labels_elsewhere(terms, count, i, j, result);
            double cost = count_elements(run, both) + storing_cost * count_elements(run, set);
            if (__builtin_popcountll(set) <= SHAPE_RANK_MAX && (!second || cost < least)) {
                first = i;
                second = j;
                kept = set;
                least = cost;
            }
        }
    }
    if (!second)
        return op_fail(run->call, ERROR_TOO_LARGE,
                       "the product of any two inputs has more than %d axes; merge some axes",
                       SHAPE_RANK_MAX);
    Term product = {0};
    append_labels(&product, &terms[first], kept & terms[second].set);
    append_labels(&product, &terms[first], kept);
    append_labels(&product, &terms[second], kept);
    TRY(make_temporary(run, &product));
    TRY(multiply(run, &product, &terms[first], &terms[second]));
    terms[first] = product;
    terms[second] = terms[count - 1];
    return STEP_DONE;
}

Shape contraction_shape(const Contraction *contraction)
{
    Shape shape = {.rank = contraction->result_rank};
    for (uint32_t i = 0; i < shape.rank; i++)
        shape.extents[i] = contraction->extents[contraction->result[i]];
    return shape;
}

Step contraction_run(OpCall *call, const Contraction *contraction)
{
    Run run = {call, contraction->extents, OP_PROGRESS(call, ContractionProgress), 0, 0};
    Term result = term_of(call->out, contraction->result), terms[OP_INPUTS_MAX];
    size_t count = 0;
    do {
        Buffer *input = call->in[count].buffer;
        /* Every sum is then empty, and a new buffer holds zeros. */
        if (input->layout.count == 0) {
            Term zero = {0};
            TRY(make_temporary(&run, &zero));
            return copy_term(&run, &result, &zero);
        }
        terms[count] = term_of(input, contraction->inputs[count]);
    } while (++count < call->input_count);

    if (count == 1)
        return terms[0].set == result.set ? copy_term(&run, &result, &terms[0])
                                          : multiply(&run, &result, &terms[0], NULL);
    TRY(sum_own_labels(&run, terms, count, &result));
    for (; count > 2; count--)
        TRY(multiply_best_pair(&run, terms, count, &result));
    return multiply(&run, &result, &terms[0], &terms[1]);
}
