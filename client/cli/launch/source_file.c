#include "client/cli/launch/source_file.h"

#include <ctype.h>
#include <libgen.h>
#include <regex.h>
#include <stdio.h>
#include <stdlib.h>

#include "client/cli/base/input_file.h"
#include "proto/writer.h"

static void print_escaped(Text text)
{
    size_t size = 4 * text.length + 8;
    char *escaped = cli_need(malloc(size));
    text_escape(escaped, size, text);
    fputs(escaped, stderr);
    free(escaped);
}

static void print_log_line(char *line)
{
    for (char *space = line; (space = strpbrk(space, "\t\r"));)
        *space = ' ';
    /* PoCL puts the severity first, but editors look for the place there. */
    Text severity = {line, 0};
    char *place_end = strchr(line, ' ') ? strstr(strchr(line, ' '), ": ") : NULL;
    if ((strncmp(line, "error: ", 7) == 0 || strncmp(line, "warning: ", 9) == 0) && place_end &&
        (isdigit((unsigned char)place_end[-1]) || place_end[-1] == '>'))
        severity.length = (size_t)(strchr(line, ' ') + 1 - line);
    char *message = severity.length ? place_end : NULL;
    if (message) {
        *message = '\0';
        line += severity.length;
        char *macro = strstr(line, " <Spelling=");
        if (macro)
            *macro = '\0';
    }

    print_escaped(text_of(line));
    if (message) {
        fprintf(stderr, ": %.*s", (int)severity.length, severity.chars);
        print_escaped(text_of(message + 2));
    }
    fputc('\n', stderr);
}

static void print_log(const char *log)
{
    char *copy = cli_need(strdup(log ? log : "")), *rest = NULL;
    for (char *line = strtok_r(copy, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest))
        print_log_line(line);
    free(copy);
}

/* The shell has already taken the value apart from its neighbours, so it must stay one word. */
static void write_quoted(Writer *options, const char *flag, const char *value)
{
    writer_format(options, "%s\"", flag);
    for (; *value; value++)
        writer_format(options, *value == '"' ? "\\%c" : "%c", *value);
    writer_format(options, "\" ");
}

static char *collect_options(const Invocation *invocation, const char *path)
{
    Writer options = {0};
    for (const OptionUse *use = invocation->uses; use->value; use++) {
        if (use->option == OPTION_BUILD_OPTIONS)
            writer_format(&options, "%s ", use->value);
        else if (use->option == OPTION_DEFINE)
            write_quoted(&options, "-D", use->value);
    }
    /* For an #include with angle brackets. */
    char *folder = cli_need(strdup(path));
    write_quoted(&options, "-I", dirname(folder));
    free(folder);
    writer_raw(&options, "", 1);
    return cli_need(options.failed ? NULL : options.bytes);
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

    char *options = collect_options(invocation, path);
    clmux_source whole = {
        .text = source, .options = options, .path = strcmp(path, "-") == 0 ? "stdin" : path};
    clmux_status status = clmux_program_build_source(connection, &whole, &built->program);
    built->has_dimensions = has_dimensions(source);
    free(options);
    free(source);
    if (status == CLMUX_BUILD_FAILED) {
        print_log(clmux_error_log(connection));
        const char *reason =
            clmux_value_string(clmux_value_get(clmux_error_details(connection), "reason"));
        bool lacks_header = reason && strcmp(reason, "header") == 0;
        return cli_error(CLI_BUILD_FAILED, "%s does not compile%s", input_file_name(path),
                         lacks_header ? "; name a header's folder with --build-options -IFOLDER"
                                      : "");
    }
    if (status == CLMUX_OK)
        print_log(clmux_value_string(clmux_value_get(clmux_program_info(built->program), "log")));
    return cli_check_about(connection, status, input_file_name(path));
}
