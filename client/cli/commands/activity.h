/* What each client did between two answers of `status`. */
#pragma once

#include <stdio.h>

#include "client/cli/base/cli.h"

/* The name by which top knows its own connection, which it leaves out. */
#define ACTIVITY_OBSERVER "clmux top"

typedef struct {
    clmux_value *status;
    double taken; /* in seconds */
} Sample;

void activity_print(const Sample *before, const Sample *after, FILE *file);
void activity_print_json(const Sample *before, const Sample *after, FILE *file);
