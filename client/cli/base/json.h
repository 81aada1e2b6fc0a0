/* JSON that is also safe to show on a terminal. */
#pragma once

#include <clmux.h>
#include <stdio.h>

#include "proto/text.h"

/* Control characters become escapes, and bytes that are not UTF-8 become U+FFFD. */
void json_print_string(FILE *file, Text text);
void json_print(FILE *file, const clmux_value *value);
/* A map or a list without its brackets. */
void json_print_entries(FILE *file, const clmux_value *value);
/* On one line, with its newline. */
void json_print_line(FILE *file, const clmux_value *value);
