#include "daemon/methods/buffer_support.h"

#include <inttypes.h>
#include <math.h>

#include "daemon/common/clock.h"
#include "daemon/core/commands/access.h"
#include "daemon/core/engine.h"
#include "proto/element.h"

/* A longer wait has no time-out. */
#define TIMEOUT_SECONDS_MAX 1e9

Step arg_shape(Call *call, const Arg *arg, Shape *shape)
{
    return shape_from_value(arg->given, shape, call->error) ? STEP_DONE
                                                            : call_blame(call, "shape ");
}

Step arg_choice(Call *call, const char *name, const Arg *arg, const char *const *choices,
                unsigned *index)
{
    for (*index = 0; choices[*index]; ++*index)
        if (!arg->given || text_is(arg->text, choices[*index]))
            return STEP_DONE;
    char listed[128] = "";
    for (unsigned i = 0; choices[i]; i++)
        text_append(listed, sizeof listed, "%s\"%s\"",
                    !i               ? ""
                    : choices[i + 1] ? ", "
                                     : " or ",
                    choices[i]);
    return call_fail(call, ERROR_INVALID_ARGUMENT, "%s must be %s, not %s", name, listed,
                     text_quote(arg->text).chars);
}

Step output_resolve(Call *call, const Arg *id, Output *output)
{
    if (output->is_resolved)
        return STEP_DONE;
    const Slot *slot = id->given ? call_find_slot(call, id->number) : NULL;
    if (slot && slot->target) {
        if (!(output->existing = call_find(call, id->number, &buffer_type)))
            return call_blame(call, "out ");
        TRY(access_check(call->work, output->existing->storage, true));
    } else if (id->given && (id->number == 0 || id->number >= WIRE_FIRST_DAEMON_ID)) {
        return call_fail(call, ERROR_INVALID_ARGUMENT,
                         "out must be a buffer, or a free id from 1 to %" PRIu32 ", not %" PRIu64,
                         WIRE_FIRST_DAEMON_ID - 1, id->number);
    } else {
        TRY(call_reserve(call, id->number, &buffer_type));
    }
    output->is_resolved = true;
    return STEP_DONE;
}

Step output_prepare(Call *call, Output *output, bool overlaps, Dtype dtype, const Shape *shape,
                    Buffer **target)
{
    if (!output->existing || overlaps) {
        TRY(work_make_buffer(call->work, dtype, shape, &output->made));
        output->made->destination = output->existing;
    }
    *target = output->made ? output->made : output->existing;
    return STEP_DONE;
}

Step arg_timeout(Call *call, const Arg *arg, double *seconds)
{
    *seconds = INFINITY;
    if (!arg->given || (value_get_double(arg->given, seconds) && *seconds >= 0))
        return STEP_DONE;
    return call_fail(call, ERROR_INVALID_ARGUMENT, "timeout must be 0 or more seconds, not %s",
                     value_describe(arg->given).chars);
}

Step timeout_check(Call *call, double seconds, Timeout **timeout, bool *has_expired)
{
    if (!*timeout && seconds > 0 && seconds <= TIMEOUT_SECONDS_MAX) {
        uint64_t all_ms = (uint64_t)ceil(seconds * 1000);
        Message *message = call->message;
        uint64_t now_ns = uv_hrtime();
        message->timed_from_ns =
            message->timed_from_ns ? min_u64(message->timed_from_ns, now_ns) : now_ns;
        uint64_t spent_ms = (now_ns - message->timed_from_ns) / NS_PER_MS;
        TRY(work_keep(call->work,
                      *timeout = timeout_new(call->task, all_ms - min_u64(spent_ms, all_ms))));
    }
    *has_expired = seconds == 0 || (*timeout && (*timeout)->has_expired);
    return STEP_DONE;
}

Step data_count(Call *call, const Value *data, Dtype dtype, uint64_t *count)
{
    Text bytes;
    if (value_get_text(data, &bytes)) {
        *count = bytes.length / dtype_size(dtype);
        if (bytes.length % dtype_size(dtype) == 0)
            return STEP_DONE;
        return call_fail(call, ERROR_INVALID_ARGUMENT,
                         "data has %zu bytes, which is no multiple of the %zu in one %s",
                         bytes.length, dtype_size(dtype), dtype_name(dtype));
    }
    if (!value_is_array(data))
        return call_fail(call, ERROR_INVALID_ARGUMENT,
                         "data must be little-endian bytes or a flat array of numbers, not %s",
                         value_describe(data).chars);
    uint32_t numbers = data->via.array.size;
    *count = dtype_is_complex(dtype) ? numbers / 2 : numbers;
    if (dtype_is_complex(dtype) && numbers % 2)
        return call_fail(call, ERROR_INVALID_ARGUMENT,
                         "data has %" PRIu32 " numbers, but %s needs a real and an imaginary part "
                         "for each element",
                         numbers, dtype_name(dtype));
    return STEP_DONE;
}

Step data_stage(Call *call, const Value *data, Dtype dtype, uint64_t bytes, HostAddress *address)
{
    Text raw;
    bool is_raw = value_get_text(data, &raw);
    if (bytes == 0)
        return STEP_DONE;
    TRY(queue_ready_for_staged(call->work->queue, call->task));
    if (is_raw && call->message->memory) {
        *address = (HostAddress){call->message->memory, (char *)raw.chars};
        return STEP_DONE;
    }
    TRY(work_stage(call->work, &call->work->uploads, bytes, address));
    if (is_raw)
        memcpy(address->bytes, raw.chars, bytes);
    else if (!elements_from_list(value_as_list(data), dtype, address->bytes, call->error))
        return call_blame(call, "data ");
    return STEP_DONE;
}

Step shm_resolve(Call *call, const Arg *shm, const Arg *shm_offset, uint64_t bytes,
                 HostAddress *address)
{
    HostMemory *memory = shm->object;
    if (!range_fits(shm_offset->number, bytes, memory->size))
        return call_fail(call, ERROR_OUT_OF_RANGE,
                         "%" PRIu64 " bytes at shm_offset %" PRIu64
                         " pass the end of the shared memory, which has %" PRIu64 " bytes",
                         bytes, shm_offset->number, memory->size);
    *address = (HostAddress){memory, bytes ? memory->bytes + shm_offset->number : NULL};
    return STEP_DONE;
}

Step require_expected_names(Call *call)
{
    Runtime *runtime = call->runtime;
    if (call->engine->is_replaying && !call->task->must_finish)
        return task_wait(call->task, &call->engine->replay_waiters);
    if (!runtime->identity.is_moved_out)
        return STEP_DONE;
    /* The message starts afresh once the client has been moved, or that has been refused. */
    runtime->wants_shared_worker = !runtime->move_was_refused;
    if (runtime->wants_shared_worker)
        return task_wait(call->task, &runtime->thaw_waiters);
    channel_send_token(runtime->supervisor, CONTROL_PARDON, (uint64_t)client_pid(call->client));
    return call_fail(call, ERROR_UNSUPPORTED,
                     "this program was given an isolated worker after a fault, and could not be "
                     "moved from there to its user's named buffers; connect again to get them");
}

void layout_write(const Layout *layout, MapWriter *map)
{
    writer_string(map_key(map, "dtype"), dtype_name(layout->dtype));
    shape_write(&layout->shape, map_key(map, "shape"));
    writer_u64(map_key(map, "count"), layout->count);
    writer_u64(map_key(map, "bytes"), layout->bytes);
}

MapWriter buffer_describe(Call *call, uint64_t id, const Buffer *buffer)
{
    MapWriter map = map_begin(call->result);
    writer_u64(map_key(&map, "id"), id);
    layout_write(&buffer->layout, &map);
    return map;
}

MapWriter buffer_register(Call *call, uint64_t id, Buffer *buffer)
{
    return buffer_describe(call, call_add(call, id, buffer)->id, buffer);
}

void output_describe(Call *call, const Arg *id, const Output *output)
{
    if (output->existing) {
        buffer_describe(call, id->number, output->existing);
    } else {
        output->made->storage->version = 0;
        buffer_register(call, id->number, output->made);
    }
}
