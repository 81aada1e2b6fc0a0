/* sum, mean and dot. Built with -DT=dtype and -DS=dtype to add in. */
#include "lines.clh"
#include "total.clh"
#include "vector.clh"

enum {
    SUM,
    MEAN,
    DOT,
};

typedef Total Fold;
typedef VECTOR(PART(S)) Terms;

typedef struct {
    global const STORED(T) *a, *b;
    uint mode;
} Inputs;

INLINE Inputs inputs_of(global const STORED(T) *a, global const STORED(T) *b, uint mode)
{
    Inputs in = {a, b, mode};
    return in;
}

INLINE Terms terms_at(global const STORED(T) *elements, ulong at)
{
#if IS_HALF(T)
    VECTOR(ushort) bits = VECTOR_LOAD(ushort, elements + at);
    return VECTOR(vload_half)(0, (const half *)&bits);
#else
    return PASTE(convert_, VECTOR(PART(S)))(VECTOR_LOAD(PART(T), elements + at));
#endif
}

#if IS_COMPLEX(T)
#define PRODUCT(name, Type)                                                                        \
    INLINE Type name(Type a, Type b)                                                               \
    {                                                                                              \
        Type product = a;                                                                          \
        product.even = a.even * b.even - a.odd * b.odd;                                            \
        product.odd = a.even * b.odd + a.odd * b.even;                                             \
        return product;                                                                            \
    }
PRODUCT(term_product, Term)
PRODUCT(terms_product, Terms)
#else
#define term_product(a, b) ((a) * (b))
#define terms_product(a, b) ((a) * (b))
#endif

/* The loads come first, so that all of them are in flight at once. */
#define SUM_OF_FOUR(name, Type, load, product)                                                     \
    INLINE Type name(Inputs in, ulong at, ulong stride)                                            \
    {                                                                                              \
        Type w = load(in.a, at), x = load(in.a, at + stride);                                      \
        Type y = load(in.a, at + 2 * stride), z = load(in.a, at + 3 * stride);                     \
        if (in.mode == DOT) {                                                                      \
            w = product(w, load(in.b, at));                                                        \
            x = product(x, load(in.b, at + stride));                                               \
            y = product(y, load(in.b, at + 2 * stride));                                           \
            z = product(z, load(in.b, at + 3 * stride));                                           \
        }                                                                                          \
        return (w + x) + (y + z);                                                                  \
    }
SUM_OF_FOUR(four_terms, Term, term_at, term_product)
SUM_OF_FOUR(four_vectors, Terms, terms_at, terms_product)

#define fold_none total_zero
#define fold_merge total_merge

INLINE Fold fold_one(Fold fold, Inputs in, ulong at)
{
    Term term = term_at(in.a, at);
    return total_add(fold, in.mode == DOT ? term_product(term, term_at(in.b, at)) : term);
}

INLINE Fold fold_four(Fold fold, Inputs in, ulong at, ulong stride)
{
    return total_tidy(total_add(fold, four_terms(in, at, stride)));
}

#define PLUS(a, b) ((a) + (b))

/* A block is added pairwise, which is cheap and loses little. Only its sum is compensated. */
INLINE Fold fold_blocks(Inputs in, ulong at, ulong count, uint stride)
{
    Fold fold = fold_none();
    for (; count; count--, at += 4 * stride) {
        Terms terms = four_vectors(in, at, stride);
        PASTE(PART(S), 2) pair = VECTOR_HALVE(PLUS, terms);
#if IS_COMPLEX(T)
        fold = total_tidy(total_add(fold, pair));
#else
        fold = total_tidy(total_add(fold, pair.x + pair.y));
#endif
    }
    return fold;
}

#if IS_INTEGER(S)
INLINE void fold_store(global uchar *out, ulong line, Fold fold, Inputs in, Split split)
{
    if (in.mode == DOT)
        STORE(T, (global STORED(T) *)out, line, fold.high);
    else
        STORE(S, (global STORED(S) *)out, line, fold.high);
}
#else
/* Corrects the quotient by its remainder, so that the mean of equal values is that value. */
INLINE Term mean_of(Total total, ulong count)
{
    PART(S) divisor = count, divisor_low = (long)(count - (ulong)divisor);
    Term quotient = total.high / divisor;
    Term rest = fma(-quotient, (Term)divisor, total.high) + total.low - quotient * divisor_low;
    Total mean = {quotient, rest / divisor};
    return total_value(mean);
}

INLINE void fold_store(global uchar *out, ulong line, Fold fold, Inputs in, Split split)
{
    Term result = in.mode == MEAN ? mean_of(total_tidy(fold), split.length) : total_value(fold);
#if IS_INTEGER(T)
    STORE(S, (global STORED(S) *)out, line, result);
#else
    STORE(T, (global STORED(T) *)out, line, result);
#endif
}
#endif

#include "reduce.clh"
