/* Turns a colour into a texel's bytes, by OpenCL's rules: saturated, and rounded to nearest even.
 */
#pragma once

#include "proto/image.h"

/* `color` is four numbers of the channels' color_dtype(). Stores texel_bytes() bytes. */
void texel_encode(TexelFormat format, const void *color, char *texel);
