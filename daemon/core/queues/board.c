#include "daemon/core/queues/board.h"

#include <stdatomic.h>
#include <sys/mman.h>

#include "daemon/common/control.h"
#include "proto/checked.h"

enum {
    WORD_ACTIVE,
    WORD_VIRTUAL,
    WORD_USER,   /* the uid, and the weight above it */
    WORD_WIDTHS, /* 16 bits each: the width in flight, and then each claim's with its flags */
    WORD_BUSY_UNTIL,
    WORD_OVERLONG,
    WORD_CLAIMS, /* the virtual time of each */
    WORD_COUNT = WORD_CLAIMS + WAIT_LIST_COUNT
};

enum {
    CLAIM_EXISTS = 1 << 15,
    CLAIM_IS_LIGHT = 1 << 14,
    CLAIM_WIDTH = CLAIM_IS_LIGHT - 1
};

/* One cache line for each worker, after one for the count of lines that have ever been used. */
typedef struct BoardFile {
    _Atomic uint64_t used, padding[WORD_COUNT - 1];
    _Atomic uint64_t lines[CONTROL_BOARD_LINES][WORD_COUNT];
} BoardFile;

_Static_assert(sizeof(BoardFile) <= CONTROL_BOARD_BYTES, "the supervisor makes it large enough");

static uint64_t load(const _Atomic uint64_t *word)
{
    return atomic_load_explicit(word, memory_order_relaxed);
}

bool board_join(Board *board, int fd, uint32_t line, uint32_t uid)
{
    BoardFile *file = mmap(NULL, sizeof *file, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (file == MAP_FAILED)
        return false;
    *board = (Board){file, line, uid};
    uint64_t used = load(&file->used);
    while (used <= line && !atomic_compare_exchange_weak(&file->used, &used, line + 1))
        continue;
    return true;
}

void board_post(Board *board, const Standing *standing)
{
    if (!board->file)
        return;
    uint64_t words[WORD_COUNT] = {
        [WORD_ACTIVE] = standing->active_ns,
        [WORD_VIRTUAL] = standing->virtual_ns,
        [WORD_USER] = board->uid | (uint64_t)standing->weight << 32,
        [WORD_WIDTHS] = standing->width,
        [WORD_BUSY_UNTIL] = standing->busy_until_ns,
        [WORD_OVERLONG] = standing->overlong_ns,
    };
    for (WaitList list = 0; list < WAIT_LIST_COUNT; list++) {
        const Claim *claim = &standing->claims[list];
        uint64_t bits = claim->width | (claim->exists ? CLAIM_EXISTS : 0U) |
                        (claim->is_light ? CLAIM_IS_LIGHT : 0U);
        words[WORD_WIDTHS] |= bits << 16 * (list + 1);
        words[WORD_CLAIMS + list] = claim->virtual_ns;
    }
    for (size_t i = 0; i < WORD_COUNT; i++)
        atomic_store_explicit(&board->file->lines[board->line][i], words[i], memory_order_relaxed);
}

static Standing read_line(const _Atomic uint64_t *words)
{
    uint64_t widths = load(&words[WORD_WIDTHS]);
    Standing standing = {.active_ns = load(&words[WORD_ACTIVE]),
                         .virtual_ns = load(&words[WORD_VIRTUAL]),
                         .weight = (uint32_t)(load(&words[WORD_USER]) >> 32),
                         .width = (uint16_t)widths,
                         .busy_until_ns = load(&words[WORD_BUSY_UNTIL]),
                         .overlong_ns = load(&words[WORD_OVERLONG])};
    for (WaitList list = 0; list < WAIT_LIST_COUNT; list++) {
        uint32_t bits = (uint16_t)(widths >> 16 * (list + 1));
        standing.claims[list] = (Claim){bits & CLAIM_EXISTS, bits & CLAIM_IS_LIGHT,
                                        bits & CLAIM_WIDTH, load(&words[WORD_CLAIMS + list])};
    }
    return standing;
}

Standing board_read(const Board *board, uint64_t now_ns)
{
    Standing sum = {0};
    uint64_t used = board->file ? min_u64(load(&board->file->used), CONTROL_BOARD_LINES) : 0;
    for (uint64_t i = 0; i < used; i++) {
        const _Atomic uint64_t *line = board->file->lines[i];
        if (i == board->line)
            continue;
        Standing other = read_line(line);
        standing_add(&sum, &other, (uint32_t)load(&line[WORD_USER]) == board->uid, now_ns);
    }
    return sum;
}
