/* Whole matrices of any dtype on any GPU. An item keeps ITEM_M by ITEM_N sums in registers.
 *
 * While one pair of slabs in local memory is being multiplied, the next is on its way into
 * registers, from where it goes to a second pair. So each step needs one barrier. */
#include "product_tiling.clh"

/* An item's rows and columns come in runs of 16 bytes, which local memory gives in one access. */
#define RUN (16 / SUM_BYTES)
#define ITEMS_M (TILE_M / ITEM_M)
#define ITEMS_N (TILE_N / ITEM_N)
/* The padding spreads a transposing store over the banks. */
#define PITCH(X, side) ((side) + (X##_DEEP ? RUN : 0))

#define FETCH(held, reader, X, side)                                                               \
    do {                                                                                           \
        UNROLL for (int i = 0; i < PACKETS_EACH(X, side); i++) {                                   \
            held[i].bits16 = 0;                                                                    \
            if (HAS_PACKETS(X, side) & READER_HAS(reader, X, side, i))                             \
                PACKET_LOAD(X##_WIDTH * BYTES(T), held[i], global, READER_AT(reader, X, side, i)); \
        }                                                                                          \
        READER_ADVANCE(reader);                                                                    \
    } while (0)

#define DEPOSIT(slab, held, X, side)                                                               \
    if (HAS_PACKETS(X, side))                                                                      \
        UNROLL for (int i = 0; i < PACKETS_EACH(X, side); i++)                                     \
            deposit(slab + (DEPTH_AT(X, side, id) + DEPTH_AT(X, side, i * GROUP)) * PITCH(X, side) \
                        + SIDE_AT(X, side, id) + SIDE_AT(X, side, i * GROUP),                      \
                    X##_DEEP ? PITCH(X, side) : 1, &held[i], X##_WIDTH)

INLINE void deposit(local Sum *to, int step, const Packet *held, int width)
{
    Packet wide;
    UNROLL_UP_TO (e, width, RUN)
        wide.sums[e] = WIDEN(held->factors[e]);
    if (step == 1)
        PACKET_STORE(width * SUM_BYTES, wide, local, to);
    else
        UNROLL_UP_TO (e, width, RUN)
            to[e * step] = wide.sums[e];
}

INLINE void multiply_slabs(Sum sums[ITEM_M][ITEM_N], local const Sum *a, local const Sum *b)
{
    UNROLL for (int k = 0; k < TILE_K; k++) {
        Packet x[ITEM_M / RUN], y[ITEM_N / RUN];
        UNROLL for (int i = 0; i < ITEM_M / RUN; i++)
            PACKET_LOAD(16, x[i], local, a + k * PITCH(A, TILE_M) + i * ITEMS_M * RUN);
        UNROLL for (int j = 0; j < ITEM_N / RUN; j++)
            PACKET_LOAD(16, y[j], local, b + k * PITCH(B, TILE_N) + j * ITEMS_N * RUN);
        /* Going back and forth lets each multiplication reuse a factor of the one before. */
        UNROLL for (int i = 0; i < ITEM_M; i++) {
            UNROLL for (int turn = 0; turn < ITEM_N; turn++) {
                int j = i % 2 ? ITEM_N - 1 - turn : turn;
                sums[i][j] =
                    accumulate(sums[i][j], x[i / RUN].sums[i % RUN], y[j / RUN].sums[j % RUN]);
            }
        }
    }
}

KERNEL void tiles(PRODUCT)
{
    local Sum a_slabs[2][TILE_K * PITCH(A, TILE_M)] __attribute__((aligned(16)));
    local Sum b_slabs[2][TILE_K * PITCH(B, TILE_N)] __attribute__((aligned(16)));
    BEGIN_TILE;
    /* Four neighbouring items make a square, so that local memory serves each run to two at
     * once. */
    int row = (id / 4 / (ITEMS_N / 2) * 2 + id / 2 % 2) * RUN;
    int column = (id / 4 % (ITEMS_N / 2) * 2 + id % 2) * RUN;

    Sum sums[ITEM_M][ITEM_N];
    UNROLL for (int i = 0; i < ITEM_M; i++)
        UNROLL for (int j = 0; j < ITEM_N; j++)
            sums[i][j] = 0;
    Packet a_held[PACKETS_EACH(A, TILE_M)], b_held[PACKETS_EACH(B, TILE_N)];
    FETCH(a_held, from_a, A, TILE_M);
    FETCH(b_held, from_b, B, TILE_N);
    for (int k = 0, turn = 0; k < tile_depth; k += TILE_K, turn ^= 1) {
        DEPOSIT(a_slabs[turn], a_held, A, TILE_M);
        DEPOSIT(b_slabs[turn], b_held, B, TILE_N);
        FETCH(a_held, from_a, A, TILE_M);
        FETCH(b_held, from_b, B, TILE_N);
        barrier(CLK_LOCAL_MEM_FENCE);
        multiply_slabs(sums, a_slabs[turn] + row, b_slabs[turn] + column);
    }

    UNROLL for (int i = 0; i < ITEM_M; i++) {
        int y = row + i / RUN * ITEMS_M * RUN + i % RUN;
        UNROLL for (int j = 0; j < ITEM_N; j += RUN) {
            int x = column + j * ITEMS_N;
            store_sums(c + y * c_steps.s1 + x * c_steps.s0, c_steps.s0, &sums[i][j], RUN,
                       y < rows ? columns - x : 0, flags);
        }
    }
}
