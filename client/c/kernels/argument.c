#include "client/c/kernels/argument.h"

#include "client/c/memory/texture.h"
#include "proto/element.h"
#include "proto/shape.h"

#define VECTOR_WIDTH_MAX 16
#define ARG_BYTES_MAX KIB(64)
#define STRINGS_MAX 256
#define LIST_ITEMS_MAX 65536

static clmux_status check_strings(clmux_connection *connection, const char *const *strings,
                                  size_t count)
{
    if (count > STRINGS_MAX)
        return connection_fail(connection, CLMUX_TOO_LARGE, "%zu strings are past the limit of %d",
                               count, STRINGS_MAX);
    for (size_t i = 0; i < count; i++)
        if (!strings || !strings[i])
            return connection_refuse_null(connection, "a string");
    return CLMUX_OK;
}

static clmux_status check_strided(clmux_connection *connection, const clmux_strided *view)
{
    if (!view || (view->rank && !view->shape))
        return connection_refuse_null(connection, view ? "the view's shape" : "the view");
    if (view->rank > SHAPE_RANK_MAX)
        return connection_fail(connection, CLMUX_INVALID_ARGUMENT,
                               "the view's rank is %zu, past the limit of %d", view->rank,
                               SHAPE_RANK_MAX);
    return handle_check(connection, view->buffer, HANDLE_BUFFER, "the view's buffer");
}

static clmux_status check_item(clmux_connection *connection, const clmux_arg *arg)
{
    switch (arg->kind) {
    case CLMUX_ARG_INT:
    case CLMUX_ARG_UINT:
    case CLMUX_ARG_FLOAT:
    case CLMUX_ARG_LOCAL:
    case CLMUX_ARG_BOOL:
        return CLMUX_OK;
    case CLMUX_ARG_BUFFER:
        return handle_check(connection, arg->as.pointer, HANDLE_BUFFER, "the buffer");
    case CLMUX_ARG_STRIDED:
        return check_strided(connection, arg->as.pointer);
    case CLMUX_ARG_LIST:
        return connection_fail(connection, CLMUX_INVALID_ARGUMENT,
                               "a list inside a list must be a clmux_arg_vector()");
    case CLMUX_ARG_TEXTURE:
        return handle_check(connection, arg->as.pointer, HANDLE_TEXTURE, "the texture");
    case CLMUX_ARG_SAMPLER:
        return sampler_check(connection, arg->as.pointer);
    case CLMUX_ARG_VECTOR:
        if (!clmux_dtype_size(arg->dtype) || arg->size == 0 || arg->size > VECTOR_WIDTH_MAX)
            return connection_fail(connection, CLMUX_INVALID_ARGUMENT,
                                   "a vector needs a dtype and 1 to %d elements, not dtype %d and "
                                   "%zu elements",
                                   VECTOR_WIDTH_MAX, (int)arg->dtype, arg->size);
        return arg->as.pointer ? CLMUX_OK : connection_refuse_null(connection, "the elements");
    case CLMUX_ARG_BYTES:
        if (arg->size > ARG_BYTES_MAX)
            return connection_fail(connection, CLMUX_TOO_LARGE,
                                   "%zu bytes are too many to pass by value; use a buffer",
                                   arg->size);
        return arg->as.pointer ? CLMUX_OK : connection_refuse_null(connection, "the bytes");
    case CLMUX_ARG_STRING:
        return check_strings(connection, &(const char *){arg->as.pointer}, 1);
    case CLMUX_ARG_STRINGS:
        return check_strings(connection, arg->as.pointer, arg->size);
    }
    return connection_fail(connection, CLMUX_INVALID_ARGUMENT,
                           "%d is no kind of argument; make one with a clmux_arg_ function",
                           (int)arg->kind);
}

clmux_status argument_check(clmux_connection *connection, const clmux_arg *arg)
{
    if (arg->kind != CLMUX_ARG_LIST)
        return check_item(connection, arg);
    const clmux_arg *items = arg->as.pointer;
    if (arg->size && !items)
        return connection_refuse_null(connection, "the list's items");
    if (arg->size > LIST_ITEMS_MAX)
        return connection_fail(connection, CLMUX_TOO_LARGE, "%zu items are past the limit of %d",
                               arg->size, LIST_ITEMS_MAX);
    clmux_status status = CLMUX_OK;
    for (size_t i = 0; !status && i < arg->size; i++)
        status = check_item(connection, &items[i]);
    return status;
}

static Writer *tagged(Writer *writer, const char *tag)
{
    writer_map(writer, 1);
    writer_string(writer, tag);
    return writer;
}

static void write_strided(const clmux_strided *view, Writer *writer)
{
    MapWriter map = map_begin(writer);
    writer_u64(map_key(&map, "buffer"), clmux_buffer_id(view->buffer));
    writer_u64(map_key(&map, "offset"), view->offset);
    elements_write_list(view->shape, view->rank, DTYPE_U64, map_key(&map, "shape"));
    if (view->strides)
        elements_write_list(view->strides, view->rank, DTYPE_I64, map_key(&map, "strides"));
}

static void write_item(const clmux_arg *arg, Writer *writer)
{
    switch (arg->kind) {
    case CLMUX_ARG_BUFFER:
        writer_u64(tagged(writer, "buffer"), clmux_buffer_id(arg->as.pointer));
        break;
    case CLMUX_ARG_STRIDED:
        write_strided(arg->as.pointer, writer);
        break;
    case CLMUX_ARG_LIST: /* check_item() has refused it */
        break;
    case CLMUX_ARG_TEXTURE:
        writer_u64(tagged(writer, "texture"), clmux_texture_id(arg->as.pointer));
        break;
    case CLMUX_ARG_SAMPLER: {
        MapWriter modes = map_begin(tagged(writer, "sampler"));
        sampler_write(arg->as.pointer, &modes);
        break;
    }
    case CLMUX_ARG_INT:
        writer_i64(writer, arg->as.i64);
        break;
    case CLMUX_ARG_UINT:
        writer_u64(writer, arg->as.u64);
        break;
    case CLMUX_ARG_FLOAT:
        writer_double(writer, arg->as.f64);
        break;
    case CLMUX_ARG_VECTOR:
        elements_write_list(arg->as.pointer, arg->size, (Dtype)arg->dtype, writer);
        break;
    case CLMUX_ARG_BYTES:
        writer_bin(tagged(writer, "bytes"), arg->as.pointer, arg->size);
        break;
    case CLMUX_ARG_LOCAL:
        writer_u64(tagged(writer, "local"), arg->size);
        break;
    case CLMUX_ARG_BOOL:
        writer_bool(writer, arg->as.u64);
        break;
    case CLMUX_ARG_STRING:
        writer_string(writer, arg->as.pointer);
        break;
    case CLMUX_ARG_STRINGS:
        writer_array(writer, arg->size);
        for (size_t i = 0; i < arg->size; i++)
            writer_string(writer, ((const char *const *)arg->as.pointer)[i]);
        break;
    }
}

void argument_write(const clmux_arg *arg, Writer *writer)
{
    if (arg->kind != CLMUX_ARG_LIST) {
        write_item(arg, writer);
        return;
    }
    writer_array(writer, arg->size);
    for (size_t i = 0; i < arg->size; i++)
        write_item(&((const clmux_arg *)arg->as.pointer)[i], writer);
}
