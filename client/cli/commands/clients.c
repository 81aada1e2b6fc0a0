/* The commands that act on another process's connections: priority and kill. */
#include <inttypes.h>

#include "client/cli/commands/commands.h"
#include "client/cli/formats/literal.h"

/* `priority` is NULL for a method that takes none. */
static ExitCode reach(const Invocation *invocation, const char *method, const char *priority)
{
    const char *word = invocation->operands[0];
    Shape pid;
    if (!literal_shape(word, &pid) || pid.rank != 1 || pid.extents[0] < 1 ||
        pid.extents[0] > INT32_MAX)
        return cli_error(CLI_USAGE, "PID must be a process id as `clmux top` shows it, not \"%s\"",
                         word);
    clmux_connection *connection;
    clmux_value *answer = NULL;
    ExitCode code = cli_connect(invocation, &connection);
    if (code == CLI_OK) {
        Writer arguments = {0};
        MapWriter map = map_begin(&arguments);
        writer_u64(map_key(&map, "pid"), pid.extents[0]);
        if (priority)
            writer_string(map_key(&map, "priority"), priority);
        code = cli_call(connection, method, &arguments, &answer);
    }
    uint64_t unresponsive = field_number(answer, "unresponsive");
    if (unresponsive)
        cli_error(CLI_OK,
                  "%" PRIu64 " workers did not answer; the process may have connections there too",
                  unresponsive);
    clmux_value_free(answer);
    clmux_disconnect(connection);
    return code;
}

ExitCode command_priority(const Invocation *invocation)
{
    CLI_TRY(cli_check_priority("LEVEL", invocation->operands[1]));
    return reach(invocation, "client.priority", invocation->operands[1]);
}

ExitCode command_kill(const Invocation *invocation)
{
    return reach(invocation, "client.kill", NULL);
}
