#include "daemon/common/scratch.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "daemon/common/log.h"
#include "proto/checked.h"
#include "proto/wire.h"

#define PREFIX "clmux-worker-"
#define SHARED_PLACES 3
/* A folder with this much room is good enough to stay in. Below the least, drivers fail. */
#define AMPLE_BYTES MIB(32)
#define LEAST_BYTES MIB(2)

typedef struct {
    Path path;
    int fd; /* locked for life, if the folder is the worker's own: an unlocked one is abandoned */
} Folder;

typedef struct {
    Path path; /* under /proc/self/fd, or without /proc the path of its first folder */
    int fd;    /* which a driver's linker inherits */
    const Folder *target;
    Folder first_choice;
} Alias;

static struct {
    Folder folders[SHARED_PLACES + 1];
    size_t folder_count;
    Alias aliases[2];
    size_t alias_count;
    bool is_prepared;
    pthread_mutex_t lock; /* over the aliases' targets */
    atomic_uint moves;
} scratch = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* In order of preference. NULL stands for one that is missing or comes twice. */
static const char *shared_place(size_t index)
{
    const char *chosen = getenv("TMPDIR"), *places[SHARED_PLACES] = {chosen, "/dev/shm", "/tmp"};
    if (index == 0)
        return chosen && chosen[0] == '/' ? chosen : NULL;
    return chosen && strcmp(chosen, places[index]) == 0 ? NULL : places[index];
}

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

static void add_folder(const char *parent)
{
    Folder *folder = &scratch.folders[scratch.folder_count];
    remove_abandoned(parent);
    /* A starting neighbour can take the new folder for abandoned until it is locked. */
    while (path_format(&folder->path, "%s/" PREFIX "XXXXXX", parent) &&
           mkdtemp(folder->path.chars)) {
        folder->fd = lock_folder(folder->path.chars, LOCK_EX);
        if (access(folder->path.chars, F_OK) == 0) {
            scratch.folder_count += folder->fd >= 0;
            return;
        }
        descriptor_close(&folder->fd);
    }
}

void scratch_prepare(const char *last_resort)
{
    for (size_t i = 0; i < SHARED_PLACES; i++)
        if (shared_place(i))
            add_folder(shared_place(i));
    if (folder_create(last_resort, 0700))
        add_folder(last_resort);
    scratch.is_prepared = true;
}

/* Its room, up to what is ample. PoCL cannot load kernels from a disk that forbids execution, so
 * that is the last choice, for the sake of other drivers. */
static uint64_t merit_of(const Folder *folder)
{
    struct statvfs disk;
    bool forbids_execution = fstatvfs(folder->fd, &disk) == 0 && (disk.f_flag & ST_NOEXEC);
    return min_u64(folder_room(folder->fd), forbids_execution ? LEAST_BYTES : AMPLE_BYTES);
}

/* `current` may be NULL. It wins a tie, since a move can spoil a build that is running. */
static const Folder *best_folder(const Folder *current, uint64_t *merit)
{
    const Folder *best = current;
    *merit = current ? merit_of(current) : 0;
    for (size_t i = 0; i < scratch.folder_count && *merit < AMPLE_BYTES; i++) {
        uint64_t other = merit_of(&scratch.folders[i]);
        /* Two folders on one filling disk must not take turns. */
        if (!best || other == AMPLE_BYTES || other > 2 * *merit) {
            best = &scratch.folders[i];
            *merit = other;
        }
    }
    return best;
}

/* The descriptor is a new one, since a copy would pass the folder's lock on to a linker. */
static bool aim(Alias *alias, const Folder *folder)
{
    int fd = openat(folder->fd, ".", O_PATH | O_DIRECTORY);
    if (fd < 0)
        return false;
    if (alias->fd < 0) {
        alias->fd = fd;
    } else {
        dup2(fd, alias->fd);
        close(fd);
    }
    alias->target = folder;
    return true;
}

const char *scratch_alias(const char *first_choice)
{
    Alias *alias = &scratch.aliases[scratch.alias_count];
    Folder *chosen = &alias->first_choice;
    *alias = (Alias){.fd = -1, .first_choice.fd = -1};
    if (first_choice && path_format(&chosen->path, "%s", first_choice))
        chosen->fd = open(first_choice, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    uint64_t merit;
    const Folder *best = best_folder(chosen->fd >= 0 ? chosen : NULL, &merit);
    if (!best || !aim(alias, best))
        return NULL;
    path_format(&alias->path, "/proc/self/fd/%d", alias->fd);
    if (access(alias->path.chars, F_OK) < 0)
        alias->path = best->path;
    scratch.alias_count++;
    return alias->path.chars;
}

const char *scratch_folder(size_t index)
{
    return index < scratch.folder_count ? scratch.folders[index].path.chars : NULL;
}

bool scratch_tend(Error *error)
{
    bool is_usable = scratch.alias_count || !scratch.is_prepared;
    pthread_mutex_lock(&scratch.lock);
    for (Alias *alias = scratch.aliases; alias < scratch.aliases + scratch.alias_count; alias++) {
        uint64_t merit;
        const Folder *left = alias->target, *best = best_folder(left, &merit);
        is_usable &= merit >= LEAST_BYTES;
        if (best != left && aim(alias, best)) {
            scratch.moves++;
            log_warning("%s has been deleted or its disk is full, so the driver now writes to %s",
                        left->path.chars, best->path.chars);
        }
    }
    pthread_mutex_unlock(&scratch.lock);
    return is_usable ||
           error_set(error, ERROR_OUT_OF_MEMORY,
                     "the daemon has nowhere to write a compiler's files: its folders in /dev/shm, "
                     "/tmp and the cache are all full or deleted; make room, or restart it");
}

unsigned scratch_move_count(void)
{
    return scratch.moves;
}

const char *scratch_path(void)
{
    return scratch.alias_count ? scratch.aliases[0].path.chars : NULL;
}

bool scratch_new_folder(Path *path)
{
    errno = ENOENT;
    return scratch.alias_count && !strpbrk(scratch.aliases[0].path.chars, "\"\r\n") &&
           path_format(path, "%s/headers-XXXXXX", scratch.aliases[0].path.chars) &&
           mkdtemp(path->chars);
}

void scratch_remove(void)
{
    for (size_t i = 0; i < scratch.folder_count; i++)
        folder_remove(scratch.folders[i].path.chars);
}

void scratch_sweep(void)
{
    for (size_t i = 0; i < SHARED_PLACES; i++)
        if (shared_place(i))
            remove_abandoned(shared_place(i));
}
