/* `clmux trace` has the daemon record spans, and fetches them as they come. timeline.c writes them.
 */
#include <inttypes.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "client/cli/base/output_file.h"
#include "client/cli/commands/commands.h"
#include "client/cli/commands/timeline.h"
#include "client/cli/formats/literal.h"
#include "proto/checked.h"

#define DEFAULT_SECONDS 5
#define FETCH_INTERVAL_SECONDS 0.1

typedef struct {
    double seconds;
    uint64_t limit; /* 0 leaves it to the daemon */
    clmux_connection *connection;
    Timeline timeline;
    bool is_full, was_handed_over;
} Trace;

static volatile sig_atomic_t is_interrupted;

static const int interrupts[] = {SIGINT, SIGTERM};
static struct sigaction usual_actions[COUNT_OF(interrupts)];

/* The first one ends the recording. Another ends the program, and discards the file. */
static void on_interrupt(int signal_number)
{
    (void)signal_number;
    is_interrupted = true;
    for (size_t i = 0; i < COUNT_OF(interrupts); i++)
        sigaction(interrupts[i], &usual_actions[i], NULL);
}

static void catch_interrupts(void)
{
    for (size_t i = 0; i < COUNT_OF(interrupts); i++)
        sigaction(interrupts[i], NULL, &usual_actions[i]);
    for (size_t i = 0; i < COUNT_OF(interrupts); i++)
        cli_catch(interrupts[i], on_interrupt);
}

static ExitCode parse_bounds(const Invocation *invocation, Trace *trace)
{
    const char *seconds = invocation->options[OPTION_SECONDS];
    const char *limit = invocation->options[OPTION_LIMIT];
    char *end = NULL;
    trace->seconds = seconds ? strtod(seconds, &end) : DEFAULT_SECONDS;
    if ((end && *end) || !(trace->seconds >= 0.001 && trace->seconds <= 86400))
        return cli_error(CLI_USAGE, "--seconds must be from 0.001 to 86400, not \"%s\"", seconds);
    Shape number = shape_flat(0);
    if (limit && (!literal_shape(limit, &number) || number.rank != 1 || !number.extents[0]))
        return cli_error(CLI_USAGE, "--limit must be a whole number from 1, not \"%s\"", limit);
    trace->limit = number.extents[0];
    return CLI_OK;
}

static ExitCode start(Trace *trace)
{
    Writer arguments = {0};
    MapWriter map = map_begin(&arguments);
    if (trace->limit)
        writer_u64(map_key(&map, "limit"), trace->limit);
    clmux_value *answer = NULL;
    ExitCode code = cli_call(trace->connection, "trace.start", &arguments, &answer);
    trace->limit = field_number(answer, "limit");
    clmux_value_free(answer);
    return code;
}

/* Takes the spans that have come so far, but stops at the deadline if more keep coming. */
static ExitCode fetch(Trace *trace, double deadline)
{
    size_t count;
    do {
        clmux_value *answer = NULL;
        CLI_TRY(cli_call(trace->connection, "trace.read", &(Writer){0}, &answer));
        const clmux_value *spans = clmux_value_get(answer, "spans");
        count = clmux_value_length(spans);
        for (size_t i = 0; i < count; i++)
            timeline_add(&trace->timeline, clmux_value_at(spans, i));
        trace->is_full = field_flag(answer, "full");
        trace->was_handed_over = field_flag(answer, "interrupted");
        clmux_value_free(answer);
    } while (count && cli_seconds() < deadline);
    return CLI_OK;
}

static ExitCode stop(Trace *trace)
{
    clmux_value *answer = NULL;
    CLI_TRY(cli_call(trace->connection, "trace.stop", &(Writer){0}, &answer));
    uint64_t unresponsive = field_number(answer, "unresponsive");
    clmux_value_free(answer);
    if (unresponsive)
        cli_error(CLI_OK, "%" PRIu64 " workers did not answer, so their last spans are missing",
                  unresponsive);
    return fetch(trace, INFINITY);
}

static ExitCode record(Trace *trace)
{
    double deadline = cli_seconds() + trace->seconds;
    if (isatty(STDERR_FILENO))
        fprintf(stderr, "Recording for %g s. Ctrl-C ends it sooner.\n", trace->seconds);
    for (double left; !is_interrupted && !trace->is_full && !trace->was_handed_over &&
                      (left = deadline - cli_seconds()) > 0;) {
        poll(NULL, 0, (int)ceil(fmin(left, FETCH_INTERVAL_SECONDS) * 1000));
        CLI_TRY(fetch(trace, deadline));
    }
    CLI_TRY(stop(trace));
    if (trace->is_full)
        cli_error(CLI_OK, "the trace ends early, at its limit of %" PRIu64 " spans", trace->limit);
    else if (trace->was_handed_over)
        cli_error(CLI_OK, "the trace ends early, since its worker was upgraded or replaced");
    return CLI_OK;
}

/* A trace that is cut short by a lost worker may be the very one that explains the loss, so what
 * has come until then is saved too. */
static ExitCode record_into(Trace *trace, OutputFile *file)
{
    catch_interrupts();
    CLI_TRY(start(trace));
    timeline_begin(&trace->timeline, file->stream);
    ExitCode code = record(trace);
    timeline_end(&trace->timeline);
    CLI_TRY(output_file_finish(file));
    CLI_TRY(output_file_commit(file));
    return code;
}

ExitCode command_trace(const Invocation *invocation)
{
    const char *name = invocation->options[OPTION_OUTPUT];
    Trace trace = {0};
    if (!name)
        return cli_error(CLI_USAGE, "trace needs a file to write, as in -o trace.json");
    CLI_TRY(parse_bounds(invocation, &trace));

    OutputFile file = {0};
    ExitCode code = cli_connect(invocation, &trace.connection);
    if (code == CLI_OK)
        code = output_file_open(&file, name);
    if (code == CLI_OK)
        code = record_into(&trace, &file);
    output_file_close(&file);
    clmux_disconnect(trace.connection);
    return code;
}
