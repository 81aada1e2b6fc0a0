/* Looks at what a client hands to the compiler, before the compiler does. */
#pragma once

#include "proto/error.h"

#define BUILD_OPTIONS_BYTES_MAX 16384

/* Compilers take options that load plug-ins and write files, so only OpenCL's own are allowed. */
bool build_options_check(Text options, Error *error);
/* Refuses what is not text, and skips a byte order mark. */
bool source_check(Text *source, Error *error);
/* Whether the language version has variables that outlive a launch, which must not be shared. */
bool build_options_allow_state(Text options);
/* Whether the binary may depend on files, which no cache key covers. Errs on the side of yes. */
bool source_reads_files(Text source);
