/* The public calls on programs, other than dispatch. */
#include "client/c/kernels/program.h"

#include "client/c/connection/staging.h"

static void free_info(Handle *handle)
{
    clmux_value_free(((clmux_program *)handle)->info);
}

static clmux_status build(clmux_program *program, const char *key, const char *text,
                          const char *options)
{
    clmux_connection *connection = program->handle.connection;
    Writer arguments = {0};
    MapWriter map = map_begin(&arguments);
    writer_u64(map_key(&map, "id"), program->handle.id);
    /* As bin, because text would have any bytes replaced that are not UTF-8. */
    writer_bin(map_key(&map, key), text, strlen(text));
    if (options)
        writer_bin(map_key(&map, "options"), options, strlen(options));

    const Value *answer = NULL;
    clmux_status status = staging_call_written(connection, "program.build", &arguments, &answer);
    if (status)
        handle_mark_absent(&program->handle);
    else
        status = connection_hand_over(connection, answer, &program->info);
    program->prints = clmux_value_bool(clmux_value_get(program->info, "prints"));
    return status;
}

/* `key` says whether `text` is a source or a name. */
static clmux_status obtain(clmux_connection *connection, const char *key, const char *text,
                           const char *options, clmux_program **program)
{
    if (program)
        *program = NULL;
    clmux_status status = connection_enter(connection);
    if (status)
        return status;
    if (!text || !program)
        return connection_refuse_null(connection, text ? "program" : key);
    clmux_program *made = handle_new(connection, HANDLE_PROGRAM, sizeof *made, 0);
    if (!made)
        return CLMUX_OUT_OF_MEMORY;
    made->handle.deinit = free_info;
    if ((status = build(made, key, text, options)))
        handle_free(&made->handle);
    else
        *program = made;
    return status;
}

clmux_status clmux_program_build(clmux_connection *connection, const char *source,
                                 const char *options, clmux_program **program)
{
    return obtain(connection, "source", source, options, program);
}

clmux_status clmux_program_open(clmux_connection *connection, const char *name,
                                clmux_program **program)
{
    return obtain(connection, "name", name, NULL, program);
}

const clmux_value *clmux_program_info(const clmux_program *program)
{
    return program ? program->info : NULL;
}

uint32_t clmux_program_id(const clmux_program *program)
{
    return program ? program->handle.id : 0;
}

void clmux_program_free(clmux_program *program)
{
    handle_free((Handle *)program);
}
