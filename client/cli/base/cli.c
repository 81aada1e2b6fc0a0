#include "client/cli/base/cli.h"

#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "client/cli/base/json.h"
#include "proto/priority.h"

ExitCode cli_error(ExitCode code, const char *format, ...)
{
    char message[2048], escaped[4096];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    text_escape(escaped, sizeof escaped, text_of(message));
    fflush(stdout);
    fprintf(stderr, "clmux: %s\n", escaped);
    return code;
}

ExitCode cli_check_about(const clmux_connection *connection, clmux_status status,
                         const char *subject)
{
    if (status == CLMUX_OK)
        return CLI_OK;
    return cli_error(status == CLMUX_NO_DAEMON ? CLI_NO_DAEMON : CLI_FAILED, "%s%s%s", subject,
                     *subject ? ": " : "", clmux_error_message(connection));
}

ExitCode cli_check(const clmux_connection *connection, clmux_status status)
{
    return cli_check_about(connection, status, "");
}

void *cli_need(void *memory)
{
    if (!memory)
        exit((int)cli_error(CLI_FAILED, "out of memory"));
    return memory;
}

char *cli_format(const char *format, ...)
{
    char *string;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&string, format, arguments);
    va_end(arguments);
    return cli_need(length < 0 ? NULL : string);
}

Phrase cli_printable(const char *string)
{
    Phrase phrase;
    text_escape(phrase.chars, sizeof phrase.chars, text_of(string ? string : ""));
    return phrase;
}

double cli_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

void cli_catch(int signal_number, void (*handler)(int))
{
    if (signal(signal_number, handler) == SIG_IGN)
        signal(signal_number, SIG_IGN);
}

clmux_options cli_connection_options(const Invocation *invocation)
{
    clmux_options options = CLMUX_OPTIONS_INIT;
    options.socket = invocation->options[OPTION_SOCKET];
    options.device = invocation->options[OPTION_DEVICE];
    options.priority = invocation->options[OPTION_PRIORITY];
    return options;
}

ExitCode cli_connect(const Invocation *invocation, clmux_connection **connection)
{
    clmux_options options = cli_connection_options(invocation);
    clmux_status status = clmux_connect(&options, connection);
    return cli_check(*connection, status);
}

ExitCode cli_call(clmux_connection *connection, const char *method, Writer *arguments,
                  clmux_value **answer)
{
    if (arguments->failed)
        cli_need(NULL);
    clmux_status status =
        clmux_call(connection, method, arguments->bytes, arguments->length, answer);
    writer_deinit(arguments);
    if (status == CLMUX_UNKNOWN_METHOD)
        return cli_error(CLI_FAILED, "the daemon is too old for %s; upgrade it, and restart it",
                         method);
    return cli_check(connection, status);
}

ExitCode cli_check_priority(const char *role, const char *word)
{
    if (word && !priority_parse(text_of(word), &(Priority){0}))
        return cli_error(CLI_USAGE, "%s must be " PRIORITY_CHOICES ", not \"%s\"", role, word);
    return CLI_OK;
}

ExitCode cli_show(const Invocation *invocation,
                  clmux_status (*query)(clmux_connection *, clmux_value **),
                  void (*print)(const clmux_value *))
{
    clmux_connection *connection;
    clmux_value *answer = NULL;
    ExitCode code = cli_connect(invocation, &connection);
    if (code == CLI_OK)
        code = cli_check(connection, query(connection, &answer));
    clmux_disconnect(connection);
    if (code != CLI_OK)
        return code;

    if (invocation->options[OPTION_JSON])
        json_print_line(stdout, answer);
    else
        print(answer);
    clmux_value_free(answer);
    return CLI_OK;
}

uint64_t field_number(const clmux_value *map, const char *path)
{
    return clmux_value_uint(clmux_value_get(map, path));
}

bool field_flag(const clmux_value *map, const char *path)
{
    return clmux_value_bool(clmux_value_get(map, path));
}

Phrase field_text(const clmux_value *map, const char *path)
{
    const clmux_value *value = clmux_value_get(map, path);
    const char *chars = clmux_value_string(value);
    Phrase phrase;
    text_escape(phrase.chars, sizeof phrase.chars,
                (Text){chars, chars ? clmux_value_length(value) : 0});
    return phrase;
}

Phrase field_bytes(const clmux_value *map, const char *path)
{
    return text_bytes(field_number(map, path));
}

double field_seconds(const clmux_value *map, const char *path)
{
    return (double)field_number(map, path) * 1e-9;
}

const clmux_value *list_find(const clmux_value *list, Text name)
{
    for (size_t i = 0; i < clmux_value_length(list); i++) {
        const char *found = clmux_value_string(clmux_value_get(clmux_value_at(list, i), "name"));
        if (found && text_is(name, found))
            return clmux_value_at(list, i);
    }
    return NULL;
}

/* The caller's uid as the daemon sees it. Inside a container, getuid() gives another number. */
static uint64_t own_uid(const clmux_value *status)
{
    const clmux_value *workers = clmux_value_get(status, "workers");
    for (size_t i = 0; i < clmux_value_length(workers); i++)
        if (field_number(clmux_value_at(workers, i), "pid") == field_number(status, "worker.pid"))
            return field_number(clmux_value_at(workers, i), "uid");
    return 0;
}

size_t status_user_count(const clmux_value *status)
{
    return 1 + clmux_value_length(clmux_value_get(status, "other_users"));
}

const clmux_value *status_user(const clmux_value *status, size_t index)
{
    return index ? clmux_value_at(clmux_value_get(status, "other_users"), index - 1) : status;
}

uint64_t status_uid(const clmux_value *status, size_t index)
{
    return index ? field_number(status_user(status, index), "uid") : own_uid(status);
}

const char *status_running_key(const clmux_value *client)
{
    return clmux_value_get(client, "running_ns") ? "running_ns" : "device_ns";
}
