#include "client/cli/base/output_file.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proto/checked.h"

#define LINKS_MAX 40

/* The outputs that have a temporary file. The handler of fatal signals removes those files. */
static OutputFile *volatile unfinished;

static void discard_unfinished(void)
{
    for (const OutputFile *file = unfinished; file; file = file->next)
        unlink(file->temporary);
}

static void on_signal(int number)
{
    discard_unfinished();
    signal(number, SIG_DFL);
    raise(number);
}

static void guard(OutputFile *file)
{
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE, SIGBUS};
    if (!unfinished)
        atexit(discard_unfinished);
    file->next = unfinished;
    unfinished = file;
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        cli_catch(signals[i], on_signal);
    signal(SIGXFSZ, SIG_IGN); /* so that the write fails instead */
}

/* Stores the folder of `path` followed by `name`. `out` may be `path`. */
static bool path_beside(char *out, const char *path, const char *name)
{
    const char *slash = strrchr(path, '/');
    size_t folder = slash && name[0] != '/' ? (size_t)(slash + 1 - path) : 0;
    if (folder + strlen(name) >= PATH_MAX) {
        errno = ENAMETOOLONG;
        return false;
    }
    memmove(out, path, folder);
    memcpy(out + folder, name, strlen(name) + 1);
    return true;
}

/* Unlike realpath(), it follows a link to a file that does not exist yet. */
static bool follow_links(char *path)
{
    for (int links = 0; links < LINKS_MAX; links++) {
        char target[PATH_MAX] = "";
        if (readlink(path, target, sizeof target - 1) < 0)
            return true;
        if (!path_beside(path, path, target))
            return false;
    }
    errno = ELOOP;
    return false;
}

/* Signals are blocked until the new file is on the handler's list. One that came earlier would
 * leave the file behind. */
static int create_guarded(OutputFile *file, char pattern[static PATH_MAX])
{
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before);
    guard(file);
    int fd = mkstemp(pattern);
    if (fd >= 0)
        memcpy(file->temporary, pattern, PATH_MAX);
    sigprocmask(SIG_SETMASK, &before, NULL);
    return fd;
}

static FILE *open_temporary(OutputFile *file, const struct stat *old)
{
    char temporary[PATH_MAX];
    if (!path_beside(file->path, "", file->name) || !follow_links(file->path) ||
        (old && access(file->path, W_OK) < 0) ||
        !path_beside(temporary, file->path, ".clmux-XXXXXX"))
        return NULL;
    int fd = create_guarded(file, temporary);
    if (fd < 0)
        return NULL;

    mode_t mask = umask(0);
    umask(mask);
    mode_t mode = old ? old->st_mode & 0777 : 0666 & ~mask;
    /* If the new file cannot have the old one's group, another group must not get its rights. */
    if (old && fchown(fd, old->st_uid, old->st_gid) < 0 && fchown(fd, (uid_t)-1, old->st_gid) < 0)
        mode &= ~(mode_t)S_IRWXG;
    fchmod(fd, mode);
    FILE *stream = fdopen(fd, "wb");
    if (!stream)
        close(fd);
    return stream;
}

static bool stat_folder(const char *path, struct stat *info)
{
    char folder[PATH_MAX];
    return path_beside(folder, path, ".") && stat(folder, info) == 0;
}

static const char *last_part(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* Looks for another output that would end up as the same file, even under a different name. */
static const OutputFile *find_rival(const OutputFile *file)
{
    struct stat ours, theirs;
    for (const OutputFile *other = unfinished; other; other = other->next)
        if (other != file && strcmp(last_part(other->path), last_part(file->path)) == 0 &&
            stat_folder(file->path, &ours) && stat_folder(other->path, &theirs) &&
            ours.st_dev == theirs.st_dev && ours.st_ino == theirs.st_ino)
            return other;
    return NULL;
}

/* A name such as /dev/stdout stands for an open descriptor. It is written directly and never
 * replaced, even when it leads to a regular file. */
static bool names_descriptor(const char *name)
{
    return strncmp(name, "/dev/std", 8) == 0 || strncmp(name, "/dev/fd/", 8) == 0 ||
           strncmp(name, "/proc/", 6) == 0;
}

ExitCode output_file_open(OutputFile *file, const char *name)
{
    *file = (OutputFile){.name = name};
    struct stat old;
    bool exists = stat(name, &old) == 0;
    if (strcmp(name, "-") == 0)
        file->stream = stdout;
    else if (exists && (!S_ISREG(old.st_mode) || names_descriptor(name)))
        file->stream = fopen(name, "abe");
    else if (exists || errno == ENOENT)
        file->stream = open_temporary(file, exists ? &old : NULL);
    if (!file->stream)
        return output_file_fail(file);
    const OutputFile *rival = find_rival(file);
    return rival ? cli_error(CLI_USAGE, "the outputs %s and %s are one file", rival->name, name)
                 : CLI_OK;
}

ExitCode output_file_fail(const OutputFile *file)
{
    return cli_error(CLI_BAD_FILE, "cannot write %s: %s",
                     strcmp(file->name, "-") ? file->name : "the output", strerror(errno));
}

ExitCode output_file_finish(OutputFile *file)
{
    bool is_stored =
        fflush(file->stream) == 0 && (!file->temporary[0] || fsync(fileno(file->stream)) == 0);
    return is_stored ? CLI_OK : output_file_fail(file);
}

ExitCode output_file_commit(OutputFile *file)
{
    if (file->temporary[0] && rename(file->temporary, file->path) < 0)
        return output_file_fail(file);
    file->temporary[0] = '\0';
    return CLI_OK;
}

void output_file_close(OutputFile *file)
{
    if (file->stream && file->stream != stdout)
        fclose(file->stream);
    if (file->temporary[0])
        unlink(file->temporary);
    for (OutputFile *volatile *link = &unfinished; *link; link = &(*link)->next)
        if (*link == file) {
            *link = file->next;
            break;
        }
}
