/* From a source, its options and its headers to the input of a build. */
#pragma once

#include "daemon/core/programs/build_input.h"
#include "daemon/core/programs/includes/search.h"

typedef struct {
    BuildGoal goal; /* GOAL_BUILD or GOAL_COMPILE */
    Text source, path, options;
    const ClientFile *files;
    size_t file_count;
    bool brings_headers; /* if not, the driver looks for them among the daemon's files */
    bool can_ask;        /* see SearchRules */
    bool is_daemons_own; /* so what `files` lacks, the driver would not find either */
} SourceRequest;

typedef enum {
    REQUEST_READY,
    REQUEST_WANTS_FILES,
    REQUEST_REFUSED,
} RequestOutcome;

/* Appends to `out` the input if it is ready, or else the wanted paths as a msgpack array. `error`
 * is set unless it is ready. */
RequestOutcome source_request_prepare(const SourceRequest *request, const Settings *settings,
                                      const DeviceInfo *info, Writer *out, Error *error);
