/* `clmux top` samples `status` at intervals. activity.c turns two samples into the table. */
#include <math.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "client/cli/base/terminal.h"
#include "client/cli/commands/activity.h"
#include "client/cli/commands/commands.h"
#include "client/cli/formats/literal.h"

/* A rate needs two samples. The first interval is kept short, so that the screen fills quickly. */
#define FIRST_SCREEN_SECONDS 0.2

typedef struct {
    clmux_options options;
    clmux_connection *connection;
    Sample before, after;
    double interval;
    uint64_t count; /* 0 for no end */
    bool as_json, has_screen;
} Top;

static ExitCode parse_pace(const Invocation *invocation, Top *top)
{
    const char *interval = invocation->options[OPTION_INTERVAL];
    const char *count = invocation->options[OPTION_SAMPLES];
    char *end = NULL;
    top->interval = interval ? strtod(interval, &end) : 1;
    if ((end && *end) || !(top->interval >= 0.01 && top->interval <= 3600))
        return cli_error(CLI_USAGE, "--interval must be from 0.01 to 3600 seconds, not \"%s\"",
                         interval);
    Shape number = shape_flat(top->has_screen ? 0 : 1);
    if (count && (!literal_shape(count, &number) || number.rank != 1))
        return cli_error(CLI_USAGE, "--count must be a whole number, not \"%s\"", count);
    top->count = number.extents[0];
    return CLI_OK;
}

static clmux_status take_sample(Top *top)
{
    clmux_value *answer = NULL;
    clmux_status status =
        top->connection ? clmux_query_status(top->connection, &answer) : CLMUX_DISCONNECTED;
    /* A kernel that crashes ends the worker, and with it this connection. That is just when one
     * wants to keep watching, so top connects again. */
    if (status == CLMUX_DISCONNECTED || status == CLMUX_DEVICE_ERROR) {
        clmux_disconnect(top->connection);
        status = clmux_connect(&top->options, &top->connection);
        if (status == CLMUX_OK)
            status = clmux_query_status(top->connection, &answer);
    }
    clmux_value_free(top->before.status);
    top->before = top->after;
    top->after = (Sample){answer, cli_seconds()};
    return status;
}

static void draw_screen(const Top *top)
{
    char *text = NULL;
    size_t length;
    FILE *page = cli_need(open_memstream(&text, &length));
    activity_print(&top->before, &top->after, page);
    fclose(page);

    TerminalSize size = terminal_size(STDOUT_FILENO);
    size_t row = 1, hidden = 0;
    fputs("\033[H", stdout);
    for (const char *line = text, *end; (end = strchr(line, '\n')); line = end + 1) {
        if (row++ < size.rows)
            printf("%.*s\033[K\n", terminal_fit((Text){line, (size_t)(end - line)}, size.columns),
                   line);
        else
            hidden++;
    }
    Phrase footer = {"q quits"};
    if (hidden)
        text_append(footer.chars, sizeof footer.chars, "; lines that do not fit: %zu", hidden);
    printf("\033[J\033[%zuH%.*s", size.rows, terminal_fit(text_of(footer.chars), size.columns),
           footer.chars);
    free(text);
}

/* Returns false if the user quits. */
static bool await_next(const Top *top)
{
    if (!top->has_screen)
        return poll(NULL, 0, (int)(top->interval * 1000)) <= 0;
    bool is_first = !top->before.status;
    double due =
        top->after.taken + (is_first ? fmin(top->interval, FIRST_SCREEN_SECONDS) : top->interval);
    TerminalEvent event;
    do {
        if (!is_first)
            draw_screen(top);
        fflush(stdout);
    } while ((event = terminal_await(due - cli_seconds())) == TERMINAL_REDRAW);
    return event != TERMINAL_QUIT;
}

static clmux_status watch(Top *top)
{
    for (uint64_t shown = 0; (!top->count || shown < top->count) && await_next(top); shown++) {
        clmux_status status = take_sample(top);
        if (status != CLMUX_OK)
            return status;
        if (top->has_screen)
            continue;
        if (shown && !top->as_json)
            putchar('\n');
        (top->as_json ? activity_print_json : activity_print)(&top->before, &top->after, stdout);
        if (fflush(stdout) != 0)
            break;
    }
    return CLMUX_OK;
}

ExitCode command_top(const Invocation *invocation)
{
    Top top = {.options = cli_connection_options(invocation),
               .as_json = invocation->options[OPTION_JSON]};
    top.options.name = ACTIVITY_OBSERVER;
    top.has_screen =
        !top.as_json && !invocation->options[OPTION_SAMPLES] && terminal_is_ours(STDOUT_FILENO);
    CLI_TRY(parse_pace(invocation, &top));

    clmux_status status = take_sample(&top);
    if (status == CLMUX_OK) {
        if (top.has_screen)
            terminal_enter();
        status = watch(&top);
        if (top.has_screen)
            terminal_leave();
    }
    ExitCode code = cli_check(top.connection, status);
    clmux_value_free(top.before.status);
    clmux_value_free(top.after.status);
    clmux_disconnect(top.connection);
    return code;
}
