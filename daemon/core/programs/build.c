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

static bool lack_memory(Program *program)
{
    return error_set(&program->error, ERROR_OUT_OF_MEMORY, "the host is out of memory");
}

void build_discard(Program *program)
{
    for (uint32_t i = 0; program->kernels && i < program->signatures.kernel_count; i++)
        device_kernel_free(program->kernels[i].handle);
    compiler_release(program->handle);
    signatures_deinit(&program->signatures);
    free(program->kernels);
    free(program->memos);
    program->handle = NULL;
    program->kernels = NULL;
    program->memos = NULL;
}

static bool create_kernels(Program *program)
{
    const Signatures *signatures = &program->signatures;
    program->kernels = calloc(signatures->kernel_count + 1, sizeof *program->kernels);
    program->memos = calloc(signatures->parameter_count + 1, sizeof *program->memos);
    if (!program->kernels || !program->memos)
        return lack_memory(program);

    for (uint32_t i = 0; i < signatures->kernel_count; i++) {
        const Signature *signature = &signatures->kernels[i];
        Kernel *kernel = &program->kernels[i];
        *kernel = (Kernel){.program = program,
                           .name = text_of(signature->name),
                           .attributes = signature->attributes,
                           .parameter_count = signature->parameter_count,
                           .parameters = signatures->parameters + signature->first_parameter,
                           .memos = program->memos + signature->first_parameter,
                           .hash = program->hash ^ text_hash(text_of(signature->name))};
        kernel->handle = device_kernel_new(program->programs->runtime->device, program->handle,
                                           signature->symbol, &kernel->limits, &program->error);
        if (!kernel->handle)
            return false;
    }
    return true;
}

static bool restore(Program *program, const Text parts[CACHE_PARTS])
{
    msgpack_zone *zone = msgpack_zone_new(MSGPACK_ZONE_CHUNK_SIZE);
    Value saved;
    bool is_whole =
        record_decode(parts[PART_SIGNATURES], parts[PART_SIGNATURES].length, zone, &saved) &&
        signatures_restore(&program->signatures, &saved);
    msgpack_zone_free(zone);
    if (is_whole && program->signatures.kernel_count) {
        const char *flags = program->input.goal == GOAL_BUILD ? program->input.units[0].flags : "";
        program->binary_bytes = parts[PART_BINARY].length;
        program->handle = compiler_load(program->programs->runtime->device, parts[PART_BINARY],
                                        flags, &program->error);
        is_whole = program->handle != NULL;
    }
    if (!is_whole || !create_kernels(program))
        return false;
    program->log = strndup(parts[PART_LOG].chars, parts[PART_LOG].length);
    return true;
}

static bool load(Program *program, const DiskCache *cache)
{
    CacheEntry entry;
    bool loaded = disk_cache_load(cache, program->key, &entry) && restore(program, entry.parts);
    cache_entry_deinit(&entry);
    if (!loaded)
        build_discard(program);
    return loaded;
}

static void store(Program *program, const DiskCache *cache)
{
    Writer signatures = {0}, binary = {0};
    signatures_save(&program->signatures, &signatures);
    if (!signatures.failed &&
        (!program->signatures.kernel_count || compiler_save(program->handle, &binary))) {
        program->binary_bytes = binary.length;
        Text parts[CACHE_PARTS] = {
            [PART_SIGNATURES] = writer_contents(&signatures),
            [PART_LOG] = text_of(program->log ? program->log : ""),
            [PART_BINARY] = writer_contents(&binary),
        };
        disk_cache_store(cache, program->key, parts);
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

static bool stage(Program *program, const Unit *unit, StagedUnit *staged)
{
    writer_format(&staged->options, "%s", unit->flags);
    /* A driver's own cache may overlook included files, or share variables between programs. A new
     * macro each time defeats it. */
    if (!program->is_cacheable)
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
            return error_set(&program->error, ERROR_OUT_OF_MEMORY,
                             "the daemon cannot write the headers for its compiler: %s",
                             strerror(errno));
        /* The hash is for a driver whose cache sees only this text. */
        writer_format(&staged->source,
                      "#define CLMUX_HEADERS_%016" PRIx64 "\n#line 1 \"" INCLUDES_PRELUDE_NAME
                      "\"\n"
                      "#include \"%s/" INCLUDES_FILE_FORMAT "\"\n",
                      text_hash(unit->encoded), staged->folder.chars, (size_t)0);
    }
    return !(staged->source.failed || staged->options.failed) || lack_memory(program);
}

static bool compile(Program *program)
{
    const BuildInput *input = &program->input;
    StagedUnit *staged = calloc(input->unit_count, sizeof *staged);
    CompilerUnit *units = calloc(input->unit_count, sizeof *units);
    bool is_built = (staged && units) || lack_memory(program);
    size_t count = 0;
    for (; is_built && count < input->unit_count; count++) {
        const Program *object = program->objects ? program->objects[count] : NULL;
        is_built = stage(program, &input->units[count], &staged[count]);
        units[count] =
            (CompilerUnit){writer_contents(&staged[count].source), input->units[count].encoded,
                           staged[count].options.bytes, object ? object->handle : NULL};
    }
    if (is_built) {
        Compilation compilation = {program->programs->runtime->device, input->goal, units, count};
        program->handle =
            reflection_build(&compilation, &program->log, &program->signatures, &program->error);
        is_built = program->handle && create_kernels(program);
    }
    while (count--) {
        if (staged[count].folder.chars[0])
            folder_remove(staged[count].folder.chars);
        writer_deinit(&staged[count].source);
        writer_deinit(&staged[count].options);
    }
    free(staged);
    free(units);

    if (program->log)
        build_log_tidy(program->log);
    if (!is_built || (!program->signatures.kernel_count && input->goal != GOAL_COMPILE))
        build_discard(program);
    return is_built;
}

/* A folder that is lost or fills up in the middle of a compile is not the source's fault. */
static bool compile_in_scratch(Program *program)
{
    for (;;) {
        unsigned moves = scratch_move_count();
        if (compile(program))
            return true;
        if (!scratch_tend(&program->error))
            return false;
        if (moves == scratch_move_count()) {
            build_log_explain(program->log, &program->input, &program->error);
            return false;
        }
    }
}

void build_run(Program *program)
{
    const Runtime *runtime = program->programs->runtime;
    DiskCache cache;
    disk_cache_open(&cache, runtime->user_cache.chars,
                    program->is_cacheable ? runtime->settings.cache_size : 0, program->key);
    if (scratch_tend(&program->error)) {
        program->came_from_disk = load(program, &cache);
        program->is_built = program->came_from_disk || compile_in_scratch(program);
    }
    if (program->is_built && !program->came_from_disk && cache.is_usable)
        store(program, &cache);
    disk_cache_close(&cache);
}
