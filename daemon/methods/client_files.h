/* The arguments `headers` and `files`, which bring a build the client's headers. */
#pragma once

#include "daemon/core/programs/source_request.h"

/* Appends a ClientFile for each entry, which points into the message. Either value may be NULL. */
bool client_files_parse(const Value *headers, const Value *files, Writer *list, Error *error);
