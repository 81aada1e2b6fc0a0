/* Which system calls a worker may make. */
#pragma once

#include <stdbool.h>

/* Succeeds with *is_enforced false where there is no seccomp. Leaves a failure's cause in errno. */
bool sandbox_calls_restrict(bool *is_enforced);
