/* The commands on rectangles of a buffer's bytes. */
#include "client/icd/api/api.h"
#include "client/icd/core/buffer.h"
#include "proto/checked.h"

/* One side of a command, as the program gives it. */
typedef struct {
    const size_t *origin;
    size_t pitch[2];
    size_t offset, end; /* of its first byte, and past its last; set by resolve() */
} Rectangle;

static bool offset_of(const size_t point[3], const size_t pitch[2], size_t *offset)
{
    size_t rows, slices;
    return checked_mul(point[1], pitch[0], &rows) && checked_mul(point[2], pitch[1], &slices) &&
           checked_add(rows, slices, offset) && checked_add(*offset, point[0], offset);
}

/* Checks the pitches, and replaces those that are 0. */
static cl_int resolve(Rectangle *rectangle, const size_t *region)
{
    REQUIRE(rectangle->origin && region && region[0] && region[1] && region[2], CL_INVALID_VALUE);
    size_t *pitch = rectangle->pitch, slice, span;
    pitch[0] = pitch[0] ? pitch[0] : region[0];
    REQUIRE(pitch[0] >= region[0] && checked_mul(region[1], pitch[0], &slice), CL_INVALID_VALUE);
    pitch[1] = pitch[1] ? pitch[1] : slice;
    REQUIRE(pitch[1] >= slice && pitch[1] % pitch[0] == 0, CL_INVALID_VALUE);
    REQUIRE(offset_of(rectangle->origin, pitch, &rectangle->offset) &&
                offset_of((size_t[]){region[0], region[1] - 1, region[2] - 1}, pitch, &span) &&
                checked_add(rectangle->offset, span, &rectangle->end),
            CL_INVALID_VALUE);
    return CL_SUCCESS;
}

static cl_int resolve_in(const Command *command, const Memory *buffer, Rectangle *rectangle,
                         const size_t *region)
{
    REQUIRE(is_buffer(buffer), CL_INVALID_MEM_OBJECT);
    TRY(api_check_use(command, buffer));
    TRY(resolve(rectangle, region));
    return rectangle->end <= buffer->size ? CL_SUCCESS : CL_INVALID_VALUE;
}

static cl_int transfer(Command *command, HostTransfer box, Rectangle device, Rectangle host,
                       const size_t *region)
{
    TRY(resolve_in(command, box.memory, &device, region));
    TRY(resolve(&host, region));
    REQUIRE(box.host, CL_INVALID_VALUE);
    TRY(api_check_host_access(box.memory, !box.is_write, box.is_write));
    box.origin[0] = device.offset;
    box.host += host.offset;
    memcpy(box.region, region, sizeof box.region);
    memcpy(box.pitch, device.pitch, sizeof box.pitch);
    memcpy(box.host_pitch, host.pitch, sizeof box.host_pitch);
    command->transfer = box;
    return command_submit(command);
}

cl_int clEnqueueReadBufferRect(cl_command_queue queue, cl_mem buffer, cl_bool blocking,
                               const size_t *buffer_origin, const size_t *host_origin,
                               const size_t *region, size_t buffer_row_pitch,
                               size_t buffer_slice_pitch, size_t host_row_pitch,
                               size_t host_slice_pitch, void *ptr, cl_uint wait_count,
                               const cl_event *waits, cl_event *event)
{
    API_ENTER();
    Command command;
    TRY(api_command(&command, queue, CL_COMMAND_READ_BUFFER_RECT, wait_count, waits, event));
    command.is_blocking = blocking;
    return transfer(&command, (HostTransfer){buffer, .host = ptr},
                    (Rectangle){buffer_origin, .pitch = {buffer_row_pitch, buffer_slice_pitch}},
                    (Rectangle){host_origin, .pitch = {host_row_pitch, host_slice_pitch}}, region);
}

cl_int clEnqueueWriteBufferRect(cl_command_queue queue, cl_mem buffer, cl_bool blocking,
                                const size_t *buffer_origin, const size_t *host_origin,
                                const size_t *region, size_t buffer_row_pitch,
                                size_t buffer_slice_pitch, size_t host_row_pitch,
                                size_t host_slice_pitch, const void *ptr, cl_uint wait_count,
                                const cl_event *waits, cl_event *event)
{
    API_ENTER();
    Command command;
    TRY(api_command(&command, queue, CL_COMMAND_WRITE_BUFFER_RECT, wait_count, waits, event));
    command.is_blocking = blocking;
    return transfer(&command, (HostTransfer){buffer, .is_write = true, .host = (char *)ptr},
                    (Rectangle){buffer_origin, .pitch = {buffer_row_pitch, buffer_slice_pitch}},
                    (Rectangle){host_origin, .pitch = {host_row_pitch, host_slice_pitch}}, region);
}

static size_t row_start(const BufferBox *box, const size_t region[3], size_t row)
{
    return box->buffer->offset + box->offset + row % region[1] * box->pitch[0] +
           row / region[1] * box->pitch[1];
}

/* Each box's rows lie in rising order, so one walk over both finds any that meet. */
static bool boxes_overlap(const BufferBox *a, const BufferBox *b, const size_t region[3])
{
    size_t rows = region[1] * region[2];
    for (size_t i = 0, j = 0; i < rows && j < rows;) {
        size_t in_a = row_start(a, region, i), in_b = row_start(b, region, j);
        if (ranges_overlap(in_a, region[0], in_b, region[0]))
            return true;
        *(in_a < in_b ? &i : &j) += 1;
    }
    return false;
}

cl_int clEnqueueCopyBufferRect(cl_command_queue queue, cl_mem source, cl_mem target,
                               const size_t *source_origin, const size_t *target_origin,
                               const size_t *region, size_t source_row_pitch,
                               size_t source_slice_pitch, size_t target_row_pitch,
                               size_t target_slice_pitch, cl_uint wait_count, const cl_event *waits,
                               cl_event *event)
{
    API_ENTER();
    Command command;
    Rectangle from = {source_origin, .pitch = {source_row_pitch, source_slice_pitch}};
    Rectangle to = {target_origin, .pitch = {target_row_pitch, target_slice_pitch}};
    TRY(api_command(&command, queue, CL_COMMAND_COPY_BUFFER_RECT, wait_count, waits, event));
    TRY(resolve_in(&command, source, &from, region));
    TRY(resolve_in(&command, target, &to, region));
    REQUIRE(source != target || from.pitch[0] == to.pitch[0] || from.pitch[1] == to.pitch[1],
            CL_INVALID_VALUE);
    BufferBox a = {source, from.offset, {from.pitch[0], from.pitch[1]}};
    BufferBox b = {target, to.offset, {to.pitch[0], to.pitch[1]}};
    REQUIRE(memory_root(source) != memory_root(target) || !boxes_overlap(&a, &b, region),
            CL_MEM_COPY_OVERLAP);
    return buffer_copy(&command, &a, &b, region);
}
