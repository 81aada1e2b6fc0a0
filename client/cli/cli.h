/* What the commands share. Each has a file command_NAME.c and a row in the table in main.c. */
#pragma once

#include <clmux.h>

#include "proto/text.h"

typedef enum {
    CLI_OK = 0,
    CLI_FAILED = 1,
    CLI_USAGE = 2,
    CLI_NO_DAEMON = 3,
    CLI_WRONG_RESULT = 4,
} ExitCode;

typedef enum {
    OPTION_SOCKET,
    OPTION_DEVICE,
    OPTION_JSON,
    OPTION_PROCESSES,
    OPTION_HELP,
    OPTION_VERSION,
    OPTION_COUNT,
} Option;

/* The command line. An option that was not given is NULL, and a flag that was is "". */
typedef struct {
    const char *options[OPTION_COUNT];
} Invocation;

ExitCode command_demo(const Invocation *invocation);
ExitCode command_devices(const Invocation *invocation);
ExitCode command_status(const Invocation *invocation);

/* Prints one escaped line to stderr, and returns `code`. */
ExitCode cli_error(ExitCode code, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Prints the connection's error, unless `status` is CLMUX_OK. */
ExitCode cli_check(const clmux_connection *connection, clmux_status status);

clmux_options cli_connection_options(const Invocation *invocation);
/* Even after a failure, the connection must be given to clmux_disconnect(). */
ExitCode cli_connect(const Invocation *invocation, clmux_connection **connection);

/* The whole of a command that asks one question and prints the answer, as JSON if so told. */
ExitCode cli_show(const Invocation *invocation,
                  clmux_status (*query)(clmux_connection *, clmux_value **),
                  void (*print)(const clmux_value *));

/* Parts of an answer, by their path. A phrase is fit for a terminal. */
uint64_t field_number(const clmux_value *map, const char *path);
bool field_flag(const clmux_value *map, const char *path);
Phrase field_text(const clmux_value *map, const char *path);
Phrase field_bytes(const clmux_value *map, const char *path);
