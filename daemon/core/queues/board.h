/* The memory through which the workers on one device see each other's standing.
 *
 * Turns last a millisecond or two, too short to ask the supervisor about. So each worker has a line
 * in a small shared file, which it writes and the others read, with no locks and no wake-ups. A
 * line holds a few times and weights, and nothing of any client's. A reader may catch one half
 * written, and on a CPU device a kernel may write nonsense there. Either costs only fairness:
 * policy.h bounds every figure, and never waits long for another worker. */
#pragma once

#include "daemon/core/queues/policy.h"

/* A zeroed Board has no other workers on it. */
typedef struct {
    struct BoardFile *file;
    uint32_t line, uid;
} Board;

/* The descriptor stays the caller's. False, with errno, if it cannot be mapped. */
bool board_join(Board *board, int fd, uint32_t line, uint32_t uid);
void board_post(Board *board, const Standing *standing);
/* The sum of the other workers' standings. */
Standing board_read(const Board *board, uint64_t now_ns);
