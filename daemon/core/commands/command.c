#include "daemon/core/commands/command.h"

#include <inttypes.h>
#include <stdlib.h>

#include "daemon/core/commands/overlay.h"
#include "daemon/core/commands/transfer.h"
#include "daemon/opencl/memory.h"

/* A sub-buffer. Its block outlives it, so releasing it frees no memory and does not block.
 */
typedef struct {
    Object object;
    DeviceMemory *memory;
} Slice;

static void slice_destroy(Object *object)
{
    device_memory_free(((Slice *)object)->memory);
    free(object);
}

static const ObjectType slice_type = {.name = "slice", .destroy = slice_destroy};

void command_init(Command *command, Work *work)
{
    command->work = work;
    command->binding_count = 0;
    command->has_launched = command->is_indivisible = false;
    command->recording = NULL;
    access_init(&command->access, work);
    command->access.traffic = TRAFFIC_KERNEL;
}

static const Binding *use(Command *command, Buffer *buffer, AccessMode mode,
                          const ImageFormat *overlay, bool is_storage)
{
    for (Binding *binding = command->bindings; binding < command->bindings + command->binding_count;
         binding++) {
        const Buffer *bound = binding->buffer;
        if (bound->storage == buffer->storage && bound->layout.offset == buffer->layout.offset &&
            bound->layout.bytes == buffer->layout.bytes && binding->overlay == overlay &&
            binding->is_storage == is_storage) {
            binding->mode |= mode;
            return binding;
        }
    }
    command->bindings[command->binding_count] =
        (Binding){.buffer = buffer, .mode = mode, .is_storage = is_storage, .overlay = overlay};
    return &command->bindings[command->binding_count++];
}

const Binding *command_use(Command *command, Buffer *buffer, AccessMode mode)
{
    return use(command, buffer, mode, NULL, false);
}

const Binding *command_use_storage(Command *command, Buffer *buffer, AccessMode mode)
{
    return use(command, buffer, mode, NULL, true);
}

const Binding *command_use_image(Command *command, const Image *image, AccessMode mode)
{
    return use(command, image->memory, mode, image_is_over_buffer(image) ? &image->format : NULL,
               false);
}

typedef struct {
    const Buffer *view;
    Buffer *copy;
} StandIn;

/* Finds the copy that an earlier run of this message made for the view, or makes it. */
static Step obtain_stand_in(Work *work, const Buffer *view, Buffer **copy)
{
    const StandIn *made = (const void *)work->stand_ins.bytes;
    for (size_t i = 0; i < work->stand_ins.length / sizeof *made; i++)
        if (made[i].view == view)
            *copy = made[i].copy;
    if (*copy)
        return STEP_DONE;
    TRY(work_make_buffer(work, view->layout.dtype, &view->layout.shape, copy));
    writer_raw(&work->stand_ins, &(StandIn){view, *copy}, sizeof(StandIn));
    return work->stand_ins.failed ? task_out_of_memory(&work->task) : STEP_DONE;
}

static bool needs_stand_in(const Work *work, const Binding *binding)
{
    const Layout *layout = &binding->buffer->layout;
    if (binding->overlay)
        return !overlay_can_start_at(work, layout->offset);
    return !binding->is_storage && layout->offset && layout->bytes &&
           layout->offset % work_device_info(work)->slice_alignment;
}

static Step refuse_overlap(Work *work, const Binding *binding)
{
    uint64_t offset = binding->buffer->layout.offset;
    if (binding->overlay)
        return work_fail(work, ERROR_UNSUPPORTED,
                         "two arguments overlap, one is written, and one is an image over a view "
                         "that starts at byte %" PRIu64 "; make the image over the whole buffer",
                         offset);
    return work_fail(work, ERROR_UNSUPPORTED,
                     "two arguments overlap, one is written, and one is a view that "
                     "starts at byte %" PRIu64 ", which is no multiple of %" PRIu32
                     "; pass the whole buffer and an offset instead",
                     offset, work_device_info(work)->slice_alignment);
}

static Step add_stand_in(Command *command, Binding *binding)
{
    Work *work = command->work;
    const Layout *layout = &binding->buffer->layout;
    for (size_t i = 0; i < command->binding_count; i++) {
        const Binding *other = &command->bindings[i];
        if (other != binding && buffers_overlap(other->buffer, binding->buffer) &&
            ((other->mode | binding->mode) & ACCESS_REPLACE))
            return refuse_overlap(work, binding);
    }
    TRY(obtain_stand_in(work, binding->buffer, &binding->stand_in));
    access_add(&command->access, binding->stand_in->storage, ACCESS_REPLACE, layout->bytes);
    return STEP_DONE;
}

static Step bind_slice(Work *work, Binding *binding)
{
    const Buffer *buffer = binding->buffer;
    Slice *slice = calloc(1, sizeof *slice);
    if (!slice)
        return task_out_of_memory(&work->task);
    object_init(&slice->object, &slice_type);
    binding->memory = slice->memory =
        device_memory_slice(buffer->storage->block->memory, buffer->layout.offset,
                            buffer->layout.bytes, &work->task.error);
    Step step = slice->memory ? queue_hold(work->queue, &work->task, slice) : STEP_FAILED;
    object_unref(slice);
    return step;
}

static Step bind_memory(Work *work, Binding *binding)
{
    const Buffer *buffer = binding->stand_in ? binding->stand_in : binding->buffer;
    if (buffer->layout.bytes == 0)
        return STEP_DONE;
    /* These tell the journal what the kernel is given, so that an heir can give it the same. */
    binding->place = buffer_address(buffer, 0);
    binding->bytes = buffer->layout.bytes;
    if (binding->is_storage) {
        binding->place.offset = 0;
        binding->bytes = buffer->storage->size;
    }
    if (binding->overlay) {
        TRY(overlay_obtain(work, buffer, binding->overlay, &binding->memory));
    } else if (binding->is_storage || buffer_is_whole(buffer)) {
        binding->memory = buffer->storage->block->memory;
        binding->serial = buffer->storage->block->serial;
    } else {
        return bind_slice(work, binding);
    }
    if (binding->stand_in && (binding->mode & ACCESS_READ))
        return transfer_enqueue_copy(work, buffer_address(buffer, 0),
                                     buffer_address(binding->buffer, 0), buffer->layout.bytes);
    return STEP_DONE;
}

/* A stand-in may be the reason that the buffers do not fit. */
static Step explain_stand_ins(const Command *command, Step step)
{
    Error *error = &command->work->task.error;
    if (step != STEP_FAILED || error->code != ERROR_OUT_OF_MEMORY)
        return step;
    for (size_t i = 0; i < command->binding_count; i++) {
        if (command->bindings[i].stand_in) {
            text_append(error->message, sizeof error->message,
                        "; a view needs a temporary copy unless it starts at a multiple of %" PRIu32
                        " bytes",
                        work_device_info(command->work)->slice_alignment);
            break;
        }
    }
    return step;
}

Step command_begin(Command *command)
{
    Work *work = command->work;
    for (size_t i = 0; i < command->binding_count; i++) {
        Binding *binding = &command->bindings[i];
        const Layout *layout = &binding->buffer->layout;
        if (binding->buffer->is_strided && !binding->is_storage)
            return work_fail(work, ERROR_UNSUPPORTED, "this takes no view with strides; copy it");
        access_add(&command->access, binding->buffer->storage, binding->mode, layout->bytes);
        if (binding->buffer->destination)
            access_add(&command->access, binding->buffer->destination->storage, ACCESS_REPLACE,
                       layout->bytes);
        if (needs_stand_in(work, binding))
            TRY(add_stand_in(command, binding));
    }
    TRY(explain_stand_ins(command, access_begin(&command->access)));
    command->slice_count = command->is_indivisible ? 1 : access_slice_count(&command->access);
    for (size_t i = 0; i < command->binding_count; i++)
        TRY(bind_memory(work, &command->bindings[i]));
    return STEP_DONE;
}

static Step enqueue(Command *command, Kernel *kernel, const Argument *arguments, const Grid *grid)
{
    Work *work = command->work;
    Launch launch = {kernel, arguments, grid, work->answer_is_near,
                     command->access.times_launch ? work->event : NULL};
    TRY(queue_hold(work->queue, &work->task, kernel->program));
    if (command->slice_count == 1) {
        REQUIRE(launch_enqueue(&launch, work->queue, &work->task.error));
        command->has_launched = true;
        return STEP_DONE;
    }
    if (!command->recording)
        TRY(work_keep(work, command->recording = recording_new()));
    return recording_add(command->recording, &launch) ? STEP_DONE : task_out_of_memory(&work->task);
}

/* Once a part of a command is on the device, a failure can no longer leave everything as it was. */
static Step escalate(const Command *command, Step step)
{
    if (step == STEP_FAILED && command->has_launched)
        command->work->task.error.code = ERROR_DEVICE_ERROR;
    return step;
}

Step command_launch(Command *command, Kernel *kernel, const Argument *arguments, const Grid *grid)
{
    return escalate(command, enqueue(command, kernel, arguments, grid));
}

static Step record_copy(Command *command, const Buffer *to, const Buffer *from)
{
    uint64_t size = to->layout.bytes;
    uint64_t slices = cost_slice_count(work_device_info(command->work), TRAFFIC_DEVICE, 2 * size);
    uint64_t piece = round_up(size / slices + 1, SLICE_ALIGNMENT);
    for (uint64_t at = 0; at < size; at += piece)
        if (!recording_add_copy(command->recording, buffer_address(to, at),
                                buffer_address(from, at), min_u64(size - at, piece)))
            return task_out_of_memory(&command->work->task);
    return STEP_DONE;
}

static Step copy_back(Command *command, const Binding *binding)
{
    const Buffer *from = binding->stand_in ? binding->stand_in : binding->buffer;
    const Buffer *to = binding->stand_in ? binding->buffer : binding->buffer->destination;
    if (!to || !(binding->mode & ACCESS_REPLACE))
        return STEP_DONE;
    if (command->recording)
        return record_copy(command, to, from);
    return transfer_enqueue_copy(command->work, buffer_address(to, 0), buffer_address(from, 0),
                                 to->layout.bytes);
}

Step command_end(Command *command)
{
    for (size_t i = 0; i < command->binding_count; i++)
        TRY(escalate(command, copy_back(command, &command->bindings[i])));
    if (command->recording)
        TRY(recording_play(command->recording, &command->access));
    access_commit(&command->access);
    return STEP_DONE;
}
