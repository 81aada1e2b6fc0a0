#include "daemon/core/programs/disk_cache.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/common/log.h"
#include "proto/checked.h"
#include "proto/wire.h"
#include "proto/writer.h"

/* Raise this when the meaning of a part changes. */
#define FORMAT 6
#define FREE_BYTES_MIN MIB(1)

/* Followed by the key and the parts. */
typedef struct {
    uint64_t checksum; /* of everything after it */
    uint64_t format;
    uint64_t part_lengths[CACHE_PARTS];
} Header;

typedef struct {
    char name[32];
    uint64_t size;
    struct timespec used;
} Listed;

/* Makes the folders again if they have been deleted. Returns -1 if the cache cannot be written. */
static int open_lock(const char *user_folder, Path *folder)
{
    Path lock;
    if (!path_format(folder, "%s/programs", user_folder) ||
        !path_format(&lock, "%s/programs.lock", user_folder) || !folder_create(folder->chars, 0700))
        return -1;
    return lock_file_open(lock.chars);
}

void disk_cache_open(DiskCache *cache, const char *user_folder, uint64_t size_limit, Text key)
{
    cache->size_limit = size_limit;
    cache->lock = size_limit ? open_lock(user_folder, &cache->folder) : -1;
    cache->is_usable = cache->lock >= 0;
    if (!cache->is_usable) {
        if (size_limit)
            log_warning("cannot use the cache in %s: %s", user_folder, strerror(errno));
        return;
    }
    /* Without the lock, the worst is a second compile. */
    lock_file_take(cache->lock, text_hash(key));
}

void disk_cache_peek(DiskCache *cache, const char *user_folder, uint64_t size_limit)
{
    cache->size_limit = size_limit;
    cache->lock = -1;
    cache->is_usable = path_format(&cache->folder, "%s/programs", user_folder);
}

void disk_cache_close(DiskCache *cache)
{
    descriptor_close(&cache->lock);
}

static bool entry_path(const DiskCache *cache, Text key, const char *suffix, Path *path)
{
    return path_format(path, "%s/%016" PRIx64 "%s", cache->folder.chars, text_hash(key), suffix);
}

static uint64_t checksum_of(Text contents)
{
    return text_hash((Text){contents.chars + sizeof(uint64_t), contents.length - sizeof(uint64_t)});
}

static bool split_entry(Text contents, Text key, Text parts[CACHE_PARTS])
{
    Header header;
    uint64_t at = sizeof header + key.length;
    if (contents.length < at)
        return false;
    memcpy(&header, contents.chars, sizeof header);
    if (header.format != FORMAT || header.checksum != checksum_of(contents) ||
        !text_equal((Text){contents.chars + sizeof header, key.length}, key))
        return false;
    for (size_t i = 0; i < CACHE_PARTS; at += header.part_lengths[i++]) {
        if (!range_fits(at, header.part_lengths[i], contents.length))
            return false;
        parts[i] = (Text){contents.chars + at, header.part_lengths[i]};
    }
    return at == contents.length;
}

bool disk_cache_load(const DiskCache *cache, Text key, CacheEntry *entry)
{
    Path path;
    entry->contents = NULL;
    if (!cache->is_usable || !entry_path(cache, key, ".bin", &path))
        return false;
    int fd = open(path.chars, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (fd < 0)
        return false;

    struct stat info;
    bool loaded = fstat(fd, &info) == 0 && (uint64_t)info.st_size <= cache->size_limit &&
                  (entry->contents = malloc((size_t)info.st_size + 1)) &&
                  read(fd, entry->contents, (size_t)info.st_size) == info.st_size &&
                  split_entry((Text){entry->contents, (size_t)info.st_size}, key, entry->parts);
    if (loaded)
        futimens(fd, NULL);
    else if (cache->lock >= 0)
        log_warning("%s is damaged or stale, and will be rebuilt", path.chars);
    close(fd);
    return loaded;
}

void cache_entry_deinit(CacheEntry *entry)
{
    free(entry->contents);
    entry->contents = NULL;
}

static int newest_first(const void *left, const void *right)
{
    struct timespec a = ((const Listed *)left)->used, b = ((const Listed *)right)->used;
    if (a.tv_sec != b.tv_sec)
        return a.tv_sec < b.tv_sec ? 1 : -1;
    return (a.tv_nsec < b.tv_nsec) - (a.tv_nsec > b.tv_nsec);
}

static void prune(const DiskCache *cache)
{
    DIR *folder = opendir(cache->folder.chars);
    if (!folder)
        return;
    Writer listing = {0};
    for (const struct dirent *file; (file = readdir(folder));) {
        struct stat info;
        Listed listed = {0};
        if (strlen(file->d_name) >= sizeof listed.name ||
            fstatat(dirfd(folder), file->d_name, &info, AT_SYMLINK_NOFOLLOW) < 0 ||
            !S_ISREG(info.st_mode))
            continue;
        memcpy(listed.name, file->d_name, strlen(file->d_name));
        listed.size = (uint64_t)info.st_size;
        listed.used = info.st_mtim;
        writer_raw(&listing, &listed, sizeof listed);
    }

    Listed *entries = (Listed *)(void *)listing.bytes;
    size_t count = listing.length / sizeof *entries;
    if (count)
        qsort(entries, count, sizeof *entries, newest_first);
    for (size_t i = 0, total = 0; i < count; i++)
        if ((total += entries[i].size) > cache->size_limit)
            unlinkat(dirfd(folder), entries[i].name, 0);
    writer_deinit(&listing);
    closedir(folder);
}

/* No fsync: after a crash the checksum tells a whole entry from a torn one. */
static bool write_entry(const Path *path, const Path *temporary, Text contents)
{
    FILE *file = fopen(temporary->chars, "wbe");
    if (!file)
        return false;
    bool written = fwrite(contents.chars, 1, contents.length, file) == contents.length;
    if (fclose(file) == 0 && written && rename(temporary->chars, path->chars) == 0)
        return true;
    int cause = errno;
    unlink(temporary->chars);
    errno = cause;
    return false;
}

void disk_cache_store(const DiskCache *cache, Text key, const Text parts[CACHE_PARTS])
{
    Header header = {.format = FORMAT};
    Writer contents = {0};
    writer_raw(&contents, &header, sizeof header);
    writer_raw(&contents, key.chars, key.length);
    for (size_t i = 0; i < CACHE_PARTS; i++) {
        header.part_lengths[i] = parts[i].length;
        writer_raw(&contents, parts[i].chars, parts[i].length);
    }

    Path path, temporary;
    if (!contents.failed && contents.length <= cache->size_limit &&
        entry_path(cache, key, ".bin", &path) && entry_path(cache, key, ".new", &temporary)) {
        Text whole = {contents.bytes, contents.length};
        memcpy(contents.bytes, &header, sizeof header);
        header.checksum = checksum_of(whole);
        memcpy(contents.bytes, &header, sizeof header);
        if (!write_entry(&path, &temporary, whole))
            log_warning("cannot write %s: %s", path.chars, strerror(errno));
    }
    writer_deinit(&contents);
    prune(cache);
}

bool disk_cache_check(const char *user_folder, uint64_t size_limit, Error *error)
{
    Path folder;
    if (!size_limit)
        return true;
    int fd = open_lock(user_folder, &folder);
    bool is_usable = fd >= 0 && folder_room(fd) >= FREE_BYTES_MIN;
    int cause = fd >= 0 ? ENOSPC : errno;
    descriptor_close(&fd);
    /* The sandbox allows the folder that was there when the worker started, not its name. */
    return is_usable ||
           error_set(error, ERROR_UNSUPPORTED,
                     "compiled programs are not kept on disk%s, since %s cannot be written: %s",
                     cause == ENOSPC ? "" : " until a new worker starts", user_folder,
                     strerror(cause));
}
