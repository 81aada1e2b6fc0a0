#include "daemon/ops/chain_cut.h"

#include "daemon/ops/op_check.h"
#include "daemon/ops/sweep.h"

/* Below this many elements, computing a costly function again for each broadcast element is still
 * quicker than another launch. */
#define RECOMPUTED_ELEMENTS_MAX 4096

/* The elements that a kernel would go over, if this step were its last. */
static const Layout *swept_layout(const Chain *chain, size_t last)
{
    const ChainStep *step = &chain->steps[last];
    if (link_is_reduction(step->link))
        step = &chain->steps[step->sources[0]];
    return &step->link->result.layout;
}

/* Unfused, the earlier steps would have read their inputs before the last one wrote anything. */
static bool clobbers_input(const Chain *chain, size_t last)
{
    const ChainStep *writer = &chain->steps[last];
    for (const ChainStep *step = chain->steps; writer->existing && step <= writer; step++)
        for (size_t i = 0; i < step->link->input_count; i++)
            if (op_would_clobber(writer->link->op, step->buffers[i], writer->existing))
                return true;
    return false;
}

/* How many results the steps up to `last` would store as one kernel, or 0 if they should not be
 * one. Every step must lead to the last, so that unrelated work never multiplies the kernels, and
 * at least one temporary must be saved. */
static size_t count_results(const Chain *chain, size_t last)
{
    const Layout *swept = swept_layout(chain, last);
    size_t count = 1, most = link_is_reduction(chain->steps[last].link) ? 1 : SWEEP_RESULTS_MAX;
    for (size_t i = 0; i < last; i++) {
        const ChainStep *step = &chain->steps[i];
        const Layout *layout = &step->link->result.layout;
        if (step->first_use > last)
            return 0;
        if ((step->link->op->variant & FUNCTION_IS_COSTLY) && layout->count < swept->count &&
            swept->count > RECOMPUTED_ELEMENTS_MAX)
            return 0;
        if (!chain_is_temporary(chain, i, last) &&
            (++count > most || !shape_equal(&layout->shape, &swept->shape)))
            return 0;
    }
    return count <= last && !clobbers_input(chain, last) ? count : 0;
}

/* A reduction cannot store the results that the client keeps. Those go first, so that the steps
 * after the last of them can still feed it. */
static size_t farthest_cut(const Chain *chain)
{
    size_t last = chain->count - 1;
    if (!link_is_reduction(chain->steps[last].link))
        return last;
    for (size_t i = last; i--;)
        if (!chain_is_temporary(chain, i, last))
            return i;
    return last;
}

/* A full chain is a piece of a longer one. It is cut where the fewest values cross, and then after
 * the function that comes first in the catalogue. So a loop is cut at the same point of its body
 * each time, wherever the piece began. */
static size_t cut_full_chain(const Chain *chain)
{
    size_t best = 0, fewest = SIZE_MAX;
    for (size_t last = chain->count - 1; last && 2 * last >= chain->count; last--) {
        size_t count = count_results(chain, last);
        bool comes_first = chain->steps[last].link->op < chain->steps[best].link->op;
        if (count && (count < fewest || (count == fewest && comes_first))) {
            best = last;
            fewest = count;
        }
    }
    return best;
}

size_t chain_cut(const Chain *chain)
{
    if (chain->count < 2)
        return 0;
    size_t last = chain->end == CHAIN_IS_FULL ? cut_full_chain(chain) : 0;
    if (last)
        return last;
    last = farthest_cut(chain);
    while (last && !count_results(chain, last))
        last--;
    return last;
}
