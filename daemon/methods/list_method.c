/* buffer.list: the names in this worker's memory, and then those that are only on disk. */
#include "daemon/methods/buffer_support.h"
#include "daemon/methods/table.h"

/* What every entry has. */
typedef struct {
    Text name;
    const Layout *layout;
    bool is_readonly, persists;
    uint64_t version;
    int32_t pid;
} Entry;

static MapWriter write_entry(Call *call, Entry entry)
{
    MapWriter map = map_begin(call->result);
    writer_text(map_key(&map, "name"), entry.name);
    layout_write(entry.layout, &map);
    writer_bool(map_key(&map, "readonly"), entry.is_readonly);
    writer_bool(map_key(&map, "persist"), entry.persists);
    writer_u64(map_key(&map, "version"), entry.version);
    writer_i64(map_key(&map, "pid"), entry.pid);
    return map;
}

static void write_durable_keys(const Call *call, MapWriter *map, Text name, bool is_loaded,
                               uint64_t saved_version, const ListedFile *file)
{
    Path path;
    path_format(&path, "%s/%s", call->runtime->user_state.chars, saved_file_name(name).chars);
    writer_bool(map_key(map, "durable"), true);
    writer_bool(map_key(map, "loaded"), is_loaded);
    writer_u64(map_key(map, "saved_version"), saved_version);
    writer_string(map_key(map, "file"), path.chars);
    if (file && file->damage)
        writer_string(map_key(map, "damage"), file->damage);
}

static void write_name(Call *call, const Name *name, int32_t pid, const ListedFile *file)
{
    MapWriter map =
        write_entry(call, (Entry){name_text(name), &name->layout, name->storage->is_readonly,
                                  name->persists, name->storage->version, pid});
    if (!name->saved.is_durable)
        return;
    write_durable_keys(call, &map, name_text(name), true, name->saved.version, file);
    if (!file)
        writer_string(map_key(&map, "damage"), "its file has gone with its folder; save it again");
}

static void write_file(Call *call, const ListedFile *file)
{
    const SavedArray *array = &file->array;
    Text name = name_copy_text(&array->name);
    Layout layout = {.dtype = array->dtype,
                     .shape = file->damage ? shape_flat(0) : array->shape,
                     .count = array->bytes / dtype_size(array->dtype),
                     .bytes = array->bytes};
    MapWriter map =
        write_entry(call, (Entry){name, &layout, array->is_readonly, true, array->version, 0});
    write_durable_keys(call, &map, name, false, array->version, file);
}

/* False if another worker has saved or unlinked it, so that an open would no longer give it. */
static bool is_current(const Durables *durables, const Name *name, const FileList *files)
{
    if (!name->saved.is_durable || !files->is_complete)
        return true;
    const ListedFile *file = file_list_find(files, name_text(name));
    if (!file)
        return durables_may_lack_file(durables, name);
    return file->damage || file->array.checksum == name->saved.checksum;
}

static bool is_only_on_disk(const Durables *durables, const ListedFile *file, const FileList *files)
{
    const Name *name = names_find(durables->published, name_copy_text(&file->array.name));
    return !name || !is_current(durables, name, files);
}

static void write_published(Call *call, const Durables *durables, const FileList *files)
{
    const Names *names = durables->published;
    size_t count = 0;
    LIST_EACH (const Name, name, &names->all, link)
        count += is_current(durables, name, files);
    for (size_t i = 0; i < files->count; i++)
        count += is_only_on_disk(durables, &files->items[i], files);

    writer_array(call->result, count);
    LIST_EACH (const Name, name, &names->all, link)
        if (is_current(durables, name, files))
            write_name(call, name, name->client_pid, file_list_find(files, name_text(name)));
    for (size_t i = 0; i < files->count; i++)
        if (is_only_on_disk(durables, &files->items[i], files))
            write_file(call, &files->items[i]);
}

typedef struct {
    NameListing *listing;
} ListProgress;

#define LIST_ARGUMENTS(X) X(scratch, FLAG, OPTIONAL)

METHOD(buffer_list, "buffer.list", LIST_ARGUMENTS, 0)
{
    Memory *memory = call->work->memory;
    if (args->scratch.number) {
        writer_array(call->result, call->client->scratch.count);
        LIST_EACH (const Name, name, &call->client->scratch.all, link)
            write_name(call, name, client_pid(call->client), NULL);
        return STEP_DONE;
    }
    TRY(require_expected_names(call));
    ListProgress *progress = CALL_PROGRESS(call, ListProgress);
    if (!progress->listing)
        TRY(work_keep(call->work, progress->listing = name_listing_new(&memory->durables)));
    TRY(name_listing_await(progress->listing, call->task));
    write_published(call, &memory->durables, &progress->listing->files);
    return STEP_DONE;
}
