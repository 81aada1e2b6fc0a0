/* One user's folder under --state-dir, with a file for each durable name.
 *
 * All of that user's workers share it. Whoever changes it holds a lock on the folder, so the quota
 * and the checks that a name exists hold across processes. A new version is written beside the old
 * one, flushed, and only then renamed over it. So readers need no lock, and whatever interrupts a
 * save leaves the previous version whole.
 *
 * Everything here blocks. It runs on a lane, or before the worker has a loop. */
#pragma once

#include "daemon/common/files.h"
#include "daemon/core/memory/saved_file.h"
#include "proto/writer.h"

/* Each save and each listing goes through all of a user's files. */
#define STATE_FOLDER_NAMES_MAX 16384

typedef enum {
    FILE_IS_ABSENT,
    FILE_IS_PRESENT,
    FILE_IS_UNREADABLE, /* there is one, or may be, but it is damaged or cannot be read */
    FOLDER_IS_GONE,     /* unlike an absent file, this does not mean that anyone unlinked it */
} FileState;

typedef enum {
    SAVE_NEW,     /* fails with already_exists if there is a file */
    SAVE_REPLACE, /* fails with not_found if there is none */
    SAVE_ALWAYS,
} SaveMode;

typedef struct {
    SavedArray array; /* only its name, if there is damage */
    char *damage;     /* a message, or NULL */
} ListedFile;

/* Sorted by name. A zeroed FileList is empty. */
typedef struct {
    ListedFile *items;
    size_t count;
    bool is_complete; /* false if the folder is gone */
} FileList;

/* Makes the folder, which the sandbox can allow only if it exists, and its path absolute. Also
 * removes what a killed save has left. Returns 0 or an errno. */
int state_folder_prepare(Path *folder);

/* `error` is set for FILE_IS_UNREADABLE. */
FileState state_folder_find(const char *folder, Text name, SavedArray *array, Error *error);
/* The same, but it reads the whole file and not just its header, and so finds any damage. */
FileState state_folder_verify(const char *folder, Text name, SavedArray *array, Error *error);
/* Reads the newest version into `elements`, which has room for what `array` describes, and updates
 * `array`. Fails with busy if the file now has another size, and with not_found if it has gone. */
bool state_folder_load(const char *folder, SavedArray *array, char *elements, Error *error);
/* Returns once the file is safely on disk. Sets the array's checksum. */
bool state_folder_save(const char *folder, SavedArray *array, const char *elements, SaveMode mode,
                       uint64_t quota, Error *error);
/* Succeeds also if there is no such file. */
bool state_folder_remove(const char *folder, Text name, Error *error);

/* The list must be given to file_list_deinit(), even after a failure. */
bool state_folder_list(const char *folder, FileList *list, Error *error);
const ListedFile *file_list_find(const FileList *list, Text name);
void file_list_deinit(FileList *list);
