/* Creating and sampling textures. */
#include "client/c/memory/texture.h"

#include "client/c/connection/staging.h"
#include "client/c/memory/buffer.h"
#include "proto/checked.h"

static const char *const address_names[] = {[CLMUX_ADDRESS_CLAMP] = "clamp",
                                            [CLMUX_ADDRESS_WRAP] = "wrap",
                                            [CLMUX_ADDRESS_MIRROR] = "mirror",
                                            [CLMUX_ADDRESS_BORDER] = "border"};
static const char *const filter_names[] = {
    [CLMUX_FILTER_POINT] = "point", [CLMUX_FILTER_LINEAR] = "linear"};

clmux_status sampler_check(clmux_connection *connection, const clmux_sampler *sampler)
{
    if (!sampler)
        return connection_refuse_null(connection, "the sampler");
    if ((size_t)sampler->address >= COUNT_OF(address_names))
        return connection_fail(connection, CLMUX_INVALID_ARGUMENT, "%d is no address mode",
                               (int)sampler->address);
    if ((size_t)sampler->filter >= COUNT_OF(filter_names))
        return connection_fail(connection, CLMUX_INVALID_ARGUMENT, "%d is no filter",
                               (int)sampler->filter);
    return CLMUX_OK;
}

void sampler_write(const clmux_sampler *sampler, MapWriter *map)
{
    writer_string(map_key(map, "address"), address_names[sampler->address]);
    writer_string(map_key(map, "filter"), filter_names[sampler->filter]);
    writer_bool(map_key(map, "normalized"), sampler->normalized);
}

clmux_status texture_enter(clmux_connection *connection, const clmux_texture *texture)
{
    clmux_status status = connection_enter(connection);
    return status ? status : handle_check(connection, texture, HANDLE_TEXTURE, "texture");
}

/* Only as far as is needed to encode it. */
static clmux_status check_spec(clmux_connection *connection, const clmux_texture_spec *spec)
{
    if (!spec)
        return connection_refuse_null(connection, "spec");
    if (!clmux_dtype_size(spec->dtype))
        return connection_fail(connection, CLMUX_INVALID_ARGUMENT, "%d is no dtype",
                               (int)spec->dtype);
    if (spec->rank < 1 || spec->rank > TEXTURE_RANK_MAX)
        return connection_fail(connection, CLMUX_INVALID_ARGUMENT,
                               "spec.rank is %zu, but must be 1, 2 or 3", spec->rank);
    return sampler_check(connection, &spec->sampler);
}

/* A request, since only the daemon knows the device's limits and what the texture is charged. */
static clmux_status send_creation(clmux_texture *texture)
{
    clmux_connection *connection = texture->handle.connection;
    const clmux_texture_spec *spec = &texture->spec;
    Writer arguments = {0};
    MapWriter map = map_begin(&arguments);
    writer_u64(map_key(&map, "id"), texture->handle.id);
    writer_string(map_key(&map, "dtype"), clmux_dtype_name(spec->dtype));
    writer_u64(map_key(&map, "channels"), spec->channels);
    sampler_write(&spec->sampler, &map);
    writer_array(map_key(&map, "shape"), spec->rank);
    for (size_t axis = 0; axis < spec->rank; axis++)
        writer_u64(&arguments, spec->shape[axis]);

    const Value *answer = NULL;
    clmux_status status = staging_call_written(connection, "texture.create", &arguments, &answer);
    if (status) {
        handle_mark_absent(&texture->handle);
        return status;
    }
    uint64_t bytes;
    if (!answer_number(answer, "bytes", &bytes))
        return rpc_reject_answer(connection);
    handle_set_bytes(&texture->handle, bytes);
    return CLMUX_OK;
}

clmux_status clmux_texture_create(clmux_connection *connection, const clmux_texture_spec *spec,
                                  const void *data, clmux_texture **texture)
{
    if (texture)
        *texture = NULL;
    clmux_status status = connection_enter(connection);
    if (status || (status = check_spec(connection, spec)))
        return status;
    if (!texture)
        return connection_refuse_null(connection, "texture");
    clmux_texture *made = handle_new(connection, HANDLE_TEXTURE, sizeof *made, 0);
    if (!made)
        return CLMUX_OUT_OF_MEMORY;
    made->spec = *spec;

    status = send_creation(made);
    if (!status && data && !(status = clmux_texture_write(connection, made, NULL, data)))
        status = rpc_sync(connection);
    if (status)
        handle_free(&made->handle);
    else
        *texture = made;
    return status;
}

void clmux_texture_free(clmux_texture *texture)
{
    handle_free((Handle *)texture);
}

const clmux_texture_spec *clmux_texture_get_spec(const clmux_texture *texture)
{
    return texture ? &texture->spec : NULL;
}

uint32_t clmux_texture_id(const clmux_texture *texture)
{
    return texture ? texture->handle.id : 0;
}

typedef struct {
    const clmux_texture *texture;
    const clmux_sampler *sampler;
    const clmux_buffer *coordinates;
} Lookup;

static clmux_status check_lookup(clmux_connection *connection, Lookup lookup)
{
    clmux_status status = texture_enter(connection, lookup.texture);
    if (status || (lookup.sampler && (status = sampler_check(connection, lookup.sampler))))
        return status;
    return handle_check(connection, lookup.coordinates, HANDLE_BUFFER, "coordinates");
}

static void write_lookup(Lookup lookup, const clmux_buffer *out, Writer *writer)
{
    MapWriter map = map_begin(writer);
    writer_u64(map_key(&map, "texture"), lookup.texture->handle.id);
    writer_u64(map_key(&map, "coordinates"), lookup.coordinates->handle.id);
    writer_u64(map_key(&map, "out"), out->handle.id);
    if (lookup.sampler)
        sampler_write(lookup.sampler, &map);
}

clmux_status clmux_texture_sample(clmux_connection *connection, clmux_texture *texture,
                                  const clmux_sampler *sampler, clmux_buffer *coordinates,
                                  clmux_buffer **out)
{
    if (out)
        *out = NULL;
    Lookup lookup = {texture, sampler, coordinates};
    clmux_status status = check_lookup(connection, lookup);
    if (status)
        return status;
    if (!out)
        return connection_refuse_null(connection, "out");
    clmux_buffer *samples = buffer_new(connection, &(clmux_buffer){0});
    if (!samples)
        return CLMUX_OUT_OF_MEMORY;
    Writer arguments = {0};
    const Value *answer = NULL;
    write_lookup(lookup, samples, &arguments);
    if (!(status = staging_call_written(connection, "texture.sample", &arguments, &answer)) &&
        !(status = buffer_adopt_layout(samples, answer)))
        handle_set_bytes(&samples->handle, buffer_bytes(samples));
    return buffer_hand_over(samples, status, out);
}

clmux_status clmux_texture_sample_into(clmux_connection *connection, clmux_texture *texture,
                                       const clmux_sampler *sampler, clmux_buffer *coordinates,
                                       clmux_buffer *out)
{
    Lookup lookup = {texture, sampler, coordinates};
    clmux_status status = check_lookup(connection, lookup);
    if (status || (status = handle_check(connection, out, HANDLE_BUFFER, "out")))
        return status;
    write_lookup(lookup, out, rpc_begin(connection, "texture.sample"));
    return rpc_queue(connection);
}
