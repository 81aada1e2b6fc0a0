/* What the calls on textures have in common. */
#pragma once

#include "client/c/connection/rpc.h"

#define TEXTURE_RANK_MAX 3

struct clmux_texture {
    Handle handle;
    clmux_texture_spec spec;
};

/* Starts a public call: the connection is usable, and the texture is its own. */
clmux_status texture_enter(clmux_connection *connection, const clmux_texture *texture);

clmux_status sampler_check(clmux_connection *connection, const clmux_sampler *sampler);
/* Adds a checked sampler's modes to a map. */
void sampler_write(const clmux_sampler *sampler, MapWriter *map);
