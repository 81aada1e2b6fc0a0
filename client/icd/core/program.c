#include "client/icd/core/program.h"

#include <stdlib.h>

#include "client/c/base/header_files.h"
#include "client/c/base/tree.h"

/* A request that makes a program, and the statuses by which OpenCL tells its failures apart. */
typedef struct {
    const char *method;
    cl_int failure, bad_options;

    const char *presets, *options;
    const char *source;
    const EmbeddedHeaders *headers;
    Program *const *inputs;
    cl_uint input_count;
    Text binary;
} Step;

bool slot_list_has(const SlotList *list, unsigned slot)
{
    for (unsigned i = 0; i < list->count; i++)
        if (list->slots[i] == slot)
            return true;
    return false;
}

const Executable *program_first_executable(const Program *program)
{
    for (unsigned slot = 0; slot < program->context->device_count; slot++)
        if (program->executables[slot])
            return program->executables[slot];
    return NULL;
}

static void clear_build(Program *program, unsigned slot)
{
    Build *build = &program->builds[slot];
    if (build->id)
        link_free(program->context->links[slot], 0, build->id);
    id_give_back(build->id);
    free(build->options);
    free(build->log);
    executable_free(build->outcome);
    clmux_value_free(build->binary);
    *build = (Build){.status = CL_BUILD_NONE, .type = CL_PROGRAM_BINARY_TYPE_NONE};
    program->executables[slot] = NULL;
}

static void deinit(void *object)
{
    Program *program = object;
    for (unsigned slot = 0; slot < program->context->device_count; slot++)
        clear_build(program, slot);
    free(program->source);
    object_drop(program->context);
}

Program *program_new(Context *context, const SlotList *devices)
{
    Program *program = object_new(OBJECT_PROGRAM, sizeof *program, deinit);
    if (!program)
        return NULL;
    program->context = object_hold(context);
    program->devices = *devices;
    for (unsigned slot = 0; slot < context->device_count; slot++)
        clear_build(program, slot);
    return program;
}

/* As bin, because text would have any bytes replaced that are not UTF-8. */
static void write_bytes(Writer *writer, const char *string)
{
    writer_bin(writer, string, strlen(string));
}

static MapWriter write_step(const Step *step, unsigned slot, uint32_t id, const HeaderFiles *files)
{
    MapWriter map = arguments_begin();
    writer_u64(map_key(&map, "id"), id);
    if (step->options) {
        const char *presets = step->presets ? step->presets : "";
        writer_bin_header(map_key(&map, "options"), strlen(presets) + strlen(step->options));
        writer_format(map.writer, "%s%s", presets, step->options);
    }
    if (step->source) {
        write_bytes(map_key(&map, "source"), step->source);
        header_files_write(files, map_key(&map, "files"));
    }
    if (step->headers)
        writer_map(map_key(&map, "headers"), step->headers->count);
    for (cl_uint i = 0; step->headers && i < step->headers->count; i++) {
        write_bytes(map.writer, step->headers->names[i]);
        write_bytes(map.writer, step->headers->programs[i]->source);
    }
    if (step->inputs)
        writer_array(map_key(&map, "programs"), step->input_count);
    for (cl_uint i = 0; step->inputs && i < step->input_count; i++)
        writer_u64(map.writer, step->inputs[i]->builds[slot].id);
    if (step->binary.chars)
        writer_bin(map_key(&map, "binary"), step->binary.chars, step->binary.length);
    return map;
}

/* Queue 0 will do if the daemon has no other to give. */
static uint32_t open_queue(Link *link)
{
    uint32_t id = id_take();
    MapWriter map = arguments_begin();
    writer_u64(map_key(&map, "id"), id);
    if (id && link_call(link, message_of("queue.create", &map), NULL) == CL_SUCCESS)
        return id;
    id_give_back(id);
    return 0;
}

static cl_int status_of_refusal(const Step *step, const Failure *refusal)
{
    const char *reason = clmux_value_string(clmux_value_get(refusal->details, "reason"));
    int64_t by_driver = clmux_value_int(clmux_value_get(refusal->details, "driver_status"));
    if ((reason && strcmp(reason, "options") == 0) || by_driver == CL_INVALID_BUILD_OPTIONS ||
        by_driver == CL_INVALID_COMPILER_OPTIONS || by_driver == CL_INVALID_LINKER_OPTIONS)
        return step->bad_options;
    switch (refusal->status) {
    case CLMUX_BUILD_FAILED:
    case CLMUX_INVALID_ARGUMENT:
    case CLMUX_TOO_LARGE:
    case CLMUX_PERMISSION_DENIED:
    case CLMUX_UNSUPPORTED:
        return step->failure;
    default:
        return CL_OUT_OF_RESOURCES;
    }
}

static cl_program_binary_type type_of(const Executable *outcome)
{
    const char *kind = clmux_value_string(clmux_value_get(outcome->tree, "kind"));
    return kind && strcmp(kind, "object") == 0    ? CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT
           : kind && strcmp(kind, "library") == 0 ? CL_PROGRAM_BINARY_TYPE_LIBRARY
                                                  : CL_PROGRAM_BINARY_TYPE_EXECUTABLE;
}

static char *copy_log(const clmux_value *map, const char *otherwise)
{
    const char *log = clmux_value_string(clmux_value_get(map, "log"));
    return strdup(log && *log ? log : otherwise);
}

/* Sends the step until the daemon asks for no more files. Unlocks. */
static cl_int negotiate(Link *link, const Step *step, unsigned slot, Build *build, Failure *refusal)
{
    uint32_t queue = open_queue(link);
    HeaderFiles files = {.source = step->source};
    cl_int status;
    for (bool is_asked = true; is_asked;) {
        MapWriter map = write_step(step, slot, build->id, &files);
        Message message = message_of(step->method, &map);
        Request request = {0};
        message.queue = queue;
        failure_deinit(refusal);
        status = link_call(link, message, &request);
        if (!status)
            build->outcome = executable_new(request.result);
        else if (request_is_done(&request))
            request_explain(link->channel, &request, refusal);
        link_release(link, &request);

        driver_unlock();
        is_asked = status && header_files_answer(&files, refusal);
        driver_lock();
    }
    header_files_deinit(&files);
    if (queue)
        link_free(link, 0, queue);
    id_give_back(queue);
    return refusal->status ? status_of_refusal(step, refusal) : status;
}

/* What the device had stays until the end, since it may be the step's own input. */
static cl_int take_step(Program *program, unsigned slot, const Step *step)
{
    Build build = {.id = id_take(), .options = step->options ? strdup(step->options) : NULL};
    Failure refusal = {0};
    program->executables[slot] = NULL;
    program->builds[slot].status = CL_BUILD_IN_PROGRESS;
    cl_int status = build.id
                        ? negotiate(program->context->links[slot], step, slot, &build, &refusal)
                        : CL_OUT_OF_HOST_MEMORY;
    if (status) {
        id_give_back(build.id);
        build.id = 0;
    } else if (!build.outcome) {
        status = CL_OUT_OF_HOST_MEMORY;
    }
    build.status = status ? CL_BUILD_ERROR : CL_BUILD_SUCCESS;
    build.type = status ? CL_PROGRAM_BINARY_TYPE_NONE : type_of(build.outcome);
    build.log = copy_log(status ? refusal.details : build.outcome->tree, refusal.message);
    failure_deinit(&refusal);

    clear_build(program, slot);
    program->builds[slot] = build;
    if (build.type == CL_PROGRAM_BINARY_TYPE_EXECUTABLE)
        program->executables[slot] = build.outcome;
    return status;
}

/* An executable from a binary is whole already, and options can change nothing about it. */
static cl_int accept_loaded(Program *program, unsigned slot, const char *options)
{
    Build *build = &program->builds[slot];
    free(build->options);
    build->options = options ? strdup(options) : NULL;
    build->status = CL_BUILD_SUCCESS;
    program->executables[slot] = build->outcome;
    return CL_SUCCESS;
}

cl_int program_build(Program *program, unsigned slot, const char *presets, const char *options)
{
    Step step = {"program.build",    CL_BUILD_PROGRAM_FAILURE, CL_INVALID_BUILD_OPTIONS,
                 .presets = presets, .options = options,       .source = program->source};
    if (program->source)
        return take_step(program, slot, &step);
    if (program->builds[slot].type == CL_PROGRAM_BINARY_TYPE_NONE)
        return CL_INVALID_BINARY;
    if (program->builds[slot].type != CL_PROGRAM_BINARY_TYPE_EXECUTABLE) {
        step = (Step){"program.link", step.failure, step.bad_options, .inputs = &program,
                      .input_count = 1};
        TRY(take_step(program, slot, &step));
    }
    return accept_loaded(program, slot, options);
}

cl_int program_compile(Program *program, unsigned slot, const char *presets, const char *options,
                       const EmbeddedHeaders *headers)
{
    return take_step(program, slot,
                     &(Step){"program.compile", CL_COMPILE_PROGRAM_FAILURE,
                             CL_INVALID_COMPILER_OPTIONS, .presets = presets, .options = options,
                             .source = program->source, .headers = headers});
}

cl_int program_link(Program *program, unsigned slot, const char *options, Program *const *inputs,
                    cl_uint input_count)
{
    return take_step(program, slot,
                     &(Step){"program.link", CL_LINK_PROGRAM_FAILURE, CL_INVALID_LINKER_OPTIONS,
                             .options = options, .inputs = inputs, .input_count = input_count});
}

cl_int program_load(Program *program, unsigned slot, const void *binary, size_t size)
{
    if (size > link_limit(program->context->links[slot], "inline_bytes"))
        return CL_INVALID_BINARY;
    TRY(take_step(
        program, slot,
        &(Step){"program.load", CL_INVALID_BINARY, CL_INVALID_BINARY, .binary = {binary, size}}));
    /* OpenCL has a program build even an executable before it makes kernels of it. */
    program->builds[slot].status = CL_BUILD_NONE;
    program->executables[slot] = NULL;
    return CL_SUCCESS;
}

cl_int program_fetch_binary(Program *program, unsigned slot)
{
    Build *build = &program->builds[slot];
    if (build->binary || build->type == CL_PROGRAM_BINARY_TYPE_NONE ||
        build->status == CL_BUILD_IN_PROGRESS)
        return CL_SUCCESS;
    Link *link = program->context->links[slot];
    MapWriter map = arguments_begin();
    writer_u64(map_key(&map, "id"), build->id);
    Request request = {0};
    cl_int status = link_call(link, message_of("program.binary", &map), &request);
    const Value *binary = status ? NULL : value_find(request.result, "binary");
    if (!status && !build->binary && !(binary && (build->binary = tree_new(binary))))
        status = CL_OUT_OF_HOST_MEMORY;
    link_release(link, &request);
    return status;
}
