#include "client/cli/launch/source_file.h"

#include <libgen.h>
#include <limits.h>
#include <regex.h>
#include <stdio.h>
#include <stdlib.h>

#include "client/cli/base/input_file.h"
#include "proto/wire.h"

/* What the compilers of NVIDIA, PoCL, Mesa and AMD call a source that came from memory, followed by
 * a line number. PoCL's is a path in the daemon's cache, and may hold spaces. */
#define ANONYMOUS_SOURCE                                                                           \
    "(<kernel>|<source>|<stdin>|^input\\.cl|/[^:<=]*/(tempfile[^/:]*\\.cl|CompileSource)):[0-9]"

static void print_escaped(Text text)
{
    size_t size = 4 * text.length + 8;
    char *escaped = cli_need(malloc(size));
    text_escape(escaped, size, text);
    fputs(escaped, stderr);
    free(escaped);
}

static void print_log_line(const regex_t *anonymous, char *line, const char *name)
{
    for (char *space = line; (space = strpbrk(space, "\t\r"));)
        *space = ' ';
    /* PoCL puts the severity first, but editors look for the place there. */
    Text severity = {line, 0};
    if ((strncmp(line, "error: ", 7) == 0 || strncmp(line, "warning: ", 9) == 0) &&
        strchr("/<", strchr(line, ' ')[1]))
        severity.length = (size_t)(strchr(line, ' ') + 1 - line);
    char *message = severity.length ? strstr(line + severity.length, ": ") : NULL;
    if (message) {
        *message = '\0';
        line += severity.length;
        char *macro = strstr(line, " <Spelling=");
        if (macro)
            *macro = '\0';
    }

    for (regmatch_t match[2]; regexec(anonymous, line, 2, match, 0) == 0; line += match[1].rm_eo) {
        print_escaped((Text){line, (size_t)match[1].rm_so});
        print_escaped(text_of(name));
    }
    print_escaped(text_of(line));
    if (message) {
        fprintf(stderr, ": %.*s", (int)severity.length, severity.chars);
        print_escaped(text_of(message + 2));
    }
    fputc('\n', stderr);
}

static void print_log(const char *log, const char *path)
{
    regex_t anonymous;
    if (!log || regcomp(&anonymous, ANONYMOUS_SOURCE, REG_EXTENDED) != 0)
        return;
    char *copy = cli_need(strdup(log)), *rest = NULL;
    for (char *line = strtok_r(copy, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest))
        print_log_line(&anonymous, line, strcmp(path, "-") == 0 ? "stdin" : path);
    free(copy);
    regfree(&anonymous);
}

static void append_option(char **options, const char *flag, const char *value)
{
    char *longer = cli_format("%s%s%s%s", *options, **options ? " " : "", flag, value);
    free(*options);
    *options = longer;
}

static char *collect_options(const Invocation *invocation, const char *path, const char *source)
{
    char *options = cli_format("%s", "");
    for (const OptionUse *use = invocation->uses; use->value; use++)
        if (use->option == OPTION_DEFINE || use->option == OPTION_BUILD_OPTIONS)
            append_option(&options, use->option == OPTION_DEFINE ? "-D" : "", use->value);

    /* The compiler runs in the daemon, which knows nothing of the file's folder. */
    char absolute[PATH_MAX];
    if (strstr(source, "include") && realpath(path, absolute)) {
        const char *folder = dirname(absolute);
        if (!strpbrk(folder, " \t\n\v\f\r\"'"))
            append_option(&options, "-I", folder);
    }
    return options;
}

static ExitCode check_text(Text contents, const char *name)
{
    if (contents.length >= 2 &&
        (memcmp(contents.chars, "\xff\xfe", 2) == 0 || memcmp(contents.chars, "\xfe\xff", 2) == 0))
        return cli_error(CLI_BAD_FILE, "%s is UTF-16, which is unsupported; save it as UTF-8",
                         name);
    if (memchr(contents.chars, '\0', contents.length))
        return cli_error(CLI_BAD_FILE, "%s has NUL bytes, so it is not OpenCL C in UTF-8", name);
    return CLI_OK;
}

static bool has_dimensions(const char *source)
{
    regex_t query;
    if (regcomp(&query, "get_(global|group|local)_id *\\( *[12]", REG_EXTENDED | REG_NOSUB) != 0)
        return true;
    bool found = regexec(&query, source, 0, NULL, 0) == 0;
    regfree(&query);
    return found;
}

ExitCode source_file_build(const Invocation *invocation, clmux_connection *connection,
                           const char *path, SourceFile *built)
{
    InputFile file;
    ExitCode code = input_file_open(&file, path);
    if (code == CLI_OK)
        code = check_text(file.contents, input_file_name(path));
    char *source =
        code == CLI_OK ? cli_need(strndup(file.contents.chars, file.contents.length)) : NULL;
    input_file_close(&file);
    if (!source)
        return code;

    char *options = collect_options(invocation, path, source);
    clmux_status status = clmux_program_build(connection, source, options, &built->program);
    built->has_dimensions = has_dimensions(source);
    free(options);
    free(source);
    if (status == CLMUX_BUILD_FAILED) {
        print_log(clmux_error_log(connection), path);
        const char *advice = strstr(clmux_error_message(connection), WIRE_HEADER_ADVICE);
        return cli_error(CLI_BUILD_FAILED, "%s does not compile%s", input_file_name(path),
                         advice ? advice : "");
    }
    if (status == CLMUX_OK)
        print_log(clmux_value_string(clmux_value_get(clmux_program_info(built->program), "log")),
                  path);
    return cli_check_about(connection, status, input_file_name(path));
}
