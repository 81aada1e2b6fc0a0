/* What the methods on textures, and kernels' arguments, have in common. */
#pragma once

#include "daemon/clients/call.h"
#include "daemon/core/commands/texture.h"

#define ARG_IS_TEXTURE ARG_OBJECT, ROLE_READ, &texture_type
#define ARG_IS_WRITTEN_TEXTURE ARG_OBJECT, ROLE_WRITE, &texture_type
#define ARG_IS_NEW_TEXTURE ARG_NEW_ID, ROLE_CREATE, &texture_type

#define SAMPLING_ARGUMENTS(X)                                                                      \
    X(address, TEXT, OPTIONAL) X(filter, TEXT, OPTIONAL) X(normalized, FLAG, OPTIONAL)

/* Changes the modes that are given, and leaves the others. */
Step sampling_override(Call *call, const Arg *address, const Arg *filter, const Arg *normalized,
                       Sampling *sampling);
/* From a map of modes, or the id of a texture whose modes to take. */
Step sampling_from_value(Call *call, const Value *value, Sampling *sampling);
void sampling_write(Sampling sampling, MapWriter *map);
