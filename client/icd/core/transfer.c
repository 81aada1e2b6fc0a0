#include "client/icd/core/transfer.h"

#include <stdlib.h>

#include "client/icd/core/buffer.h"
#include "proto/checked.h"

/* Up to here, a piece travels inside its message even if staging memory could be had. */
#define INLINE_PIECE_BYTES KIB(32)
#define PIECE_BYTES_MAX MIB(4)
/* From here, the pipeline's overlap of copying and sending outweighs its extra messages. */
#define PIPELINED_BYTES_MIN MIB(2)
/* Of one transfer. One more is being copied meanwhile. */
#define PIECES_IN_FLIGHT 2

/* The pieces of a transfer that belongs to no queue. */
typedef struct {
    _Atomic size_t pieces;
    cl_int status;
} Errand;

/* Where the pieces of a transfer go. */
typedef struct {
    Link *link;
    Queue *queue; /* or NULL, and then `errand` is set */
    Errand *errand;
    _Atomic size_t *pieces; /* unanswered: the queue's count or the errand's */
} Route;

struct Piece {
    Question question;
    Route route;
    HostTransfer box;
    uint64_t sequence; /* the last command that its answer proves done */
    SharedBlock *staging;
    TAILQ_ENTRY(Piece) entry;
};

static size_t row_bytes(const HostTransfer *box)
{
    return box->region[0] * box->memory->element_size;
}

static size_t packed_bytes(const HostTransfer *box)
{
    return row_bytes(box) * box->region[1] * box->region[2];
}

/* From the box's first byte in host memory to its last. */
static size_t host_span(const HostTransfer *box)
{
    return row_bytes(box) + (box->region[1] - 1) * box->host_pitch[0] +
           (box->region[2] - 1) * box->host_pitch[1];
}

static bool is_packed(const HostTransfer *box)
{
    return (box->region[1] == 1 || box->host_pitch[0] == row_bytes(box)) &&
           (box->region[2] == 1 || box->host_pitch[1] == row_bytes(box) * box->region[1]);
}

/* Copies between the box's place in host memory and `packed`, in the transfer's direction. */
static void copy_rows(const HostTransfer *box, char *packed)
{
    bool is_one_run = is_packed(box);
    size_t run = is_one_run ? packed_bytes(box) : row_bytes(box);
    for (size_t z = 0; z < (is_one_run ? 1 : box->region[2]); z++) {
        for (size_t y = 0; y < (is_one_run ? 1 : box->region[1]); y++, packed += run) {
            char *row = box->host + y * box->host_pitch[0] + z * box->host_pitch[1];
            memcpy(box->is_write ? packed : row, box->is_write ? row : packed, run);
        }
    }
}

static const SharedBlock *direct_block(const Link *link, const HostTransfer *box)
{
    return is_packed(box) ? shared_memory_find(link, box->host, packed_bytes(box)) : NULL;
}

/* A piece must fit a message, in case there is no staging memory for it. */
static size_t piece_bytes_max(const Link *link)
{
    return min_u64(PIECE_BYTES_MAX, channel_limits(link->channel)->inline_bytes);
}

bool transfer_is_short(const Link *link, const HostTransfer *transfer)
{
    return packed_bytes(transfer) <= piece_bytes_max(link) || direct_block(link, transfer);
}

bool transfer_needs_earlier_read(const Queue *queue, const HostTransfer *transfer)
{
    /* Answers are taken in order, so reads that land through them need not wait for each other. */
    if (TAILQ_EMPTY(&queue->reads) || (!transfer->is_write && !direct_block(queue->link, transfer)))
        return false;
    for (Piece *read = TAILQ_FIRST(&queue->reads); read; read = TAILQ_NEXT(read, entry))
        if (ranges_overlap((uintptr_t)read->box.host, host_span(&read->box),
                           (uintptr_t)transfer->host, host_span(transfer)))
            return true;
    return false;
}

static bool land(Question *question)
{
    Piece *piece = (Piece *)question;
    /* The program has been told that this read failed, and may have freed its memory. */
    if (piece->route.queue && piece->route.queue->failure)
        return true;
    Text data = {piece->staging ? piece->staging->area.data : NULL, packed_bytes(&piece->box)};
    const Value *given = value_find(question->request.result, "data");
    if (!piece->staging &&
        (!given || !value_get_text(given, &data) || data.length != packed_bytes(&piece->box)))
        return false;
    copy_rows(&piece->box, (char *)data.chars);
    return true;
}

static void conclude_piece(Question *question, cl_int status)
{
    Piece *piece = (Piece *)question;
    Queue *queue = piece->route.queue;
    shared_memory_give_back(piece->staging);
    if (queue && !piece->box.is_write)
        TAILQ_REMOVE(&queue->reads, piece, entry);
    if (queue)
        queue_take_verdict(queue, piece->sequence, &question->request, status);
    else if (!piece->route.errand->status)
        piece->route.errand->status = status;
    --*piece->route.pieces;
    object_drop(piece->box.memory);
    object_drop(queue);
}

/* `block` is the shared memory in which the elements are, or are to go; or NULL. */
static Message piece_message(const Route *route, const HostTransfer *box, const SharedBlock *block)
{
    const MemoryType *type = box->memory->type;
    MapWriter map = arguments_begin();
    type->describe(box, &map);
    if (block) {
        writer_u64(map_key(&map, "shm"), block->area.id);
        if (block->use == BLOCK_LENT)
            writer_u64(map_key(&map, "shm_offset"), (uint64_t)(box->host - block->area.data));
    }
    Message message = message_of(box->is_write ? type->write_method : type->read_method, &map);
    message.queue = route->queue ? route->queue->id : 0;
    return message;
}

static cl_int ask_piece(const Route *route, const HostTransfer *box, Message message,
                        uint64_t sequence, SharedBlock *staging, bool must_land)
{
    Piece *piece = malloc(sizeof *piece);
    if (!piece) {
        shared_memory_give_back(staging);
        return CL_OUT_OF_HOST_MEMORY;
    }
    *piece = (Piece){{.take_result = must_land ? land : NULL,
                      .conclude = conclude_piece,
                      .answer_bytes = must_land && !staging ? packed_bytes(box) : 0},
                     *route,
                     *box,
                     sequence,
                     .staging = staging};
    object_hold(box->memory);
    Queue *queue = object_hold(route->queue);
    if (queue && !box->is_write)
        TAILQ_INSERT_TAIL(&queue->reads, piece, entry);
    if (queue)
        queue->asked = max_u64(queue->asked, sequence);
    ++*route->pieces;
    link_ask(route->link, message, &piece->question);
    return CL_SUCCESS;
}

/* A write inside its message is over, for the host, once it is sent. So it needs no answer unless
 * someone is going to wait for one. */
static cl_int write_inline(const Route *route, const HostTransfer *box, uint64_t sequence,
                           uint32_t event_id, bool wants_answer)
{
    char *packed = NULL;
    if (!is_packed(box)) {
        if (!(packed = malloc(packed_bytes(box))))
            return CL_OUT_OF_HOST_MEMORY;
        copy_rows(box, packed);
    }
    Message message = piece_message(route, box, NULL);
    message.event = event_id;
    message.data = (Text){packed ? packed : box->host, packed_bytes(box)};
    cl_int status = wants_answer ? ask_piece(route, box, message, sequence, NULL, false)
                                 : link_notify(route->link, message);
    free(packed);
    return status;
}

static cl_int send_piece(const Route *route, const HostTransfer *box, uint64_t sequence,
                         uint32_t event_id, bool wants_answer)
{
    const SharedBlock *direct = direct_block(route->link, box);
    SharedBlock *staging = NULL;
    if (!direct && packed_bytes(box) > INLINE_PIECE_BYTES)
        staging = shared_memory_stage(route->link, packed_bytes(box));
    if (box->is_write && !direct && !staging)
        return write_inline(route, box, sequence, event_id, wants_answer);
    if (box->is_write && staging) {
        driver_unlock();
        copy_rows(box, staging->area.data);
        driver_lock();
    }
    Message message = piece_message(route, box, direct ? direct : staging);
    message.event = event_id;
    /* Other commands may be sent before this answer is seen. Only a failed notification halts them,
     * so the write is one, and the answer that hands its memory back is an empty command's. */
    if (box->is_write && !wants_answer) {
        cl_int status = link_notify(route->link, message);
        if (status) {
            shared_memory_give_back(staging);
            return status;
        }
        message = queue_empty_command(route->queue);
    }
    return ask_piece(route, box, message, sequence, staging, !box->is_write && !direct);
}

typedef struct {
    const _Atomic size_t *pieces;
    size_t most;
} Allowance;

static bool is_within(const void *subject)
{
    const Allowance *allowance = subject;
    return *allowance->pieces <= allowance->most;
}

static cl_int await_pieces(const Route *route, size_t most)
{
    Allowance allowance = {route->pieces, most};
    /* Even on a lost link each piece is concluded, perhaps by another thread. */
    while (!is_within(&allowance))
        if (link_wait(route->link, is_within, &allowance) && !is_within(&allowance))
            driver_wait_for(1000000);
    return route->queue ? route->queue->failure : route->errand->status;
}

/* The largest piece that starts at `at`: some slices, some rows of one, or a part of a row. It
 * moves `at` past that piece. */
static HostTransfer next_piece(const HostTransfer *whole, size_t at[3], size_t bytes_max)
{
    size_t steps[3] = {whole->memory->element_size, row_bytes(whole),
                       row_bytes(whole) * whole->region[1]};
    size_t axis = steps[2] <= bytes_max ? 2 : steps[1] <= bytes_max ? 1 : 0;
    HostTransfer piece = *whole;
    piece.host += at[0] * steps[0] + at[1] * whole->host_pitch[0] + at[2] * whole->host_pitch[1];
    for (size_t i = axis; i < 3; i++) {
        piece.origin[i] += at[i];
        piece.region[i] = 1;
    }
    piece.region[axis] =
        min_u64(max_u64(bytes_max / steps[axis], 1), whole->region[axis] - at[axis]);
    at[axis] += piece.region[axis];
    for (; axis < 2 && at[axis] == whole->region[axis]; axis++) {
        at[axis] = 0;
        at[axis + 1]++;
    }
    return piece;
}

static cl_int move_in_pieces(const Route *route, const HostTransfer *whole)
{
    cl_int status = CL_SUCCESS;
    for (size_t at[3] = {0}; !status && at[2] < whole->region[2];) {
        HostTransfer piece = next_piece(whole, at, piece_bytes_max(route->link));
        if (!(status = send_piece(route, &piece, 0, 0, true)))
            status = await_pieces(route, PIECES_IN_FLIGHT);
    }
    cl_int verdict = await_pieces(route, 0);
    return status ? status : verdict;
}

static cl_int move_pipelined(const Route *route, const HostTransfer *run,
                             const SharedBlock *staging)
{
    Transfer transfer = {.queue = route->queue ? route->queue->id : 0,
                         .buffer = run->memory->id,
                         .offset = rectangle_offset(run->origin, run->pitch),
                         .element_size = 1,
                         .array = run->host,
                         .bytes = run->region[0],
                         .writes = run->is_write};
    Failure failure = {0};
    driver_unlock();
    clmux_status verdict = staged_move(route->link->channel, &staging->area, &transfer, &failure);
    driver_lock();
    cl_int status = status_from_wire(verdict, NULL);
    if (status && route->queue)
        queue_fail(route->queue, status, failure_cause(&failure));
    failure_deinit(&failure);
    return status;
}

static bool suits_pipeline(const Link *link, const HostTransfer *box)
{
    return box->memory->type == &buffer_type && box->region[0] >= PIPELINED_BYTES_MIN &&
           box->region[1] == 1 && box->region[2] == 1 && !direct_block(link, box);
}

static cl_int move_and_wait(const Route *route, const HostTransfer *whole)
{
    SharedBlock *staging = NULL;
    if (suits_pipeline(route->link, whole))
        staging = shared_memory_stage(route->link, staging_size_for(whole->region[0], UINT64_MAX));
    cl_int status = staging ? move_pipelined(route, whole, staging) : move_in_pieces(route, whole);
    shared_memory_give_back(staging);
    return status;
}

cl_int transfer_send(Queue *queue, uint64_t sequence, const HostTransfer *transfer, Event *profiled,
                     bool may_wait)
{
    Route route = {queue->link, queue, .pieces = &queue->pieces};
    bool is_one_piece = transfer_is_short(queue->link, transfer) &&
                        !(may_wait && suits_pipeline(queue->link, transfer));
    queue_collect_output(queue);
    if (is_one_piece) {
        uint32_t event_id = profiled ? id_take() : 0;
        cl_int status = send_piece(&route, transfer, sequence, event_id, may_wait);
        if (status)
            id_give_back(event_id);
        else if (profiled)
            profiled->id = event_id;
        return status;
    }
    if (profiled)
        TRY(queue_send_timestamp(queue, &profiled->first_id));
    TRY(move_and_wait(&route, transfer));
    if (profiled)
        TRY(queue_send_timestamp(queue, &profiled->id));
    queue_advance(queue, sequence);
    return CL_SUCCESS;
}

cl_int transfer_now(Link *link, const HostTransfer *transfer)
{
    Errand errand = {0};
    return move_and_wait(&(Route){link, .errand = &errand, .pieces = &errand.pieces}, transfer);
}
