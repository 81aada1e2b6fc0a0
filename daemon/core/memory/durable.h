/* Keeps a worker's published names in step with their files, without blocking the loop.
 *
 * The disk decides which durable names exist, since a user's workers share it. A worker loads one
 * when it is first opened, and from then on it is a persistent name that remembers which save it
 * came from. If another worker has since saved or unlinked it, the next look at the disk finds that
 * out and forgets the name here. Those who hold its buffer keep that. A file that is damaged, or
 * has gone with its whole folder, says nothing about the name: that stays, and its next save mends
 * it.
 *
 * Whoever wants to open, make, save or remove a name first gets a NameTurn. Turns at one name come
 * in the order of asking, so the name cannot change while its turn waits for the disk, and a file
 * that a hundred clients open at once is loaded once. A job that has started keeps its turn, and
 * updates the names when it ends, even if its client has gone by then. */
#pragma once

#include "daemon/core/memory/names.h"
#include "daemon/core/memory/staging.h"
#include "daemon/core/memory/state_folder.h"

typedef struct {
    Runtime *runtime;
    Names *published;
    Storages *storages;
    Staging *staging;
    int folder;         /* the one that was there when the worker started, or -1 */
    uint64_t folder_id; /* tells it from any other for as long as it is open; 0 if there is none */
    List turns;         /* oldest first */
    size_t job_count;
    uint64_t snapshot_bytes;
    List snapshot_waiters;
} Durables;

/* Blocking work for a lane, and the task that waits for it. */
typedef struct {
    Object object;
    Durables *durables;
    Job job;
    bool is_running, has_succeeded;
    Error error;
    List waiters;
} DiskJob;

typedef struct {
    DiskJob disk;
    List link;
    NameCopy name;

    bool has_looked, has_verified;
    FileState file;
    SavedArray array; /* as found, loaded or saved */

    Buffer *buffer;    /* that is being loaded or saved, or NULL */
    HostMemory *bytes; /* that the job reads or writes, until it has ended */
    bool is_snapshot;  /* they are a copy of the buffer */
    bool has_started;  /* its load, save or removal */
    SaveMode mode;
    uint64_t quota;
    int32_t client_pid;
} NameTurn;

typedef struct {
    DiskJob disk;
    FileList files;
} NameListing;

void durables_init(Durables *durables, Names *published, Storages *storages, Staging *staging);

/* Whether no job is at work on the disk or waiting to be. */
static inline bool durables_are_idle(const Durables *durables)
{
    return durables->job_count == 0;
}

/* Whether the name's present turn only saves the buffer that it has now. Nobody has to wait for
 * that to open it. */
bool durables_are_saving(const Durables *durables, const Name *name);
bool durables_folder_is_deleted(const Durables *durables);
/* Whether it is no sign of an unlink if this durable name has no file. */
bool durables_may_lack_file(const Durables *durables, const Name *name);
/* Fails if this worker has no folder to save in. */
bool durables_check_folder(const Durables *durables, Error *error);

/* Gets in line. Dropping the last reference ends the turn. NULL if out of memory. */
NameTurn *name_turn_new(Durables *durables, Text name, int32_t client_pid);
Step name_turn_await(NameTurn *turn, Task *task);

/* The rest is for a turn that has come. Each is safe to repeat, and a turn does only one of
 * loading, saving and removing. */

/* Sets `file` and `array`, and forgets a durable name that its file has left behind. The disk is
 * not asked about a name that is in memory and not durable. */
Step name_turn_look(NameTurn *turn, Task *task);
/* After a look that found a file: reads all of it, and sets `file` and `array` again. */
Step name_turn_verify(NameTurn *turn, Task *task);
/* After a look that found a file: publishes its contents, charged to the account. */
Step name_turn_load(NameTurn *turn, Task *task, Account *account);
/* Sets `buffer` to this window on the storage, and `bytes` to pinned memory for a copy of it. */
Step name_turn_prepare_save(NameTurn *turn, Task *task, Storage *storage, const Layout *layout);
/* Writes `bytes` with the version and flag that the caller has put in `array`. Once they are safe
 * on disk, the name stands for `buffer`. */
Step name_turn_save(NameTurn *turn, Task *task, SaveMode mode);
/* Removes the file, and then the name. */
Step name_turn_remove(NameTurn *turn, Task *task);

/* Starts to read the headers of all files. NULL if out of memory. */
NameListing *name_listing_new(Durables *durables);
Step name_listing_await(NameListing *listing, Task *task);
