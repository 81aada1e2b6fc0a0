#include "daemon/core/memory/state_folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proto/checked.h"

/* Only the holder of the lock writes this, and no name leads to it. */
#define UNFINISHED ".saving"
/* A file counts against the quota in whole blocks, as it does on the disk. */
#define BLOCK_BYTES KIB(4)

static int open_folder(const char *folder)
{
    return open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

/* Closing the descriptor gives up the lock, and so does the end of the process. */
static int lock_folder(const char *folder, int operation)
{
    int fd = open_folder(folder);
    while (fd >= 0 && flock(fd, operation) < 0)
        if (errno != EINTR)
            descriptor_close(&fd);
    return fd;
}

/* A new folder survives a power cut only once the folder above it has been flushed. */
static void flush_parents(Path path)
{
    for (char *slash; (slash = strrchr(path.chars, '/'));) {
        *slash = '\0';
        int fd = open_folder(path.chars[0] ? path.chars : "/");
        if (fd >= 0)
            fsync(fd);
        descriptor_close(&fd);
    }
}

int state_folder_prepare(Path *folder)
{
    Path real;
    bool is_new = access(folder->chars, F_OK) < 0;
    if (!folder_create(folder->chars, 0700) || !realpath(folder->chars, real.chars))
        return errno;
    *folder = real;
    if (is_new)
        flush_parents(real);
    int lock = lock_folder(folder->chars, LOCK_EX | LOCK_NB);
    if (lock >= 0)
        unlinkat(lock, UNFINISHED, 0);
    descriptor_close(&lock);
    return 0;
}

static bool blame_file(const char *folder, Text name, Error *error)
{
    error_prepend(error, "%s cannot be opened, since its file %s/%s ", text_quote(name).chars,
                  folder, saved_file_name(name).chars);
    text_append(error->message, sizeof error->message, "; restore the file, or unlink the name");
    return false;
}

/* The error continues a sentence about the file. `*fd` is left open for FILE_IS_PRESENT alone. */
static FileState open_file(const char *folder, const char *file, int *fd, SavedHeader *header,
                           Error *error)
{
    Path path;
    *fd = path_format(&path, "%s/%s", folder, file)
              ? open(path.chars, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK)
              : -1;
    if (*fd < 0 && (errno == ENOENT || errno == ENOTDIR))
        return errno == ENOENT && access(folder, F_OK) == 0 ? FILE_IS_ABSENT : FOLDER_IS_GONE;
    if (*fd < 0) {
        error_format(error, ERROR_DISK_ERROR, "cannot be read: %s", strerror(errno));
    } else if (saved_file_read_header(*fd, header, error)) {
        Text held = name_copy_text(&header->array.name);
        if (strcmp(saved_file_name(held).chars, file) == 0)
            return FILE_IS_PRESENT;
        error_format(error, ERROR_DISK_ERROR, "is damaged or was renamed: it holds %s",
                     text_quote(held).chars);
    }
    descriptor_close(fd);
    return FILE_IS_UNREADABLE;
}

static FileState open_name(const char *folder, Text name, int *fd, SavedHeader *header,
                           Error *error)
{
    FileState state = open_file(folder, saved_file_name(name).chars, fd, header, error);
    /* Two long names can be shortened to the same file name. */
    if (state == FILE_IS_PRESENT && !text_equal(name_copy_text(&header->array.name), name)) {
        descriptor_close(fd);
        return FILE_IS_ABSENT;
    }
    if (state == FILE_IS_UNREADABLE)
        blame_file(folder, name, error);
    return state;
}

FileState state_folder_find(const char *folder, Text name, SavedArray *array, Error *error)
{
    int fd;
    SavedHeader header;
    FileState state = open_name(folder, name, &fd, &header, error);
    if (state == FILE_IS_PRESENT)
        *array = header.array;
    descriptor_close(&fd);
    return state;
}

FileState state_folder_verify(const char *folder, Text name, SavedArray *array, Error *error)
{
    int fd;
    SavedHeader header;
    FileState state = open_name(folder, name, &fd, &header, error);
    if (state != FILE_IS_PRESENT)
        return state;
    *array = header.array;
    bool is_whole =
        saved_file_read_elements(fd, &header, NULL, error) || blame_file(folder, name, error);
    close(fd);
    return is_whole ? FILE_IS_PRESENT : FILE_IS_UNREADABLE;
}

static bool fail_unlinked(Text name, Error *error)
{
    return error_set(error, ERROR_NOT_FOUND, "there is no durable name %s; publish it as durable",
                     text_quote(name).chars);
}

bool state_folder_load(const char *folder, SavedArray *array, char *elements, Error *error)
{
    int fd;
    SavedHeader header;
    Text name = name_copy_text(&array->name);
    FileState state = open_name(folder, name, &fd, &header, error);
    if (state != FILE_IS_PRESENT)
        return state != FILE_IS_UNREADABLE && fail_unlinked(name, error);
    bool is_loaded = header.array.bytes != array->bytes
                         ? error_set(error, ERROR_BUSY, "the file has been replaced")
                         : saved_file_read_elements(fd, &header, elements, error) ||
                               blame_file(folder, name, error);
    close(fd);
    *array = header.array;
    return is_loaded;
}

/* Explains errno. `verb` is what could not be done to the name. */
static bool fail_change(const char *verb, const char *folder, Text name, Error *error)
{
    int cause = errno;
    bool lacks_room = cause == ENOSPC || cause == EDQUOT || cause == EFBIG;
    /* The sandbox allows the folder that was there when the worker started, not its name. */
    const char *remedy = lacks_room ? "make room on that disk"
                         : cause == ENOENT
                             ? "try again, after `clmux upgrade` if it still fails"
                             : "mend that and run `clmux upgrade`, or set --state-dir";
    return error_set(error, lacks_room ? ERROR_OUT_OF_MEMORY : ERROR_DISK_ERROR,
                     "cannot %s %s in %s: %s; %s", verb, text_quote(name).chars, folder,
                     strerror(cause), remedy);
}

/* Returns NULL at the end, with errno 0 unless the folder could not be read. */
static const char *next_file(DIR *listing)
{
    for (const struct dirent *entry; errno = 0, (entry = readdir(listing));)
        if (fnmatch("*.npy", entry->d_name, FNM_PERIOD) == 0)
            return entry->d_name;
    return NULL;
}

/* Adds up every file but the one that is about to be replaced. */
static bool measure_others(const char *folder, const char *file, uint64_t *count, uint64_t *bytes)
{
    DIR *listing = opendir(folder);
    if (!listing)
        return false;
    for (const char *other; (other = next_file(listing));) {
        struct stat info;
        if (strcmp(other, file) != 0 &&
            fstatat(dirfd(listing), other, &info, AT_SYMLINK_NOFOLLOW) == 0) {
            ++*count;
            *bytes += round_up((uint64_t)info.st_size, BLOCK_BYTES);
        }
    }
    int cause = errno;
    closedir(listing);
    errno = cause;
    return !cause;
}

static bool check_quota(const char *folder, const SavedArray *array, uint64_t quota, Error *error)
{
    Text name = name_copy_text(&array->name);
    uint64_t count = 0, used = 0, needed = round_up(saved_file_size(array), BLOCK_BYTES);
    if (!measure_others(folder, saved_file_name(name).chars, &count, &used))
        return fail_change("save", folder, name, error);
    if (count >= STATE_FOLDER_NAMES_MAX) {
        error_format(error, ERROR_QUOTA_EXCEEDED,
                     "this user has %" PRIu64 " durable names, which is the limit; unlink some",
                     count);
        error_set_amounts(error, 1, count, STATE_FOLDER_NAMES_MAX);
        return false;
    }
    if (range_fits(used, needed, quota))
        return true;
    error_format(error, ERROR_QUOTA_EXCEEDED,
                 "%s takes %s on disk, and this user's other durable names take %s of the %s that "
                 "--state-size allows; unlink some, or raise that",
                 text_quote(name).chars, text_bytes(needed).chars, text_bytes(used).chars,
                 text_bytes(quota).chars);
    error_set_amounts(error, needed, used, quota);
    return false;
}

static bool check_mode(const char *folder, int lock, Text name, SaveMode mode, Error *error)
{
    SavedArray existing;
    if (mode == SAVE_ALWAYS)
        return true;
    if (mode == SAVE_REPLACE)
        return state_folder_find(folder, name, &existing, error) != FILE_IS_ABSENT ||
               fail_unlinked(name, error);
    struct stat info;
    if (fstatat(lock, saved_file_name(name).chars, &info, AT_SYMLINK_NOFOLLOW) < 0)
        return errno == ENOENT || fail_change("save", folder, name, error);
    return error_set(error, ERROR_ALREADY_EXISTS,
                     "a durable buffer named %s exists; unlink it, or choose another name",
                     text_quote(name).chars);
}

static bool replace_file(const char *folder, int lock, SavedArray *array, const char *elements,
                         Error *error)
{
    Text name = name_copy_text(&array->name);
    unlinkat(lock, UNFINISHED, 0);
    int fd = openat(lock, UNFINISHED, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    bool is_saved = fd >= 0 && saved_file_write(fd, array, elements) && fsync(fd) == 0 &&
                    renameat(lock, UNFINISHED, lock, saved_file_name(name).chars) == 0 &&
                    fsync(lock) == 0;
    if (!is_saved) {
        fail_change("save", folder, name, error);
        unlinkat(lock, UNFINISHED, 0);
    }
    descriptor_close(&fd);
    return is_saved;
}

bool state_folder_save(const char *folder, SavedArray *array, const char *elements, SaveMode mode,
                       uint64_t quota, Error *error)
{
    Text name = name_copy_text(&array->name);
    int lock = lock_folder(folder, LOCK_EX);
    if (lock < 0)
        return fail_change("save", folder, name, error);
    bool is_saved = check_mode(folder, lock, name, mode, error) &&
                    check_quota(folder, array, quota, error) &&
                    replace_file(folder, lock, array, elements, error);
    close(lock);
    return is_saved;
}

bool state_folder_remove(const char *folder, Text name, Error *error)
{
    int lock = lock_folder(folder, LOCK_EX);
    bool is_removed =
        (lock >= 0 && unlinkat(lock, saved_file_name(name).chars, 0) == 0 && fsync(lock) == 0) ||
        errno == ENOENT || fail_change("unlink", folder, name, error);
    descriptor_close(&lock);
    return is_removed;
}

static int compare_names(const void *left, const void *right)
{
    const NameCopy *a = &((const ListedFile *)left)->array.name;
    const NameCopy *b = &((const ListedFile *)right)->array.name;
    int order = memcmp(a->chars, b->chars, min_u64(a->length, b->length));
    return order ? order : (a->length > b->length) - (a->length < b->length);
}

/* Leaves out a file that no name leads to. False if out of memory. */
static bool list_file(const char *folder, const char *file, Writer *items)
{
    int fd;
    SavedHeader header;
    Error error;
    ListedFile listed = {0};
    FileState state = open_file(folder, file, &fd, &header, &error);
    descriptor_close(&fd);
    if (state == FILE_IS_PRESENT) {
        listed.array = header.array;
    } else if (state == FILE_IS_UNREADABLE && saved_file_name_decode(file, &listed.array.name)) {
        error_prepend(&error, "its file ");
        if (!(listed.damage = strdup(error.message)))
            return false;
    } else {
        return true;
    }
    writer_raw(items, &listed, sizeof listed);
    if (items->failed)
        free(listed.damage);
    return !items->failed;
}

bool state_folder_list(const char *folder, FileList *list, Error *error)
{
    *list = (FileList){0};
    DIR *listing = opendir(folder);
    /* A folder that is gone, or was made again behind the sandbox's back, offers no names. */
    if (!listing && (errno == ENOENT || errno == ENOTDIR || errno == EACCES))
        return true;
    Writer items = {0};
    for (const char *file; listing && (file = next_file(listing));) {
        if (!list_file(folder, file, &items)) {
            errno = ENOMEM;
            break;
        }
    }
    int cause = errno;
    if (listing)
        closedir(listing);
    *list = (FileList){(ListedFile *)(void *)items.bytes, items.length / sizeof(ListedFile), true};
    if (list->count)
        qsort(list->items, list->count, sizeof(ListedFile), compare_names);
    return !cause || error_set(error, ERROR_DISK_ERROR, "cannot list the durable names in %s: %s",
                               folder, strerror(cause));
}

const ListedFile *file_list_find(const FileList *list, Text name)
{
    ListedFile key = {.array.name = name_copy_of(name)};
    return list->count ? bsearch(&key, list->items, list->count, sizeof key, compare_names) : NULL;
}

void file_list_deinit(FileList *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i].damage);
    free(list->items);
    *list = (FileList){0};
}
