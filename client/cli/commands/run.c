/* `clmux run` builds a kernel from a file, runs it once, and delivers its outputs. */
#include <inttypes.h>
#include <stdlib.h>

#include "client/cli/arrays/result.h"
#include "client/cli/commands/commands.h"
#include "client/cli/launch/launch.h"
#include "client/cli/launch/source_file.h"

typedef struct {
    const Invocation *invocation;
    clmux_connection *connection;
    SourceFile source;
    Launch launch;
    Result *results;
    size_t result_count;
} Run;

static void print_to_stderr(const char *text, size_t length, bool has_gaps, void *context)
{
    (void)context;
    fwrite(text, 1, length, stderr);
    if (has_gaps)
        fputs("clmux: the kernel printed too much, and some of it was dropped\n", stderr);
}

static ExitCode prepare_results(Run *run)
{
    const Launch *launch = &run->launch;
    bool prints = false, fills_stdout = false;
    run->results = cli_need(calloc(launch->count + 1, sizeof *run->results));
    for (const Slot *slot = launch->slots; slot < launch->slots + launch->count; slot++) {
        if (!slot->is_output)
            continue;
        Result *result = &run->results[run->result_count++];
        result->label = slot->name;
        CLI_TRY(result_prepare(run->invocation, result, slot->target));
        prints |= !slot->target;
        fills_stdout |= result->file.stream == stdout;
    }
    if (prints && fills_stdout)
        return cli_error(CLI_USAGE, "text and the output - cannot share the standard output");
    /* The kernel's printf must not end up inside an array or a JSON document. */
    if (fills_stdout || run->invocation->options[OPTION_JSON])
        clmux_set_output_handler(run->connection, print_to_stderr, NULL);
    return CLI_OK;
}

static ExitCode deliver(Run *run, uint64_t device_ns)
{
    const Launch *launch = &run->launch;
    Result *result = run->results;
    for (const Slot *slot = launch->slots; slot < launch->slots + launch->count; slot++)
        if (slot->is_output)
            result++->array = slot->array;
    CLI_TRY(results_store(run->invocation, run->connection, run->results, run->result_count));

    bool as_json = run->invocation->options[OPTION_JSON];
    if (as_json)
        printf("{\"device_ns\": %" PRIu64 ", \"outputs\": {", device_ns);
    else if (run->invocation->options[OPTION_TIME])
        fprintf(stderr, "%.3f ms on the device\n", (double)device_ns * 1e-6);
    CLI_TRY(results_print(run->connection, run->results, run->result_count, as_json));
    if (as_json)
        puts("}}");
    return CLI_OK;
}

static ExitCode perform(Run *run)
{
    const Invocation *invocation = run->invocation;
    Launch *launch = &run->launch;
    CLI_TRY(cli_connect(invocation, &run->connection));
    CLI_TRY(source_file_build(invocation, run->connection, invocation->operands[0], &run->source));
    CLI_TRY(launch_bind(launch, invocation, run->source.program));
    /* The default range has one dimension with a work-item for each element. A kernel that takes
     * its first index for a row would then run far past the end of its buffers. */
    if (run->source.has_dimensions && !invocation->options[OPTION_GLOBAL])
        return cli_error(
            CLI_USAGE,
            "%s uses more than one dimension, so give the work-items, as in --global 640x480",
            input_file_name(invocation->operands[0]));
    CLI_TRY(prepare_results(run));
    CLI_TRY(launch_load(launch, invocation, run->connection));
    uint64_t device_ns = 0;
    CLI_TRY(
        cli_check(run->connection,
                  clmux_dispatch_timed(run->connection, run->source.program, launch->kernel,
                                       &launch->range, launch->args, launch->count, &device_ns)));
    return deliver(run, device_ns);
}

ExitCode command_run(const Invocation *invocation)
{
    Run run = {.invocation = invocation};
    ExitCode code = perform(&run);
    for (size_t i = 0; i < run.result_count; i++)
        result_close(&run.results[i]);
    free(run.results);
    launch_deinit(&run.launch);
    clmux_disconnect(run.connection);
    return code;
}
