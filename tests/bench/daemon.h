/* Private daemons with default settings. Each measure starts its own, so that none inherits
 * another's pool, and all share one compile cache. */
#pragma once

#include <stdbool.h>

/* Writes the path of one of clmux's programs into a buffer of PATH_MAX bytes. */
void daemon_find_program(char *path, const char *name);
/* Gives the path of the socket, once it accepts connections. */
const char *daemon_start(void);
/* The same with further flags, which end in NULL. */
const char *daemon_start_with(const char *const *flags);
/* Whether its --help lists the flag. $CLMUX_BIN_DIR may hold an older daemon. */
bool daemon_has_flag(const char *flag);
/* Fails unless each one stops cleanly. */
void daemon_stop_all(void);
/* Copies what the latest measure's daemons have logged to stderr. */
void daemon_show_log(void);
