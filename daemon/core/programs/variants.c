#include "daemon/core/programs/variants.h"

#include <glob.h>
#include <inttypes.h>
#include <link.h>
#include <sys/stat.h>

#include "daemon/common/log.h"
#include "daemon/common/scratch.h"
#include "daemon/opencl/device.h"
#include "proto/checked.h"

/* A launch's cost is counted in work-groups, since starting one is what small groups lose time on.
 * From this size up, that no longer shows. */
#define AMPLE_GROUP 256
#define COMPILE_COST (UINT64_C(1) << 22)
/* Small groups also vectorise worse, by an unknown amount, so every launch counts for something. */
#define LAUNCH_COST_MIN (COMPILE_COST / 1024)

#define KEPT_VARIANTS 16
#define NEW_VARIANTS_MAX 8
/* A loaded variant has four mappings, of the 65,530 that Linux allows by default. It keeps about
 * this much of its file alive, and that counts against --cache-size. */
#define LOADED_VARIANTS_MAX 8192
#define VARIANT_BYTES KIB(32)

static int count_library(struct dl_phdr_info *library, size_t size, void *count)
{
    (void)library, (void)size;
    ++*(uint64_t *)count;
    return 0;
}

static uint64_t loaded_libraries(void)
{
    uint64_t count = 0;
    dl_iterate_phdr(count_library, &count);
    return count;
}

static void limit_loaded_variants(Variants *variants, const Settings *settings)
{
    uint64_t limit = LOADED_VARIANTS_MAX;
    if (settings->cache_size)
        limit = min_u64(limit, settings->cache_size / VARIANT_BYTES);
    if (variants->is_at_limit || loaded_libraries() < variants->libraries_at_start + limit)
        return;
    variants->is_at_limit = true;
    device_stop_specializing();
    log_warning("the driver has %" PRIu64 " compiled kernels loaded, so until this worker ends it "
                "runs them in a slower form that suits every local size",
                limit);
}

static void keep_name(Object *object)
{
    (void)object;
}

void variants_init(Variants *variants)
{
    static const ObjectType type = {.name = "name of kernels in flight", .destroy = keep_name};
    for (size_t i = 0; i < VARIANT_NAME_BUCKETS; i++)
        variants->names[i] = (Object){.type = &type};
    variants->libraries_at_start = loaded_libraries();
}

static Object *name_of(Variants *variants, const Kernel *kernel)
{
    return &variants->names[text_hash(text_of(kernel->signature->symbol)) % VARIANT_NAME_BUCKETS];
}

typedef enum {
    RECORD_OF_COST,    /* by global size */
    RECORD_OF_VARIANT, /* by whichever size decides the variant */
} RecordKind;

static VariantRecord *record_of(Variants *variants, RecordKind kind, const Kernel *kernel,
                                const Grid *grid)
{
    bool has_local = grid->local[0];
    const uint64_t *sizes = has_local ? grid->local : grid->global;
    const uint64_t facts[] = {
        kernel->history.serial, kind, has_local, sizes[0], sizes[1], sizes[2]};
    uint64_t key = text_hash((Text){(const char *)facts, sizeof facts});
    VariantRecord *set = variants->recent[key % VARIANT_SETS];
    size_t way = 0;
    while (way + 1 < VARIANT_WAYS && set[way].key != key)
        way++;
    VariantRecord found = set[way].key == key ? set[way] : (VariantRecord){.key = key};
    memmove(set + 1, set, way * sizeof *set);
    set[0] = found;
    return set;
}

/* Remembers the global size if there is room for it. */
static bool is_among_first_sizes(Kernel *kernel, const Grid *grid)
{
    uint64_t key = text_hash((Text){(const char *)grid->global, sizeof grid->global}) | 1;
    uint64_t *first = kernel->history.first_sizes;
    for (size_t i = 0; i < COUNT_OF(kernel->history.first_sizes); i++) {
        if (!first[i])
            first[i] = key;
        if (first[i] == key)
            return true;
    }
    return false;
}

/* What such a kernel computes depends on its groups, so it always gets the driver's. */
static bool uses_local_memory(const Kernel *kernel)
{
    for (uint32_t i = 0; i < kernel->parameter_count; i++)
        if (kernel->parameters[i].space == SPACE_LOCAL)
            return true;
    return kernel->limits.local_bytes;
}

static uint64_t item_count(const Grid *grid)
{
    uint64_t items = 1;
    for (uint64_t i = 0; i < grid->dimensions; i++)
        items *= grid->global[i];
    return items;
}

/* The largest power of 4 that divides the first dimension and leaves no compute unit idle. */
static uint64_t common_group(const DeviceInfo *info, const Kernel *kernel, const Grid *grid)
{
    uint64_t most = min_u64(min_u64(kernel->limits.max_group_size, info->max_work_item_sizes[0]),
                            item_count(grid) / max_u64(info->compute_units, 1));
    uint64_t group = AMPLE_GROUP;
    while (group > 1 && (group > most || grid->global[0] % group))
        group /= 4;
    return group;
}

static uint64_t cost_of(const Grid *grid, uint64_t group)
{
    return group == AMPLE_GROUP ? 0 : max_u64(item_count(grid) / group, LAUNCH_COST_MIN);
}

static void choose_local(Variants *variants, const DeviceInfo *info, Kernel *kernel, Grid *grid)
{
    if (is_among_first_sizes(kernel, grid) || uses_local_memory(kernel))
        return;
    uint64_t group = common_group(info, kernel, grid), cost = cost_of(grid, group);
    if (cost && record_of(variants, RECORD_OF_COST, kernel, grid)->cost + cost > COMPILE_COST)
        return;
    for (uint64_t i = 0; i < grid->dimensions; i++)
        grid->local[i] = i ? 1 : group;
}

static bool is_older(const char *path, const char *than)
{
    struct stat first, second;
    if (lstat(path, &first) < 0 || lstat(than, &second) < 0)
        return false;
    return first.st_mtim.tv_sec != second.st_mtim.tv_sec
               ? first.st_mtim.tv_sec < second.st_mtim.tv_sec
               : first.st_mtim.tv_nsec < second.st_mtim.tv_nsec;
}

static size_t folder_length(const char *path)
{
    return (size_t)(strrchr(path, '/') - path);
}

/* These are one program's variants of one kernel. */
static void remove_oldest(char **paths, size_t count)
{
    for (; count > KEPT_VARIANTS; count--, paths++) {
        for (size_t i = 1; i < count; i++) {
            if (is_older(paths[i], paths[0])) {
                char *older = paths[i];
                paths[i] = paths[0];
                paths[0] = older;
            }
        }
        folder_remove(paths[0]);
    }
}

/* PoCL's folders are PROGRAM/KERNEL/X-Y-Z..., and 0-0-0 is for any size. PROGRAM has two
 * levels if its binary was made under a POCL_CACHE_DIR. Nothing tells which is
 * this kernel's program, so all kernels of its name are trimmed. */
static void trim_files(const Kernel *kernel)
{
    Path pattern;
    glob_t found;
    if (!scratch_path() ||
        !path_format(&pattern, "%s/{*,[A-Z][A-Z]/*}/%s/[1-9]*-*-*", scratch_path(),
                     kernel->signature->symbol) ||
        glob(pattern.chars, GLOB_BRACE, NULL, &found) != 0)
        return;
    char **paths = found.gl_pathv;
    for (size_t first = 0, end = 0; first < found.gl_pathc; first = end) {
        while (end < found.gl_pathc &&
               strncmp(paths[end], paths[first], folder_length(paths[first]) + 1) == 0)
            end++;
        remove_oldest(paths + first, end - first);
    }
    globfree(&found);
}

Step variants_prepare(Variants *variants, Queue *queue, Task *task, Kernel *kernel, Grid *grid)
{
    Runtime *runtime = task->runtime;
    if (!device_has_quirk(runtime->info, QUIRK_COMPILES_AT_LAUNCH))
        return STEP_DONE;
    if (!kernel->history.serial)
        kernel->history.serial = runtime_next_serial(runtime);
    if (!grid->local[0])
        choose_local(variants, runtime->info, kernel, grid);

    if (kernel->history.new_variants < NEW_VARIANTS_MAX ||
        record_of(variants, RECORD_OF_VARIANT, kernel, grid)->cost)
        return STEP_DONE;
    queue_submit(queue);
    TRY(queue_drain(queue, task));
    /* A build reads its kernels' files too, to store them. */
    if (name_of(variants, kernel)->refs == 0 && !runtime->lanes[LANE_BUILD].active) {
        trim_files(kernel);
        kernel->history.new_variants = 0;
    }
    return STEP_DONE;
}

Step variants_hold(Variants *variants, Queue *queue, Task *task, Kernel *kernel, const Grid *asked,
                   const Grid *grid)
{
    if (!device_has_quirk(task->runtime->info, QUIRK_COMPILES_AT_LAUNCH))
        return STEP_DONE;
    uint64_t cost = !asked->local[0] && grid->local[0] ? cost_of(grid, grid->local[0]) : 0;
    if (cost)
        record_of(variants, RECORD_OF_COST, kernel, asked)->cost += cost;
    if (record_of(variants, RECORD_OF_VARIANT, kernel, grid)->cost++ == 0) {
        kernel->history.new_variants++;
        limit_loaded_variants(variants, &task->runtime->settings);
    }
    return queue_hold(queue, task, name_of(variants, kernel));
}
