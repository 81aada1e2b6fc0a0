/* `clmux exec` runs an OpenCL program with clmux's driver as its only one.
 *
 * It sets the environment that the OpenCL loader and the driver read, and then becomes the program.
 * So signals and the exit status are the program's own, and its children use the daemon too. */
#include <errno.h>
#include <stdlib.h>
#include <sys/un.h>
#include <unistd.h>

#include "client/cli/commands/commands.h"
#include "proto/checked.h"
#include "proto/loader.h"

/* What a shell gives for a program that it cannot run, and for one that it cannot find. */
#define EXIT_NOT_RUNNABLE 126
#define EXIT_NOT_FOUND 127

static char *find_in(const char *own_folder, const char *relative)
{
    char *path = cli_format("%s/%s/" LOADER_DRIVER_FILE, own_folder, relative);
    char *found = realpath(path, NULL);
    free(path);
    return found;
}

/* The driver lies beside this program in a build folder, and at a fixed distance once installed. */
static ExitCode find_driver(char **driver)
{
    char *folder = realpath("/proc/self/exe", NULL);
    if (!folder)
        return cli_error(CLI_FAILED, "cannot find this program's own file: %s", strerror(errno));
    *strrchr(folder, '/') = '\0';
    ExitCode code = CLI_OK;
    if (!(*driver = find_in(folder, ".")) && !(*driver = find_in(folder, DRIVER_FOLDER)))
        code = cli_error(CLI_FAILED,
                         "the OpenCL driver is missing: there is no %s/" DRIVER_FOLDER
                         "/" LOADER_DRIVER_FILE "; install clmux again",
                         folder);
    free(folder);
    return code;
}

static ExitCode set(const char *name, const char *value)
{
    if (value && setenv(name, value, true) != 0)
        return cli_error(CLI_FAILED, "cannot set %s: %s", name, strerror(errno));
    return CLI_OK;
}

/* The program may change its folder before it connects. */
static ExitCode set_socket(const char *socket)
{
    char *absolute = socket[0] == '/' ? NULL : realpath(socket, NULL);
    bool fits = absolute && strlen(absolute) < sizeof((struct sockaddr_un){0}.sun_path);
    ExitCode code = set("CLMUX_SOCKET", fits ? absolute : socket);
    free(absolute);
    return code;
}

/* A driver can only report that it has no platform, so the reason has to be found out here. */
static ExitCode choose_daemon(const Invocation *invocation)
{
    clmux_options options = cli_connection_options(invocation);
    options.device = options.device ? options.device : getenv("CLMUX_DEVICE");
    clmux_connection *connection;
    clmux_status status = clmux_connect(&options, &connection);
    ExitCode code = cli_check(connection, status);
    if (code == CLI_OK)
        code = set_socket(clmux_connection_socket(connection));
    clmux_disconnect(connection);
    return code;
}

static ExitCode choose_driver(void)
{
    char *driver = NULL;
    CLI_TRY(find_driver(&driver));
    ExitCode code = CLI_OK;
    for (size_t i = 0; code == CLI_OK && i < COUNT_OF(loader_variables); i++) {
        const char *before = getenv(loader_variables[i].name);
        if (!loader_names_only_clmux(before))
            code = set(loader_variables[i].saved_as, before);
        if (code == CLI_OK)
            code = set(loader_variables[i].name, driver);
    }
    free(driver);
    return code;
}

ExitCode command_exec(const Invocation *invocation)
{
    const char *const *options = invocation->options;
    CLI_TRY(choose_driver());
    CLI_TRY(choose_daemon(invocation));
    CLI_TRY(set("CLMUX_DEVICE", options[OPTION_DEVICE]));
    CLI_TRY(set("CLMUX_PRIORITY", options[OPTION_PRIORITY]));
    CLI_TRY(set("CLMUX_ISOLATED", options[OPTION_ISOLATED] ? "1" : NULL));
    CLI_TRY(set("CLMUX_AS_GPU", options[OPTION_AS_GPU] ? "1" : NULL));
    CLI_TRY(set("CLMUX_VERBOSE", options[OPTION_VERBOSE] ? "1" : NULL));

    const char *program = invocation->operands[0];
    execvp(program, (char *const *)invocation->operands);
    return cli_error((ExitCode)(errno == ENOENT ? EXIT_NOT_FOUND : EXIT_NOT_RUNNABLE),
                     "cannot run \"%s\": %s", program, strerror(errno));
}
