/* program.build, program.compile, program.link, program.binary and program.load */
#include <inttypes.h>

#include "daemon/core/engine.h"
#include "daemon/core/programs/build_options.h"
#include "daemon/methods/client_files.h"
#include "daemon/methods/program_result.h"
#include "daemon/methods/table.h"

typedef struct {
    Program *program;
} ProgramProgress;

/* The arguments that program.build and program.compile share. */
typedef struct {
    BuildGoal goal;
    const Arg *source, *options, *path, *headers, *files;
} SourceArguments;

static Program *program_so_far(Call *call)
{
    return CALL_PROGRESS(call, ProgramProgress)->program;
}

/* Takes over the reference. */
static Step keep_program(Call *call, Program *program)
{
    CALL_PROGRESS(call, ProgramProgress)->program = program;
    return work_keep(call->work, program);
}

static Step check_permission(Call *call, const char *subject)
{
    if (!call->runtime->settings.restrict_kernels)
        return STEP_DONE;
    return call_fail(call, ERROR_PERMISSION_DENIED,
                     "%s is refused, since the daemon runs with --restrict-kernels; use built-in "
                     "operations, or a preloaded program by its name",
                     subject);
}

static Step await_room(Call *call, const char *subject)
{
    TRY(check_permission(call, subject));
    return programs_await_room(&call->engine->programs, call->task);
}

/* Takes over the writer's bytes. */
static Step start_program(Call *call, Writer *input)
{
    return keep_program(call, program_obtain_input(&call->engine->programs, input));
}

static Step answer(Call *call, const Arg *id)
{
    Program *program = program_so_far(call);
    Step step = program_await(program, call->task);
    if (step == STEP_FAILED)
        call->log = program->build.log ? program->build.log : "";
    TRY(step);

    MapWriter map = map_begin(call->result);
    writer_u64(map_key(&map, "id"), call_add(call, id->number, program)->id);
    program_result_write(program, &map);
    program->is_claimed = true;
    return STEP_DONE;
}

static Step start_from_source(Call *call, const SourceArguments *args)
{
    TRY(await_room(call, "source"));
    Writer files = {0}, out = {0};
    RequestOutcome outcome = REQUEST_REFUSED;
    if (client_files_parse(args->headers->given, args->files->given, &files, call->error)) {
        SourceRequest request = {.goal = args->goal,
                                 .source = args->source->text,
                                 .path = args->path->text,
                                 .options = args->options->text,
                                 .files = (const ClientFile *)(void *)files.bytes,
                                 .file_count = files.length / sizeof(ClientFile),
                                 .brings_headers = args->headers->given || args->files->given,
                                 .can_ask = args->files->given != NULL};
        outcome = source_request_prepare(&request, &call->runtime->settings, call->runtime->info,
                                         &out, call->error);
    }
    writer_deinit(&files);
    if (outcome == REQUEST_READY)
        return start_program(call, &out);
    if (outcome == REQUEST_WANTS_FILES)
        call->wanted_files = out;
    else
        writer_deinit(&out);
    return STEP_FAILED;
}

#define SOURCE_ARGUMENTS(X)                                                                        \
    X(options, TEXT, OPTIONAL)                                                                     \
    X(path, TEXT, OPTIONAL) X(headers, ANY, OPTIONAL) X(files, ANY, OPTIONAL)
#define BUILD_ARGUMENTS(X)                                                                         \
    X(id, NEW_PROGRAM, OPTIONAL)                                                                   \
    X(source, TEXT, OPTIONAL) SOURCE_ARGUMENTS(X) X(name, TEXT, OPTIONAL)

METHOD(program_build, "program.build", BUILD_ARGUMENTS, 0)
{
    if (!args->source.given && !args->name.given)
        return call_fail(call, ERROR_INVALID_ARGUMENT,
                         "source is missing; give it, or the name of a preloaded program");
    if (args->name.given && (args->source.given || args->options.text.length || args->path.given ||
                             args->headers.given || args->files.given))
        return call_fail(call, ERROR_INVALID_ARGUMENT,
                         "name stands for a preloaded program, which takes no source or options");
    if (!program_so_far(call) && args->name.given) {
        Program *preloaded = preload_obtain(&call->engine->preload, args->name.text, call->error);
        REQUIRE(preloaded);
        TRY(keep_program(call, preloaded));
    } else if (!program_so_far(call)) {
        TRY(start_from_source(call, &(SourceArguments){GOAL_BUILD, &args->source, &args->options,
                                                       &args->path, &args->headers, &args->files}));
    }
    return answer(call, &args->id);
}

#define COMPILE_ARGUMENTS(X)                                                                       \
    X(id, NEW_PROGRAM, OPTIONAL) X(source, TEXT, REQUIRED) SOURCE_ARGUMENTS(X)

METHOD(program_compile, "program.compile", COMPILE_ARGUMENTS, 0)
{
    if (!program_so_far(call))
        TRY(start_from_source(call, &(SourceArguments){GOAL_COMPILE, &args->source, &args->options,
                                                       &args->path, &args->headers, &args->files}));
    return answer(call, &args->id);
}

/* NULL, with an error, unless it is an object or a library. */
static const BuildInput *find_link_input(Call *call, ValueList ids, size_t index)
{
    uint64_t id;
    const Program *program = value_to_u64(&ids.items[index], &id, call->error)
                                 ? call_find(call, id, &program_type)
                                 : NULL;
    if (program && !goal_is_executable(program->build.input.goal))
        return &program->build.input;
    if (program)
        error_format(call->error, ERROR_TYPE_MISMATCH,
                     "is an executable; link objects from program.compile, and libraries");
    error_prepend(call->error, "programs[%zu] ", index);
    return NULL;
}

/* The limit on bytes lets any program's binary come back in one message. */
static Step count_units(Call *call, ValueList ids, size_t *count)
{
    uint64_t bytes = 0, limit = call->runtime->settings.inline_bytes;
    for (size_t i = 0; i < ids.count && *count <= BUILD_UNITS_MAX; i++) {
        const BuildInput *input = find_link_input(call, ids, i);
        REQUIRE(input);
        *count += input->unit_count;
        for (size_t unit = 0; unit < input->unit_count; unit++)
            bytes += input->units[unit].encoded.length;
    }
    if (*count == 0)
        return call_fail(call, ERROR_INVALID_ARGUMENT, "programs is empty; give one id or more");
    if (*count > BUILD_UNITS_MAX || bytes > limit)
        return call_fail(call, ERROR_TOO_LARGE,
                         "programs pass the limit of %d sources, or of %" PRIu64
                         " bytes with their headers (--inline-bytes)",
                         BUILD_UNITS_MAX, limit);
    return STEP_DONE;
}

static Step start_link(Call *call, ValueList ids, Text option_text)
{
    TRY(await_room(call, "a link"));
    BuildOptions options;
    bool is_valid = build_options_parse(option_text, STAGE_LINK, false, &options, call->error);
    BuildGoal goal = options.makes_library ? GOAL_LINK_LIBRARY : GOAL_LINK;
    build_options_deinit(&options);
    REQUIRE(is_valid);
    size_t count = 0;
    TRY(count_units(call, ids, &count));

    Writer whole = {0};
    build_input_begin(call->runtime->info, goal, count, &whole);
    for (size_t i = 0; i < ids.count; i++) {
        const BuildInput *input = find_link_input(call, ids, i);
        for (size_t unit = 0; input && unit < input->unit_count; unit++)
            build_input_add(input->units[unit].encoded, &whole);
    }
    return start_program(call, &whole);
}

#define LINK_ARGUMENTS(X)                                                                          \
    X(id, NEW_PROGRAM, OPTIONAL) X(programs, READ_IDS, REQUIRED) X(options, TEXT, OPTIONAL)

METHOD(program_link, "program.link", LINK_ARGUMENTS, 0)
{
    if (!program_so_far(call))
        TRY(start_link(call, value_as_list(args->programs.given), args->options.text));
    return answer(call, &args->id);
}

#define BINARY_ARGUMENTS(X) X(id, PROGRAM, REQUIRED)

METHOD(program_binary, "program.binary", BINARY_ARGUMENTS, METHOD_NEEDS_REQUEST)
{
    const Program *program = args->id.object;
    TRY(check_permission(call, "a program's binary"));
    MapWriter map = map_begin(call->result);
    binary_write(program->build.key, map_key(&map, "binary"));
    return STEP_DONE;
}

#define LOAD_ARGUMENTS(X) X(id, NEW_PROGRAM, OPTIONAL) X(binary, TEXT, REQUIRED)

METHOD(program_load, "program.load", LOAD_ARGUMENTS, 0)
{
    if (!program_so_far(call)) {
        const Runtime *runtime = call->runtime;
        Text input;
        TRY(await_room(call, "binary"));
        if (!binary_open(args->binary.text, runtime->info, runtime->settings.source_bytes, &input,
                         call->error)) {
            call->error->reason = "binary";
            return STEP_FAILED;
        }
        Writer copy = {0};
        writer_append(&copy, input);
        TRY(start_program(call, &copy));
    }
    return answer(call, &args->id);
}
