/* Reads a client's ids from a manifest, with the objects that they stand for. */
#pragma once

#include "daemon/handover/loader.h"

LoadRecord load_slot, load_skipped;
