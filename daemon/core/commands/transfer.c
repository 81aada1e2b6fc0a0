#include "daemon/core/commands/transfer.h"

#include <stdlib.h>

#include "daemon/core/commands/access.h"
#include "daemon/core/commands/slicing.h"

/* Past this, looking through a download for its end would cost what the flag saves. */
#define FLAGGED_READ_BYTES_MAX KIB(8)

/* A run of bytes to write, read, copy or fill, whole or in slices. */
typedef struct {
    Slicer slicer;
    DeviceAddress to, from; /* without `memory`, that side is the host or the pattern */
    char *host;
    bool ends_in_flag; /* of a read */
    char pattern[FILL_PATTERN_MAX];
    size_t pattern_size;
    uint64_t size, slice_bytes;
    Cost slice_cost;
} Move;

static bool enqueue_part(const Move *move, Queue *queue, uint64_t at, uint64_t size,
                         bool wants_fence, Error *error)
{
    DeviceAddress to = {move->to.memory, move->to.offset + at};
    DeviceAddress from = {move->from.memory, move->from.offset + at};
    Fence *fence = NULL;
    bool is_enqueued;
    if (move->pattern_size)
        is_enqueued = stream_fill(queue->queues->runtime->device, queue->stream, to, size,
                                  move->pattern, move->pattern_size, error);
    else if (!move->host)
        is_enqueued = stream_copy(queue->stream, to, from, size, error);
    else if (to.memory)
        is_enqueued = stream_write(queue->stream, to, move->host + at, size, error);
    else if (move->ends_in_flag)
        is_enqueued =
            stream_read_with_flag(queue->stream, move->host + at, from, size, &fence, error);
    else
        is_enqueued = stream_read(queue->stream, move->host + at, from, size,
                                  wants_fence ? &fence : NULL, error);
    if (!is_enqueued)
        return false;
    queue_count(queue, fence);
    queue_journal_move(queue,
                       &(JournalMove){.to = to,
                                      .from = from,
                                      .host = move->host ? move->host + at : NULL,
                                      .size = size,
                                      .pattern_size = move->pattern_size},
                       move->pattern);
    if (move->host)
        queue_count_moved(queue, to.memory, size);
    return true;
}

static Step enqueue_slice(Slicer *slicer, uint64_t index)
{
    const Move *move = (const Move *)slicer;
    uint64_t at = index * move->slice_bytes, size = min_u64(move->size - at, move->slice_bytes);
    slicer->queue->next_cost = move->slice_cost;
    REQUIRE(enqueue_part(move, slicer->queue, at, size, true, &slicer->task.error));
    return STEP_DONE;
}

/* A CPU device copies on one core. While it has another left, a long copy is in nobody's way. Its
 * slices would be: the driver's threads take them up in turn, and a neighbour's kernel then waits
 * behind one. */
static bool leaves_a_core(const Work *work)
{
    const DeviceInfo *info = work_device_info(work);
    if (info->type != DEVICE_CPU || !info->unified_memory)
        return false;
    uint32_t copying = 1;
    LIST_EACH (Queue, other, &work->queue->queues->busy, link)
        copying += other != work->queue && other->long_copy > other->finished;
    return copying < info->compute_units;
}

/* Ends an access that has begun. */
static Step perform(Access *access, const Move *move)
{
    Work *work = access->work;
    uint64_t slices = access_slice_count(access);
    if (slices > 1 && leaves_a_core(work)) {
        slices = 1;
        work->queue->long_copy = work->queue->newest;
    }
    Move *sliced = slices > 1 ? malloc(sizeof *sliced) : NULL;
    if (sliced) {
        *sliced = *move;
        sliced->slice_bytes = round_up(move->size / slices + 1, SLICE_ALIGNMENT);
        sliced->slice_cost =
            cost_of_bytes(work_device_info(work), access->traffic, access->bytes / slices);
        sliced->slicer = (Slicer){.enqueue = enqueue_slice,
                                  .count = (move->size - 1) / sliced->slice_bytes + 1,
                                  .width = sliced->slice_cost.width};
        TRY(slicer_start(&sliced->slicer, access));
    } else {
        REQUIRE(enqueue_part(move, work->queue, 0, move->size, work->answer_is_near,
                             &work->task.error));
    }
    access_commit(access);
    return STEP_DONE;
}

static Step begin_single(Access *access, Work *work, Buffer *buffer, AccessMode mode, uint64_t size,
                         Traffic traffic)
{
    access_init(access, work);
    access->traffic = traffic;
    access_add(access, buffer->storage, mode, size);
    return access_begin(access);
}

/* Nothing to move, but a read-only buffer refuses even that. */
static Step write_nothing(Work *work, const Buffer *buffer)
{
    return access_check(work, buffer->storage, true);
}

Step transfer_enqueue_write(Work *work, DeviceAddress to, HostAddress from, uint64_t size)
{
    Queue *queue = work->queue;
    TRY(queue_hold(queue, &work->task, from.memory));
    REQUIRE(enqueue_part(&(Move){.to = to, .host = from.bytes}, queue, 0, size, false,
                         &work->task.error));
    work_count_upload(work, from.memory, size);
    return STEP_DONE;
}

Step transfer_enqueue_read(Work *work, HostAddress to, DeviceAddress from, uint64_t size)
{
    TRY(queue_hold(work->queue, &work->task, to.memory));
    REQUIRE(enqueue_part(&(Move){.from = from, .host = to.bytes}, work->queue, 0, size, false,
                         &work->task.error));
    return STEP_DONE;
}

Step transfer_enqueue_clear(Work *work, DeviceAddress to, uint64_t size)
{
    REQUIRE(enqueue_part(&(Move){.to = to, .pattern_size = 1}, work->queue, 0, size, false,
                         &work->task.error));
    return STEP_DONE;
}

Step transfer_write(Work *work, Buffer *to, uint64_t offset, HostAddress from, uint64_t size)
{
    Access access;
    if (size == 0)
        return write_nothing(work, to);
    TRY(host_memory_pin(from.memory, &work->task));
    TRY(begin_single(&access, work, to, ACCESS_REPLACE, size, TRAFFIC_HOST));
    TRY(queue_hold(work->queue, &work->task, from.memory));
    TRY(perform(&access,
                &(Move){.to = buffer_address(to, offset), .host = from.bytes, .size = size}));
    work_count_upload(work, from.memory, size);
    return STEP_DONE;
}

/* With the device and the host both full, a client must still be able to save its data. */
static Step read_where_it_lies(Work *work, HostAddress to, const Buffer *from, uint64_t offset,
                               uint64_t size)
{
    Task *task = &work->task;
    Storage *storage = from->storage;
    TRY(queue_ready(work->queue, task));
    TRY(storage_follow(storage, work->queue, task, false));
    TRY(queue_drain(work->queue, task));
    if (storage->is_zero)
        memset(to.bytes, 0, size);
    else
        memcpy(to.bytes, storage->host->bytes + from->layout.offset + offset, size);
    return STEP_DONE;
}

Step transfer_read(Work *work, HostAddress to, Buffer *from, uint64_t offset, uint64_t size)
{
    Task *task = &work->task;
    Queue *queue = work->queue;
    Access access;
    if (size == 0)
        return STEP_DONE;
    TRY(host_memory_pin(to.memory, task));
    Step step = begin_single(&access, work, from, ACCESS_READ, size, TRAFFIC_HOST);
    if (step == STEP_FAILED && task->error.code == ERROR_OUT_OF_MEMORY && !from->storage->block)
        return read_where_it_lies(work, to, from, offset, size);
    TRY(step);
    TRY(queue_hold(queue, task, to.memory));
    /* A piece of the arena is this read's alone, unlike a client's shared memory. */
    bool ends_in_flag = work->answer_is_near && size <= FLAGGED_READ_BYTES_MAX &&
                        to.memory == work->downloads.chunk && queue_can_end_in_flag(queue);
    return perform(&access, &(Move){.from = buffer_address(from, offset),
                                    .host = to.bytes,
                                    .ends_in_flag = ends_in_flag,
                                    .size = size});
}

Step transfer_fill(Work *work, Buffer *to, uint64_t offset, Text pattern, uint64_t size)
{
    Access access;
    if (size == 0)
        return write_nothing(work, to);
    TRY(begin_single(&access, work, to, ACCESS_REPLACE, size, TRAFFIC_DEVICE));
    Move move = {.to = buffer_address(to, offset), .pattern_size = pattern.length, .size = size};
    memcpy(move.pattern, pattern.chars, pattern.length);
    return perform(&access, &move);
}

Step transfer_enqueue_copy(Work *work, DeviceAddress to, DeviceAddress from, uint64_t size)
{
    REQUIRE(enqueue_part(&(Move){.to = to, .from = from}, work->queue, 0, size, false,
                         &work->task.error));
    return STEP_DONE;
}

/* OpenCL refuses overlapping ranges, so they go through a temporary, a piece at a time and starting
 * from the end at which nothing unread is overwritten. */
static Step copy_through(Work *work, DeviceAddress to, DeviceAddress from, uint64_t size,
                         const Buffer *temporary)
{
    DeviceAddress middle = buffer_address(temporary, 0);
    for (uint64_t done = 0, piece; done < size; done += piece) {
        piece = min_u64(size - done, temporary->layout.bytes);
        uint64_t at = to.offset > from.offset ? size - done - piece : done;
        TRY(transfer_enqueue_copy(work, middle, (DeviceAddress){from.memory, from.offset + at},
                                  piece));
        TRY(transfer_enqueue_copy(work, (DeviceAddress){to.memory, to.offset + at}, middle, piece));
    }
    return STEP_DONE;
}

Step transfer_copy(Work *work, Buffer *to, uint64_t to_offset, Buffer *from, uint64_t from_offset,
                   uint64_t size, CopyProgress *progress)
{
    enum {
        OVERLAP_PIECES = 16
    };
    if (size == 0)
        return write_nothing(work, to);

    Access access;
    access_init(&access, work);
    access_add(&access, from->storage, ACCESS_READ, size);
    access_add(&access, to->storage, ACCESS_REPLACE, size);
    if (to->storage == from->storage && ranges_overlap(to->layout.offset + to_offset, size,
                                                       from->layout.offset + from_offset, size)) {
        Shape piece = shape_flat(min_u64(size, max_u64(size / OVERLAP_PIECES + 1, KIB(64))));
        TRY(work_make_buffer(work, DTYPE_U8, &piece, &progress->temporary));
        access_add(&access, progress->temporary->storage, ACCESS_REPLACE,
                   progress->temporary->layout.bytes);
    }
    TRY(access_begin(&access));

    DeviceAddress target = buffer_address(to, to_offset),
                  source = buffer_address(from, from_offset);
    if (!progress->temporary)
        return perform(&access, &(Move){.to = target, .from = source, .size = size});
    TRY(copy_through(work, target, source, size, progress->temporary));
    access_commit(&access);
    return STEP_DONE;
}

Step transfer_move_box(Work *work, Buffer *buffer, uint64_t offset, const Box *box,
                       HostAddress host, bool to_device)
{
    Task *task = &work->task;
    Access access;
    TRY(host_memory_pin(host.memory, task));
    TRY(begin_single(&access, work, buffer, to_device ? ACCESS_REPLACE : ACCESS_READ,
                     box_bytes(box), TRAFFIC_HOST));
    TRY(queue_hold(work->queue, task, host.memory));
    REQUIRE(stream_move_box(work->queue->stream, buffer_address(buffer, offset), box, host.bytes,
                            to_device, &task->error));
    queue_count(work->queue, NULL);
    queue_count_moved(work->queue, to_device, box_bytes(box));
    if (to_device)
        work_count_upload(work, host.memory, box_bytes(box));
    access_commit(&access);
    return STEP_DONE;
}

static Step enqueue_box_copy(Work *work, DeviceAddress to, const Box *to_box, DeviceAddress from,
                             const Box *from_box)
{
    REQUIRE(stream_copy_box(work->queue->stream, to, to_box, from, from_box, &work->task.error));
    queue_count(work->queue, NULL);
    return STEP_DONE;
}

Step transfer_copy_box(Work *work, Buffer *to, uint64_t to_offset, const Box *to_box, Buffer *from,
                       uint64_t from_offset, const Box *from_box, CopyProgress *progress)
{
    Box packed = box_packed(to_box);
    uint64_t size = box_bytes(&packed);
    Access access;
    access_init(&access, work);
    access_add(&access, from->storage, ACCESS_READ, size);
    access_add(&access, to->storage, ACCESS_REPLACE, size);
    /* Within one memory object, OpenCL refuses boxes that overlap or differ in their pitches. */
    if (to->storage == from->storage) {
        Shape shape = shape_flat(size);
        TRY(work_make_buffer(work, DTYPE_U8, &shape, &progress->temporary));
        access_add(&access, progress->temporary->storage, ACCESS_REPLACE, size);
    }
    TRY(access_begin(&access));

    DeviceAddress source = buffer_address(from, from_offset);
    if (progress->temporary) {
        DeviceAddress middle = buffer_address(progress->temporary, 0);
        TRY(enqueue_box_copy(work, middle, &packed, source, from_box));
        source = middle;
        from_box = &packed;
    }
    TRY(enqueue_box_copy(work, buffer_address(to, to_offset), to_box, source, from_box));
    access_commit(&access);
    return STEP_DONE;
}

Step transfer_to_device(Work *work, Buffer *buffer, bool with_contents)
{
    Access access;
    return begin_single(&access, work, buffer, with_contents ? ACCESS_READ : ACCESS_RESERVE,
                        buffer->layout.bytes, TRAFFIC_HOST);
}
