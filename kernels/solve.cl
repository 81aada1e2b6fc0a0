/* The steps of Gaussian elimination and of Cholesky's factorisation that are not products. Built
 * with -DT and -DPANEL; daemon/ops/solve.c says how they fit together.
 *
 * They work in place on a batch of matrices of `n` rows, which lie `pitch` elements apart. Each
 * call is about one panel: the `width` rows and columns, at most PANEL, from `corner` on. */
#include "share.clh"

#define MATRICES global Number *matrices, ulong count, long n, long pitch, long corner, int width
#define AT(row, column) matrix[(row) * pitch + (column)]
#define EACH_OF_GROUP(i, from, to) for (long i = (from) + get_local_id(0); i < (to); i += GROUP)

#define Number VALUE(T)
#define Real PART(T)

#if IS_SERIAL
#pragma OPENCL FP_CONTRACT ON
#define SYNCHRONISE
/* A CPU vectorises a loop of any length, whereas a GPU needs a constant one to keep to
 * registers. */
#define EACH_IN_PANEL(i, from) for (int i = (from); i < width; i++)
#else
#define SYNCHRONISE barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#define EACH_IN_PANEL(i, from)                                                                     \
    _Pragma("unroll") for (int i = 0; i < PANEL; i++) if (i >= (from) && i < width)
#endif

#if IS_COMPLEX(T)
#define REAL_PART(z) (z).x
#define CONJUGATE(z) ((z) * (Number)(1, -1))
#define MAGNITUDE(z) (fabs((z).x) + fabs((z).y))
#define FROM_REAL(x) (Number)(x, 0)

INLINE Number times(Number a, Number b)
{
    return (Number)(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x);
}

/* Scaling first keeps the squares from overflowing. */
INLINE Number over(Number a, Number b)
{
    Real scale = fmax(fabs(b.x), fabs(b.y));
    a /= scale;
    b /= scale;
    return times(a, CONJUGATE(b)) / (b.x * b.x + b.y * b.y);
}
#else
#define REAL_PART(x) (x)
#define CONJUGATE(x) (x)
#define MAGNITUDE(x) fabs(x)
#define FROM_REAL(x) (x)
#define times(a, b) ((a) * (b))
#define over(a, b) ((a) / (b))
#endif

/* `failure` starts as 0, and ends as the complement of the first matrix's index that failed. */
INLINE void report(global uint *failure, ulong index)
{
    atomic_max(failure, ~(uint)min(index, (ulong)UINT_MAX - 1));
}

/* Subtracts `factor` times the pivot's row from another, in the panel's columns from `from` on. */
INLINE void subtract_row(global Number *restrict row, Number factor,
                         global const Number *restrict pivots, int from, int width)
{
    Number results[PANEL];
    EACH_IN_PANEL (c, from)
        results[c] = row[c] - times(factor, pivots[c]);
    EACH_IN_PANEL (c, from)
        row[c] = results[c];
}

/* Eliminates below the diagonal in the panel's columns, and leaves the factors there. The largest
 * element of each column is its pivot, whose whole row is exchanged from `corner` on. A NaN counts
 * as the largest, so that it spreads to the result as in LAPACK. */
KERNEL void eliminate(MATRICES, global uint *failure, SLICE)
{
    local Real magnitudes[GROUP];
    local long rows[GROUP];
    uint id = get_local_id(0);
    EACH_TASK (index, count) {
        global Number *matrix = matrices + index * n * pitch;
        for (long j = corner; j < corner + width; j++) {
            Real largest = 0;
            long row = j;
            EACH_OF_GROUP (i, j, n) {
                Real magnitude = MAGNITUDE(AT(i, j));
                magnitude = magnitude == magnitude ? magnitude : INFINITY;
                row = magnitude > largest ? i : row;
                largest = magnitude > largest ? magnitude : largest;
            }
#if !IS_SERIAL
            magnitudes[id] = largest;
            rows[id] = row;
            for (uint rest = GROUP / 2; rest; rest /= 2) {
                barrier(CLK_LOCAL_MEM_FENCE);
                if (id < rest && magnitudes[id + rest] > magnitudes[id]) {
                    magnitudes[id] = magnitudes[id + rest];
                    rows[id] = rows[id + rest];
                }
            }
            SYNCHRONISE;
            largest = magnitudes[0];
            row = rows[0];
#endif
            if (largest == 0 && id == 0)
                report(failure, index);
            EACH_OF_GROUP (c, corner, row == j ? 0 : pitch) {
                Number upper = AT(j, c);
                AT(j, c) = AT(row, c);
                AT(row, c) = upper;
            }
            SYNCHRONISE;
            EACH_OF_GROUP (i, j + 1, n) {
                Number factor = AT(i, j) = over(AT(i, j), AT(j, j));
                subtract_row(&AT(i, corner), factor, &AT(j, corner), j - corner + 1, width);
            }
            SYNCHRONISE;
        }
    }
}

/* Factors the panel's square, of which only the upper triangle is read, as U* U. It leaves U above
 * the diagonal and U* below. */
KERNEL void factor_square(MATRICES, global uint *failure, SLICE)
{
    EACH_TASK (index, count) {
        global Number *matrix = matrices + index * n * pitch + corner * pitch + corner;
        for (int j = 0; j < width; j++) {
            Real square = REAL_PART(AT(j, j)), root = sqrt(square);
            EACH_OF_GROUP (i, j + 1, width) {
                AT(j, i) /= root;
                AT(i, j) = CONJUGATE(AT(j, i));
            }
            SYNCHRONISE;
            if (get_local_id(0) == 0) {
                AT(j, j) = FROM_REAL(root);
                if (!(square > 0))
                    report(failure, index);
            }
            EACH_OF_GROUP (i, j + 1, width)
                subtract_row(&AT(i, 0), AT(i, j), &AT(j, 0), i, width);
            SYNCHRONISE;
        }
    }
}

enum {
    LOWER_WITH_ONES, /* whose diagonal counts as ones */
    LOWER_MIRRORED,  /* whose solution is also stored, conjugated, across the diagonal */
    UPPER,
};

#define RUN (IS_SERIAL ? 256 : 1)

/* Divides the panel's rows, in `columns` columns from `first` on, by a triangle of its square. */
KERNEL void substitute(MATRICES, long first, long columns, uint triangle, SLICE)
{
    EACH_RUN (at, run, 0, count * columns, (ulong)columns, RUN) {
        global Number *matrix = matrices + at / columns * n * pitch;
        long left = first + at % columns;
        for (int turn = 0; turn < width; turn++) {
            long i = corner + (triangle == UPPER ? width - 1 - turn : turn);
            long from = triangle == UPPER ? i + 1 : corner;
            Number rest[RUN];
            for (ulong c = 0; c < run; c++)
                rest[c] = AT(i, left + c);
            for (long j = from; j < from + turn; j++)
                for (ulong c = 0; c < run; c++)
                    rest[c] -= times(AT(i, j), AT(j, left + c));
            Number diagonal = AT(i, i);
            for (ulong c = 0; c < run; c++)
                AT(i, left + c) = triangle == LOWER_WITH_ONES ? rest[c] : over(rest[c], diagonal);
            for (ulong c = 0; triangle == LOWER_MIRRORED && c < run; c++)
                AT(left + c, i) = CONJUGATE(AT(i, left + c));
        }
    }
}

KERNEL void clear_below_diagonal(MATRICES, SLICE)
{
    EACH_RUN (at, run, 0, count * n * pitch, (ulong)pitch, pitch) {
        long below = (long)(at / pitch % n) - (long)(at % pitch);
        for (long c = 0; c < min((long)run, below); c++)
            matrices[at + c] = 0;
    }
}
