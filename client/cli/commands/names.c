/* The commands for named buffers: put, get, ls and rm. */
#include <inttypes.h>
#include <stdlib.h>

#include "client/cli/arrays/result.h"
#include "client/cli/commands/commands.h"

/* In an operand that can only be a buffer's name, the @ is optional. */
static const char *bare_name(const char *word)
{
    return word + (word[0] == '@');
}

static ExitCode load_source(const Invocation *invocation, clmux_connection *connection,
                            Array *array)
{
    return array_load(connection, invocation->operands[1], DTYPE_UNKNOWN, array);
}

ExitCode command_put(const Invocation *invocation)
{
    char *target = cli_format("@%s", bare_name(invocation->operands[0]));
    ExitCode code = results_produce(invocation, &(const char *){target}, 1, load_source);
    free(target);
    return code;
}

static ExitCode open_named(const Invocation *invocation, clmux_connection *connection, Array *array)
{
    const char *name = bare_name(invocation->operands[0]);
    array->is_named = true;
    return cli_check(connection, clmux_buffer_open(connection, name, &array->buffer));
}

ExitCode command_get(const Invocation *invocation)
{
    const char *operand = invocation->operands[1], *option = invocation->options[OPTION_OUTPUT];
    if (operand && option)
        return cli_error(CLI_USAGE, "get has one output, not both %s and %s", operand, option);
    return results_produce(invocation, operand ? &operand : &option, 1, open_named);
}

static Phrase describe_shape(const clmux_value *extents)
{
    Phrase phrase = {""};
    for (size_t i = 0; i < clmux_value_length(extents); i++)
        text_append(phrase.chars, sizeof phrase.chars, "%s%" PRIu64, i ? "x" : "",
                    clmux_value_uint(clmux_value_at(extents, i)));
    return phrase.chars[0] ? phrase : (Phrase){"scalar"};
}

static const char *describe_lifetime(const clmux_value *entry)
{
    if (clmux_value_get(entry, "damage"))
        return "damaged";
    if (field_flag(entry, "durable"))
        return field_number(entry, "version") == field_number(entry, "saved_version") ? "saved"
                                                                                      : "changed";
    return field_flag(entry, "persist") ? "until rm" : "if held";
}

static void print_names(const clmux_value *list)
{
    printf("%-5s %-14s %10s %8s %8s  %-6s  %-8s  %s\n", "DTYPE", "SHAPE", "SIZE", "VERSION", "PID",
           "ACCESS", "LASTS", "NAME");
    for (size_t i = 0; i < clmux_value_length(list); i++) {
        const clmux_value *entry = clmux_value_at(list, i);
        const char *name = clmux_value_string(clmux_value_get(entry, "name"));
        char escaped[1024]; /* A Phrase is too short for the longest names. */
        text_escape(escaped, sizeof escaped,
                    (Text){name, clmux_value_length(clmux_value_get(entry, "name"))});
        printf("%-5s %-14s %10s %8" PRIu64 " %8" PRIu64 "  %-6s  %-8s  %s\n",
               field_text(entry, "dtype").chars,
               describe_shape(clmux_value_get(entry, "shape")).chars,
               field_bytes(entry, "bytes").chars, field_number(entry, "version"),
               field_number(entry, "pid"), field_flag(entry, "readonly") ? "read" : "write",
               describe_lifetime(entry), escaped);
    }
}

ExitCode command_ls(const Invocation *invocation)
{
    return cli_show(invocation, clmux_buffer_list, print_names);
}

ExitCode command_rm(const Invocation *invocation)
{
    clmux_connection *connection;
    ExitCode code = cli_connect(invocation, &connection);
    for (const char *const *word = invocation->operands;
         *word && clmux_connection_status(connection) == CLMUX_OK; word++) {
        clmux_status status = clmux_buffer_unlink(connection, bare_name(*word));
        if (status != CLMUX_OK && !(status == CLMUX_NOT_FOUND && invocation->options[OPTION_FORCE]))
            code = cli_check(connection, status);
    }
    clmux_disconnect(connection);
    return code;
}
