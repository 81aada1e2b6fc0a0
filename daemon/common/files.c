#include "daemon/common/files.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define FREE_INODES_MIN 64

bool path_format(Path *path, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    int length = vsnprintf(path->chars, sizeof path->chars, format, args);
    va_end(args);
    if (length >= 0 && (size_t)length < sizeof path->chars)
        return true;
    errno = ENAMETOOLONG;
    return false;
}

bool folder_create(const char *path, mode_t mode)
{
    Path partial;
    if (!path_format(&partial, "%s/", path))
        return false;
    for (char *slash = strchr(partial.chars + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (mkdir(partial.chars, mode) < 0 && errno != EEXIST)
            return false;
        *slash = '/';
    }
    /* The trailing slash makes this fail on anything but a folder. */
    return access(partial.chars, X_OK) == 0;
}

static int remove_entry(const char *path, const struct stat *info, int type, struct FTW *walk)
{
    (void)info, (void)type, (void)walk;
    remove(path);
    return 0;
}

void folder_remove(const char *path)
{
    nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

uint64_t folder_bytes(const char *path)
{
    uint64_t bytes = 0;
    FTS *walk =
        fts_open((char *[]){(char *)path, NULL}, FTS_PHYSICAL | FTS_NOCHDIR | FTS_XDEV, NULL);
    for (const FTSENT *entry; walk && (entry = fts_read(walk));)
        bytes += entry->fts_info == FTS_F ? (uint64_t)entry->fts_statp->st_blocks * S_BLKSIZE : 0;
    if (walk)
        fts_close(walk);
    return bytes;
}

uint64_t folder_room(int fd)
{
    struct stat info;
    struct statvfs disk;
    if (fstat(fd, &info) < 0 || info.st_nlink == 0 || fstatvfs(fd, &disk) < 0 ||
        (disk.f_flag & ST_RDONLY) || (disk.f_files && disk.f_favail < FREE_INODES_MIN))
        return 0;
    /* A file system without a fixed size reports no blocks at all. */
    return disk.f_blocks ? (uint64_t)disk.f_bavail * disk.f_frsize : UINT64_MAX;
}

int lock_file_open(const char *path)
{
    return open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0600);
}

void lock_file_take(int fd, uint64_t key)
{
    /* A key stands for one byte, which may lie beyond the end of the file. */
    struct flock range = {.l_type = F_WRLCK, .l_start = (off_t)(key >> 2), .l_len = 1};
    while (fcntl(fd, F_OFD_SETLKW, &range) < 0 && errno == EINTR)
        continue;
}

bool folder_is_deleted(int fd)
{
    struct stat info;
    return fd >= 0 && fstat(fd, &info) == 0 && info.st_nlink == 0;
}

void descriptor_close(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}
