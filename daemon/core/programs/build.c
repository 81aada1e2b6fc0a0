#include "daemon/core/programs/build.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "daemon/common/scratch.h"
#include "daemon/core/programs/build_log.h"
#include "daemon/core/programs/disk_cache.h"
#include "daemon/core/programs/includes/includes.h"
#include "daemon/opencl/reflection.h"
#include "daemon/opencl/variables.h"

enum {
    PART_SIGNATURES,
    PART_LOG,
    PART_BINARY /* empty if there are no kernels: the entry then only says that the build works */
};
_Static_assert(PART_BINARY + 1 == CACHE_PARTS, "an entry has a part for each result");

/* A unit as the driver gets it. */
typedef struct {
    Writer source, options;
    Path folder; /* of its files, or empty */
} StagedUnit;

static bool lack_memory(Build *build)
{
    return error_set(&build->error, ERROR_OUT_OF_MEMORY, "the host is out of memory");
}

void build_discard(Build *build)
{
    for (uint32_t i = 0; build->kernels && i < build->signatures.kernel_count; i++)
        device_kernel_free(build->kernels[i].handle);
    compiler_release(build->handle);
    signatures_deinit(&build->signatures);
    free(build->kernels);
    free(build->memos);
    build->handle = NULL;
    build->kernels = NULL;
    build->memos = NULL;
}

static bool create_kernels(Build *build)
{
    const Signatures *signatures = &build->signatures;
    build->kernels = calloc(signatures->kernel_count + 1, sizeof *build->kernels);
    build->memos = calloc(signatures->parameter_count + 1, sizeof *build->memos);
    if (!build->kernels || !build->memos)
        return lack_memory(build);

    for (uint32_t i = 0; i < signatures->kernel_count; i++) {
        const Signature *signature = &signatures->kernels[i];
        Kernel *kernel = &build->kernels[i];
        *kernel = (Kernel){.program = build->program,
                           .name = text_of(signature->name),
                           .signature = signature,
                           .parameter_count = signature->parameter_count,
                           .parameters = signatures->parameters + signature->first_parameter,
                           .memos = build->memos + signature->first_parameter,
                           .hash = build->hash ^ text_hash(text_of(signature->name))};
        kernel->handle = device_kernel_new(build->runtime->device, build->handle, signature->symbol,
                                           &kernel->limits, &build->error);
        if (!kernel->handle)
            return false;
    }
    return true;
}

static bool restore(Build *build, const Text parts[CACHE_PARTS])
{
    msgpack_zone *zone = msgpack_zone_new(MSGPACK_ZONE_CHUNK_SIZE);
    Value saved;
    bool is_whole =
        record_decode(parts[PART_SIGNATURES], parts[PART_SIGNATURES].length, zone, &saved) &&
        signatures_restore(&build->signatures, &saved);
    msgpack_zone_free(zone);
    if (is_whole && build->signatures.kernel_count) {
        const char *flags = build->input.goal == GOAL_BUILD ? build->input.units[0].flags : "";
        build->binary_bytes = parts[PART_BINARY].length;
        build->handle =
            compiler_load(build->runtime->device, parts[PART_BINARY], flags, &build->error);
        is_whole = build->handle != NULL;
    }
    if (!is_whole || !create_kernels(build))
        return false;
    build->log = strndup(parts[PART_LOG].chars, parts[PART_LOG].length);
    return true;
}

/* Waits until no other worker is putting this program into the driver's own cache, which several
 * daemons may share. Returns a descriptor to close afterwards, or -1. */
static int lock_driver_cache(const Build *build)
{
    const char *folder = getenv("POCL_CACHE_DIR");
    Path path;
    if (!device_has_quirk(build->runtime->info, QUIRK_REWRITES_CACHE) || !build->is_cacheable ||
        !folder || !path_format(&path, "%s/clmux.lock", folder))
        return -1;
    int lock = lock_file_open(path.chars);
    if (lock >= 0)
        lock_file_take(lock, build->hash);
    return lock;
}

static bool load(Build *build, const DiskCache *cache)
{
    CacheEntry entry;
    bool loaded = disk_cache_load(cache, build->key, &entry);
    if (loaded) {
        int lock = lock_driver_cache(build);
        loaded = restore(build, entry.parts);
        descriptor_close(&lock);
    }
    cache_entry_deinit(&entry);
    if (!loaded)
        build_discard(build);
    return loaded;
}

static void store(Build *build, const DiskCache *cache)
{
    Writer signatures = {0}, binary = {0};
    signatures_save(&build->signatures, &signatures);
    if (!signatures.failed &&
        (!build->signatures.kernel_count || compiler_save(build->handle, &binary))) {
        build->binary_bytes = binary.length;
        Text parts[CACHE_PARTS] = {
            [PART_SIGNATURES] = writer_contents(&signatures),
            [PART_LOG] = text_of(build->log ? build->log : ""),
            [PART_BINARY] = writer_contents(&binary),
        };
        disk_cache_store(cache, build->key, parts);
    }
    writer_deinit(&signatures);
    writer_deinit(&binary);
}

static bool write_file(const Path *folder, size_t index, Text contents)
{
    Path path;
    int fd = path_format(&path, "%s/" INCLUDES_FILE_FORMAT, folder->chars, index)
                 ? open(path.chars, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)
                 : -1;
    ssize_t written = fd >= 0 ? write(fd, contents.chars, contents.length) : -1;
    int cause = written < 0 ? errno : ENOSPC;
    descriptor_close(&fd);
    errno = cause;
    return written == (ssize_t)contents.length;
}

static bool stage(Build *build, const Unit *unit, StagedUnit *staged)
{
    writer_format(&staged->options, "%s", unit->flags);
    /* A driver's own cache may overlook included files, or share variables between programs. A new
     * macro each time defeats it. */
    if (!build->is_cacheable || build_input_allows_state(&build->input))
        writer_format(&staged->options, " -DCLMUX_BUILD_%" PRIu64, uv_hrtime());
    writer_raw(&staged->options, "", 1);

    if (unit->files.count == 1) {
        writer_append(&staged->source, unit_file(unit, 0));
    } else {
        bool is_written = scratch_new_folder(&staged->folder);
        if (!is_written)
            staged->folder.chars[0] = '\0';
        for (size_t i = 0; is_written && i < unit->files.count; i++)
            is_written = write_file(&staged->folder, i, unit_file(unit, i));
        if (!is_written)
            return error_set(&build->error, ERROR_OUT_OF_MEMORY,
                             "the daemon cannot write the headers for its compiler: %s",
                             strerror(errno));
        /* The hash is for a driver whose cache sees only this text. */
        writer_format(&staged->source,
                      "#define CLMUX_HEADERS_%016" PRIx64 "\n#line 1 \"" INCLUDES_PRELUDE_NAME
                      "\"\n"
                      "#include \"%s/" INCLUDES_FILE_FORMAT "\"\n",
                      text_hash(unit->encoded), staged->folder.chars, (size_t)0);
    }
    return !(staged->source.failed || staged->options.failed) || lack_memory(build);
}

static bool has_variables(const Build *build)
{
    const BuildInput *input = &build->input;
    if (!goal_is_executable(input->goal) || !build->signatures.kernel_count)
        return false;
    for (size_t i = 0; i < input->unit_count; i++)
        if (input->units[i].allows_state &&
            variables_may_exist(build->runtime->device, build->handle, input->units[i].flags))
            return true;
    return false;
}

static bool compile(Build *build)
{
    const BuildInput *input = &build->input;
    StagedUnit *staged = calloc(input->unit_count, sizeof *staged);
    CompilerUnit *units = calloc(input->unit_count, sizeof *units);
    bool is_built = (staged && units) || lack_memory(build);
    size_t count = 0;
    for (; is_built && count < input->unit_count; count++) {
        const Build *object = build->objects ? build->objects[count] : NULL;
        is_built = stage(build, &input->units[count], &staged[count]);
        units[count] =
            (CompilerUnit){writer_contents(&staged[count].source), input->units[count].encoded,
                           staged[count].options.bytes, object ? object->handle : NULL};
    }
    if (is_built) {
        Compilation compilation = {build->runtime->device, input->goal, units, count};
        build->handle =
            reflection_build(&compilation, &build->log, &build->signatures, &build->error);
        is_built = build->handle && create_kernels(build);
        build->has_variables = is_built && has_variables(build);
    }
    while (count--) {
        if (input->unit_count == 1 || staged[count].folder.chars[0])
            build_log_restore_places(&build->log, &input->units[count], staged[count].folder.chars);
        if (staged[count].folder.chars[0])
            folder_remove(staged[count].folder.chars);
        writer_deinit(&staged[count].source);
        writer_deinit(&staged[count].options);
    }
    free(staged);
    free(units);

    build_log_tidy(build->log);
    if (!is_built || (!build->signatures.kernel_count && input->goal != GOAL_COMPILE))
        build_discard(build);
    return is_built;
}

/* A folder that is lost or fills up in the middle of a compile is not the source's fault. */
static bool compile_in_scratch(Build *build)
{
    for (;;) {
        unsigned moves = scratch_move_count();
        int lock = lock_driver_cache(build);
        bool is_built = compile(build);
        descriptor_close(&lock);
        if (is_built)
            return true;
        if (!scratch_tend(&build->error))
            return false;
        if (moves == scratch_move_count()) {
            build_log_explain(build->log, &build->input, &build->error);
            return false;
        }
    }
}

void build_load(Build *build)
{
    const Runtime *runtime = build->runtime;
    DiskCache cache;
    disk_cache_peek(&cache, runtime->user_cache.chars, runtime->settings.cache_size);
    build->has_succeeded = build->came_from_disk =
        scratch_tend(&build->error) && load(build, &cache);
    build->error = (Error){0};
}

void build_run(Build *build)
{
    const Runtime *runtime = build->runtime;
    const char *folder = runtime->user_cache.chars;
    uint64_t size_limit = build->is_cacheable ? runtime->settings.cache_size : 0;
    /* A program that turns out to have variables is not stored, so whoever had waited for its
     * compile would have waited in vain. One that may have them is locked only to be stored. */
    bool locks_late = size_limit && build_input_allows_state(&build->input);
    DiskCache cache;
    if (locks_late)
        disk_cache_peek(&cache, folder, size_limit);
    else
        disk_cache_open(&cache, folder, size_limit, build->key);
    if (scratch_tend(&build->error)) {
        build->came_from_disk = load(build, &cache);
        build->has_succeeded = build->came_from_disk || compile_in_scratch(build);
    }
    if (build->has_succeeded && !build->came_from_disk && !build->has_variables) {
        if (locks_late)
            disk_cache_open(&cache, folder, size_limit, build->key);
        if (cache.is_usable)
            store(build, &cache);
    }
    disk_cache_close(&cache);
}
