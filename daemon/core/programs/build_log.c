#include "daemon/core/programs/build_log.h"

#include "daemon/core/programs/includes/includes.h"

void build_log_tidy(char *log)
{
    static const char ours[] = "In file included from " INCLUDES_PRELUDE_NAME;
    char *kept = log;
    for (const char *line = log; *line;) {
        size_t length = strcspn(line, "\n");
        length += line[length] == '\n';
        if (strncmp(line, ours, strlen(ours)) != 0)
            kept = (char *)memmove(kept, line, length) + length;
        line += length;
    }
    *kept = '\0';
}

/* The first line that speaks of an error, or else the first of all. */
static Text first_error(const char *log)
{
    static const char heading[] = "Error(s) while linking";
    const char *line = log;
    /* A file's name can hold the word too, so the forms that compilers use come first. */
    const char *word = strstr(log, "error: ");
    if (word || (word = strcasestr(log, "error")))
        for (line = word; line > log && line[-1] != '\n';)
            line--;
    /* PoCL's linker gives a heading, and the cause on the next line. */
    const char *next = line + strcspn(line, "\n");
    if (strncmp(line, heading, strlen(heading)) == 0 && *next)
        line = next + 1;
    return (Text){line, strcspn(line, "\n")};
}

void build_log_explain(const char *log, const BuildInput *input, Error *error)
{
    if (error->code != ERROR_BUILD_FAILED)
        return;
    error->summary =
        goal_is_link(input->goal) ? "the program does not link" : "the source does not compile";
    if (!log || !log[0])
        return;
    char first[400];
    text_escape(first, sizeof first, first_error(log));
    error->message[0] = '\0';
    text_append(error->message, sizeof error->message, "%s: %s (the details hold the whole log)",
                error->summary, first);

    bool lacks_header = strstr(first, INCLUDES_NOT_FOUND) || strstr(first, "cannot open file") ||
                        strstr(first, "cannot be read");
    error->reason = lacks_header ? "header" : NULL;
    if (lacks_header && input->units[0].reads_files)
        text_append(error->message, sizeof error->message,
                    "; the daemon cannot see the client's own files, so send the header in headers "
                    "or files, or have its folder added to the daemon's --sandbox-path");
}
