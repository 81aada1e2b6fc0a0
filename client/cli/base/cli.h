/* What every part of the `clmux` program shares: exit codes, the parsed command line, error
 * messages, and the connection to the daemon. A function that returns an ExitCode other than CLI_OK
 * has already told the user why. */
#pragma once

#include <clmux.h>

#include "proto/text.h"
#include "proto/writer.h"

typedef enum {
    CLI_OK = 0,
    CLI_FAILED = 1,
    CLI_USAGE = 2,
    CLI_NO_DAEMON = 3,
    CLI_WRONG_RESULT = 4,
    CLI_BAD_FILE = 5,
    CLI_BUILD_FAILED = 6,
    CLI_NEEDS_RESTART = 7,
} ExitCode;

#define CLI_TRY(call)                                                                              \
    do {                                                                                           \
        ExitCode tried = (call);                                                                   \
        if (tried != CLI_OK)                                                                       \
            return tried;                                                                          \
    } while (0)

typedef enum {
    OPTION_SOCKET,
    OPTION_DEVICE,
    OPTION_JSON,
    OPTION_PROCESSES,
    OPTION_OUTPUT,
    OPTION_GLOBAL,
    OPTION_LOCAL,
    OPTION_DEFINE,
    OPTION_BUILD_OPTIONS,
    OPTION_TIME,
    OPTION_READONLY,
    OPTION_DURABLE,
    OPTION_PROMOTE,
    OPTION_FORCE,
    OPTION_INTERVAL,
    OPTION_SAMPLES,
    OPTION_SECONDS,
    OPTION_LIMIT,
    OPTION_PRIORITY,
    OPTION_ISOLATED,
    OPTION_AS_GPU,
    OPTION_VERBOSE,
    OPTION_HELP,
    OPTION_VERSION,
    OPTION_COUNT,
} Option;

typedef struct {
    Option option;
    const char *value;
} OptionUse;

/* The command line. An option that was not given is NULL, and a flag that was is "". */
typedef struct {
    const char *options[OPTION_COUNT];
    const OptionUse *uses;       /* for options that may be repeated; ends with a NULL value */
    const char *const *operands; /* after the command's name; ends with NULL */
} Invocation;

/* Prints one escaped line to stderr, and returns `code`. */
ExitCode cli_error(ExitCode code, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Prints the connection's error, unless `status` is CLMUX_OK. */
ExitCode cli_check(const clmux_connection *connection, clmux_status status);
/* The same with `subject`, such as a file's name, in front. */
ExitCode cli_check_about(const clmux_connection *connection, clmux_status status,
                         const char *subject);

/* Passes on the result of an allocation, and ends the process if that is NULL. */
void *cli_need(void *memory) __attribute__((returns_nonnull));
/* Formats a new string, which the caller frees. */
char *cli_format(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));
/* Escaped for a terminal. Accepts NULL. */
Phrase cli_printable(const char *string);
/* The time on a monotonic clock. */
double cli_seconds(void);
/* Installs a handler, unless the parent process, such as nohup, has set the signal to be ignored.
 */
void cli_catch(int signal_number, void (*handler)(int));

clmux_options cli_connection_options(const Invocation *invocation);
/* Even after a failure, the connection must be given to clmux_disconnect(). */
ExitCode cli_connect(const Invocation *invocation, clmux_connection **connection);
/* Calls a wire method, and releases `arguments`, which hold one map or nothing. */
ExitCode cli_call(clmux_connection *connection, const char *method, Writer *arguments,
                  clmux_value **answer);
/* Refuses a word that is no priority. `role` is what the usage calls it. Accepts NULL. */
ExitCode cli_check_priority(const char *role, const char *word);

/* Runs a command that makes one query and prints its answer, with `print` or under --json as JSON.
 */
ExitCode cli_show(const Invocation *invocation,
                  clmux_status (*query)(clmux_connection *, clmux_value **),
                  void (*print)(const clmux_value *));

/* Fields of an answer, by a path such as "worker.pid". Text is escaped for a terminal. */
uint64_t field_number(const clmux_value *map, const char *path);
bool field_flag(const clmux_value *map, const char *path);
Phrase field_text(const clmux_value *map, const char *path);
Phrase field_bytes(const clmux_value *map, const char *path);
/* Of a number of nanoseconds. */
double field_seconds(const clmux_value *map, const char *path);
/* The map in a list whose "name" is this, or NULL. */
const clmux_value *list_find(const clmux_value *list, Text name);

/* The users in an answer of `status`, the caller first. Each has `pools` and `clients`. */
size_t status_user_count(const clmux_value *status);
const clmux_value *status_user(const clmux_value *status, size_t index);
uint64_t status_uid(const clmux_value *status, size_t index);
/* The key of a client's time on the device. An older daemon counts the time waiting for it too. */
const char *status_running_key(const clmux_value *client);
