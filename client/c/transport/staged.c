#include "client/c/transport/staged.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "client/c/base/host.h"
#include "client/c/transport/copier.h"
#include "proto/spin_budget.h"
#include "proto/writer.h"

/* With no threads to share the copying, what counts is that a slot stays in the cache. */
#define ONE_COPIER_BYTES_MAX MIB(8)

/* The device works on one half of the slots while this process copies in the other. */
#define DEVICE_SLOTS (COPIER_SLOTS / 2)
#define SLOT_BYTES_MIN (STAGING_BYTES_MIN / COPIER_SLOTS)

/* A transfer under way. Each chunk is a request, whose answer hands its slot back. */
typedef struct {
    Channel *channel;
    const Transfer *transfer;
    uint32_t area_id;
    Failure *failure;
    Copier copier;
    Writer arguments;
    Request requests[COPIER_SLOTS];
    uint64_t sent, answered; /* counts of chunks */
} Pipeline;

/* New pages cost more than the copy through them, so a transfer gets about half its own size. */
uint64_t staging_size_for(uint64_t transfer_bytes, uint64_t room)
{
    uint64_t size = STAGING_BYTES_MAX;
    while (size > STAGING_BYTES_MIN && (size >= transfer_bytes || size > room))
        size /= 2;
    if (size > ONE_COPIER_BYTES_MAX && host_cores() < FEW_CORES_BELOW)
        size = ONE_COPIER_BYTES_MAX;
    return size <= room ? size : 0;
}

clmux_status shared_memory_map(Request *request, uint64_t bytes, MappingUse use, char **data,
                               Failure *failure)
{
    int descriptor = request_take_descriptor(request);
    if (descriptor < 0)
        return failure_set(failure, CLMUX_SYSTEM_ERROR,
                           "the shared memory's descriptor did not arrive; this process may have "
                           "reached its limit on open files");
    int flags = MAP_SHARED | (use == MAPPING_FOR_STAGING ? MAP_POPULATE : 0);
    void *pages = bytes ? mmap(NULL, bytes, PROT_READ | PROT_WRITE, flags, descriptor, 0) : NULL;
    int number = errno;
    close(descriptor);
    if (pages == MAP_FAILED)
        return failure_set(failure, CLMUX_SYSTEM_ERROR, "cannot map %s of shared memory: %s",
                           text_bytes(bytes).chars, errno_describe(number).chars);
    if (use == MAPPING_FOR_STAGING)
        madvise(pages, bytes, MADV_DONTFORK);
    *data = pages;
    return CLMUX_OK;
}

static clmux_status send_chunk(Pipeline *pipeline)
{
    const Transfer *transfer = pipeline->transfer;
    uint64_t slot = pipeline->sent % COPIER_SLOTS, slot_bytes = pipeline->copier.job.slot_bytes;
    uint64_t start = pipeline->sent * slot_bytes;
    uint64_t bytes = min_u64(slot_bytes, transfer->bytes - start);

    Writer *arguments = &pipeline->arguments;
    writer_rewind(arguments, 0);
    MapWriter map = map_begin(arguments);
    writer_u64(map_key(&map, "id"), transfer->buffer);
    writer_u64(map_key(&map, "offset"), transfer->offset + start / transfer->element_size);
    writer_u64(map_key(&map, "count"), bytes / transfer->element_size);
    writer_u64(map_key(&map, "shm"), pipeline->area_id);
    writer_u64(map_key(&map, "shm_offset"), slot * slot_bytes);

    Message message = {.method = transfer->writes ? "buffer.write" : "buffer.read",
                       .arguments = {arguments->bytes, arguments->length},
                       .queue = transfer->queue,
                       .request = &pipeline->requests[slot],
                       .is_urgent = true};
    clmux_status status =
        arguments->failed ? CLMUX_OUT_OF_MEMORY : channel_send(pipeline->channel, &message);
    if (status)
        return message_explain(pipeline->channel, &message, status, pipeline->failure);
    pipeline->sent++;
    return CLMUX_OK;
}

/* Waits for the oldest chunk. `failure` may be NULL. */
static clmux_status await_chunk(Pipeline *pipeline, Failure *failure)
{
    Request *request = &pipeline->requests[pipeline->answered++ % COPIER_SLOTS];
    clmux_status status = channel_wait(pipeline->channel, request);
    if (status && failure)
        request_explain(pipeline->channel, request, failure);
    request_release(pipeline->channel, request);
    return status;
}

static clmux_status write_chunks(Pipeline *pipeline)
{
    Copier *copier = &pipeline->copier;
    clmux_status status = CLMUX_OK;
    copier_allow(copier, COPIER_SLOTS);
    while (!status && pipeline->answered < copier->chunks) {
        if (pipeline->sent < min_u64(copier->chunks, pipeline->answered + DEVICE_SLOTS)) {
            copier_finish(copier, pipeline->sent);
            status = send_chunk(pipeline);
        } else if (!(status = await_chunk(pipeline, pipeline->failure))) {
            copier_allow(copier, pipeline->answered + COPIER_SLOTS);
        }
    }
    return status;
}

static clmux_status read_chunks(Pipeline *pipeline)
{
    Copier *copier = &pipeline->copier;
    /* With no helper to carry on meanwhile, each chunk is best copied as soon as it arrives. */
    uint64_t backlog = copier->helper_count ? COPIER_SLOTS - DEVICE_SLOTS : 1;
    clmux_status status = CLMUX_OK;
    for (uint64_t copied = 0; !status && copied < copier->chunks;) {
        if (pipeline->sent < min_u64(copier->chunks, copied + COPIER_SLOTS))
            status = send_chunk(pipeline);
        else if (pipeline->answered >= min_u64(copier->chunks, copied + backlog))
            copier_finish(copier, copied++);
        else if (!(status = await_chunk(pipeline, pipeline->failure)))
            copier_allow(copier, pipeline->answered);
    }
    return status;
}

clmux_status staged_move(Channel *channel, const StagingArea *area, const Transfer *transfer,
                         Failure *failure)
{
    /* A forked child does not have the area. */
    if (channel_status(channel))
        return channel_explain(channel, failure);
    uint64_t slot_bytes = round_up(max_u64(transfer->bytes / COPIER_SLOTS, 1), SLOT_BYTES_MIN);
    uint64_t slot_bytes_max = area->bytes / STAGING_BYTES_MIN * SLOT_BYTES_MIN;
    Pipeline pipeline = {
        .channel = channel, .transfer = transfer, .area_id = area->id, .failure = failure};
    copier_init(&pipeline.copier, (CopyJob){.array = transfer->array,
                                            .ring = area->data,
                                            .bytes = transfer->bytes,
                                            .slot_bytes = min_u64(slot_bytes, slot_bytes_max),
                                            .into_ring = transfer->writes});
    clmux_status status = transfer->writes ? write_chunks(&pipeline) : read_chunks(&pipeline);
    copier_deinit(&pipeline.copier);
    while (pipeline.answered < pipeline.sent)
        await_chunk(&pipeline, NULL);
    writer_deinit(&pipeline.arguments);
    return status;
}
