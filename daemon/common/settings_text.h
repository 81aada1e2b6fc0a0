/* The table of settings, written out. The manual page and the docs are made from these. */
#pragma once

#include <stdio.h>

void settings_print_help(FILE *out);
/* A configuration file with every setting commented out at its default. */
void settings_print_file(FILE *out);
