/* Products on a CPU, where each group is one item that works on vectors. `dots` is for the shapes
 * that product_dots.cl describes, and `tiles` for whole matrices. */
#include "product.clh"

/* Twelve of these must fit into the registers, with a few to spare. */
#ifdef __AVX512F__
#define VECTOR_BYTES 64
#else
#define VECTOR_BYTES 32
#endif

#define PARTS (IS_COMPLEX(T) ? 2 : 1)
#if VECTOR_BYTES * PARTS / SUM_BYTES == 16
#define LANES 16
#elif VECTOR_BYTES * PARTS / SUM_BYTES == 8
#define LANES 8
#else
#define LANES 4
#endif
#define ELEMENTS (LANES / PARTS)
#define VECTOR PASTE(SUM_PART, LANES)

typedef VECTOR Vector;

/* The body that follows gets its group's share of the tasks in `first` and `count`. It is a
 * function apart because PoCL generates the code of a kernel three times, and that of its callees
 * once. */
#define SERIAL_KERNEL(name)                                                                        \
    __attribute__((noinline)) void share_of_##name(PRODUCT);                                       \
    KERNEL void name(PRODUCT)                                                                      \
    {                                                                                              \
        ulong begin = count * get_group_id(0) / get_num_groups(0);                                 \
        ulong end = count * (get_group_id(0) + 1) / get_num_groups(0);                             \
        share_of_##name(c, a, b, extents, c_steps, a_steps, b_steps, starts, depth_steps, depth,   \
                        part_depth, part_tasks, first + begin, end - begin, spread, flags);        \
    }                                                                                              \
    void share_of_##name(PRODUCT)

INLINE Vector load_vector(global const Factor *from)
{
#if IS_HALF(T)
    return PASTE(vload_half, LANES)(0, (global const half *)from);
#else
    Vector x = PASTE(convert_, VECTOR)(PASTE(vload, LANES)(0, (global const PART(T) *)from));
    return LOGICAL ? min(x, (Vector)1) : x;
#endif
}

/* For complex numbers, the real and the imaginary parts are added up apart. */
INLINE Sum add_lanes(Vector x)
{
#if LANES == 16
    PASTE(SUM_PART, 8) eight = ADD(x.lo, x.hi);
    PASTE(SUM_PART, 4) four = ADD(eight.lo, eight.hi);
#elif LANES == 8
    PASTE(SUM_PART, 4) four = ADD(x.lo, x.hi);
#else
    Vector four = x;
#endif
    PASTE(SUM_PART, 2) two = ADD(four.lo, four.hi);
#if IS_COMPLEX(T)
    return two;
#else
    return ADD(two.x, two.y);
#endif
}

/* Each complex number times i. */
INLINE Vector rotate_parts(Vector x)
{
    Vector turned;
    turned.even = -x.odd;
    turned.odd = x.even;
    return turned;
}

INLINE Vector accumulate_vectors(Vector sum, global const Factor *a, global const Factor *b)
{
    Vector x = load_vector(a);
    if (UNARY)
        return ADD(sum, x);
    Vector y = load_vector(b), real = y, imaginary = y;
    if (!IS_COMPLEX(T))
        return MULTIPLY_ADD(x, y, sum);
    real.odd = y.even;
    imaginary.even = y.odd;
    return MULTIPLY_ADD(rotate_parts(x), imaginary, MULTIPLY_ADD(x, real, sum));
}

#define B_AT(index) (UNARY ? (Sum)0 : WIDEN(b[index]))

INLINE Sum dot_of(global const Factor *a, global const Factor *b, long a_step, long b_step,
                  long length)
{
    Sum sum = 0;
    long k = 0;
    if (a_step == 1 && (UNARY || b_step == 1) && length >= ELEMENTS) {
        Vector even = 0, odd = 0;
        for (; k + 2 * ELEMENTS <= length; k += 2 * ELEMENTS) {
            even = accumulate_vectors(even, a + k, b + k);
            odd = accumulate_vectors(odd, a + k + ELEMENTS, b + k + ELEMENTS);
        }
        if (k + ELEMENTS <= length) {
            even = accumulate_vectors(even, a + k, b + k);
            k += ELEMENTS;
        }
        sum = add_lanes(ADD(even, odd));
    }
    NO_UNROLL for (; k < length; k++)
        sum = accumulate(sum, WIDEN(a[k * a_step]), B_AT(k * b_step));
    return sum;
}

/* The most that `spread` can be. It is the number of results in a task, which lie along axis 0. */
#define RUN_MAX 1024

SERIAL_KERNEL(dots)
{
    ulong runs = divide_up(extents.s0, spread);
    for (ulong task = first; task < first + count; task++) {
        ulong part = PART_OF(task), index = task - part * part_tasks;
        long start = index % runs * spread, run = min(extents.s0 - start, (long)spread);
        long4 at = LOCATE(part, index / runs, 1) + start * STEPS_ALONG(s0);
        long length = DEPTH_OF(part);
        Sum sums[RUN_MAX];
        if (a_steps.s0 == 1 && b_steps.s0 == 0 && run >= ELEMENTS) {
            for (long i = 0; i < run; i++)
                sums[i] = 0;
            for (long k = 0; k < length; k++) {
                global const Factor *line = a + at.y + k * depth_steps.y;
                Sum y = B_AT(at.z + k * depth_steps.z);
                for (long i = 0; i < run; i++)
                    sums[i] = accumulate(sums[i], WIDEN(line[i]), y);
            }
        } else {
            for (long i = 0; i < run; i++)
                sums[i] = dot_of(a + at.y + i * a_steps.s0, b + at.z + i * b_steps.s0,
                                 depth_steps.y, depth_steps.z, length);
        }
        NO_UNROLL for (long i = 0; i < run; i++)
            store_sum(c + at.x + i * c_steps.s0, sums[i], flags);
    }
}

/* A task is a tile of TILE_M rows and TILE_N columns. A panel of b, one strip wide and TILE_K deep,
 * is copied to where it stays in the first cache, and each few rows of a are multiplied by it in
 * registers. */
#define STRIP (2 * ELEMENTS)
#define ROWS (6 / PARTS)

typedef union {
    Vector vectors[2];
    Sum sums[STRIP];
} Strip;

INLINE void copy_panel(Strip *panel, global const Factor *b, long depth_step, long column_step,
                       int length, int columns)
{
    if (column_step == 1 && columns == STRIP) {
        for (int k = 0; k < length; k++)
            UNROLL for (int v = 0; v < 2; v++)
                panel[k].vectors[v] = load_vector(b + k * depth_step + v * ELEMENTS);
        return;
    }
    NO_UNROLL for (int k = 0; k < length; k++) {
        panel[k].vectors[0] = panel[k].vectors[1] = 0;
        NO_UNROLL for (int j = 0; j < columns; j++)
            panel[k].sums[j] = WIDEN(b[k * depth_step + j * column_step]);
    }
}

/* Rows past the last one repeat it, and their sums are never stored. */
INLINE void multiply_rows(Strip *sums, bool is_first, global const Factor *a, long row_step,
                          long depth_step, int rows, const Strip *panel, int length)
{
    global const Factor *lines[ROWS];
    Vector totals[ROWS][PARTS][2];
    UNROLL for (int i = 0; i < ROWS; i++) {
        lines[i] = a + min(i, rows - 1) * row_step;
        UNROLL for (int p = 0; p < PARTS; p++)
            totals[i][p][0] = totals[i][p][1] = 0;
    }
    NO_UNROLL for (int k = 0; k < length; k++) {
        UNROLL for (int i = 0; i < ROWS; i++) {
            union {
                Sum sum;
                SUM_PART parts[PARTS];
            } x = {WIDEN(lines[i][k * depth_step])};
            UNROLL for (int p = 0; p < PARTS; p++)
                UNROLL for (int v = 0; v < 2; v++)
                    totals[i][p][v] =
                        MULTIPLY_ADD((Vector)x.parts[p], panel[k].vectors[v], totals[i][p][v]);
        }
    }
    UNROLL for (int i = 0; i < ROWS; i++) {
        UNROLL for (int v = 0; v < 2; v++) {
            Vector total = totals[i][0][v];
            if (IS_COMPLEX(T))
                total += rotate_parts(totals[i][PARTS - 1][v]);
            sums[i].vectors[v] = is_first ? total : ADD(sums[i].vectors[v], total);
        }
    }
}

INLINE void store_strip(global STORED(R) *to, long step, const Strip *strip, int columns,
                        uint flags)
{
    int j = 0;
#if BYTES(R) == SUM_BYTES
    for (; step == 1 && j + ELEMENTS <= columns; j += ELEMENTS) {
        Vector sum = strip->vectors[j / ELEMENTS];
        global SUM_PART *parts = (global SUM_PART *)(to + j);
        if (flags & SUBTRACTS)
            sum = PASTE(vload, LANES)(0, parts) - sum;
        PASTE(vstore, LANES)(sum, 0, parts);
    }
#endif
    NO_UNROLL for (; j < columns; j++)
        store_sum(to + j * step, strip->sums[j], flags);
}

SERIAL_KERNEL(tiles)
{
    ulong across = divide_up(extents.s0, TILE_N), down = divide_up(extents.s1, TILE_M);
    Strip panel[TILE_K], sums[TILE_N / STRIP][TILE_M + ROWS];
    for (ulong task = first; task < first + count; task++) {
        ulong part = PART_OF(task), index = task - part * part_tasks;
        long left = index % across * TILE_N, top = index / across % down * TILE_M;
        long4 at = LOCATE(part, index / across / down, 2);
        at += left * STEPS_ALONG(s0) + top * STEPS_ALONG(s1);
        int rows = min(extents.s1 - top, (long)TILE_M);
        int columns = min(extents.s0 - left, (long)TILE_N);
        long length = DEPTH_OF(part);
        for (long k = 0; k < length; k += TILE_K) {
            int panel_length = min(length - k, (long)TILE_K);
            NO_UNROLL for (int j = 0; j < columns; j += STRIP) {
                copy_panel(panel, b + at.z + k * depth_steps.z + j * b_steps.s0, depth_steps.z,
                           b_steps.s0, panel_length, min(columns - j, STRIP));
                for (int i = 0; i < rows; i += ROWS)
                    multiply_rows(&sums[j / STRIP][i], k == 0,
                                  a + at.y + i * a_steps.s1 + k * depth_steps.y, a_steps.s1,
                                  depth_steps.y, rows - i, panel, panel_length);
            }
        }
        for (int i = 0; i < rows; i++)
            NO_UNROLL for (int j = 0; j < columns; j += STRIP)
                store_strip(c + at.x + i * c_steps.s1 + j * c_steps.s0, c_steps.s0,
                            &sums[j / STRIP][i], min(columns - j, STRIP), flags);
    }
}
