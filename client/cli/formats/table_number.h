/* Numbers as the cells of a table spell them: with a decimal point or a decimal comma, and with or
 * without marks between the thousands. */
#pragma once

#include "client/cli/formats/literal.h"

/* Reads a cell on the assumption that `decimal_mark`, '.' or ',', starts its fraction. The other of
 * the two may then only stand between groups of three digits. TRUE and FALSE are 1 and 0. */
bool cell_read_number(Text cell, char decimal_mark, Number *number);
/* Whether it is a number under either mark. */
bool cell_is_number(Text cell);
bool cell_has_digit(Text cell);
/* Whether it was evidently meant as a value and not as a name, such as 5%, $3, 12 kg or N/A. */
bool cell_resembles_value(Text cell);
