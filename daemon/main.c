/* clmuxd is two programs in one executable.
 *
 *     client --connect--> supervisor --passes the socket--> worker for (user, device)
 *        ^                                                     |
 *        +------------------ every later byte -----------------+
 *
 * A kernel has no bounds checks and cannot be cancelled, and a device fault ruins its context. Only
 * a process can be ended cleanly, so contexts live in workers, which the supervisor starts by
 * executing itself. The supervisor never loads a driver and is not on the data path. */
#include <errno.h>
#include <getopt.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "daemon/common/scratch.h"
#include "daemon/common/settings_text.h"
#include "daemon/methods/table.h"
#include "daemon/supervisor/supervisor.h"
#include "daemon/supervisor/takeover.h"
#include "daemon/worker/worker.h"
#include "proto/checked.h"
#include "proto/loader.h"

#define EXIT_USAGE 2
#define GO_ON (-1)

enum {
    OPTION_HELP = 'h',
    OPTION_VERSION = 256,
    OPTION_LIST_METHODS,
    OPTION_CONFIG,
    OPTION_OPTIONAL_CONFIG,
    OPTION_CHECK_CONFIG,
    OPTION_PRINT_CONFIG,
    OPTION_FIRST_SETTING
};

static const struct option commands[] = {
    {"help", no_argument, NULL, OPTION_HELP},
    {"version", no_argument, NULL, OPTION_VERSION},
    {"list-methods", no_argument, NULL, OPTION_LIST_METHODS},
    {"config", required_argument, NULL, OPTION_CONFIG},
    {"optional-config", required_argument, NULL, OPTION_OPTIONAL_CONFIG},
    {"check-config", optional_argument, NULL, OPTION_CHECK_CONFIG},
    {"print-config", no_argument, NULL, OPTION_PRINT_CONFIG},
};

typedef struct {
    Configuration configuration;
    bool only_checks;
} CommandLine;

static void print_help(void)
{
    puts("Usage: clmuxd [OPTION]...\n"
         "Share OpenCL devices among processes, over a Unix socket. Runs in the foreground.\n"
         "\nOptions:\n"
         "  --config FILE\n"
         "      Read settings from this file, now and on SIGHUP. No file is read unless named.\n"
         "  --optional-config FILE\n"
         "      The same, but a missing file counts as empty.\n"
         "  --check-config [FILE]\n"
         "      Check this file, or that of --config, together with the flags, and exit.\n"
         "  --print-config\n"
         "      Print a commented configuration file with the defaults.\n"
         "  --list-methods\n"
         "      Print the protocol's methods and their arguments.\n"
         "  --version\n"
         "      Print the version.\n"
         "  --help\n"
         "      Print this help.\n"
         "\nSettings, as flags or in the file. Flags take precedence.\n"
         "Sizes are like 64M or 1.5G, in powers of 1024. Large limits may be \"unlimited\".");
    settings_print_help(stdout);
}

static struct option *list_options(void)
{
    struct option *options = calloc(setting_count + COUNT_OF(commands) + 1, sizeof *options);
    for (size_t i = 0; options && i < setting_count; i++) {
        const Setting *setting = &setting_table[i];
        options[i] = (struct option){
            setting->name, setting->kind == SETTING_SWITCH ? optional_argument : required_argument,
            NULL, OPTION_FIRST_SETTING + (int)i};
    }
    if (options)
        memcpy(options + setting_count, commands, sizeof commands);
    return options;
}

static int refuse(const char *complaint)
{
    if (complaint)
        fprintf(stderr, "clmuxd: %s\n", complaint);
    fputs("Try clmuxd --help.\n", stderr);
    return EXIT_USAGE;
}

static int print(int option)
{
    if (option == OPTION_HELP)
        print_help();
    else if (option == OPTION_VERSION)
        puts("clmuxd " CLMUX_RELEASE);
    else if (option == OPTION_LIST_METHODS)
        methods_print(stdout);
    else if (option == OPTION_PRINT_CONFIG)
        settings_print_file(stdout);
    else
        return refuse(NULL);
    if (fflush(stdout) == 0 && !ferror(stdout))
        return EXIT_SUCCESS;
    perror("clmuxd: cannot write the output");
    return EXIT_FAILURE;
}

/* These return an exit status, or GO_ON. */

static int name_file(Configuration *configuration, const char *file, bool is_optional)
{
    if (configuration->file)
        return refuse("there can be only one configuration file");
    if (!file[0])
        return refuse("the name of the configuration file is empty");
    configuration->file = file;
    configuration->file_is_optional = is_optional;
    return GO_ON;
}

static int take_option(int option, CommandLine *line)
{
    Configuration *configuration = &line->configuration;
    if (option >= OPTION_FIRST_SETTING) {
        configuration->flags[configuration->flag_count++] =
            (Flag){&setting_table[option - OPTION_FIRST_SETTING], optarg ? optarg : "yes"};
        return GO_ON;
    }
    if (option != OPTION_CONFIG && option != OPTION_OPTIONAL_CONFIG &&
        option != OPTION_CHECK_CONFIG)
        return print(option);
    line->only_checks |= option == OPTION_CHECK_CONFIG;
    return optarg ? name_file(configuration, optarg, option == OPTION_OPTIONAL_CONFIG) : GO_ON;
}

static int parse(int argc, char **argv, const struct option *options, CommandLine *line)
{
    for (int option; (option = getopt_long(argc, argv, "h", options, NULL)) != -1;) {
        int status = take_option(option, line);
        if (status != GO_ON)
            return status;
    }
    if (line->only_checks && optind == argc - 1)
        return name_file(&line->configuration, argv[optind], false);
    if (optind < argc) {
        Error error;
        error_format(&error, ERROR_INVALID_ARGUMENT, "unexpected argument %s",
                     text_quote(text_of(argv[optind])).chars);
        return refuse(error.message);
    }
    if (line->only_checks && !line->configuration.file)
        return refuse("--check-config needs a file, such as /etc/clmux/clmuxd.conf");
    return GO_ON;
}

static int run(char **argv, const CommandLine *line)
{
    static Settings settings;
    Error error;
    if (!configuration_load(&line->configuration, &settings, &error)) {
        fprintf(stderr, "clmuxd: %s\n", error.message);
        takeover_refuse(error.message);
        return EXIT_USAGE;
    }
    if (!line->only_checks) {
        int status = supervisor_run(argv, &line->configuration, &settings);
        scratch_sweep();
        return status;
    }
    /* Not an error: the daemon would start, and the file may be meant for another machine. */
    if (settings.kernel_dir.chars[0] && access(settings.kernel_dir.chars, R_OK | X_OK) != 0)
        fprintf(stderr, "clmuxd: warning: kernel-dir %s: %s\n",
                text_quote(text_of(settings.kernel_dir.chars)).chars, strerror(errno));
    return EXIT_SUCCESS;
}

/* In case this was started from a shell that runs under `clmux exec`. */
static void restore_loader_variables(void)
{
    for (size_t i = 0; i < COUNT_OF(loader_variables); i++) {
        const char *name = loader_variables[i].name, *saved = getenv(loader_variables[i].saved_as);
        if (!loader_names_only_clmux(getenv(name)))
            continue;
        if (saved)
            setenv(name, saved, true);
        else
            unsetenv(name);
    }
}

int main(int argc, char **argv)
{
    signal(SIGPIPE, SIG_IGN);
    /* A save past the limit on file sizes then fails, as it would on a full disk. */
    signal(SIGXFSZ, SIG_IGN);
    if (argc == 2 && strcmp(argv[1], "--worker") == 0)
        worker_main();
    restore_loader_variables();

    Flag *flags = calloc((size_t)argc, sizeof *flags);
    CommandLine line = {.configuration.flags = flags};
    struct option *options = list_options();
    int status = options && flags ? parse(argc, argv, options, &line) : EXIT_FAILURE;
    free(options);
    if (status == GO_ON)
        status = run(argv, &line);
    free(flags);
    return status;
}
