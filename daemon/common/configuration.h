/* Where settings come from: the defaults, then a file, then the flags. Kept for reloads. */
#pragma once

#include "daemon/common/settings.h"

typedef struct {
    const Setting *setting;
    const char *text;
} Flag;

typedef struct {
    const char *file; /* NULL for none */
    bool file_is_optional;
    Flag *flags;
    size_t flag_count;
} Configuration;

/* An error's message starts with the flag, or with the file and line. Text that is valid but has no
 * effect, such as a setting that a later line replaces, is logged as a warning. */
bool configuration_load(const Configuration *configuration, Settings *settings, Error *error);
