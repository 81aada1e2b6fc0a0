/* What a client is told about a compiler's messages. */
#pragma once

#include "daemon/core/programs/build_input.h"

/* Removes the lines that speak only of the files that the daemon made. */
void build_log_tidy(char *log);
/* Words the error of a program that failed, from its log, which may be NULL. */
void build_log_explain(const char *log, const BuildInput *input, Error *error);
