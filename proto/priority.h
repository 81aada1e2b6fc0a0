/* The words for a Priority, on the wire and in $CLMUX_PRIORITY. */
#pragma once

#include "proto/text.h"
#include "proto/wire.h"

#define PRIORITY_CHOICES "low, normal or high"

const char *priority_name(Priority priority);
/* Leaves `priority` alone if the text is none of the words. */
bool priority_parse(Text text, Priority *priority);
