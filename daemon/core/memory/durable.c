#include "daemon/core/memory/durable.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "proto/checked.h"

/* A smaller snapshot takes staging memory, which is already pinned and needs no budget. */
#define STAGED_SNAPSHOT_BYTES MIB(16)
/* Files are written one at a time, so past this more snapshots would only hold memory. */
#define SNAPSHOT_BYTES_MAX MIB(256)

static const ObjectType snapshot_type = {.name = "snapshot", .destroy = host_memory_destroy};

void durables_init(Durables *durables, Names *published, Storages *storages, Staging *staging)
{
    *durables = (Durables){.runtime = storages->runtime,
                           .published = published,
                           .storages = storages,
                           .staging = staging};
    list_init(&durables->turns);
    list_init(&durables->snapshot_waiters);
    struct stat info;
    durables->folder = open(durables->runtime->user_state.chars, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (durables->folder >= 0 && fstat(durables->folder, &info) == 0)
        durables->folder_id = ((uint64_t)info.st_dev << 32) ^ info.st_ino;
}

static const char *folder_of(const Durables *durables)
{
    return durables->runtime->user_state.chars;
}

static bool has_folder(const Durables *durables)
{
    return folder_of(durables)[0] && !durables->runtime->user_state_failure;
}

bool durables_folder_is_deleted(const Durables *durables)
{
    return folder_is_deleted(durables->folder);
}

bool durables_may_lack_file(const Durables *durables, const Name *name)
{
    return name->saved.is_from_other_folder || durables_folder_is_deleted(durables);
}

bool durables_check_folder(const Durables *durables, Error *error)
{
    if (durables_folder_is_deleted(durables))
        return error_set(error, ERROR_DISK_ERROR,
                         "nothing can be saved, since the folder %s was deleted; try again in a "
                         "moment, when a new worker has made it again",
                         folder_of(durables));
    return has_folder(durables) ||
           error_set(error, ERROR_DISK_ERROR,
                     "nothing can be saved, since the folder %s could not be made: %s; mend that "
                     "and run `clmux upgrade`, or set --state-dir",
                     folder_of(durables), strerror(durables->runtime->user_state_failure));
}

static void disk_job_init(DiskJob *disk, const ObjectType *type, Durables *durables)
{
    object_init(&disk->object, type);
    disk->durables = durables;
    disk->has_succeeded = true;
    list_init(&disk->waiters);
}

static void disk_job_start(DiskJob *disk, LaneKind lane, const JobType *type)
{
    disk->is_running = true;
    disk->durables->job_count++;
    object_ref(disk);
    lane_submit(&disk->durables->runtime->lanes[lane], &disk->job, type);
}

/* Ends every `finish`. It may free the job. */
static void disk_job_end(Job *job)
{
    DiskJob *disk = CONTAINER_OF(job, DiskJob, job);
    disk->is_running = false;
    disk->durables->job_count--;
    tasks_wake(&disk->waiters);
    object_unref(disk);
}

static Step disk_job_await(DiskJob *disk, Task *task)
{
    if (disk->is_running) {
        lane_claim(&disk->job, task->client);
        return task_wait(task, &disk->waiters);
    }
    if (disk->has_succeeded)
        return STEP_DONE;
    task->error = disk->error;
    return STEP_FAILED;
}

static NameTurn *turn_of(Job *job)
{
    return CONTAINER_OF(job, NameTurn, disk.job);
}

static Name *name_of(const NameTurn *turn)
{
    return names_find(turn->disk.durables->published, name_copy_text(&turn->name));
}

static NameTurn *present_turn(const Durables *durables, Text name)
{
    LIST_EACH (NameTurn, turn, &durables->turns, link)
        if (text_equal(name_copy_text(&turn->name), name))
            return turn;
    return NULL;
}

bool durables_are_saving(const Durables *durables, const Name *name)
{
    const NameTurn *turn = present_turn(durables, name_text(name));
    return turn && turn->is_snapshot && name_stands_for(name, turn->buffer);
}

static void drop_bytes(NameTurn *turn)
{
    Durables *durables = turn->disk.durables;
    if (turn->bytes && turn->is_snapshot) {
        durables->snapshot_bytes -= turn->buffer->layout.bytes;
        tasks_wake(&durables->snapshot_waiters);
    }
    object_unref(turn->bytes);
    turn->bytes = NULL;
}

static void turn_destroy(Object *object)
{
    NameTurn *turn = (NameTurn *)object;
    list_remove(&turn->link);
    NameTurn *next = present_turn(turn->disk.durables, name_copy_text(&turn->name));
    if (next)
        tasks_wake(&next->disk.waiters);
    drop_bytes(turn);
    object_unref(turn->buffer);
    free(turn);
}

NameTurn *name_turn_new(Durables *durables, Text name, int32_t client_pid)
{
    static const ObjectType type = {.name = "turn at a name", .destroy = turn_destroy};
    NameTurn *turn = calloc(1, sizeof *turn);
    if (!turn)
        return NULL;
    disk_job_init(&turn->disk, &type, durables);
    turn->name = name_copy_of(name);
    turn->client_pid = client_pid;
    list_init(&turn->link);
    list_append(&durables->turns, &turn->link);
    return turn;
}

Step name_turn_await(NameTurn *turn, Task *task)
{
    bool has_come = present_turn(turn->disk.durables, name_copy_text(&turn->name)) == turn;
    return has_come && !turn->disk.is_running ? STEP_DONE : task_wait(task, &turn->disk.waiters);
}

static void forget_name(const NameTurn *turn)
{
    Name *name = name_of(turn);
    if (name)
        name_remove(name);
}

/* Makes the name stand for the turn's buffer, as the file does. Should memory run out, the name is
 * still on disk, where the next open finds it. */
static void adopt_file(const NameTurn *turn)
{
    Name *name = name_of(turn);
    if (!name || !name->persists || !name_stands_for(name, turn->buffer)) {
        forget_name(turn);
        name = names_add(turn->disk.durables->published, name_copy_text(&turn->name), turn->buffer,
                         true);
        if (!name)
            return;
        name->client_pid = turn->client_pid;
    }
    name->saved = (NameSave){
        .is_durable = true, .checksum = turn->array.checksum, .version = turn->array.version};
    name->storage->was_published = true;
    name->storage->is_readonly |= turn->array.is_readonly;
}

static void look_work(Job *job)
{
    NameTurn *turn = turn_of(job);
    turn->file = state_folder_find(folder_of(turn->disk.durables), name_copy_text(&turn->name),
                                   &turn->array, &turn->disk.error);
}

static void verify_work(Job *job)
{
    NameTurn *turn = turn_of(job);
    turn->file = state_folder_verify(folder_of(turn->disk.durables), name_copy_text(&turn->name),
                                     &turn->array, &turn->disk.error);
}

Step name_turn_verify(NameTurn *turn, Task *task)
{
    static const JobType type = {.work = verify_work, .finish = disk_job_end};
    if (!turn->has_verified)
        disk_job_start(&turn->disk, LANE_NAME_LOAD, &type);
    turn->has_verified = true;
    return disk_job_await(&turn->disk, task);
}

static bool has_found_other_save(const NameTurn *turn, const Name *name)
{
    return turn->file == FILE_IS_PRESENT && turn->array.checksum != name->saved.checksum;
}

Step name_turn_look(NameTurn *turn, Task *task)
{
    static const JobType type = {.work = look_work, .finish = disk_job_end};
    Name *name = name_of(turn);
    bool is_plain = name && !name->saved.is_durable;
    if (!turn->has_looked) {
        turn->has_looked = true;
        turn->file = FILE_IS_ABSENT;
        if (is_plain || !has_folder(turn->disk.durables))
            return STEP_DONE;
        disk_job_start(&turn->disk, LANE_NAME_LOOKUP, &type);
        return disk_job_await(&turn->disk, task);
    }
    if (!name || is_plain)
        return STEP_DONE;
    /* Damage can look like another worker's save. It is no reason to give up the copy in memory,
     * which may have unsaved writes and can mend the file. */
    if (has_found_other_save(turn, name))
        TRY(name_turn_verify(turn, task));
    if (turn->file == FILE_IS_PRESENT)
        name->saved.is_from_other_folder = false;
    if (has_found_other_save(turn, name) ||
        (turn->file == FILE_IS_ABSENT && !durables_may_lack_file(turn->disk.durables, name)))
        name_remove(name);
    return STEP_DONE;
}

static void load_work(Job *job)
{
    NameTurn *turn = turn_of(job);
    turn->disk.has_succeeded = state_folder_load(folder_of(turn->disk.durables), &turn->array,
                                                 turn->bytes->bytes, &turn->disk.error);
}

static void load_finish(Job *job)
{
    NameTurn *turn = turn_of(job);
    const SavedArray *array = &turn->array;
    drop_bytes(turn);
    /* The file may have been saved again since the look, with another shape of the same size. */
    if (turn->disk.has_succeeded)
        turn->disk.has_succeeded =
            layout_init(&turn->buffer->layout, turn->disk.durables->runtime->info, array->dtype,
                        &array->shape, &turn->disk.error);
    if (turn->disk.has_succeeded) {
        turn->buffer->storage->version = array->version;
        adopt_file(turn);
    } else if (turn->disk.error.code == ERROR_BUSY) {
        /* It has another size now, which `array` tells, so the load starts over. */
        object_unref(turn->buffer);
        turn->buffer = NULL;
        turn->has_started = false;
    }
    disk_job_end(job);
}

static Step make_empty_buffer(NameTurn *turn, Task *task, Account *account)
{
    Layout layout;
    Charge charge;
    REQUIRE(layout_init(&layout, task->runtime->info, turn->array.dtype, &turn->array.shape,
                        &task->error));
    TRY(account_charge(account, task, CHARGE_BUFFER, layout.bytes, &charge));
    Storage *storage = storage_new(turn->disk.durables->storages, layout.bytes, charge);
    turn->buffer = storage ? buffer_new(storage, &layout) : NULL;
    object_unref(storage);
    return turn->buffer ? STEP_DONE : task_out_of_memory(task);
}

/* The contents go to a host copy, as if they had been spilled, and on to the device at first use.
 */
Step name_turn_load(NameTurn *turn, Task *task, Account *account)
{
    static const JobType type = {.work = load_work, .finish = load_finish};
    if (!turn->has_started) {
        if (!turn->buffer)
            TRY(make_empty_buffer(turn, task, account));
        Storage *storage = turn->buffer->storage;
        TRY(storage_obtain_host(storage, task, false));
        storage_note_host_write(storage);
        turn->bytes = object_ref(storage->host);
        turn->has_started = true;
        disk_job_start(&turn->disk, LANE_NAME_LOAD, &type);
    }
    return disk_job_await(&turn->disk, task);
}

static Step make_snapshot_memory(NameTurn *turn, Task *task)
{
    Durables *durables = turn->disk.durables;
    uint64_t size = turn->buffer->layout.bytes;
    if (durables->snapshot_bytes && durables->snapshot_bytes + size > SNAPSHOT_BYTES_MAX)
        return task_wait(task, &durables->snapshot_waiters);
    if (size <= STAGED_SNAPSHOT_BYTES)
        REQUIRE(turn->bytes = staging_take(durables->staging, size, &task->error));
    else
        TRY(storages_make_host_memory(durables->storages, task, &snapshot_type, size, false,
                                      &turn->bytes));
    durables->snapshot_bytes += size;
    return STEP_DONE;
}

Step name_turn_prepare_save(NameTurn *turn, Task *task, Storage *storage, const Layout *layout)
{
    if (!turn->buffer && !(turn->buffer = buffer_new(storage, layout)))
        return task_out_of_memory(task);
    turn->is_snapshot = true;
    if (!turn->bytes)
        TRY(make_snapshot_memory(turn, task));
    return host_memory_pin(turn->bytes, task);
}

static void save_work(Job *job)
{
    NameTurn *turn = turn_of(job);
    turn->disk.has_succeeded =
        state_folder_save(folder_of(turn->disk.durables), &turn->array, turn->bytes->bytes,
                          turn->mode, turn->quota, &turn->disk.error);
}

static void save_finish(Job *job)
{
    NameTurn *turn = turn_of(job);
    drop_bytes(turn);
    if (turn->disk.has_succeeded)
        adopt_file(turn);
    else if (turn->disk.error.code == ERROR_NOT_FOUND)
        forget_name(turn);
    disk_job_end(job);
}

Step name_turn_save(NameTurn *turn, Task *task, SaveMode mode)
{
    static const JobType type = {.work = save_work, .finish = save_finish};
    if (!turn->has_started) {
        const Layout *layout = &turn->buffer->layout;
        turn->array.name = turn->name;
        turn->array.dtype = layout->dtype;
        turn->array.shape = layout->shape;
        turn->array.bytes = layout->bytes;
        const Name *name = name_of(turn);
        turn->mode =
            name && durables_may_lack_file(turn->disk.durables, name) && mode == SAVE_REPLACE
                ? SAVE_ALWAYS
                : mode;
        turn->quota = task->runtime->settings.state_size;
        turn->has_started = task->must_finish = true;
        disk_job_start(&turn->disk, LANE_NAME_WRITE, &type);
    }
    return disk_job_await(&turn->disk, task);
}

static void remove_work(Job *job)
{
    NameTurn *turn = turn_of(job);
    turn->disk.has_succeeded = state_folder_remove(folder_of(turn->disk.durables),
                                                   name_copy_text(&turn->name), &turn->disk.error);
}

static void remove_finish(Job *job)
{
    if (turn_of(job)->disk.has_succeeded)
        forget_name(turn_of(job));
    disk_job_end(job);
}

Step name_turn_remove(NameTurn *turn, Task *task)
{
    static const JobType type = {.work = remove_work, .finish = remove_finish};
    if (!turn->has_started)
        disk_job_start(&turn->disk, LANE_NAME_WRITE, &type);
    turn->has_started = task->must_finish = true;
    return disk_job_await(&turn->disk, task);
}

static void listing_destroy(Object *object)
{
    NameListing *listing = (NameListing *)object;
    file_list_deinit(&listing->files);
    free(listing);
}

static void list_work(Job *job)
{
    NameListing *listing = CONTAINER_OF(job, NameListing, disk.job);
    listing->disk.has_succeeded =
        state_folder_list(folder_of(listing->disk.durables), &listing->files, &listing->disk.error);
}

NameListing *name_listing_new(Durables *durables)
{
    static const ObjectType type = {.name = "listing", .destroy = listing_destroy};
    static const JobType job = {.work = list_work, .finish = disk_job_end};
    NameListing *listing = calloc(1, sizeof *listing);
    if (!listing)
        return NULL;
    disk_job_init(&listing->disk, &type, durables);
    if (has_folder(durables))
        disk_job_start(&listing->disk, LANE_NAME_LOOKUP, &job);
    return listing;
}

Step name_listing_await(NameListing *listing, Task *task)
{
    return disk_job_await(&listing->disk, task);
}
