/* clmuxd is two programs in one executable.
 *
 *     client --connect--> supervisor --passes the socket--> worker for (user, device)
 *        ^                                                     |
 *        +------------------ every later byte -----------------+
 *
 * A kernel has no bounds checks and cannot be cancelled, and a device fault ruins its context. Only
 * a process can be ended cleanly, so contexts live in workers, which the supervisor starts by
 * executing itself. The supervisor never loads a driver and is not on the data path. */
#include <getopt.h>
#include <signal.h>
#include <stdlib.h>

#include "daemon/methods/table.h"
#include "daemon/supervisor/supervisor.h"
#include "daemon/worker/worker.h"

#define EXIT_USAGE 2

enum {
    OPTION_HELP = 'h',
    OPTION_VERSION = 256,
    OPTION_LIST_METHODS,
    OPTION_FIRST_SETTING
};

static const struct option commands[] = {
    {"help", no_argument, NULL, OPTION_HELP},
    {"version", no_argument, NULL, OPTION_VERSION},
    {"list-methods", no_argument, NULL, OPTION_LIST_METHODS},
};

static void print_help(void)
{
    puts("Usage: clmuxd [OPTION]...\n"
         "Share OpenCL devices among processes, over a Unix socket. Runs in the foreground.\n"
         "Sizes are like 64M or 1.5G, in powers of 1024. Large limits may be \"unlimited\".\n");
    settings_print_help(stdout);
    puts("\n  --list-methods  Print the protocol's methods and their arguments.\n"
         "  --version       Print the version.\n"
         "  --help          Print this help.");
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

/* Returns an exit status, or -1 to go on and serve. */
static int apply_options(int argc, char **argv, const struct option *options, Settings *settings)
{
    Error error;
    for (int option; (option = getopt_long(argc, argv, "h", options, NULL)) != -1;) {
        if (option >= OPTION_FIRST_SETTING) {
            const Setting *setting = &setting_table[option - OPTION_FIRST_SETTING];
            if (setting_parse(setting, optarg ? optarg : "yes", settings, &error))
                continue;
            error_prepend(&error, "--%s ", setting->name);
            return refuse(error.message);
        }
        if (option == OPTION_HELP)
            print_help();
        else if (option == OPTION_VERSION)
            puts("clmuxd " CLMUX_RELEASE);
        else if (option == OPTION_LIST_METHODS)
            methods_print(stdout);
        else
            return refuse(NULL);
        return EXIT_SUCCESS;
    }
    if (optind < argc) {
        error_format(&error, ERROR_INVALID_ARGUMENT, "unexpected argument %s",
                     text_quote(text_of(argv[optind])).chars);
        return refuse(error.message);
    }
    return settings_finish(settings, &error) ? -1 : refuse(error.message);
}

int main(int argc, char **argv)
{
    signal(SIGPIPE, SIG_IGN);
    if (argc == 2 && strcmp(argv[1], "--worker") == 0)
        worker_main();

    static Settings settings;
    settings_init(&settings);
    struct option *options = list_options();
    int status = options ? apply_options(argc, argv, options, &settings) : EXIT_FAILURE;
    free(options);
    return status >= 0 ? status : supervisor_run(&settings);
}
