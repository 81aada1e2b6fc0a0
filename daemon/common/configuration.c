#include "daemon/common/configuration.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <ini.h>
#include <sys/stat.h>

#include "proto/checked.h"

#define BLANKS " \t\r"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define LINE_BYTES KIB(4)

typedef struct {
    FILE *stream;
    Settings *settings;
    Error *error; /* reading stops once it has a code */
    int line;
} Reading;

/* A comment starts at the beginning of a line or after a blank, outside quotes. */
static Text strip_line(const char *line)
{
    Text text = {line + strspn(line, BLANKS), 0};
    bool is_quoted = false;
    for (const char *at = text.chars; *at; at++) {
        is_quoted ^= *at == '"';
        if (!is_quoted && strchr("#;", *at) && (at == text.chars || strchr(BLANKS, at[-1])))
            break;
        if (!strchr(BLANKS, *at))
            text.length = (size_t)(at + 1 - text.chars);
    }
    return text;
}

/* False at the end of the file, and on an error. */
static bool read_line(Reading *reading, char line[static LINE_BYTES])
{
    size_t length = 0;
    int byte;
    reading->line++;
    while ((byte = getc(reading->stream)) != EOF && byte != '\n') {
        if (byte == '\0')
            return error_set(reading->error, ERROR_INVALID_ARGUMENT,
                             "there is a NUL byte; save the file as UTF-8 text");
        if (length == LINE_BYTES - 1)
            return error_set(reading->error, ERROR_TOO_LARGE, "the line is too long");
        line[length++] = (char)byte;
    }
    line[length] = '\0';
    if (ferror(reading->stream))
        return error_set(reading->error, ERROR_INVALID_ARGUMENT, "%s", strerror(errno));
    return byte != EOF || length > 0;
}

/* Left to itself, inih would split a long line in two, and take an indented one to continue the
 * value above it. */
static char *feed_line(char *out, int size, void *pointer)
{
    Reading *reading = pointer;
    char line[LINE_BYTES];
    if (reading->error->code || !read_line(reading, line))
        return NULL;
    size_t mark = strlen(BYTE_ORDER_MARK);
    Text text = strip_line(line + (strncmp(line, BYTE_ORDER_MARK, mark) == 0 ? mark : 0));
    if (text.length + 2 > (size_t)size) {
        error_format(reading->error, ERROR_TOO_LARGE,
                     "the line has %zu bytes, and the limit is %d; give this setting as a flag",
                     text.length, size - 2);
        return NULL;
    }
    snprintf(out, (size_t)size, "%.*s\n", (int)text.length, text.chars);
    return out;
}

static bool is_spelling_of(const char *spelling, const char *name)
{
    for (; *name; spelling++, name++)
        if ((*spelling == '_' ? '-' : tolower((unsigned char)*spelling)) != *name)
            return false;
    return !*spelling;
}

static bool apply_value(const Setting *setting, const char *value, Reading *reading)
{
    size_t length = strlen(value);
    Path unquoted;
    if (length >= 2 && value[0] == '"' && value[length - 1] == '"' &&
        path_format(&unquoted, "%.*s", (int)length - 2, value + 1))
        value = unquoted.chars;
    Error error;
    return setting_parse(setting, value, reading->settings, &error) ||
           error_set(reading->error, error.code, "%s %s", setting->name, error.message);
}

static int on_pair(void *pointer, const char *section, const char *name, const char *value)
{
    Reading *reading = pointer;
    if (section[0] && !is_spelling_of(section, "clmuxd"))
        return error_set(reading->error, ERROR_NOT_FOUND,
                         "%s is in the section %s; use [clmuxd], or none",
                         text_quote(text_of(name)).chars, text_quote(text_of(section)).chars);
    for (size_t i = 0; i < setting_count; i++)
        if (is_spelling_of(name, setting_table[i].name))
            return apply_value(&setting_table[i], value, reading);
    return error_set(reading->error, ERROR_NOT_FOUND,
                     "there is no setting %s; clmuxd --print-config lists them",
                     text_quote(text_of(name)).chars);
}

static bool parse_stream(FILE *stream, const char *name, Settings *settings, Error *error)
{
    error->code = ERROR_NONE;
    Reading reading = {stream, settings, error, 0};
    /* inih reads on past a line that it cannot parse, and returns the number of the first. */
    int bad_line = ini_parse_stream(feed_line, &reading, on_pair, &reading);
    if (bad_line && (!error->code || bad_line < reading.line)) {
        reading.line = bad_line;
        error_format(error, ERROR_INVALID_ARGUMENT, "expected NAME = VALUE");
    }
    return !error->code || error_wrap(error, "%s:%d: ", name, reading.line);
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
