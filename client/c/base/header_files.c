#include "client/c/base/header_files.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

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

static void write_folder(const char *path, MapWriter *entry)
{
    char *copy = strdup(path), *folder = copy ? realpath(dirname(copy), NULL) : NULL;
    if (folder)
        writer_bin(map_key(entry, "folder"), folder, strlen(folder));
    free(folder);
    free(copy);
}

static void write_entry(const char *path, Writer *entries)
{
    MapWriter entry = map_begin(entries);
    writer_bin(map_key(&entry, "path"), path, strlen(path));
    struct stat info;
    int error = stat(path, &info) < 0 ? errno : S_ISDIR(info.st_mode) ? ENOENT : 0;
    if (!error && !S_ISREG(info.st_mode)) {
        writer_string(map_key(&entry, "error"), "it is not a plain file");
        return;
    }
    Writer contents = {0};
    if (!error && !(error = read_whole(path, &contents))) {
        writer_bin(map_key(&entry, "contents"), contents.bytes, contents.length);
        write_folder(path, &entry);
    } else if (error != ENOENT && error != ENOTDIR) {
        writer_string(map_key(&entry, "error"), errno_describe(error).chars);
    }
    writer_deinit(&contents);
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
        write_entry(path ? path : "", &files->entries);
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
