/* dispatch */
#include <stdlib.h>

#include "daemon/methods/grid.h"
#include "daemon/methods/kernel_arguments.h"
#include "daemon/methods/table.h"

/* Keeps the fence of a timed launch while the handler waits for it. */
typedef struct {
    Object object;
    Fence *fence;
} Stopwatch;

static void stopwatch_destroy(Object *object)
{
    fence_unref(((Stopwatch *)object)->fence);
    free(object);
}

static const ObjectType stopwatch_type = {.name = "stopwatch", .destroy = stopwatch_destroy};

static Step stopwatch_draft(Session *session, Stopwatch **stopwatch)
{
    if ((*stopwatch = session_recall(session)))
        return STEP_DONE;
    if ((*stopwatch = calloc(1, sizeof **stopwatch)))
        object_init(&(*stopwatch)->object, &stopwatch_type);
    return session_keep(session, *stopwatch);
}

static Step stopwatch_report(Call *call, const Stopwatch *stopwatch)
{
    uint64_t nanoseconds = 0;
    if (stopwatch->fence) {
        TRY(queue_drain(call->session->queue, call->task));
        REQUIRE(fence_duration(stopwatch->fence, &nanoseconds, call->error));
    }
    MapWriter map = map_begin(call->result);
    writer_u64(map_key(&map, "device_ns"), nanoseconds);
    return STEP_DONE;
}

static Step refuse_kernel(Call *call, const Program *program, Text name)
{
    Error *error = call->error;
    error_format(error, ERROR_NOT_FOUND, "the program has no kernel %s; it has%s",
                 text_quote(name).chars, program->signatures.kernel_count ? "" : " none");
    for (uint32_t i = 0; i < program->signatures.kernel_count && i < 64; i++)
        text_append(error->message, sizeof error->message, "%s %s", i ? "," : "",
                    text_quote(program->kernels[i].name).chars);
    return STEP_FAILED;
}

#define DISPATCH_ARGUMENTS(X)                                                                      \
    X(program, PROGRAM, REQUIRED)                                                                  \
    X(kernel, TEXT, REQUIRED)                                                                      \
    X(args, ANY, OPTIONAL)                                                                         \
    X(global, ANY, REQUIRED)                                                                       \
    X(local, ANY, OPTIONAL) X(offset, ANY, OPTIONAL) X(timing, FLAG, OPTIONAL)

METHOD(dispatch, "dispatch", DISPATCH_ARGUMENTS, 0)
{
    Session *session = call->session;
    Stopwatch *stopwatch = NULL;
    if (args->timing.number)
        TRY(stopwatch_draft(session, &stopwatch));
    if (stopwatch && stopwatch->fence)
        return stopwatch_report(call, stopwatch);

    Kernel *kernel = program_find_kernel(args->program.object, args->kernel.text);
    if (!kernel)
        return refuse_kernel(call, args->program.object, args->kernel.text);
    Command command;
    KernelArguments arguments;
    Grid grid;
    command_init(&command, session);
    TRY(kernel_arguments_parse(call, kernel, args->args.given, &command, &arguments));
    TRY(grid_parse(call, kernel, args->global.given, args->local.given, args->offset.given, &grid));

    if (!grid_is_empty(&grid)) {
        if (stopwatch)
            TRY(queue_enable_timing(session->queue, call->task));
        TRY(command_begin(&command));
        command.is_timed = stopwatch;
        TRY(command_launch(&command, kernel, arguments.items, &grid));
        if (stopwatch)
            stopwatch->fence = fence_ref(command.fence);
        TRY(command_end(&command));
    }
    return stopwatch ? stopwatch_report(call, stopwatch) : STEP_DONE;
}
