#include "client/cli/arrays/result.h"

#include <stdlib.h>
#include <unistd.h>

#include "client/cli/base/json.h"
#include "client/cli/base/progress.h"
#include "client/cli/formats/array_print.h"
#include "client/cli/formats/file_kind.h"
#include "proto/checked.h"
#include "proto/npy.h"

static bool is_name(const char *target)
{
    return target && target[0] == '@';
}

static ExitCode check_target(const Invocation *invocation, const char *target)
{
    if (array_word_has_suffix(target))
        return cli_error(CLI_USAGE, "the output %s takes no :DTYPE or :SHAPE", target);
    FileKind kind = file_kind_of_name(target);
    if (kind == FILE_FOREIGN || kind == FILE_NPZ)
        return cli_error(CLI_USAGE,
                         "cannot write the %s format; name a .npy, .csv, .tsv, .txt or raw file",
                         strrchr(target, '.'));
    if (strcmp(target, "-") == 0 && invocation->options[OPTION_JSON])
        return cli_error(CLI_USAGE, "--json and the output - cannot share the standard output");
    if (strcmp(target, "-") == 0 && isatty(STDOUT_FILENO))
        return cli_error(CLI_USAGE, "the output - is a .npy file; omit it for text on a terminal");
    return CLI_OK;
}

ExitCode result_prepare(const Invocation *invocation, Result *result, const char *target)
{
    result->target = target;
    if (invocation->options[OPTION_DURABLE] && !is_name(target))
        return cli_error(CLI_USAGE, "--durable needs every output to be a name, as in -o @result");
    if (!target || is_name(target))
        return CLI_OK;
    CLI_TRY(check_target(invocation, target));
    return output_file_open(&result->file, target);
}

void result_close(Result *result)
{
    output_file_close(&result->file);
}

static clmux_status make_private(clmux_connection *connection, Array *array)
{
    clmux_buffer *shared = array->buffer;
    array->is_named = false;
    clmux_status status =
        clmux_buffer_create(connection, clmux_buffer_dtype(shared), clmux_buffer_rank(shared),
                            clmux_buffer_shape(shared), NULL, &array->buffer);
    if (status != CLMUX_OK)
        return status;
    return clmux_buffer_copy(connection, array->buffer, 0, shared, 0, clmux_buffer_count(shared));
}

/* Another client may write a named buffer between two of our reads, and the result would then mix
 * old and new contents. So a buffer that takes several reads is first copied, in one command. */
static clmux_status hold_still(clmux_connection *connection, Array *array)
{
    if (!array->is_named ||
        clmux_buffer_count(array->buffer) * dtype_size(array_dtype(array)) <= ARRAY_CHUNK_BYTES)
        return CLMUX_OK;
    clmux_value *info = NULL;
    clmux_status status = clmux_buffer_info(connection, array->buffer, &info);
    if (status == CLMUX_OK && !field_flag(info, "readonly"))
        status = make_private(connection, array);
    clmux_value_free(info);
    return status;
}

/* Writes the elements to the result's file, or to stdout if it has none. They go through the
 * printer if there is one, and otherwise as they are. */
static ExitCode download(clmux_connection *connection, Result *result, ArrayPrinter *printer)
{
    Array *array = &result->array;
    size_t size = dtype_size(array_dtype(array));
    uint64_t total = clmux_buffer_count(array->buffer), step = ARRAY_CHUNK_BYTES / size;
    char *chunk = cli_need(malloc(ARRAY_CHUNK_BYTES));
    Progress progress = progress_begin(result->target ? result->target : "", total * size);
    FILE *stream = result->target ? result->file.stream : stdout;
    bool is_written = true, may_draw = result->target || !isatty(STDOUT_FILENO);
    clmux_status status = hold_still(connection, array);
    for (uint64_t first = 0; first < total && status == CLMUX_OK && is_written; first += step) {
        uint64_t count = min_u64(step, total - first);
        status = clmux_buffer_read(connection, array->buffer, first, count, chunk);
        if (status == CLMUX_OK && printer)
            array_print(printer, chunk, count, stream);
        else if (status == CLMUX_OK)
            fwrite(chunk, size, count, stream);
        /* A failure of stdout is reported once, when the program ends. */
        is_written = !result->target || !ferror(stream);
        if (may_draw)
            progress_update(&progress, (first + count) * size);
    }
    progress_end(&progress);
    ExitCode code = is_written ? cli_check(connection, status) : output_file_fail(&result->file);
    free(chunk);
    return code;
}

static ExitCode write_file(clmux_connection *connection, Result *result)
{
    FileKind kind = file_kind_of_name(result->target);
    ArrayPrinter printer = {.dtype = array_dtype(&result->array),
                            .shape = array_shape(&result->array),
                            .is_table = kind == FILE_CSV || kind == FILE_TSV || kind == FILE_TEXT,
                            .separator = (char)(kind == FILE_CSV   ? ','
                                                : kind == FILE_TSV ? '\t'
                                                                   : ' ')};
    if (kind == FILE_NPY || strcmp(result->target, "-") == 0) {
        char header[NPY_HEADER_BYTES_MAX];
        size_t length = npy_format_header(header, printer.dtype, &printer.shape);
        if (fwrite(header, length, 1, result->file.stream) != 1)
            return output_file_fail(&result->file);
    }
    CLI_TRY(download(connection, result, printer.is_table ? &printer : NULL));
    return output_file_finish(&result->file);
}

/* The daemon removes the plain name only once the file is on disk, so a refusal leaves it. */
static clmux_status replace_with_durable(clmux_connection *connection, const clmux_buffer *buffer,
                                         const char *name, uint64_t flags)
{
    Writer arguments = {0};
    MapWriter map = map_begin(&arguments);
    writer_u64(map_key(&map, "id"), clmux_buffer_id(buffer));
    writer_string(map_key(&map, "name"), name);
    writer_bool(map_key(&map, "readonly"), flags & CLMUX_READONLY);
    writer_bool(map_key(&map, "durable"), true);
    writer_bool(map_key(&map, "replace"), true);
    if (arguments.failed)
        cli_need(NULL);
    clmux_status status =
        clmux_call(connection, "buffer.publish", arguments.bytes, arguments.length, NULL);
    writer_deinit(&arguments);
    return status;
}

/* A durable name stays durable, and keeps its old contents until the new are safely on disk. */
static clmux_status replace(clmux_connection *connection, clmux_buffer *buffer, const char *name,
                            uint64_t flags)
{
    clmux_value *names = NULL;
    clmux_status status = clmux_buffer_list(connection, &names);
    bool is_durable = field_flag(list_find(names, text_of(name)), "durable");
    clmux_value_free(names);
    if (status == CLMUX_OK && !is_durable && (flags & CLMUX_DURABLE))
        return replace_with_durable(connection, buffer, name, flags);
    if (status == CLMUX_OK && is_durable && (flags & CLMUX_READONLY))
        status = clmux_buffer_freeze(connection, buffer);
    if (status == CLMUX_OK)
        status = is_durable ? clmux_buffer_save(connection, buffer, name)
                            : clmux_buffer_unlink(connection, name);
    bool is_free = status == CLMUX_NOT_FOUND || (status == CLMUX_OK && !is_durable);
    return is_free ? clmux_buffer_publish(connection, buffer, name, flags) : status;
}

static ExitCode publish(const Invocation *invocation, clmux_connection *connection, Result *result)
{
    const char *name = result->target + 1;
    Array *array = &result->array;
    uint64_t flags = CLMUX_PERSIST | (invocation->options[OPTION_READONLY] ? CLMUX_READONLY : 0) |
                     (invocation->options[OPTION_DURABLE] ? CLMUX_DURABLE : 0);
    clmux_status status = array->is_named ? make_private(connection, array) : CLMUX_OK;
    if (status == CLMUX_OK)
        status = clmux_buffer_publish(connection, array->buffer, name, flags);
    if (status == CLMUX_ALREADY_EXISTS && !invocation->options[OPTION_FORCE])
        return cli_error(CLI_FAILED, "a buffer is already named %s; --force replaces it",
                         text_quote(text_of(name)).chars);
    if (status == CLMUX_ALREADY_EXISTS)
        status = replace(connection, array->buffer, name, flags);
    return cli_check(connection, status);
}

static ExitCode print_json(clmux_connection *connection, Result *result, ArrayPrinter *printer)
{
    if (result->label) {
        json_print_string(stdout, text_of(result->label));
        fputs(": ", stdout);
    }
    printf("{\"dtype\": \"%s\", \"shape\": %s, ", dtype_name(printer->dtype),
           shape_describe(&printer->shape).chars);
    if (result->target) {
        printf("\"%s\": ", is_name(result->target) ? "name" : "file");
        json_print_string(stdout, text_of(result->target + is_name(result->target)));
    } else {
        fputs("\"data\": [", stdout);
        CLI_TRY(download(connection, result, printer));
        putchar(']');
    }
    putchar('}');
    return CLI_OK;
}

ExitCode results_print(clmux_connection *connection, Result *results, size_t count, bool as_json)
{
    for (Result *result = results; result < results + count; result++) {
        ArrayPrinter printer = {.dtype = array_dtype(&result->array),
                                .shape = array_shape(&result->array),
                                .as_json = as_json,
                                .separator = ' '};
        if (as_json) {
            fputs(result > results ? ", " : "", stdout);
            CLI_TRY(print_json(connection, result, &printer));
        } else if (!result->target) {
            if (count > 1)
                printf("%s:\n", cli_printable(result->label).chars);
            CLI_TRY(download(connection, result, &printer));
        }
    }
    return CLI_OK;
}

ExitCode results_store(const Invocation *invocation, clmux_connection *connection, Result *results,
                       size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (results[i].file.stream)
            CLI_TRY(write_file(connection, &results[i]));
    for (size_t i = 0; i < count; i++)
        if (is_name(results[i].target))
            CLI_TRY(publish(invocation, connection, &results[i]));
    for (size_t i = 0; i < count; i++)
        if (results[i].file.stream)
            CLI_TRY(output_file_commit(&results[i].file));
    return CLI_OK;
}

static ExitCode deliver(const Invocation *invocation, clmux_connection *connection, Result *results,
                        size_t count)
{
    bool as_json = invocation->options[OPTION_JSON];
    CLI_TRY(results_store(invocation, connection, results, count));
    fputs(as_json && count > 1 ? "[" : "", stdout);
    CLI_TRY(results_print(connection, results, count, as_json));
    if (as_json)
        puts(count > 1 ? "]" : "");
    return CLI_OK;
}

ExitCode results_produce(const Invocation *invocation, const char *const *targets, size_t count,
                         Producer *produce)
{
    Result results[RESULTS_MAX] = {0};
    Array arrays[RESULTS_MAX] = {0};
    clmux_connection *connection = NULL;
    ExitCode code = CLI_OK;
    for (size_t i = 0; code == CLI_OK && i < count; i++)
        code = result_prepare(invocation, &results[i], targets[i]);
    if (code == CLI_OK)
        code = cli_connect(invocation, &connection);
    if (code == CLI_OK)
        code = produce(invocation, connection, arrays);
    for (size_t i = 0; i < count; i++)
        results[i].array = arrays[i];
    if (code == CLI_OK)
        code = deliver(invocation, connection, results, count);
    clmux_disconnect(connection);
    for (size_t i = 0; i < count; i++)
        result_close(&results[i]);
    return code;
}
