/* Tells from a program's text whether its kernels may call printf.
 *
 * A wrong "no" would send a kernel's text to whichever client has its turn at printing, whereas a
 * wrong "yes" only costs that program some time. So the answer is "yes" whenever the preprocessor
 * could put the name together, whether or not it will. */
#pragma once

#include "daemon/core/programs/build_input.h"

bool build_input_prints(const BuildInput *input);
