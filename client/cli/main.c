/* The `clmux` program. Its options and commands are the two tables below. Parsing and --help follow
 * from them, and the manual page and the shell completion are made from --help. */
#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "client/cli/commands/commands.h"
#include "client/cli/formats/literal.h"
#include "proto/checked.h"

typedef struct {
    const char *name;
    const char *argument; /* NULL for a flag */
    const char *help;
    char letter; /* of its short form, or 0 */
} OptionInfo;

static const OptionInfo option_infos[OPTION_COUNT] = {
    [OPTION_SOCKET] = {"socket", "PATH", "the daemon's socket", 0},
    [OPTION_DEVICE] = {"device", "DEVICE", "an index, a type (gpu, cpu) or part of a name", 0},
    [OPTION_JSON] = {"json", NULL, "print one line of JSON instead", 0},
    [OPTION_PROCESSES] = {"processes", "N", "how many compute at once (default 4)", 0},
    [OPTION_OUTPUT] = {"output", "TARGET", "a .npy, .csv or raw file, - or @name; else print text",
                       'o'},
    [OPTION_GLOBAL] = {"global", "SIZES",
                       "the work-items, such as 640x480; by default one an element", 'g'},
    [OPTION_LOCAL] = {"local", "SIZES", "the work-items of a group; by default the driver's choice",
                      'l'},
    [OPTION_DEFINE] = {"define", "NAME=VALUE", "define a macro", 'D'},
    [OPTION_BUILD_OPTIONS] = {"build-options", "TEXT", "more options for the compiler", 0},
    [OPTION_TIME] = {"time", NULL, "print the kernel's time on the device to stderr", 0},
    [OPTION_READONLY] = {"readonly", NULL, "let nobody change the buffer", 0},
    [OPTION_DURABLE] = {"durable", NULL,
                        "save the named buffer to disk too, so that it outlasts the daemon", 0},
    [OPTION_PROMOTE] = {"promote", NULL, "mix dtypes as NumPy does, and keep bool apart from u8",
                        0},
    [OPTION_FORCE] = {"force", NULL, "replace a name that is in use; for rm, ignore a missing one",
                      'f'},
    [OPTION_INTERVAL] = {"interval", "SECONDS", "the time between samples (default 1)", 0},
    [OPTION_SAMPLES] = {"count", "N", "print N samples one below the other; 0 for no end", 'n'},
    [OPTION_SECONDS] = {"seconds", "N", "how long to record (default 5)", 0},
    [OPTION_LIMIT] = {"limit", "SPANS", "end after this many (default and at most 250000)", 0},
    [OPTION_PRIORITY] = {"priority", "LEVEL", "low, normal or high, among your own clients", 0},
    [OPTION_ISOLATED] = {"isolated", NULL, "use a private worker, which shares no faults", 0},
    [OPTION_AS_GPU] = {"as-gpu", NULL, "report a CPU as a GPU, for programs that ignore CPUs", 0},
    [OPTION_VERBOSE] = {"verbose", NULL, "print why the daemon refuses a call to stderr", 0},
    [OPTION_HELP] = {"help", NULL, "show this help", 'h'},
    [OPTION_VERSION] = {"version", NULL, "show the version", 0},
};

#define TAKES(option) (1U << OPTION_##option)
#define COMMON_OPTIONS (TAKES(SOCKET) | TAKES(DEVICE) | TAKES(HELP) | TAKES(VERSION))

typedef struct {
    const char *name;
    ExitCode (*run)(const Invocation *invocation);
    unsigned options; /* besides the common ones */
    const char *summary;
    const char *operands; /* as its usage shows them; NULL if it takes none */
    size_t fewest, most;
    const char *details;
} Command;

#define ARRAY_HELP                                                                                 \
    "An array is one of:\n"                                                                        \
    "  x.npy  x.npz:NAME    a NumPy file or an array in an archive, or - for stdin\n"              \
    "  x.csv  x.txt:f64     a text table; it also takes :columns=2-4,NAME :skip=LINES\n"           \
    "                       :decimal=point|comma and :separator=comma|semicolon|tab|space\n"       \
    "  x.png:raw:u8         the bytes of any file\n"                                               \
    "  x.bin:f32:480x640    raw little-endian elements; the shape is optional\n"                   \
    "  1,2,3  1,2,3:i32     these numbers\n"                                                       \
    "  zeros:480x640        zeros\n"                                                               \
    "  @name                a named buffer"

static const char run_details[] =
    "Arguments come in the kernel's order, or as NAME=ARGUMENT. A pointer takes an array, a\n"
    "vector takes 1,2,3,4, a local pointer a number of bytes, and a struct a file. An output\n"
    "with no argument starts as zeros. With several writable buffers, say -o NAME=TARGET.\n\n"
    "  clmux run saxpy.cl saxpy 2.5 x.npy y.npy -o result.npy\n\n" ARRAY_HELP;

static const char op_details[] =
    "An input is a number or an array, which may end in a slice such as [1:,::-1]. Each -o takes\n"
    "the next of several results. With no operands, lists the operations.\n\n"
    "  clmux op sum x.npy axis=0 -o sums.npy\n"
    "  clmux op map 'expr=a * b + 1' a=x.npy b=y.npy\n\n" ARRAY_HELP;

static const char exec_details[] =
    "The program and its children see one OpenCL platform, clmux, with the daemon's devices or\n"
    "with only the one that --device chooses. All that follows PROGRAM is the program's, and so\n"
    "is the exit status.\n\n"
    "  clmux exec clinfo --list";

static const char trace_details[] =
    "TARGET is a file, or - for stdout. It gets Chrome's trace event format, which\n"
    "https://ui.perfetto.dev opens. Ctrl-C ends the recording early, and keeps it.\n\n"
    "  clmux trace -o trace.json --seconds 2";

#define REACH_HELP "You can reach your own clients. Root and the daemon's owner can reach any."

static const Command commands[] = {
    {"exec", command_exec, TAKES(PRIORITY) | TAKES(ISOLATED) | TAKES(AS_GPU) | TAKES(VERBOSE),
     .summary = "Run an unmodified OpenCL program through the daemon.", "PROGRAM [ARGUMENT...]", 1,
     SIZE_MAX, exec_details},
    {"run", command_run,
     TAKES(JSON) | TAKES(OUTPUT) | TAKES(GLOBAL) | TAKES(LOCAL) | TAKES(DEFINE) |
         TAKES(BUILD_OPTIONS) | TAKES(TIME) | TAKES(DURABLE) | TAKES(FORCE) | TAKES(PRIORITY),
     .summary = "Run a kernel from an OpenCL C file.", "FILE KERNEL [ARGUMENT...]", 1, SIZE_MAX,
     run_details},
    {"op", command_op,
     TAKES(PROMOTE) | TAKES(JSON) | TAKES(OUTPUT) | TAKES(DURABLE) | TAKES(FORCE) | TAKES(PRIORITY),
     .summary = "Run a built-in operation.", "[OPERATION [INPUT...] [PARAMETER=VALUE...]]", 0,
     SIZE_MAX, op_details},
    {"put", command_put,
     TAKES(JSON) | TAKES(READONLY) | TAKES(DURABLE) | TAKES(FORCE) | TAKES(PRIORITY),
     .summary = "Keep an array in the daemon, under a name.", "NAME ARRAY", 2, 2, ARRAY_HELP},
    {"get", command_get, TAKES(JSON) | TAKES(OUTPUT) | TAKES(FORCE) | TAKES(PRIORITY),
     .summary = "Save or print a named buffer.", "NAME [TARGET]", 1, 2},
    {"ls", command_ls, TAKES(JSON), .summary = "List the named buffers."},
    {"rm", command_rm, TAKES(FORCE), .summary = "Remove the names of buffers.", "NAME...", 1,
     SIZE_MAX},
    {"top", command_top, TAKES(JSON) | TAKES(INTERVAL) | TAKES(SAMPLES),
     .summary = "Watch each client's memory, and where its time goes."},
    {"trace", command_trace, TAKES(OUTPUT) | TAKES(SECONDS) | TAKES(LIMIT),
     .summary = "Record a timeline of your clients' work, for Perfetto.", .details = trace_details},
    {"priority", command_priority, 0, .summary = "Change the priority of a running client.",
     "PID LEVEL", 2, 2,
     "LEVEL is low, normal or high. It holds for all of the process's queues.\n" REACH_HELP},
    {"kill", command_kill, 0, .summary = "Drop a client, with its buffers and waiting work.", "PID",
     1, 1,
     "The process gets no signal: its connections end, with an error that says why.\n" REACH_HELP},
    {"upgrade", command_upgrade, 0, .summary = "Move the daemon to its installed executable.",
     .details = "Its clients keep their connections and buffers, and notice only a pause. If that\n"
                "cannot be done, the old daemon goes on serving, and this says why."},
    {"devices", command_devices, TAKES(JSON), .summary = "List the daemon's OpenCL devices."},
    {"status", command_status, TAKES(JSON),
     .summary = "Show your clients and memory pool on one device."},
    {"metrics", command_metrics, 0, .summary = "Print the daemon's figures as Prometheus text."},
    {"doctor", command_doctor, TAKES(JSON),
     .summary = "Check this machine's setup, and say how to mend it."},
    {"demo", command_demo, TAKES(JSON) | TAKES(PROCESSES),
     .summary = "Compute in several processes at once, and check the results."},
};

/* getopt returns a character for a short option, so the codes of long ones start above those. */
#define FIRST_LONG_OPTION 256

static void print_options(unsigned options)
{
    puts("\nOptions:");
    for (size_t i = 0; i < OPTION_COUNT; i++) {
        const OptionInfo *info = &option_infos[i];
        char form[32], letter[] = {'-', info->letter, ',', '\0'};
        snprintf(form, sizeof form, "--%s %s", info->name, info->argument ? info->argument : "");
        if (options & 1U << i)
            printf("  %-3s %-21s %s\n", info->letter ? letter : "", form, info->help);
    }
    puts(
        "\nThe default socket is $CLMUX_SOCKET, $XDG_RUNTIME_DIR/clmux/socket or "
        "/run/clmux/socket.\n"
        "Exit status: 0 success, 1 failure, 2 bad usage, 3 no daemon, 4 wrong result, 5 bad file,\n"
        "6 compile error, 7 the daemon needs a restart to be upgraded.");
}

static void print_help(const Command *command)
{
    if (command) {
        printf("usage: clmux %s [OPTION...]%s%s\n\n%s\n", command->name,
               command->operands ? " " : "", command->operands ? command->operands : "",
               command->summary);
        if (command->details)
            printf("\n%s\n", command->details);
        print_options(COMMON_OPTIONS | command->options);
        return;
    }
    puts("usage: clmux COMMAND [OPTION...]\n\n"
         "Talks to clmuxd, which shares one GPU among many processes.\n\nCommands:");
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        printf("  %-9s %s\n", commands[i].name, commands[i].summary);
    print_options(COMMON_OPTIONS | TAKES(JSON));
}

/* Takes what getopt gives for a long or a short form. OPTION_COUNT if it is neither. */
static Option find_option(int code)
{
    for (int i = 0; i < OPTION_COUNT; i++)
        if (code == FIRST_LONG_OPTION + i || (code && code == option_infos[i].letter))
            return (Option)i;
    return OPTION_COUNT;
}

static ExitCode refuse_option(int result, const char *word)
{
    Option option = find_option(optopt);
    if (option != OPTION_COUNT)
        return cli_error(CLI_USAGE, "--%s %s", option_infos[option].name,
                         result == ':' ? "needs a value" : "takes no value");
    if (optopt)
        return cli_error(CLI_USAGE, "there is no option -%c; see clmux --help", optopt);
    return cli_error(CLI_USAGE, "there is no option %s; see clmux --help", word);
}

/* getopt_long() takes any prefix that only one option has. Scripts may rely on these, which other
 * options begin with too, so they are names of their own. */
static const struct {
    const char *name;
    Option option;
} abbreviations[] = {{"s", OPTION_SOCKET},      {"p", OPTION_PROCESSES}, {"pr", OPTION_PROCESSES},
                     {"pro", OPTION_PROCESSES}, {"l", OPTION_LOCAL},     {"i", OPTION_INTERVAL},
                     {"v", OPTION_VERSION},     {"ve", OPTION_VERSION},  {"ver", OPTION_VERSION}};

static void describe_options(struct option *table, char *letters, size_t size)
{
    for (int i = 0; i < OPTION_COUNT; i++) {
        const OptionInfo *info = &option_infos[i];
        table[i] = (struct option){info->name, info->argument ? required_argument : no_argument,
                                   NULL, FIRST_LONG_OPTION + i};
        if (info->letter)
            text_append(letters, size, "%c%s", info->letter, info->argument ? ":" : "");
    }
    for (size_t i = 0; i < COUNT_OF(abbreviations); i++) {
        table[OPTION_COUNT + i] = table[abbreviations[i].option];
        table[OPTION_COUNT + i].name = abbreviations[i].name;
    }
}

/* Whether a word with a leading dash is an operand, such as "-2.5" or "-:f32", and not an option.
 */
static bool is_dashed_operand(const char *word)
{
    return word[0] == '-' && ((word[1] && strchr("0123456789.:", word[1])) || literal_count(word));
}

/* Options may stand anywhere. `uses` and `words` have room for the whole command line. */
static ExitCode parse_options(int argc, char **argv, Invocation *invocation, OptionUse *uses,
                              const char **words)
{
    struct option table[OPTION_COUNT + COUNT_OF(abbreviations) + 1] = {{0}};
    char letters[2 * OPTION_COUNT + 3] = "+:";
    describe_options(table, letters, sizeof letters);

    const char **first = words;
    for (bool options_ended = false; optind < argc;) {
        const char *word = argv[optind];
        if (options_ended || word[0] != '-' || !word[1] || is_dashed_operand(word)) {
            *words++ = argv[optind++];
            /* What follows the program that `exec` runs belongs to that program. */
            options_ended |= words - first == 2 && strcmp(*first, "exec") == 0;
            continue;
        }
        int result = getopt_long(argc, argv, letters, table, NULL);
        if ((options_ended = result == -1))
            continue;
        Option option = find_option(result);
        if (option == OPTION_COUNT)
            return refuse_option(result, word);
        /* An unset shell variable must not quietly select the default daemon or device. */
        if (optarg && !*optarg)
            return cli_error(CLI_USAGE, "--%s needs a value", option_infos[option].name);
        invocation->options[option] = optarg ? optarg : "";
        if (optarg)
            *uses++ = (OptionUse){option, optarg};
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

static ExitCode run_command(const Command *command, const Invocation *invocation)
{
    for (size_t i = 0; i < OPTION_COUNT; i++)
        if (invocation->options[i] && !((COMMON_OPTIONS | command->options) & 1U << i))
            return cli_error(CLI_USAGE, "%s has no option --%s", command->name,
                             option_infos[i].name);
    size_t count = 0;
    while (invocation->operands[count])
        count++;
    if (count && !command->operands)
        return cli_error(CLI_USAGE, "%s takes only options, not \"%s\"", command->name,
                         invocation->operands[0]);
    if (count < command->fewest || count > command->most)
        return cli_error(CLI_USAGE, "usage: clmux %s %s; see clmux %s --help", command->name,
                         command->operands, command->name);
    CLI_TRY(cli_check_priority("--priority", invocation->options[OPTION_PRIORITY]));
    return command->run(invocation);
}

static ExitCode run(int argc, char **argv, OptionUse *uses, const char **words)
{
    Invocation invocation = {.uses = uses, .operands = words + 1};
    CLI_TRY(parse_options(argc, argv, &invocation, uses, words));
    const Command *command = words[0] ? find_command(words[0]) : NULL;
    if (words[0] && !command)
        return cli_error(CLI_USAGE, "there is no command \"%s\"; see clmux --help", words[0]);

    if (invocation.options[OPTION_HELP])
        print_help(command);
    else if (invocation.options[OPTION_VERSION])
        printf("clmux %s\n", clmux_version());
    else if (command)
        return run_command(command, &invocation);
    else
        return cli_error(CLI_USAGE, "name a command, such as demo; see clmux --help");
    return CLI_OK;
}

int main(int argc, char **argv)
{
    OptionUse *uses = cli_need(calloc((size_t)argc + 1, sizeof *uses));
    const char **words = cli_need(calloc((size_t)argc + 1, sizeof *words));
    ExitCode code = run(argc, argv, uses, words);
    free(words);
    free(uses);
    if ((fflush(stdout) != 0 || ferror(stdout)) && code == CLI_OK)
        code = cli_error(CLI_FAILED, "cannot write the output: %s", strerror(errno));
    return (int)code;
}
