/* Room for the files that a worker's driver and builds make on the way.
 *
 * PoCL compiles and links at a kernel's first launch, and aborts the process if it cannot write. It
 * learns the path of its folder once, and the sandbox allows only folders that existed when the
 * worker started. So a worker makes a folder in each of several places, the memory-backed /dev/shm
 * among them, and gives the driver a path under /proc/self/fd that leads to one of these. When that
 * one is deleted or its disk fills, the descriptor is moved to the next, and the driver goes on.
 *
 * The state is the whole process's, as the driver's environment is. After the set-up, every
 * function is safe on any thread. */
#pragma once

#include "daemon/common/files.h"

/* The set-up, before the sandbox. This also removes the folders of workers that have ended. */
void scratch_prepare(const char *last_resort);
/* A path that always leads to a usable folder: to `first_choice` for as long as that is one, unless
 * it is NULL. There can be two. Returns NULL if there is no folder at all. */
const char *scratch_alias(const char *first_choice);
/* Each of the worker's folders, for the sandbox to allow, and then NULL. */
const char *scratch_folder(size_t index);

/* Moves away from any folder that has become unusable. Fails if nothing better is left. */
bool scratch_tend(Error *error);
/* How often that has happened. A build that failed across a move deserves another try. */
unsigned scratch_move_count(void);
/* A path that always leads to the current one, or NULL if there is none. */
const char *scratch_path(void);
/* Makes a new folder inside the current one. Its path holds no quote. */
bool scratch_new_folder(Path *path);

/* Removes the files. The sandbox may leave the empty folders to scratch_sweep(). */
void scratch_remove(void);
/* Removes the folders of workers that have ended, except in the last resort. */
void scratch_sweep(void);
