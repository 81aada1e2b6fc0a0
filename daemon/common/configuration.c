/* Every piece of text in the file is either applied, a comment, or the subject of an error or a
 * warning. A setting that was dropped in silence could leave a daemon open that its administrator
 * believes restricted. INI libraries do drop text (after a heading, inside quotes, on long lines),
 * which is why none is used. */
#include "daemon/common/configuration.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "daemon/common/log.h"
#include "proto/checked.h"

#define BLANKS " \t\f\v"
#define BYTE_ORDER_MARK "\ufeff"
#define LINE_BYTES KIB(4)

#define refuse(reading, ...) error_set((reading)->error, ERROR_INVALID_ARGUMENT, __VA_ARGS__)

typedef struct {
    FILE *stream;
    const char *name; /* of the file, escaped */
    Settings *settings;
    Error *error; /* reading stops once it has a code */
    int line;
    int *setting_lines;     /* for each setting, the last line that gave it, or 0 */
    Phrase foreign_section; /* quoted, while the lines are in a section other than ours */
    int foreign_section_line;
} Reading;

/* The length of the Unicode line separator that the text ends with, or 0. An editor shows what
 * follows one as a new line, so it must not stay part of a comment. */
static size_t unicode_line_end(const char *line, size_t length)
{
    static const char *const ends[] = {"\xc2\x85", "\u2028", "\u2029"};
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        size_t size = strlen(ends[i]);
        if (length >= size && memcmp(line + length - size, ends[i], size) == 0)
            return size;
    }
    return 0;
}

/* Returns false at the end of the file, and on an error. */
static bool read_line(Reading *reading, char line[static LINE_BYTES])
{
    size_t length = 0, end_length = 0;
    int byte = 0;
    reading->line++;
    while (!end_length && (byte = getc(reading->stream)) != EOF && byte != '\n' && byte != '\r') {
        if (byte == '\0')
            return refuse(reading, "there is a NUL byte; save the file as UTF-8 text");
        if (length == LINE_BYTES - 1)
            return refuse(reading, "the line is too long; the limit is %zu bytes", length);
        line[length++] = (char)byte;
        end_length = unicode_line_end(line, length);
    }
    line[length - end_length] = '\0';
    if (byte == '\r') {
        int next = getc(reading->stream);
        if (next != '\n')
            ungetc(next, reading->stream);
    }
    if (ferror(reading->stream))
        return refuse(reading, "%s", strerror(errno));
    return byte != EOF || length > 0;
}

static char *trim(char *text)
{
    text += strspn(text, BLANKS);
    size_t length = strlen(text);
    while (length && strchr(BLANKS, text[length - 1]))
        text[--length] = '\0';
    return text;
}

/* Ends the line before its comment, and returns the comment's text, or "". A comment starts with #
 * or ; at the beginning of the line or after a blank, outside quotes. */
static const char *cut_comment(char *line)
{
    for (char *at = line; *at; at++) {
        bool is_word_start = at == line || strchr(BLANKS, at[-1]);
        /* An apostrophe inside a word, as in /home/o'brien, quotes nothing. */
        bool is_quote = *at == '"' || (*at == '\'' && (is_word_start || strchr("=:", at[-1])));
        char *closing = is_quote ? strchr(at + 1, *at) : NULL;
        if (closing) {
            at = closing;
        } else if (is_word_start && (*at == '#' || *at == ';')) {
            *at = '\0';
            return at + 1;
        }
    }
    return "";
}

static bool is_spelling_of(Text spelling, const char *name)
{
    if (spelling.length != strlen(name))
        return false;
    for (size_t i = 0; i < spelling.length; i++)
        if ((spelling.chars[i] == '_' ? '-' : tolower((unsigned char)spelling.chars[i])) != name[i])
            return false;
    return true;
}

static const Setting *find_setting(Text name)
{
    for (size_t i = 0; i < setting_count; i++)
        if (is_spelling_of(name, setting_table[i].name))
            return &setting_table[i];
    return NULL;
}

/* Whether a comment after a value may have been meant as a second setting, or as more of a path. */
static bool is_doubtful_comment(const char *comment, const Setting *setting, bool is_quoted)
{
    const char *word = comment + strspn(comment, BLANKS);
    Text name = {word, strcspn(word, BLANKS "=")};
    const char *next = word + name.length;
    if (find_setting(name) && next[strspn(next, BLANKS)] == '=')
        return true;
    bool is_path = setting->kind == SETTING_PATH || setting->kind == SETTING_PATHS;
    return is_path && !is_quoted && *word &&
           ((word == comment && !*next) || (setting->kind == SETTING_PATHS && *word == '/'));
}

static bool apply_value(Reading *reading, const Setting *setting, char *value, const char *comment)
{
    size_t length = strlen(value);
    bool is_quoted = value[0] == '"' || value[0] == '\'';
    if (is_quoted && !strchr(value + 1, value[0]))
        return refuse(reading, "the value of %s has no closing quote", setting->name);
    if (is_quoted && value[length - 1] == value[0]) {
        value[length - 1] = '\0';
        value++;
    }
    Settings before = *reading->settings;
    Error error;
    if (!setting_parse(setting, value, reading->settings, &error))
        return refuse(reading, "%s %s", setting->name, error.message);

    int *earlier = &reading->setting_lines[setting - setting_table];
    bool adds = (setting->kind == SETTING_PATHS || setting->kind == SETTING_WEIGHTS) &&
                !text_is_ignoring_case(text_of(value), "none");
    if (*earlier && !adds && setting_differs(setting, &before, reading->settings))
        log_warning("%s:%d: this %s replaces the one on line %d", reading->name, reading->line,
                    setting->name, *earlier);
    *earlier = reading->line;
    if (is_doubtful_comment(comment, setting, is_quoted))
        log_warning(
            "%s:%d: %s is read as a comment; a setting needs a line of its own, and a value "
            "with # or ; needs quotes",
            reading->name, reading->line, text_quote(text_of(comment)).chars);
    return true;
}

/* A setting in a foreign section is an error, so one that ends here had none. */
static void leave_section(Reading *reading)
{
    if (reading->foreign_section_line)
        log_warning("%s:%d: the section %s means nothing; use [clmuxd], or none", reading->name,
                    reading->foreign_section_line, reading->foreign_section.chars);
    reading->foreign_section_line = 0;
}

static bool parse_section(Reading *reading, char *line)
{
    char *end = strchr(line, ']');
    if (!end)
        return refuse(reading, "expected NAME = VALUE, or [clmuxd]");
    const char *rest = end[1] == '#' || end[1] == ';' ? "" : trim(end + 1);
    if (find_setting((Text){rest, strcspn(rest, BLANKS "=:")}))
        return refuse(reading, "%s follows the heading; give it a line of its own",
                      text_quote(text_of(rest)).chars);
    if (*rest)
        log_warning("%s:%d: %s follows the heading, and means nothing; put # before it",
                    reading->name, reading->line, text_quote(text_of(rest)).chars);
    *end = '\0';
    Text name = text_of(trim(line + 1));
    leave_section(reading);
    if (name.length && !is_spelling_of(name, "clmuxd")) {
        reading->foreign_section = text_quote(name);
        reading->foreign_section_line = reading->line;
    }
    return true;
}

static bool parse_line(Reading *reading, char *line)
{
    /* Files that were joined together have a mark at the start of each part. */
    while (strncmp(line, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
        line += strlen(BYTE_ORDER_MARK);
    const char *comment = cut_comment(line);
    line = trim(line);
    if (!*line)
        return true;
    if (*line == '[')
        return parse_section(reading, line);

    char *sign = strpbrk(line, "=:");
    if (!sign)
        return refuse(reading, "expected NAME = VALUE, not %s", text_quote(text_of(line)).chars);
    *sign = '\0';
    Text name = text_of(trim(line));
    if (reading->foreign_section_line)
        return refuse(reading, "%s is in the section %s; use [clmuxd], or none",
                      text_quote(name).chars, reading->foreign_section.chars);
    const Setting *setting = find_setting(name);
    if (!setting)
        return refuse(reading, "there is no setting %s; clmuxd --print-config lists them",
                      text_quote(name).chars);
    return apply_value(reading, setting, trim(sign + 1), comment);
}

static bool parse_stream(FILE *stream, const char *name, Settings *settings, Error *error)
{
    error->code = ERROR_NONE;
    Reading reading = {.stream = stream,
                       .name = name,
                       .settings = settings,
                       .error = error,
                       .setting_lines = calloc(setting_count, sizeof(int))};
    if (!reading.setting_lines)
        return error_set(error, ERROR_OUT_OF_MEMORY, "%s: out of memory", name);
    char line[LINE_BYTES] = "";
    while (read_line(&reading, line) && parse_line(&reading, line))
        continue;
    free(reading.setting_lines);
    if (error->code)
        return error_wrap(error, "%s:%d: ", name, reading.line);
    leave_section(&reading);
    return true;
}

static bool load_file(const Configuration *configuration, const char *name, Settings *settings,
                      Error *error)
{
    /* A pipe could hold up the supervisor, and would be empty at a reload. */
    int fd = open(configuration->file, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd < 0)
        return (errno == ENOENT && configuration->file_is_optional) ||
               error_set(error, ERROR_NOT_FOUND, "%s: %s", name, strerror(errno));
    struct stat info;
    FILE *stream = fstat(fd, &info) == 0 && S_ISREG(info.st_mode) ? fdopen(fd, "r") : NULL;
    if (!stream) {
        descriptor_close(&fd);
        return error_set(error, ERROR_INVALID_ARGUMENT, "%s: not a regular file", name);
    }
    bool is_valid = parse_stream(stream, name, settings, error);
    fclose(stream);
    return is_valid;
}

bool configuration_load(const Configuration *configuration, Settings *settings, Error *error)
{
    char name[400];
    text_escape(name, sizeof name, text_of(configuration->file ? configuration->file : ""));
    settings_init(settings);
    if (configuration->file && !load_file(configuration, name, settings, error))
        return false;
    for (size_t i = 0; i < configuration->flag_count; i++) {
        const Flag *flag = &configuration->flags[i];
        if (!setting_parse(flag->setting, flag->text, settings, error))
            return error_wrap(error, "--%s ", flag->setting->name);
    }
    return settings_finish(settings, error) || error_wrap(error, "%s%s", name, name[0] ? ": " : "");
}
