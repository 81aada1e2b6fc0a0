#include "daemon/supervisor/executable.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <unistd.h>

#include "daemon/common/files.h"
#include "proto/checked.h"

#define DELETED_SUFFIX " (deleted)"

/* Its script is its first argument that is neither an option nor an option's value. All three
 * fields are patterns for fnmatch(). */
typedef struct {
    const char *file;
    const char *takes_value; /* options whose value is the next argument */
    const char *no_file;     /* options after which the script is code or a module's name */
} Interpreter;

static const Interpreter interpreters[] = {
    {"@(python|pypy)*", "-[WX]", "-*([A-Za-z])[cm]"},
    {"@(node|nodejs|bun|deno)", "@(-r|-C|--require|--import|--loader|--input-type)",
     "@(-[ep]|--eval|--print|eval)"},
    {"@(ruby|perl|php|lua|luajit|julia)*([-0-9.])", "-[CIdlrt]", "-[eE]"},
    {"java", "@(-cp|-classpath|--class-path|-p|--module-path)", "!(-jar)"},
    {"@(dotnet|mono*|octave*|ld-linux*)", "--library-path", "--eval"},
    {"R", "", "-e"},
    /* A bad kernel file for `clmux run` must not count against `clmux status`. */
    {"clmux", "@(-[oglD]|--socket|--device|--output|--global|--local|--define|--priority)",
     "*clmux"},
};

/* The arguments of a process, each ending in a NUL. Those past this much are left out. */
typedef struct {
    char bytes[4096];
    size_t length;
} CommandLine;

static bool matches(const char *pattern, const char *word)
{
    return fnmatch(pattern, word, FNM_EXTMATCH) == 0;
}

static void read_command_line(int32_t pid, CommandLine *line)
{
    Path path;
    path_format(&path, "/proc/%d/cmdline", pid);
    int fd = open(path.chars, O_RDONLY | O_CLOEXEC);
    ssize_t length = fd < 0 ? 0 : read(fd, line->bytes, sizeof line->bytes - 1);
    line->length = length > 0 ? (size_t)length : 0;
    line->bytes[line->length] = '\0';
    descriptor_close(&fd);
}

/* Linux shows these links only for the daemon's own user. For others the target is empty. */
static void read_link(int32_t pid, const char *name, Path *target)
{
    Path path;
    path_format(&path, "/proc/%d/%s", pid, name);
    ssize_t found = readlink(path.chars, target->chars, sizeof target->chars - 1);
    size_t length = found > 0 ? (size_t)found : 0;
    target->chars[length] = '\0';
    /* A program that has been rebuilt is still the same program. */
    if (fnmatch("*" DELETED_SUFFIX, target->chars, 0) == 0)
        target->chars[length - strlen(DELETED_SUFFIX)] = '\0';
}

static const Interpreter *find_interpreter(const char *file)
{
    const char *slash = strrchr(file, '/');
    for (size_t i = 0; i < COUNT_OF(interpreters); i++)
        if (matches(interpreters[i].file, slash ? slash + 1 : file))
            return &interpreters[i];
    return NULL;
}

/* NULL if there is none, as in an interactive session. */
static const char *find_script(const Interpreter *interpreter, const CommandLine *line,
                               bool *is_file)
{
    const char *previous = line->bytes, *end = line->bytes + line->length;
    for (const char *word; (word = previous + strlen(previous) + 1) < end; previous = word) {
        *is_file = !matches(interpreter->no_file, previous);
        if (matches("--file=*", word))
            return word + strlen("--file=");
        if (word[0] != '-' && !matches("@(run|eval)", word) &&
            !matches(interpreter->takes_value, previous))
            return word;
    }
    return NULL;
}

static void append_script(int32_t pid, const char *script, bool is_file, Path *description)
{
    Path folder = {""};
    if (is_file && script[0] != '/')
        read_link(pid, "cwd", &folder);
    if (is_file && strncmp(script, "./", 2) == 0)
        script += 2;
    text_append(description->chars, sizeof description->chars, " %s%s%s", folder.chars,
                folder.chars[0] ? "/" : "", script);
}

Executable executable_of(int32_t pid)
{
    CommandLine line;
    Path description;
    read_link(pid, "exe", &description);
    read_command_line(pid, &line);
    if (!description.chars[0])
        path_format(&description, "%s", line.bytes);
    /* A process that has ended has no command line. */
    if (!line.bytes[0])
        return (Executable){0};

    bool is_file;
    const Interpreter *interpreter = find_interpreter(description.chars);
    const char *script = interpreter ? find_script(interpreter, &line, &is_file) : NULL;
    if (script)
        append_script(pid, script, is_file, &description);
    Executable executable = {.key = text_hash(text_of(description.chars)) | 1};
    text_escape(executable.label, sizeof executable.label, text_of(description.chars));
    return executable;
}
