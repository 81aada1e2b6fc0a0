#include "daemon/core/commands/launch.h"

#include <inttypes.h>
#include <stdlib.h>

#include "daemon/common/scratch.h"

/* Drivers may load a vector argument with aligned instructions. */
#define VALUE_ALIGNMENT 128

static bool set_argument(Kernel *kernel, uint32_t index, const Argument *argument, Error *error)
{
    static DeviceMemory *const no_memory = NULL;
    const void *value = argument->value, *identity = value;
    uint64_t size = argument->size, identity_size = size;
    if (argument->kind == ARGUMENT_BUFFER) {
        const Binding *binding = argument->binding;
        value = binding ? &binding->memory : &no_memory;
        size = sizeof(DeviceMemory *);
        identity = binding && binding->serial ? &binding->serial : NULL;
        identity_size = sizeof binding->serial;
    } else if (argument->kind == ARGUMENT_LOCAL) {
        identity = &argument->size;
        identity_size = sizeof argument->size;
    }

    ArgumentMemo *memo = &kernel->memos[index];
    bool is_memorable = identity && identity_size <= sizeof memo->bytes;
    if (is_memorable && memo->size == identity_size &&
        memcmp(memo->bytes, identity, identity_size) == 0)
        return true;
    memo->size = 0;
    if (!device_kernel_set(kernel->handle, index, value, size, error))
        return error_wrap(error, "args[%" PRIu32 "] (%s): ", index, kernel->parameters[index].name);
    if (is_memorable) {
        memo->size = (uint32_t)identity_size;
        memcpy(memo->bytes, identity, identity_size);
    }
    return true;
}

/* The sum of the bit lengths of the scalar arguments. It changes when a loop count among them grows
 * by much, which may turn a quick kernel slow. Yet it takes few values, so a kernel whose arguments
 * differ with every launch still comes to be known as quick. */
static uint64_t magnitude_of(const Kernel *kernel, const Argument *arguments)
{
    uint64_t bits = 0;
    for (uint32_t i = 0; i < kernel->parameter_count; i++) {
        uint64_t value = 0;
        if (arguments[i].kind == ARGUMENT_VALUE && arguments[i].size <= sizeof value)
            memcpy(&value, arguments[i].value, arguments[i].size);
        bits += value ? 64 - (uint64_t)__builtin_clzll(value) : 0;
    }
    return bits;
}

static uint64_t fingerprint_of(const Kernel *kernel, const Argument *arguments, const Grid *grid)
{
    uint64_t hash = kernel->hash + magnitude_of(kernel, arguments);
    for (uint64_t i = 0; i < grid->dimensions; i++) {
        hash = (hash ^ grid->global[i]) * UINT64_C(0x9e3779b97f4a7c15);
        hash = (hash ^ hash >> 29 ^ (2 * grid->local[i] + (grid->offset[i] != 0))) *
               UINT64_C(0xd6e8feb86659fd93);
    }
    return (hash ^ hash >> 32) | UINT64_C(1) << 63;
}

static void journal_launch(const Launch *launch, Queue *queue)
{
    const Kernel *kernel = launch->kernel;
    size_t count = kernel->parameter_count,
           size = sizeof(JournalLaunch) + count * sizeof(JournalArgument);
    for (size_t i = 0; i < count; i++) {
        if (kernel->parameters[i].kind == TYPE_IMAGE || kernel->parameters[i].kind == TYPE_SAMPLER)
            return;
        size += launch->arguments[i].kind == ARGUMENT_VALUE ? launch->arguments[i].size : 0;
    }
    JournalLaunch *kept = queue_journal(queue, ENTRY_LAUNCH, size);
    if (!kept)
        return;
    kept->kernel = kernel;
    kept->grid = *launch->grid;
    char *values = (char *)(kept->arguments + count);
    for (size_t i = 0; i < count; i++) {
        const Argument *argument = &launch->arguments[i];
        const Binding *binding = argument->binding;
        kept->arguments[i] =
            binding ? (JournalArgument){binding->place, binding->bytes, ARGUMENT_BUFFER,
                                        binding->mode != ACCESS_READ}
                    : (JournalArgument){.size = argument->size, .kind = argument->kind};
        if (argument->kind == ARGUMENT_VALUE)
            values = mempcpy(values, argument->value, argument->size);
    }
}

bool launch_enqueue(const Launch *launch, Queue *queue, Error *error)
{
    Kernel *kernel = launch->kernel;
    const DeviceInfo *info = queue->queues->runtime->info;
    for (uint32_t i = 0; i < kernel->parameter_count; i++)
        if (!set_argument(kernel, i, &launch->arguments[i], error))
            return false;

    uint64_t fingerprint = fingerprint_of(kernel, launch->arguments, launch->grid);
    const LaunchRecord *record = launch_history_find(&queue->queues->history, fingerprint);
    bool stands_alone = !record || !record->is_quick;
    /* Such a driver aborts if it has nowhere to write. */
    if (stands_alone && device_has_quirk(info, QUIRK_COMPILES_AT_LAUNCH) && !scratch_tend(error))
        return false;
    if (stands_alone && queue->open->workload.kernels)
        queue_checkpoint(queue);
    bool is_metered = queue->is_metered && queue_should_meter(queue);
    /* If a neighbour's kernel never ends, only this fence can prove that the launch never began. */
    bool may_be_stuck = queue_has_company(queue) && device_reports_starts(info);
    bool is_plain = !stands_alone && !kernel->program->prints;
    bool saves_marker = launch->wants_fence && !(is_plain && queue_will_end_in_flag(queue));
    bool has_own_fence =
        launch->timed ||
        ((stands_alone || is_metered || may_be_stuck || saves_marker) && !queue_is_crowded(queue));
    Fence *fence = NULL;
    if (!device_kernel_launch(kernel->handle, queue->stream, launch->grid,
                              has_own_fence ? &fence : NULL, error))
        return false;
    if (launch->timed) {
        /* The copy of a strided argument may have started the event already. */
        fence_unref(launch->timed->start);
        launch->timed->start = fence_ref(fence);
        launch->timed->start_is_launch = true;
    }

    queue->next_cost = (Cost){0};
    queue_count(queue, stands_alone && !has_own_fence ? queue_mark(queue) : fence);
    journal_launch(launch, queue);
    Cost cost = {record ? record->duration_ns : UNKNOWN_DURATION_NS,
                 cost_width_of_grid(info, launch->grid)};
    workload_add_launch(&queue->open->workload, kernel->name.chars, fingerprint, stands_alone,
                        cost);
    queue->open->workload.has_launch_fence = has_own_fence;
    queue->open->workload.plain_launches += is_plain;
    return true;
}

/* One allocation: this, the arguments, a binding for each, and then the values. */
typedef struct {
    Launch launch; /* without a kernel, this stands for a copy */
    Grid grid;
    struct {
        DeviceAddress to, from;
        uint64_t size;
    } copy;
    Argument arguments[];
} RecordedLaunch;

static RecordedLaunch **launches_of(const Recording *recording)
{
    return (RecordedLaunch **)(void *)recording->launches.bytes;
}

static size_t launch_count(const Recording *recording)
{
    return recording->launches.length / sizeof(RecordedLaunch *);
}

static void recording_destroy(Object *object)
{
    Recording *recording = (Recording *)object;
    for (size_t i = 0; i < launch_count(recording); i++)
        free(launches_of(recording)[i]);
    writer_deinit(&recording->launches);
    free(recording);
}

Recording *recording_new(void)
{
    static const ObjectType type = {.name = "recording", .destroy = recording_destroy};
    Recording *recording = calloc(1, sizeof *recording);
    if (recording)
        object_init(&recording->object, &type);
    return recording;
}

static size_t value_bytes(const Argument *argument)
{
    return argument->kind == ARGUMENT_VALUE ? round_up(argument->size, VALUE_ALIGNMENT) : 0;
}

/* Takes over the allocation, which may be NULL. */
static bool append(Recording *recording, RecordedLaunch *recorded)
{
    if (recorded)
        writer_raw(&recording->launches, &recorded, sizeof(RecordedLaunch *));
    if (recorded && !recording->launches.failed)
        return true;
    free(recorded);
    return false;
}

bool recording_add(Recording *recording, const Launch *launch)
{
    size_t count = launch->kernel->parameter_count;
    size_t values_at = round_up(
        sizeof(RecordedLaunch) + count * (sizeof(Argument) + sizeof(Binding)), VALUE_ALIGNMENT);
    size_t size = values_at;
    for (size_t i = 0; i < count; i++)
        size += value_bytes(&launch->arguments[i]);
    RecordedLaunch *copy = aligned_alloc(VALUE_ALIGNMENT, size);
    if (!append(recording, copy))
        return false;

    copy->grid = *launch->grid;
    copy->launch = (Launch){launch->kernel, copy->arguments, &copy->grid, true, NULL};
    Binding *bindings = (Binding *)(void *)(copy->arguments + count);
    char *values = (char *)copy + values_at;
    for (size_t i = 0; i < count; i++) {
        Argument *argument = &copy->arguments[i];
        *argument = launch->arguments[i];
        if (argument->binding) {
            bindings[i] = *argument->binding;
            bindings[i].buffer = bindings[i].stand_in = NULL; /* they may go before the launch */
            argument->binding = &bindings[i];
        } else if (argument->kind == ARGUMENT_VALUE) {
            argument->value = memcpy(values, argument->value, argument->size);
            values += value_bytes(argument);
        }
    }
    return true;
}

bool recording_add_copy(Recording *recording, DeviceAddress to, DeviceAddress from, uint64_t size)
{
    RecordedLaunch *recorded = malloc(sizeof *recorded);
    if (recorded)
        *recorded = (RecordedLaunch){.copy = {to, from, size}};
    return append(recording, recorded);
}

typedef struct {
    Slicer slicer;
    Recording *recording;
} Player;

static Step play_launch(Slicer *slicer, uint64_t index)
{
    const RecordedLaunch *recorded = launches_of(((Player *)slicer)->recording)[index];
    Queue *queue = slicer->queue;
    Error *error = &slicer->task.error;
    if (recorded->launch.kernel)
        return launch_enqueue(&recorded->launch, queue, error) ? STEP_DONE : STEP_FAILED;
    uint64_t size = recorded->copy.size;
    REQUIRE(stream_copy(queue->stream, recorded->copy.to, recorded->copy.from, size, error));
    queue->next_cost = cost_of_bytes(queue->queues->runtime->info, TRAFFIC_DEVICE, 2 * size);
    queue_count(queue, NULL);
    queue_journal_move(
        queue, &(JournalMove){.to = recorded->copy.to, .from = recorded->copy.from, .size = size},
        NULL);
    return STEP_DONE;
}

static void player_deinit(Slicer *slicer)
{
    object_unref(((Player *)slicer)->recording);
}

Step recording_play(Recording *recording, const Access *access)
{
    Work *work = access->work;
    /* Any slice may need a compile, and after the first it is too late to refuse. */
    if (device_has_quirk(work_device_info(work), QUIRK_COMPILES_AT_LAUNCH))
        REQUIRE(scratch_tend(&work->task.error));
    Player *player = malloc(sizeof *player);
    if (!player)
        return task_out_of_memory(&work->task);
    uint32_t width = cost_width_of_grid(work_device_info(work), &launches_of(recording)[0]->grid);
    player->slicer = (Slicer){.enqueue = play_launch,
                              .deinit = player_deinit,
                              .count = launch_count(recording),
                              .width = width};
    player->recording = object_ref(recording);
    return slicer_start(&player->slicer, access);
}
