#include "daemon/ops/records.h"

#include <stdio.h>

#include "daemon/ops/radix.h"
#include "kernels/sources.h"

#define SERIAL_TILE 2048
/* The records that an item of a GPU holds take this many bytes. */
#define RUN_BYTES 64
/* A selection's chunk costs two sorts of a tile, so it should be some tiles long. */
#define CHUNK_TILES_MIN 4
#define CHUNKS_PER_UNIT 4
/* Sorting a tile takes about as long as this many passes over it. */
#define TILE_PASSES 8

/* As SOURCE in sort.cl. */
typedef struct {
    Buffer *buffer;
    uint64_t shape[4];
    Format format;
    uint64_t flip[2];
} Source;

#define SOURCE_ARGUMENTS(passes, source)                                                           \
    passes_read(passes, (source).buffer), ARGUMENT_OF((source).shape),                             \
        ARGUMENT_OF((source).format), ARGUMENT_OF((source).flip)

typedef struct {
    Passes *passes;
    char options[32];
    uint64_t record_words, tile, lines;
    uint64_t run; /* records for each item of a GPU; 0 on a CPU */
} Sorter;

static Sorter sorter_of(Passes *passes, const Sorting *sorting)
{
    bool is_wide = (dtype_size(sorting->in->layout.dtype) == 8 && !sorting->is_small) ||
                   sorting->lines.length > UINT32_MAX;
    uint64_t group = share_group_size(passes->call);
    Sorter sorter = {passes, .record_words = is_wide ? 2 : 1,
                     .lines = sorting->lines.outer * sorting->lines.inner};
    sorter.run = group == 1 ? 0 : RUN_BYTES / (sizeof(uint64_t) * sorter.record_words);
    sorter.tile = group == 1 ? SERIAL_TILE / sorter.record_words : group * sorter.run;
    snprintf(sorter.options, sizeof sorter.options, "-DWIDE=%d -DTILE=%u", is_wide,
             (unsigned)sorter.tile);
    return sorter;
}

static Step make_records(const Sorter *sorter, uint64_t length, Buffer **records)
{
    return passes_temporary(sorter->passes, DTYPE_U64,
                            sorter->lines * length * sorter->record_words, records);
}

static Step launch_tasks(const Sorter *sorter, const char *name, uint64_t tasks, uint64_t length,
                         const Argument *arguments)
{
    Pass pass = {sort_cl, name, sorter->options, .tasks = tasks,
                 .work = TILE_PASSES * sorter->lines * length};
    return passes_launch(sorter->passes, &pass, arguments);
}

/* Shortens the lines for as long as that is quicker than sorting them. Each round writes less than
 * the one before, so it fits in an earlier round's buffer. */
static Step select_least(const Sorter *sorter, Buffer *candidates[2], uint64_t wanted,
                         Source *source)
{
    if (wanted > sorter->tile / 4)
        return STEP_DONE;
    Passes *passes = sorter->passes;
    uint32_t keep = (uint32_t)wanted;
    uint64_t units = work_device_info(passes->call->work)->compute_units;
    uint64_t short_enough = sorter->run ? sorter->tile : 4 * wanted;
    for (size_t turn = 0; source->shape[1] > short_enough; turn ^= 1) {
        uint64_t length = source->shape[1];
        /* A line is cut only if there are too few to fill the device, or to slice the command. */
        uint64_t chunks = max_u64(CHUNKS_PER_UNIT * units, sorter->lines * length >> 20);
        uint64_t chunk = max_u64(divide_up(length, divide_up(chunks, sorter->lines)),
                                 CHUNK_TILES_MIN * sorter->tile);
        uint64_t pieces = divide_up(length, chunk);
        TRY(make_records(sorter, pieces * keep, &candidates[turn]));
        Argument arguments[] = {passes_write(passes, candidates[turn]),
                                SOURCE_ARGUMENTS(passes, *source), ARGUMENT_OF(chunk),
                                ARGUMENT_OF(keep)};
        TRY(launch_tasks(sorter, "select_least", sorter->lines * pieces, length, arguments));
        *source = (Source){candidates[turn], .shape = {sorter->lines, pieces * keep, 1}};
    }
    return STEP_DONE;
}

/* If `indices` is given, the last merge writes that instead of the sorted records. */
static Step sort_source(const Sorter *sorter, Buffer *runs[2], Source source, Buffer *indices,
                        Buffer **sorted)
{
    Passes *passes = sorter->passes;
    uint64_t length = source.shape[1], tasks = sorter->lines * divide_up(length, sorter->tile);
    uint32_t shift = log2_up(min_u64(max_u64(length, sorter->run), sorter->tile));
    uint64_t tiles = sorter->run ? divide_up(tasks, sorter->tile >> shift) : tasks;
    TRY(make_records(sorter, length, &runs[0]));
    Argument first[] = {passes_write(passes, runs[0]), SOURCE_ARGUMENTS(passes, source),
                        ARGUMENT_OF(tiles), ARGUMENT_OF(shift)};
    TRY(launch_tasks(sorter, "sort_tiles", tiles, length, first));

    size_t turn = 0;
    for (uint64_t width = sorter->tile; width < length; width *= 2, turn ^= 1) {
        bool unpacks = indices && 2 * width >= length;
        if (!unpacks)
            TRY(make_records(sorter, length, &runs[1]));
        Argument next[] = {passes_write(passes, unpacks ? NULL : runs[turn ^ 1]),
                           passes_write(passes, unpacks ? indices : NULL),
                           passes_read(passes, runs[turn]),
                           ARGUMENT_OF(tasks),
                           ARGUMENT_OF(length),
                           ARGUMENT_OF(width)};
        TRY(launch_tasks(sorter, "merge_runs", tasks, length, next));
    }
    *sorted = runs[turn];
    return STEP_DONE;
}

Step records_sort(Passes *passes, Records *records, const Sorting *sorting)
{
    Sorter sorter = sorter_of(passes, sorting);
    uint64_t keep = sorting->keep;
    if (keep == 0 || sorter.lines == 0)
        return STEP_DONE;
    Format format = format_of(sorting->in->layout.dtype);
    Source original = {
        sorting->in, {sorter.lines, sorting->lines.length, sorting->lines.inner}, .format = format};
    if (sorting->order != ORDER_ASCENDING)
        original.flip[sorting->order == ORDER_REVERSED] = UINT64_MAX >> (64 - 8 * format.size);
    /* The scheduler cuts the command by its bytes, which would understate the tiles' work. */
    passes->command.access.products = TILE_PASSES * sorting->in->layout.bytes;

    Source source = original;
    TRY(select_least(&sorter, records->candidates, keep, &source));
    uint32_t merges = log2_up(divide_up(source.shape[1], sorter.tile));
    if (source.buffer == original.buffer && radix_is_quicker(passes->call, sorting, merges))
        return radix_sort(passes, records, sorting, original.flip);
    uint64_t pitch = source.shape[1];
    Buffer *sorted = source.buffer;
    /* A plain argsort spares a GPU the launch that unpacks. */
    if (sorter.run && merges && !sorting->values && sorting->lines.inner == 1 && keep == pitch)
        return sort_source(&sorter, records->runs, source, sorting->indices, &sorted);
    /* What is selected from a single chunk is in order already. */
    if (source.buffer == original.buffer || pitch > keep)
        TRY(sort_source(&sorter, records->runs, source, NULL, &sorted));

    Argument arguments[] = {passes_write(passes, sorting->values),
                            passes_write(passes, sorting->indices),
                            passes_read(passes, sorted),
                            SOURCE_ARGUMENTS(passes, original),
                            ARGUMENT_OF(pitch),
                            ARGUMENT_OF(keep)};
    return passes_launch(passes,
                         &(Pass){sort_cl, "unpack", sorter.options, .items = sorter.lines * keep},
                         arguments);
}

Step records_sort_aside(Passes *passes, Records *records, Sorting sorting, Buffer **values,
                        Buffer **order)
{
    const Layout *layout = &sorting.in->layout;
    TRY(passes_temporary(passes, layout->dtype, layout->count, values));
    if (order)
        TRY(passes_temporary(passes, DTYPE_I64, layout->count, order));
    sorting.keep = sorting.lines.length;
    sorting.values = *values;
    sorting.indices = order ? *order : NULL;
    return records_sort(passes, records, &sorting);
}
