/* program.build */
#include <inttypes.h>

#include "daemon/core/build_options.h"
#include "daemon/methods/table.h"

static void write_parameter(const Parameter *parameter, Writer *writer)
{
    MapWriter map = map_begin(writer);
    writer_string(map_key(&map, "name"), parameter->name);
    writer_string(map_key(&map, "type"), parameter->type);
    writer_string(map_key(&map, "space"), address_space_name(parameter->space));
    writer_bool(map_key(&map, "const"), parameter->is_const);
    if (parameter->kind == TYPE_NUMBER) {
        writer_string(map_key(&map, "dtype"), dtype_name(parameter->dtype));
        writer_u64(map_key(&map, "width"), parameter->width);
    }
    if (parameter->size)
        writer_u64(map_key(&map, "size"), parameter->size);
}

static void write_kernels(const Program *program, MapWriter *map)
{
    uint32_t count = program->signatures.kernel_count;
    Writer *writer = map_key(map, "kernels");
    writer_array(writer, count);
    for (uint32_t i = 0; i < count; i++)
        writer_text(writer, program->kernels[i].name);

    writer_map(map_key(map, "signatures"), count);
    for (const Kernel *kernel = program->kernels; kernel < program->kernels + count; kernel++) {
        writer_text(writer, kernel->name);
        writer_array(writer, kernel->parameter_count);
        for (uint32_t i = 0; i < kernel->parameter_count; i++)
            write_parameter(&kernel->parameters[i], writer);
    }
}

static Step check_source(Call *call, Text *source)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    uint64_t limit = call->engine->settings.source_bytes;
    if (source->length > limit)
        return call_fail(call, ERROR_TOO_LARGE,
                         "source has %zu bytes, past the limit of %" PRIu64
                         "; pass tables as buffers, or raise --source-bytes",
                         source->length, limit);
    if (source->length >= 3 && memcmp(source->chars, byte_order_mark, 3) == 0)
        *source = (Text){source->chars + 3, source->length - 3};
    /* A driver would compile only what comes before it. */
    const char *nul = source->length ? memchr(source->chars, '\0', source->length) : NULL;
    if (nul)
        return call_fail(call, ERROR_INVALID_ARGUMENT,
                         "source has a NUL at byte %td; it must be OpenCL C text in UTF-8",
                         nul - source->chars);
    return STEP_DONE;
}

#define BUILD_ARGUMENTS(X)                                                                         \
    X(id, NEW_PROGRAM, OPTIONAL) X(source, TEXT, REQUIRED) X(options, TEXT, OPTIONAL)

METHOD(program_build, "program.build", BUILD_ARGUMENTS, 0)
{
    Session *session = call->session;
    Program *program = session_recall(session);
    if (!program) {
        Text source = args->source.text;
        TRY(check_source(call, &source));
        REQUIRE(build_options_check(args->options.text, call->error));
        TRY(programs_await_room(call->engine, call->task));
        TRY(session_keep(session,
                         program = program_obtain(call->engine, source, args->options.text)));
    }
    Step step = program_await(program, call->task);
    if (step == STEP_FAILED)
        call->log = program->log ? program->log : "";
    TRY(step);

    MapWriter map = map_begin(call->result);
    writer_u64(map_key(&map, "id"), session_add(session, (uint32_t)args->id.number, program));
    write_kernels(program, &map);
    writer_bool(map_key(&map, "cached"), program->came_from_disk || program->is_claimed);
    writer_string(map_key(&map, "log"), program->log ? program->log : "");
    program->is_claimed = true;
    return STEP_DONE;
}
