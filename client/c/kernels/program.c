/* The public calls on programs, other than dispatch. */
#include "client/c/kernels/program.h"

#include "client/c/base/header_files.h"
#include "client/c/connection/staging.h"

static void free_info(Handle *handle)
{
    clmux_value_free(((clmux_program *)handle)->info);
}

/* As bin, because text would have any bytes replaced that are not UTF-8. */
static void write_bytes(Writer *writer, const char *string)
{
    writer_bin(writer, string, strlen(string));
}

static void write_source(const clmux_source *source, const HeaderFiles *files, MapWriter *map)
{
    write_bytes(map_key(map, "source"), source->text);
    if (source->options)
        write_bytes(map_key(map, "options"), source->options);
    if (source->header_count)
        writer_map(map_key(map, "headers"), source->header_count);
    for (size_t i = 0; i < source->header_count; i++) {
        write_bytes(map->writer, source->headers[i].name);
        write_bytes(map->writer, source->headers[i].text);
    }
    if (files && source->path)
        write_bytes(map_key(map, "path"), source->path);
    if (files)
        header_files_write(files, map_key(map, "files"));
}

/* Builds the source, or if that is NULL asks for the preloaded program of this name. */
static clmux_status build(clmux_connection *connection, clmux_program *program,
                          const clmux_source *source, const char *name)
{
    bool sends_files = source && channel_has_feature(connection_channel(connection), "headers");
    HeaderFiles files = {.source = source ? source->text : NULL};
    /* A request for files is no failure, so it must not replace the caller's latest one. */
    Failure earlier = {0};
    failure_move(&earlier, &connection->failure);
    const Value *answer = NULL;
    clmux_status status;
    do {
        Writer arguments = {0};
        MapWriter map = map_begin(&arguments);
        writer_u64(map_key(&map, "id"), program->handle.id);
        if (source)
            write_source(source, sends_files ? &files : NULL, &map);
        else
            write_bytes(map_key(&map, "name"), name);
        status = staging_call_written(connection, "program.build", &arguments, &answer);
    } while (status && sends_files && header_files_answer(&files, &connection->failure));
    header_files_deinit(&files);

    if (status) {
        failure_deinit(&earlier);
        handle_mark_absent(&program->handle);
        return status;
    }
    failure_move(&connection->failure, &earlier);
    status = connection_hand_over(connection, answer, &program->info);
    program->prints = clmux_value_bool(clmux_value_get(program->info, "prints"));
    return status;
}

/* The first thing that must not be NULL but is, or NULL. */
static const char *find_null(const clmux_source *source)
{
    if (!source || !source->text)
        return "source";
    for (size_t i = 0; i < source->header_count; i++)
        if (!source->headers || !source->headers[i].name || !source->headers[i].text)
            return "a header's name or text";
    return NULL;
}

static clmux_status obtain(clmux_connection *connection, const clmux_source *source,
                           const char *name, const char *null_argument, clmux_program **program)
{
    if (program)
        *program = NULL;
    clmux_status status = connection_enter(connection);
    if (status)
        return status;
    if (null_argument || !program)
        return connection_refuse_null(connection, null_argument ? null_argument : "program");
    clmux_program *made = handle_new(connection, HANDLE_PROGRAM, sizeof *made, 0);
    if (!made)
        return CLMUX_OUT_OF_MEMORY;
    made->handle.deinit = free_info;
    if ((status = build(connection, made, source, name)))
        handle_free(&made->handle);
    else
        *program = made;
    return status;
}

clmux_status clmux_program_build_source(clmux_connection *connection, const clmux_source *source,
                                        clmux_program **program)
{
    return obtain(connection, source, NULL, find_null(source), program);
}

clmux_status clmux_program_build(clmux_connection *connection, const char *source,
                                 const char *options, clmux_program **program)
{
    clmux_source whole = {.text = source, .options = options};
    return clmux_program_build_source(connection, &whole, program);
}

clmux_status clmux_program_open(clmux_connection *connection, const char *name,
                                clmux_program **program)
{
    return obtain(connection, NULL, name, name ? NULL : "name", program);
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
