/* Reads a client's section of a manifest, except for its ids. */
#pragma once

#include "daemon/handover/loader.h"

/* An answer waits for this batch, which never comes, until the repeated commands have finished. */
#define BATCH_OF_REPLAY UINT64_MAX

LoadRecord load_client, load_halt, load_queue, load_scratch, load_message, load_answer, load_span;
