/* The public numbers of the dtypes are those of proto/, so a cast converts them. */
#include "proto/dtype.h"
#include "client/c/include/clmux.h"

#define SAME(name) ((int)CLMUX_##name == (int)DTYPE_##name)
_Static_assert(SAME(U8) && SAME(I8) && SAME(U16) && SAME(I16) && SAME(U32) && SAME(I32) &&
                   SAME(U64) && SAME(I64) && SAME(F16) && SAME(F32) && SAME(F64) && SAME(C64) &&
                   SAME(C128) && SAME(BOOL),
               "released numbers cannot change");

size_t clmux_dtype_size(clmux_dtype dtype)
{
    return (unsigned)dtype < DTYPE_COUNT ? dtype_size((Dtype)dtype) : 0;
}

const char *clmux_dtype_name(clmux_dtype dtype)
{
    return (unsigned)dtype < DTYPE_COUNT ? dtype_name((Dtype)dtype) : NULL;
}

bool clmux_dtype_parse(const char *name, clmux_dtype *dtype)
{
    Dtype parsed;
    if (!name || !dtype || !dtype_parse(text_of(name), &parsed))
        return false;
    *dtype = (clmux_dtype)parsed;
    return true;
}
