#include "daemon/ops/bounds.h"

#include "daemon/ops/lines.h"
#include "proto/element.h"

/* What lasts from the run that measures to the later ones. */
typedef struct {
    char greatest[DTYPE_SIZE_MAX], least[DTYPE_SIZE_MAX];
    uint64_t version;
    uint32_t next_draft; /* past those of the measuring command, which later runs leave out */
} Measurement;

static Integer integer_at(const char *element, Dtype dtype)
{
    uint64_t bits = 0, sign = UINT64_C(1) << (8 * dtype_size(dtype) - 1);
    memcpy(&bits, element, dtype_size(dtype));
    if (dtype_table[dtype].kind == NUMBER_SIGNED && (bits & sign))
        return (Integer){true, sign - (bits ^ sign)};
    return (Integer){false, bits};
}

static double number_at(const char *element, Dtype dtype)
{
    union {
        uint16_t f16;
        float f32;
        double f64;
    } number = {0};
    memcpy(&number, element, dtype_size(dtype));
    if (dtypes_have(DTYPES_FLOAT, dtype))
        return dtype == DTYPE_F16   ? half_to_double(number.f16)
               : dtype == DTYPE_F32 ? number.f32
                                    : number.f64;
    Integer integer = integer_at(element, dtype);
    return integer.negative ? -(double)integer.magnitude : (double)integer.magnitude;
}

static Step measure(Session *session, Reduction reduction, Buffer *buffer, Buffer *result,
                    HostAddress staged)
{
    Measurement *found = (Measurement *)staged.bytes;
    Command command;
    command_init(&command, session);
    ReductionBindings bound = reduction_bind(&reduction, &command, result, buffer, NULL);
    TRY(command_begin(&command));
    for (size_t i = 0; i < 2; i++, reduction.mode |= EXTREME_LEAST) {
        TRY(reduction_launch(&reduction, &command, &bound));
        TRY(queue_hold(session->queue, &session->task, staged.memory));
        REQUIRE(stream_read(session->queue->stream, i ? found->least : found->greatest,
                            buffer_address(result, 0), result->layout.bytes, NULL,
                            &session->task.error));
        queue_count(session->queue, NULL);
    }
    found->version = buffer->storage->version;
    found->next_draft = session->next_draft;
    return command_end(&command);
}

Step bounds_fetch(const OpCall *call, Buffer *buffer, Bounds *bounds)
{
    Session *session = call->session;
    Dtype dtype = buffer->layout.dtype;
    Reduction reduction;
    Buffer *result;
    HostAddress staged;
    TRY(reduction_prepare_extreme(&reduction, call, dtype, lines_of(&buffer->layout, AXIS_NONE),
                                  0));
    TRY(session_draft_buffer(session, dtype, &(Shape){0}, &result));
    /* More than a piece, so that the memory is a draft and lasts through the waits. */
    TRY(session_stage(session, NULL, STAGING_PIECE_MAX + 1, &staged));
    if (session->stage == 0) {
        TRY(measure(session, reduction, buffer, result, staged));
        session->stage = 1;
    }
    const Measurement *found = (const Measurement *)staged.bytes;
    session->next_draft = found->next_draft;
    TRY(queue_drain(session->queue, &session->task));
    if (found->version != buffer->storage->version)
        return op_fail(call, ERROR_BUSY,
                       "another client wrote to an input while its range was being found; try "
                       "again, or pass a copy of it");

    *bounds = (Bounds){number_at(found->least, dtype), number_at(found->greatest, dtype),
                       integer_at(found->least, dtype), integer_at(found->greatest, dtype)};
    return STEP_DONE;
}
