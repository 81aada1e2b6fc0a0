/* Whole matrices of f16 or f64 on NVIDIA's tensor cores, through inline PTX. f16 is added up in
 * f32, and f64 in f64. A warp of 32 items keeps ITEM_M by ITEM_N sums, spread over its registers.
 *
 * Slabs are copied to local memory asynchronously, STAGES of them ahead, and lie there as they do
 * in the matrix: in lines along the depth or along the side. One mma instruction multiplies 16 rows
 * by 8 columns over a depth of STEP. The PTX manual's section on its "matrix fragments" says which
 * item holds which elements. */
#include "product_tiling.clh"

#define CHUNK (16 / BYTES(T)) /* elements in 16 bytes */
#define STEP (IS_HALF(T) ? 16 : 8)
#define STEPS (TILE_K / STEP)
#define A_BYTES (TILE_M * TILE_K * BYTES(T))
#define STAGE_BYTES (A_BYTES + TILE_N * TILE_K * BYTES(T))

/* The byte of a slab that holds an element. One access takes the same 16 bytes of eight lines (for
 * f64, 32 bytes of four), so the chunks of each line are permuted to put those in different
 * banks. */
INLINE uint slab_offset(uint line, uint element, uint line_length)
{
    uint chunks = line_length / CHUNK, period = chunks < 8 ? chunks : 8, unit = IS_HALF(T) ? 1 : 2;
    uint twist = line / (8 / period) % (period / unit) * unit;
    return (line * chunks + (element / CHUNK ^ twist)) * 16 + element % CHUNK * BYTES(T);
}

/* Writes zeros, and reads nothing, if the packet is not inside the matrix. */
INLINE void copy_packet(uint to, global const Factor *from, bool is_inside, int bytes)
{
    if (bytes == 16)
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;"
                     :: "r"(to), "l"(from), "r"(is_inside ? 16 : 0) : "memory");
    else if (bytes == 8)
        asm volatile("cp.async.ca.shared.global [%0], [%1], 8, %2;"
                     :: "r"(to), "l"(from), "r"(is_inside ? 8 : 0) : "memory");
}

#define COPY_AT(slab, X, side, i)                                                                  \
    (slab) + slab_offset(LINE(X, side, id) + LINE(X, side, (i) * GROUP),                           \
                         IN_LINE(X, side, id) + IN_LINE(X, side, (i) * GROUP),                     \
                         X##_DEEP ? TILE_K : (side))

/* No asynchronous copy is as small as one f16, so those go through registers. */
#define COPY_SLAB(slab, reader, X, side)                                                           \
    do {                                                                                           \
        if (HAS_PACKETS(X, side) && X##_WIDTH * BYTES(T) > 2) {                                    \
            UNROLL for (int i = 0; i < PACKETS_EACH(X, side); i++)                                 \
                copy_packet(COPY_AT(slab, X, side, i), READER_AT(reader, X, side, i),              \
                            READER_HAS(reader, X, side, i), X##_WIDTH * BYTES(T));                 \
        } else if (HAS_PACKETS(X, side)) {                                                         \
            ushort held[PACKETS_EACH(X, side)];                                                    \
            UNROLL for (int i = 0; i < PACKETS_EACH(X, side); i++)                                 \
                held[i] = READER_HAS(reader, X, side, i) ? *READER_AT(reader, X, side, i) : 0;     \
            UNROLL for (int i = 0; i < PACKETS_EACH(X, side); i++)                                 \
                asm volatile("st.shared.b16 [%0], %1;"                                             \
                             :: "r"(COPY_AT(slab, X, side, i)), "h"(held[i]) : "memory");          \
        }                                                                                          \
        READER_ADVANCE(reader);                                                                    \
    } while (0)

#define COPY_STAGE(stage)                                                                          \
    do {                                                                                           \
        COPY_SLAB(stage, from_a, A, TILE_M);                                                       \
        COPY_SLAB((stage) + A_BYTES, from_b, B, TILE_N);                                           \
        asm volatile("cp.async.commit_group;" ::: "memory");                                       \
    } while (0)

/* Returns once every item's copies have arrived, but for those of the latest `pending` stages. */
#define AWAIT_STAGE(pending)                                                                       \
    do {                                                                                           \
        asm volatile("cp.async.wait_group %0;" :: "n"(pending) : "memory");                        \
        barrier(CLK_LOCAL_MEM_FENCE);                                                              \
    } while (0)

/* A fragment is an item's four registers of a block that is 16 along the side and STEP deep, one
 * for each quarter. In a, the half of the side changes fastest among them, and in b that of the
 * depth. */
#define SIDE_HALF(quarter, is_a) ((is_a) ? (quarter) % 2 : (quarter) / 2)
#define DEPTH_HALF(quarter, is_a) ((is_a) ? (quarter) / 2 : (quarter) % 2)

#if IS_HALF(T)
typedef uint Register;

INLINE void load_fragment(Register *to, uint slab, uint side, uint k, uint lane, uint side_length,
                          bool is_deep, bool is_a)
{
    side += 8 * SIDE_HALF(lane / 8, is_a);
    k += 8 * DEPTH_HALF(lane / 8, is_a);
    if (is_deep)
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
                     : "r"(slab + slab_offset(side + lane % 8, k, TILE_K)) : "memory");
    else
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
                     : "r"(slab + slab_offset(k + lane % 8, side, side_length)) : "memory");
}

INLINE void multiply_fragments(Sum *c, const Register *a, const Register *b)
{
    asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 "
                 "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                 : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
                 : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
}
#else
typedef double Register;

INLINE void load_fragment(Register *to, uint slab, uint side, uint k, uint lane, uint side_length,
                          bool is_deep, bool is_a)
{
    UNROLL for (int quarter = 0; quarter < 4; quarter++) {
        uint x = side + 8 * SIDE_HALF(quarter, is_a) + lane / 4;
        uint z = k + 4 * DEPTH_HALF(quarter, is_a) + lane % 4;
        uint from = slab + (is_deep ? slab_offset(x, z, TILE_K) : slab_offset(z, x, side_length));
        asm volatile("ld.shared.f64 %0, [%1];" : "=d"(to[quarter]) : "r"(from) : "memory");
    }
}

INLINE void multiply_fragments(Sum *c, const Register *a, const Register *b)
{
    asm volatile("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 "
                 "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                 : "+d"(c[0]), "+d"(c[1]), "+d"(c[2]), "+d"(c[3])
                 : "d"(a[0]), "d"(a[1]), "d"(a[2]), "d"(a[3]), "d"(b[0]), "d"(b[1]));
}
#endif

typedef struct {
    Register a[ITEM_M / 16][4], b[ITEM_N / 16][4];
} Fragments;

INLINE void load_fragments(Fragments *to, uint stage, uint row, uint column, uint k, uint lane)
{
    UNROLL for (int i = 0; i < ITEM_M / 16; i++)
        load_fragment(to->a[i], stage, row + 16 * i, k, lane, TILE_M, A_DEEP, true);
    UNROLL for (int j = 0; j < ITEM_N / 16; j++)
        load_fragment(to->b[j], stage + A_BYTES, column + 16 * j, k, lane, TILE_N, B_DEEP, false);
}

INLINE void multiply_all(Sum sums[ITEM_M / 16][ITEM_N / 8][4], const Fragments *from)
{
    UNROLL for (int i = 0; i < ITEM_M / 16; i++)
        UNROLL for (int j = 0; j < ITEM_N / 8; j++)
            multiply_fragments(sums[i][j], from->a[i], &from->b[j / 2][j % 2 * 2]);
}

KERNEL void tiles(PRODUCT)
{
    local uint4 stages[STAGES * STAGE_BYTES / 16] __attribute__((aligned(128)));
    BEGIN_TILE;
    uint lane = id % 32, warp = id / 32;
    uint row = warp / (TILE_N / ITEM_N) % (TILE_M / ITEM_M) * ITEM_M;
    uint column = warp % (TILE_N / ITEM_N) * ITEM_N;
    uint first_stage = (uint)(size_t)stages, stage = first_stage;
    UNROLL for (int s = 0; s < STAGES; s++)
        COPY_STAGE(first_stage + s * STAGE_BYTES);

    Sum sums[ITEM_M / 16][ITEM_N / 8][4];
    UNROLL for (int i = 0; i < ITEM_M / 16; i++)
        UNROLL for (int j = 0; j < ITEM_N / 8; j++)
            UNROLL for (int e = 0; e < 4; e++)
                sums[i][j][e] = 0;

    /* Each step's fragments are loaded during the step before. So before a stage's last step all of
     * it is in registers, and its memory can take the stage that is STAGES ahead. */
    Fragments fragments[2];
    AWAIT_STAGE(STAGES - 1);
    load_fragments(&fragments[0], stage, row, column, 0, lane);
    for (int k = 0; k < tile_depth; k += TILE_K) {
        UNROLL for (int step = 0; step < STEPS; step++) {
            uint spent = stage;
            if (step == STEPS - 1) {
                AWAIT_STAGE(STAGES - 2);
                stage = stage == first_stage + (STAGES - 1) * STAGE_BYTES ? first_stage
                                                                          : stage + STAGE_BYTES;
            }
            if (STEPS == 1)
                multiply_all(sums, &fragments[0]);
            load_fragments(&fragments[(step + 1) % STEPS % 2], stage, row, column,
                           (step + 1) % STEPS * STEP, lane);
            if (STEPS > 1)
                multiply_all(sums, &fragments[step % 2]);
            if (step == STEPS - 1)
                COPY_STAGE(spent);
        }
    }
    asm volatile("cp.async.wait_all;" ::: "memory");

    UNROLL for (int i = 0; i < ITEM_M / 8; i++) {
        int y = row + 8 * i + lane / 4;
        UNROLL for (int j = 0; j < ITEM_N / 8; j++) {
            int x = column + 8 * j + lane % 4 * 2;
            store_sums(c + y * c_steps.s1 + x * c_steps.s0, c_steps.s0, &sums[i / 2][j][i % 2 * 2],
                       2, y < rows ? columns - x : 0, flags);
        }
    }
}
