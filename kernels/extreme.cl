/* min, max, argmin and argmax. Built with -DT=the unsigned dtype of the elements' size.
 *
 * An element's bits become a key, and the first of the largest keys wins. So one program serves
 * every dtype of a size, and a device that flushes subnormal numbers still tells them apart. */
#include "lines.clh"
#include "vector.clh"

enum {
    WANTS_LEAST = 1,
    WANTS_INDEX = 2,
    HAS_SIGN = 4,
    IS_FLOATING = 8,
};

typedef STORED(T) Key;
typedef VECTOR(STORED(T)) Keys;

#define ONES HIGHEST(T)
#define SIGN_BIT ((Key)(ONES / 2 + 1))
#define INFINITY_BITS                                                                              \
    ((Key)(BYTES(T) == 2 ? 0x7c00UL : BYTES(T) == 4 ? 0x7f800000UL : 0x7ffUL << 52))

typedef struct {
    ulong at;
    Key key;
} Fold;

typedef struct {
    global const Key *elements;
    Key bias, flip;
    Key negative_above, nan_above; /* ONES for integers, so that neither applies */
    uint mode;
} Inputs;

INLINE Inputs inputs_of(global const Key *a, global const Key *unused, uint mode)
{
    Inputs in = {a,
                 mode & HAS_SIGN ? SIGN_BIT : 0,
                 mode & WANTS_LEAST ? ONES : 0,
                 mode & IS_FLOATING ? ONES / 2 : ONES,
                 mode & IS_FLOATING ? INFINITY_BITS : ONES,
                 mode};
    return in;
}

/* Both zeros get one key, and every NaN gets the largest. */
#define KEY_OF(name, Type)                                                                         \
    INLINE Type name(Inputs in, Type bits)                                                         \
    {                                                                                              \
        Type magnitude = bits & (Key)(ONES / 2);                                                   \
        Type negative = SIGN_BIT - magnitude;                                                      \
        Type other = bits ^ in.bias;                                                               \
        Type key = (bits > in.negative_above ? negative : other) ^ in.flip;                        \
        return magnitude > in.nan_above ? (Type)ONES : key;                                        \
    }
KEY_OF(key_of, Key)
KEY_OF(keys_of, Keys)

INLINE Fold fold_none(void)
{
    Fold fold = {ULONG_MAX, 0};
    return fold;
}

INLINE Fold fold_merge(Fold a, Fold b)
{
    bool b_wins = (b.key > a.key) | ((b.key == a.key) & (b.at < a.at));
    Fold fold = {b_wins ? b.at : a.at, b_wins ? b.key : a.key};
    return fold;
}

INLINE Fold fold_one(Fold fold, Inputs in, ulong at)
{
    Fold one = {at, key_of(in, in.elements[at])};
    return fold_merge(fold, one);
}

INLINE Fold fold_four(Fold fold, Inputs in, ulong at, ulong stride)
{
    fold = fold_one(fold_one(fold, in, at), in, at + stride);
    return fold_one(fold_one(fold, in, at + 2 * stride), in, at + 3 * stride);
}

INLINE Keys keys_at(Inputs in, ulong at)
{
    return keys_of(in, VECTOR_LOAD(STORED(T), in.elements + at));
}

/* Finds the winning block first, and only then the element in it. */
INLINE Fold fold_blocks(Inputs in, ulong at, ulong count, uint stride)
{
    Fold best = fold_none();
    for (; count; count--, at += 4 * stride) {
        Keys keys = max(max(keys_at(in, at), keys_at(in, at + stride)),
                        max(keys_at(in, at + 2 * stride), keys_at(in, at + 3 * stride)));
        PASTE(STORED(T), 2) pair = VECTOR_HALVE(max, keys);
        Fold block = {at, max(pair.x, pair.y)};
        best = fold_merge(best, block);
    }
    Fold fold = fold_none();
    for (uint k = 0; k < WIDTH; k++)
        fold = fold_four(fold, in, best.at + k, stride);
    return fold;
}

INLINE void fold_store(global uchar *out, ulong line, Fold fold, Inputs in, Split split)
{
    if (in.mode & WANTS_INDEX)
        ((global ulong *)out)[line] = fold.at / split.inner % split.length;
    else
        ((global Key *)out)[line] = in.elements[fold.at];
}

#include "reduce.clh"
