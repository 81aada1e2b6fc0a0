#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <string.h>

#include "client/cli/cli.h"
#include "proto/checked.h"

typedef struct {
    const char *name;
    const char *argument; /* NULL for a flag */
    const char *help;
} OptionInfo;

static const OptionInfo option_infos[OPTION_COUNT] = {
    [OPTION_SOCKET] = {"socket", "PATH", "the daemon's socket"},
    [OPTION_DEVICE] = {"device", "DEVICE", "an index, a type (gpu, cpu) or part of a name"},
    [OPTION_JSON] = {"json", NULL, "print one line of JSON instead"},
    [OPTION_PROCESSES] = {"processes", "N", "how many compute at once (default 4)"},
    [OPTION_HELP] = {"help", NULL, "show this help"},
    [OPTION_VERSION] = {"version", NULL, "show the version"},
};

#define TAKES(option) (1U << OPTION_##option)
#define COMMON_OPTIONS (TAKES(SOCKET) | TAKES(DEVICE) | TAKES(HELP) | TAKES(VERSION))

typedef struct {
    const char *name;
    ExitCode (*run)(const Invocation *invocation);
    unsigned options; /* besides the common ones */
    const char *summary;
} Command;

static const Command commands[] = {
    {"devices", command_devices, TAKES(JSON), "List the daemon's OpenCL devices."},
    {"status", command_status, TAKES(JSON), "Show your clients and memory pool on one device."},
    {"demo", command_demo, TAKES(JSON) | TAKES(PROCESSES),
     "Compute in several processes at once, and check the results."},
};

/* getopt's own return values are characters. */
#define FIRST_LONG_OPTION 256

static void print_options(unsigned options)
{
    puts("\nOptions:");
    for (size_t i = 0; i < OPTION_COUNT; i++) {
        const OptionInfo *info = &option_infos[i];
        char form[32];
        snprintf(form, sizeof form, "--%s %s", info->name, info->argument ? info->argument : "");
        if (options & 1U << i)
            printf("  %-17s %s\n", form, info->help);
    }
    puts("\nThe default socket is $CLMUX_SOCKET, $XDG_RUNTIME_DIR/clmux/socket or "
         "/run/clmux/socket.\n"
         "Exit status: 0 success, 1 failure, 2 bad usage, 3 no daemon, 4 wrong result.");
}

static void print_help(const Command *command)
{
    if (command) {
        printf("usage: clmux %s [OPTION...]\n\n%s\n", command->name, command->summary);
        print_options(COMMON_OPTIONS | command->options);
        return;
    }
    puts("usage: clmux COMMAND [OPTION...]\n\n"
         "Talks to clmuxd, which shares one GPU among many processes.\n\nCommands:");
    unsigned shared_by_all = ~0U;
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        printf("  %-17s %s\n", commands[i].name, commands[i].summary);
        shared_by_all &= commands[i].options;
    }
    print_options(COMMON_OPTIONS | shared_by_all);
}

static ExitCode refuse_option(int result, const char *word)
{
    if (optopt >= FIRST_LONG_OPTION)
        return cli_error(CLI_USAGE, "--%s %s", option_infos[optopt - FIRST_LONG_OPTION].name,
                         result == ':' ? "needs a value" : "takes no value");
    if (optopt)
        return cli_error(CLI_USAGE, "there is no option -%c; see clmux --help", optopt);
    return cli_error(CLI_USAGE, "there is no option %s; see clmux --help", word);
}

/* Options may stand anywhere. The other words are left from `optind` on. */
static ExitCode parse_options(int argc, char **argv, Invocation *invocation)
{
    struct option table[OPTION_COUNT + 1] = {{0}};
    for (int i = 0; i < OPTION_COUNT; i++)
        table[i] = (struct option){option_infos[i].name,
                                   option_infos[i].argument ? required_argument : no_argument, NULL,
                                   FIRST_LONG_OPTION + i};

    for (int result; (result = getopt_long(argc, argv, ":h", table, NULL)) != -1;) {
        int option = result == 'h' ? OPTION_HELP : result - FIRST_LONG_OPTION;
        if (option < 0)
            return refuse_option(result, argv[optind - 1]);
        /* An unset shell variable must not quietly select the default daemon or device. */
        if (optarg && !*optarg)
            return cli_error(CLI_USAGE, "--%s needs a value", option_infos[option].name);
        invocation->options[option] = optarg ? optarg : "";
    }
    return CLI_OK;
}

static const Command *find_command(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (strcmp(commands[i].name, name) == 0)
            return &commands[i];
    return NULL;
}

static ExitCode run_command(const Command *command, const Invocation *invocation, char **operands)
{
    for (size_t i = 0; i < OPTION_COUNT; i++)
        if (invocation->options[i] && !((COMMON_OPTIONS | command->options) & 1U << i))
            return cli_error(CLI_USAGE, "%s has no option --%s", command->name,
                             option_infos[i].name);
    if (*operands)
        return cli_error(CLI_USAGE, "%s takes only options, not \"%s\"", command->name, *operands);
    return command->run(invocation);
}

static ExitCode run(int argc, char **argv)
{
    Invocation invocation = {{0}};
    ExitCode code = parse_options(argc, argv, &invocation);
    if (code != CLI_OK)
        return code;
    const Command *command = optind < argc ? find_command(argv[optind]) : NULL;
    if (optind < argc && !command)
        return cli_error(CLI_USAGE, "there is no command \"%s\"; see clmux --help", argv[optind]);

    if (invocation.options[OPTION_HELP])
        print_help(command);
    else if (invocation.options[OPTION_VERSION])
        printf("clmux %s\n", clmux_version());
    else if (command)
        return run_command(command, &invocation, argv + optind + 1);
    else
        return cli_error(CLI_USAGE, "name a command, such as demo; see clmux --help");
    return CLI_OK;
}

int main(int argc, char **argv)
{
    ExitCode code = run(argc, argv);
    if ((fflush(stdout) != 0 || ferror(stdout)) && code == CLI_OK)
        code = cli_error(CLI_FAILED, "cannot write the output: %s", strerror(errno));
    return (int)code;
}
