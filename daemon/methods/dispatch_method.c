/* dispatch, and output.read for what its kernels print. */
#include "daemon/core/engine.h"
#include "daemon/methods/grid.h"
#include "daemon/methods/kernel_arguments.h"
#include "daemon/methods/table.h"

typedef struct {
    KernelViews views;
    bool has_launched; /* a dispatch may run again, to write views back or to report its time */
} DispatchProgress;

static Step report_time(Call *call)
{
    const Event *event = call->work->event;
    uint64_t nanoseconds = 0;
    if (event && event->start_is_launch) {
        TRY(work_record_event(call->work));
        TRY(ticket_await(event->ticket, call->task));
        if (!event->has_timestamps)
            return call_fail(call, ERROR_UNSUPPORTED, "the driver gave no timing");
        nanoseconds = event->timestamps.ended_ns - event->timestamps.started_ns;
    }
    MapWriter map = map_begin(call->result);
    writer_u64(map_key(&map, "device_ns"), nanoseconds);
    return STEP_DONE;
}

static Step finish(Call *call, DispatchProgress *progress, bool is_timed)
{
    if (progress->has_launched)
        TRY(kernel_views_write_back(&progress->views, call->work));
    return is_timed ? report_time(call) : STEP_DONE;
}

static Step refuse_kernel(Call *call, const Program *program, Text name)
{
    Error *error = call->error;
    if (!goal_is_executable(program->build.input.goal))
        return call_fail(call, ERROR_NOT_FOUND,
                         "the program is an object or a library, so it has no kernels; link it");
    error_format(error, ERROR_NOT_FOUND, "the program has no kernel %s; it has%s",
                 text_quote(name).chars, program->build.signatures.kernel_count ? "" : " none");
    for (uint32_t i = 0; i < program->build.signatures.kernel_count && i < 64; i++)
        text_append(error->message, sizeof error->message, "%s %s", i ? "," : "",
                    text_quote(program->build.kernels[i].name).chars);
    return STEP_FAILED;
}

static Step launch(Call *call, Command *command, Kernel *kernel, const Argument *arguments,
                   const Grid *asked)
{
    Variants *variants = &call->engine->variants;
    Grid grid = *asked;
    TRY(variants_prepare(variants, call->work->queue, call->task, kernel, &grid));
    Printing *printing = kernel->program->prints ? &call->engine->printing : NULL;
    if (printing)
        TRY(printing_await_turn(printing, call->task, call->client->printed));
    command->access.times_launch = command->is_indivisible = true;
    command->access.width = cost_width_of_grid(call->runtime->info, &grid);
    TRY(command_begin(command));
    if (printing)
        TRY(printing_hold_turn(printing, call->task, call->client->printed, call->work->queue));
    TRY(variants_hold(variants, call->work->queue, call->task, kernel, asked, &grid));
    TRY(command_launch(command, kernel, arguments, &grid));
    return command_end(command);
}

#define DISPATCH_ARGUMENTS(X)                                                                      \
    X(program, PROGRAM, REQUIRED)                                                                  \
    X(kernel, TEXT, REQUIRED)                                                                      \
    X(args, KERNEL_ARGS, OPTIONAL)                                                                 \
    X(global, ANY, REQUIRED)                                                                       \
    X(local, ANY, OPTIONAL) X(offset, ANY, OPTIONAL) X(timing, FLAG, OPTIONAL)

METHOD(dispatch, "dispatch", DISPATCH_ARGUMENTS, 0)
{
    Work *work = call->work;
    DispatchProgress *progress = CALL_PROGRESS(call, DispatchProgress);
    if (progress->has_launched)
        return finish(call, progress, args->timing.number);

    Kernel *kernel = program_find_kernel(args->program.object, args->kernel.text);
    if (!kernel)
        return refuse_kernel(call, args->program.object, args->kernel.text);
    TRY(kernel_views_prepare(&progress->views, call, kernel, args->args.given));
    Command command;
    /* Too large for the stack. Only the loop's thread comes here, and keeps nothing in it. */
    static KernelArguments arguments;
    Grid grid;
    command_init(&command, work);
    TRY(kernel_arguments_parse(call, kernel, args->args.given, &progress->views, &command,
                               &arguments));
    TRY(grid_parse(call, kernel, args->global.given, args->local.given, args->offset.given, &grid));

    if (!grid_is_empty(&grid)) {
        if (args->timing.number)
            TRY(work_make_timed_event(work));
        TRY(launch(call, &command, kernel, arguments.items, &grid));
        progress->has_launched = call->task->must_finish = true;
    }
    return finish(call, progress, args->timing.number);
}

METHOD(output_read, "output.read", NO_ARGUMENTS, METHOD_NEEDS_REQUEST)
{
    Printed *printed = call->client->printed;
    TRY(queue_drain(call->work->queue, call->task));
    printing_collect(&call->engine->printing, printed);
    MapWriter map = map_begin(call->result);
    writer_bin(map_key(&map, "text"), printed->text.bytes, printed->text.length);
    writer_u64(map_key(&map, "dropped"), printed->dropped);
    writer_deinit(&printed->text);
    printed->dropped = 0;
    return STEP_DONE;
}
