/* The elementwise functions for one dtype, ELEMENT. A program has this text once for each dtype that
 * it computes in, so NAME in elementwise.def is NAME_f32 and so on, which OWN(NAME) spells here.
 * A function takes and gives the VALUE type, and the formula rounds an f16 afterwards. */
#define Value VALUE(ELEMENT)
#define Real PART(ELEMENT)

/* A driver may define a name such as `exp` as a macro, so each of these pastes it at once. */
#define OWN(name) PASTE(name##_, ELEMENT)
#define UNARY(name, value) INLINE Value PASTE(name##_, ELEMENT)(Value x) { return value; }
#define BINARY(name, value) INLINE Value PASTE(name##_, ELEMENT)(Value a, Value b) { return value; }
#define PROPERTY(type, name, value) INLINE type PASTE(name##_, ELEMENT)(Value x) { return value; }
#define RELATION(name, value) INLINE uchar PASTE(name##_, ELEMENT)(Value a, Value b) { return value; }

#if IS_COMPLEX(ELEMENT)
#include "elementwise_complex.clh"
#else
#include "elementwise_real.clh"
#endif

UNARY(positive, x)
UNARY(square, OWN(mul)(x, x))
RELATION(ne, !OWN(eq)(a, b))
PROPERTY(uchar, logical_not, OWN(eq)(x, (Value)0))
RELATION(logical_and, !OWN(logical_not)(a) & !OWN(logical_not)(b))
RELATION(logical_or, !OWN(logical_not)(a) | !OWN(logical_not)(b))
RELATION(logical_xor, OWN(logical_not)(a) != OWN(logical_not)(b))

INLINE Value OWN(axpy)(Value a, Value x, Value y)
{
    return OWN(add)(OWN(mul)(a, x), y);
}

INLINE Value OWN(where)(uchar condition, Value a, Value b)
{
    return condition ? a : b;
}

#undef Value
#undef Real
#undef OWN
#undef UNARY
#undef BINARY
#undef PROPERTY
#undef RELATION
