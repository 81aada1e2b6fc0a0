#include "daemon/core/programs/build_log.h"

#include <ctype.h>
#include <stdlib.h>

#include "daemon/core/programs/includes/directives.h"
#include "daemon/core/programs/includes/includes.h"

/* What NVIDIA's compiler calls the text that it was given. */
#define UNNAMED_SOURCE "<kernel>"
/* Each costs a pass over a file. */
#define RESTORED_PLACES_MAX 1000

/* If the text starts with one of the unit's files and a line number, returns their length. */
static size_t match_place(const char *text, const Unit *unit, const char *folder, size_t *file,
                          size_t *line)
{
    const char *rest = NULL;
    char *end;
    size_t length = strlen(folder);
    *file = 0;
    if (strncmp(text, UNNAMED_SOURCE, strlen(UNNAMED_SOURCE)) == 0) {
        rest = text + strlen(UNNAMED_SOURCE);
    } else if (length && strncmp(text, folder, length) == 0) {
        const char *digits = text + length + strcspn(text + length, "0123456789:");
        *file = strtoul(digits, &end, 10);
        rest = end + strcspn(end, ":\n");
    }
    if (!rest || rest[0] != ':' || !isdigit((unsigned char)rest[1]) || *file >= unit->files.count)
        return 0;
    *line = strtoul(rest + 1, &end, 10);
    /* Of a unit with several files, the driver's text has only the #include of the first. */
    if (length && text[0] == '<')
        *line = 2;
    return (size_t)(end - text);
}

void build_log_restore_places(char **log, const Unit *unit, const char *folder)
{
    Writer restored = {0};
    size_t count = 0;
    for (const char *at = *log; at && *at;) {
        size_t file, line, length = match_place(at, unit, folder, &file, &line);
        if (!length || ++count > RESTORED_PLACES_MAX ||
            !directives_write_place(unit_file(unit, file), line, &restored))
            writer_raw(&restored, at, length = length ? length : 1);
        at += length;
    }
    writer_raw(&restored, "", 1);
    if (count && !restored.failed) {
        free(*log);
        *log = restored.bytes;
    } else {
        writer_deinit(&restored);
    }
}

void build_log_tidy(char *log)
{
    static const char ours[] = "In file included from " INCLUDES_PRELUDE_NAME;
    if (!log)
        return;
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
