/* Reads a manifest, and makes what it describes. See manifest.h and loader.h. */
#pragma once

#include "daemon/handover/loader.h"

/* Reads the loader's parcel, which is complete. It waits for the programs to be built, and for an
 * advance parcel also until its memory is pinned. All that counts against a budget is made after
 * the last wait. */
Step load_parcel(Loader *loader, Task *task);
/* After an advance parcel: keeps what that has made, and takes the next one. */
void load_expect_more(Loader *loader);
/* The clients and names become the engine's, though the clients stay paused. */
void load_commit(Loader *loader);
/* Lets go of everything. Without load_commit(), the clients are discarded unnoticed. */
void load_end(Loader *loader);
