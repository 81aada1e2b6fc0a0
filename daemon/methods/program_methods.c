/* program.build */
#include <inttypes.h>

#include "daemon/core/engine.h"
#include "daemon/core/programs/build_options.h"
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

#define BUILD_ARGUMENTS(X)                                                                         \
    X(id, NEW_PROGRAM, OPTIONAL)                                                                   \
    X(source, TEXT, OPTIONAL) X(options, TEXT, OPTIONAL) X(name, TEXT, OPTIONAL)

static Step obtain_compiled(Call *call, Text source, Text options, Program **program)
{
    const Settings *settings = &call->runtime->settings;
    if (settings->restrict_kernels)
        return call_fail(call, ERROR_PERMISSION_DENIED,
                         "source is refused, since the daemon runs with --restrict-kernels; use "
                         "built-in operations, or a preloaded program by its name");
    if (source.length > settings->source_bytes)
        return call_fail(call, ERROR_TOO_LARGE,
                         "source has %zu bytes, past the limit of %" PRIu64
                         "; pass tables as buffers, or raise --source-bytes",
                         source.length, settings->source_bytes);
    REQUIRE(source_check(&source, call->error) && build_options_check(options, call->error));
    TRY(programs_await_room(&call->engine->programs, call->task));
    *program = program_obtain(&call->engine->programs, source, options);
    return STEP_DONE;
}

typedef struct {
    Program *program;
} BuildProgress;

METHOD(program_build, "program.build", BUILD_ARGUMENTS, 0)
{
    Work *work = call->work;
    if (!args->source.given && !args->name.given)
        return call_fail(call, ERROR_INVALID_ARGUMENT,
                         "source is missing; give it, or the name of a preloaded program");
    if (args->name.given && (args->source.given || args->options.text.length))
        return call_fail(call, ERROR_INVALID_ARGUMENT,
                         "name stands for a preloaded program, which takes no source or options");
    BuildProgress *progress = CALL_PROGRESS(call, BuildProgress);
    Program *program = progress->program;
    if (!program) {
        if (args->name.given)
            REQUIRE(program = preload_obtain(&call->engine->preload, args->name.text, call->error));
        else
            TRY(obtain_compiled(call, args->source.text, args->options.text, &program));
        TRY(work_keep(work, progress->program = program));
    }
    Step step = program_await(program, call->task);
    if (step == STEP_FAILED)
        call->log = program->log ? program->log : "";
    TRY(step);

    MapWriter map = map_begin(call->result);
    writer_u64(map_key(&map, "id"), call_add(call, args->id.number, program)->id);
    write_kernels(program, &map);
    writer_bool(map_key(&map, "cached"), program->came_from_disk || program->is_claimed);
    writer_string(map_key(&map, "log"), program->log ? program->log : "");
    program->is_claimed = true;
    return STEP_DONE;
}
