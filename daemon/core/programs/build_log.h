/* What a client is told about a compiler's messages. */
#pragma once

#include "daemon/core/programs/build_input.h"

/* Each of these three takes a log, which may be NULL. */

/* NVIDIA's compiler ignores #line in its messages, so this turns places in the unit's rewritten
 * files into the client's own. `folder` is where those files were, or empty if there was only one.
 */
void build_log_restore_places(char **log, const Unit *unit, const char *folder);
/* Removes the lines that speak only of the files that the daemon made. */
void build_log_tidy(char *log);
/* Words the error of a program that failed. */
void build_log_explain(const char *log, const BuildInput *input, Error *error);
