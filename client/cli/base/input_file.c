#include "client/cli/base/input_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proto/wire.h"

static bool map_whole(InputFile *file, int fd)
{
    struct stat info;
    if (fstat(fd, &info) < 0 || !S_ISREG(info.st_mode) || lseek(fd, 0, SEEK_CUR) != 0)
        return false;
    void *memory = mmap(NULL, (size_t)info.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (memory == MAP_FAILED)
        return false;
    *file = (InputFile){{memory, (size_t)info.st_size}, memory, true};
    return true;
}

static bool read_whole(InputFile *file, int fd)
{
    /* An endless stream must not take the machine down. */
    size_t limit = (size_t)(sysconf(_SC_PHYS_PAGES) / 2 * sysconf(_SC_PAGESIZE));
    for (size_t length = 0, capacity = 0;;) {
        if (length == capacity) {
            capacity += capacity / 2 + KIB(64);
            void *grown = capacity <= limit ? realloc(file->memory, capacity) : NULL;
            if (!grown) {
                errno = ENOMEM;
                return false;
            }
            file->memory = grown;
        }
        ssize_t got = read(fd, (char *)file->memory + length, capacity - length);
        if (got <= 0) {
            file->contents = (Text){file->memory, length};
            return got == 0;
        }
        length += (size_t)got;
    }
}

ExitCode input_file_open(InputFile *file, const char *path)
{
    static bool is_stdin_taken;
    *file = (InputFile){0};
    bool is_stdin = strcmp(path, "-") == 0;
    if (is_stdin && is_stdin_taken)
        return cli_error(CLI_USAGE, "only one input can be -");
    is_stdin_taken |= is_stdin;

    int fd = is_stdin ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    ExitCode code = CLI_OK;
    if (fd < 0 || !(map_whole(file, fd) || read_whole(file, fd)))
        code =
            cli_error(CLI_BAD_FILE, "cannot read %s: %s", input_file_name(path), strerror(errno));
    if (fd >= 0)
        close(fd);
    return code;
}

void input_file_close(InputFile *file)
{
    if (file->is_mapped)
        munmap(file->memory, file->contents.length);
    else
        free(file->memory);
    *file = (InputFile){0};
}

const char *input_file_name(const char *path)
{
    return strcmp(path, "-") == 0 ? "the standard input" : path;
}
