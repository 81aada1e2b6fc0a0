/* Reads numbers the way operators write them. Messages are predicates, as in proto/value.h. */
#pragma once

#include "proto/error.h"

/* "4096", "64M", "64 MiB", "1.5g". Every unit is a power of 1024. */
bool quantity_parse_size(const char *text, uint64_t *bytes, Error *error);
bool quantity_parse_count(const char *text, uint64_t *count, Error *error);
/* "30", "0.5", "250ms", "5 min", "1h" */
bool quantity_parse_seconds(const char *text, uint64_t *nanoseconds, Error *error);
/* yes, true, on, 1 and their opposites */
bool quantity_parse_switch(const char *text, bool *on, Error *error);
