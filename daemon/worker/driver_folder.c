#include "daemon/worker/driver_folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "daemon/common/log.h"

#define PREFIX "clmux-worker-"
/* PoCL fails builds, or aborts, when it cannot write. */
#define FREE_BYTES_MIN (UINT64_C(64) << 20)

static int lock_folder(const char *path, int operation)
{
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (fd >= 0 && flock(fd, operation) < 0)
        descriptor_close(&fd);
    return fd;
}

static void remove_abandoned(const char *parent)
{
    DIR *listing = opendir(parent);
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        Path path;
        if (strncmp(entry->d_name, PREFIX, strlen(PREFIX)) != 0 ||
            !path_format(&path, "%s/%s", parent, entry->d_name))
            continue;
        int lock = lock_folder(path.chars, LOCK_EX | LOCK_NB);
        struct stat info;
        if (lock >= 0 && fstat(lock, &info) == 0 && info.st_uid == geteuid())
            folder_remove(path.chars);
        descriptor_close(&lock);
    }
    if (listing)
        closedir(listing);
}

static bool create_in(DriverFolder *folder, const char *parent)
{
    /* A starting neighbour can take the new folder for abandoned until it is locked. */
    while (path_format(&folder->path, "%s/" PREFIX "XXXXXX", parent) &&
           mkdtemp(folder->path.chars)) {
        folder->lock = lock_folder(folder->path.chars, LOCK_EX);
        if (access(folder->path.chars, F_OK) == 0)
            return true;
        descriptor_close(&folder->lock);
    }
    folder->path.chars[0] = '\0';
    return false;
}

static bool has_room(const char *path)
{
    struct statvfs disk;
    /* A file system without a fixed size reports no blocks at all. */
    if (statvfs(path, &disk) < 0 || disk.f_blocks == 0 ||
        (uint64_t)disk.f_bavail * disk.f_frsize >= FREE_BYTES_MIN)
        return true;
    errno = ENOSPC;
    return false;
}

static bool create_in_cache(DriverFolder *folder, const Path *user_cache)
{
    Path parent;
    if (!path_format(&parent, "%s/scratch", user_cache->chars) ||
        !folder_create(parent.chars, 0700))
        return false;
    remove_abandoned(parent.chars);
    return has_room(parent.chars) && create_in(folder, parent.chars);
}

/* A cache holds code that workers run, so users cannot have one in common. */
static bool divide_chosen_cache(const char *variable, uid_t uid, Path *own)
{
    const char *chosen = getenv(variable);
    if (!chosen || !chosen[0])
        return false;
    if (path_format(own, "%s/clmux-%u", chosen, uid) && folder_create(own->chars, 0700))
        return setenv(variable, own->chars, 1) == 0;
    log_warning("cannot use %s, %s: %s", variable, chosen, strerror(errno));
    own->chars[0] = '\0';
    return false;
}

void driver_folder_prepare(DriverFolder *folder, const Path *user_cache, uid_t uid)
{
    *folder = (DriverFolder){.lock = -1};
    if (!create_in_cache(folder, user_cache)) {
        log_warning("cannot write to the cache folder %s: %s", user_cache->chars, strerror(errno));
        const char *temporary = getenv("TMPDIR");
        temporary = temporary && temporary[0] ? temporary : "/tmp";
        remove_abandoned(temporary);
        create_in(folder, temporary);
    }
    const char *scratch = folder->path.chars;
    if (scratch[0]) {
        setenv("TMPDIR", scratch, 1);
        setenv("XDG_CACHE_HOME", scratch, 1);
    }
    if (!divide_chosen_cache("POCL_CACHE_DIR", uid, &folder->chosen[0]) && scratch[0]) {
        setenv("POCL_CACHE_DIR", scratch, 1);
        /* Has PoCL delete a program's files along with the program. */
        setenv("POCL_KERNEL_CACHE", "0", 0);
    }

    /* NVIDIA's cache checks and bounds itself, and saves assembling a cached program's PTX. */
    Path nvidia;
    if (!divide_chosen_cache("CUDA_CACHE_PATH", uid, &folder->chosen[1]) &&
        path_format(&nvidia, "%s/nvidia", user_cache->chars))
        setenv("CUDA_CACHE_PATH", nvidia.chars, 1);
    setenv("CUDA_CACHE_MAXSIZE", "268435456", 0);
}

void driver_folder_remove(const DriverFolder *folder)
{
    if (folder->path.chars[0])
        folder_remove(folder->path.chars);
}
