/* Fetches what kernels have printed.
 *
 * The daemon keeps the text until it is asked. Asking costs a round trip, so a queue asks only
 * after it has launched a kernel that may print, and only in a call that has waited anyway. */
#pragma once

#include "client/c/connection/connection.h"

/* Waits for the queue and passes the text on, if `may_have_printed` is set. A failure is left for
 * the queue's next call to meet. */
void printing_collect(clmux_connection *connection);
