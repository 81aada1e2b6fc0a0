#include "client/c/base/header_files.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proto/checked.h"
#include "proto/wire.h"

void header_files_deinit(HeaderFiles *files)
{
    writer_deinit(&files->entries);
    files->count = 0;
}

/* Returns 0, or the number of an error. */
static int read_whole(const char *path, Writer *contents)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY), error = fd < 0 ? errno : 0;
    char chunk[16384];
    for (ssize_t got; !error && (got = read(fd, chunk, sizeof chunk));) {
        if (got > 0)
            writer_raw(contents, chunk, (size_t)got);
        else if (errno != EINTR)
            error = errno;
        if (contents->failed || contents->length > WIRE_HEADER_BYTES)
            error = contents->failed ? ENOMEM : EFBIG;
    }
    if (fd >= 0)
        close(fd);
    return error;
}

static bool is_named_as_source(const char *name)
{
    static const char *const suffixes[] = {"h",  "hh",  "hpp", "hxx", "cl",  "clh", "ocl", "c",
                                           "cc", "cpp", "cxx", "cu",  "cuh", "inc", "inl", "def"};
    const char *dot = strrchr(name, '.');
    for (size_t i = 0; dot && i < COUNT_OF(suffixes); i++)
        if (strcasecmp(dot + 1, suffixes[i]) == 0)
            return true;
    return false;
}

static bool is_quoted_in(const char *source, const char *name)
{
    size_t length = strlen(name);
    for (const char *at = source; at && *at && (at = strstr(at + 1, name));)
        if (strchr("\"</", at[-1]) && (at[length] == '"' || at[length] == '>'))
            return true;
    return false;
}

/* `folder` has its links resolved, or is NULL if that failed. */
static bool may_be_sent(const char *source, const char *path, const char *folder, mode_t mode)
{
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    return is_named_as_source(name) || is_quoted_in(source, name) ||
           ((mode & S_IROTH) && name[0] != '.' && folder && !strstr(folder, "/."));
}

static void write_plain_file(const char *source, const char *path, mode_t mode, MapWriter *entry)
{
    char *copy = strdup(path), *folder = copy ? realpath(dirname(copy), NULL) : NULL;
    Writer contents = {0};
    int error;
    if (!may_be_sent(source, path, folder, mode)) {
        writer_string(
            map_key(entry, "error"),
            "a private or hidden file is sent only if its name ends in .h, .cl or the like");
    } else if ((error = read_whole(path, &contents))) {
        writer_string(map_key(entry, "error"), errno_describe(error).chars);
    } else {
        writer_bin(map_key(entry, "contents"), contents.bytes, contents.length);
        if (folder)
            writer_bin(map_key(entry, "folder"), folder, strlen(folder));
    }
    writer_deinit(&contents);
    free(folder);
    free(copy);
}

static void write_entry(const char *source, const char *path, Writer *entries)
{
    MapWriter entry = map_begin(entries);
    writer_bin(map_key(&entry, "path"), path, strlen(path));
    struct stat info;
    int error = stat(path, &info) < 0 ? errno : S_ISDIR(info.st_mode) ? ENOENT : 0;
    if (!error && S_ISREG(info.st_mode))
        write_plain_file(source, path, info.st_mode, &entry);
    else if (!error)
        writer_string(map_key(&entry, "error"), "it is not a plain file");
    else if (error != ENOENT && error != ENOTDIR)
        writer_string(map_key(&entry, "error"), errno_describe(error).chars);
}

bool header_files_answer(HeaderFiles *files, const Failure *refusal)
{
    const clmux_value *paths = clmux_value_get(refusal->details, "files");
    size_t count = clmux_value_length(paths);
    /* A halt's details are those of an earlier message. */
    if (refusal->status != CLMUX_NOT_FOUND || clmux_value_get(refusal->details, "method") ||
        count == 0 || files->count + count > WIRE_HEADER_PATHS)
        return false;
    for (size_t i = 0; i < count; i++) {
        const char *path = clmux_value_string(clmux_value_at(paths, i));
        write_entry(files->source, path ? path : "", &files->entries);
    }
    files->count += count;
    return true;
}

void header_files_write(const HeaderFiles *files, Writer *writer)
{
    writer_array(writer, files->count);
    writer_append(writer, writer_contents(&files->entries));
    writer->failed |= files->entries.failed;
}
