/* Makes the shared file through which each device's workers take turns, and gives each worker a
 * line in it. The supervisor itself never reads it; see core/queues/board.h. */
#pragma once

typedef struct Child Child;

/* Once the worker's device is known, and before it is sent any client. A worker that cannot be
 * given a line still works, but takes no turns with the others. */
void boards_invite(Child *child);
