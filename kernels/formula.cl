/* The start of every program that computes a formula; see daemon/ops/formula.h. */
#include "share.clh"

#if IS_SERIAL && defined(cl_khr_fp64)
#define BORROWS_F64 1
#else
#define BORROWS_F64 0
#endif

/* The casts that C does not have, or leaves undefined. */
#define TO_COMPLEX(t, re, im) ((STORED(t))((PART(t))(re), (PART(t))(im)))
#define SATURATE(t, from, x)                                                                       \
    ((STORED(t))((x) != (x)                         ? (STORED(t))0                                 \
                 : (x) >= (VALUE(from))HIGHEST(t) ? HIGHEST(t)                                     \
                 : (x) <= (VALUE(from))LOWEST(t)  ? LOWEST(t)                                      \
                                                  : (STORED(t))(x)))
