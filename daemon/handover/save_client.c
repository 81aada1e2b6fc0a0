#include "daemon/handover/save_client.h"

#include <stdlib.h>

#include "daemon/clients/client_report.h"
#include "daemon/connections/connection.h"
#include "daemon/core/commands/texture.h"
#include "proto/priority.h"

typedef struct {
    Saver *saver;
    Client *client;
    Inventory own; /* its halts, queues, slots and families */
} Section;

static void put_connection(Saver *saver, MapWriter *record, Client *client)
{
    const Exchange *exchange = exchange_of(client);
    ConnectionState state = connection_state(client);
    saver_put_fd(saver, record, "socket", state.fd);
    saver_put_fd(saver, record, "pidfd", state.pidfd);
    record_put_bytes(record, "inbox", inbox_pending(&exchange->inbox));
    record_put(record, "input_has_ended", state.input_has_ended);
    saver_put_object(saver->shared, record, "rings", client->rings);
    record_put(record, "has_asked_for_rings", client->uses_rings);
    record_put(record, "is_on_rings", state.is_on_rings);
    record_put(record, "rings_read", state.rings_read);
    record_put(record, "rings_written", state.rings_written);
    record_put(record, "is_rejected", state.is_rejected);
    if (exchange->owes_rejection) {
        manifest_put_error(record, "rejection", &exchange->rejection);
        record_put(record, "rejected_msgid", exchange->rejected_msgid);
    }
}

static void save_header(Saver *saver, Client *client)
{
    client_count_usage(client);
    printing_collect(&client->engine->printing, client->printed);
    MapWriter record = record_begin(&saver->manifest, "client");
    put_connection(saver, &record, client);
    saver_put_object(saver->shared, &record, "account", client->account);
    record_put(&record, "pid", (uint32_t)client_pid(client));
    record_put_string(&record, "name", client->name);
    record_put_string(&record, "priority", priority_name(client->owner->priority));
    record_put(&record, "received", client->received);
    record_put(&record, "finished", client->finished);
    record_put(&record, "next_picked", client->ids.next_picked);
    record_put_bytes(&record, "printed", writer_contents(&client->printed->text));
    record_put(&record, "dropped", client->printed->dropped);
    record_put(&record, "busy_ns", client->owner->busy_ns);
#define X(name) record_put(&record, #name, client->usage.name);
    USAGE_FIGURES(X)
#undef X
    if (client->trace) {
        MapWriter trace = map_begin(map_key(&record, "trace"));
        record_put(&trace, "started_ns", client->trace->start->outcome.started_ns);
        record_put(&trace, "is_full", trace_is_full(client->trace));
        record_put(&trace, "is_interrupted",
                   client->trace->is_interrupted || !client->trace->is_stopping);
    }
}

/* Each of these writes an object unless that has been done, and so comes before any record that
 * refers to it. They take NULL. */

static void save_halt(Section *section, Halt *halt)
{
    if (!halt || inventory_find(&section->own, halt))
        return;
    MapWriter record =
        saver_begin_object(section->saver, "halt", &inventory_item(&section->own, halt)->number);
    manifest_put_error(&record, "error", &halt->error);
    record_put(&record, "queue", halt->details.queue);
    record_put(&record, "origin_queue", halt->details.origin_queue);
    record_put(&record, "sequence", halt->details.sequence);
    record_put_string(&record, "method", halt->details.method);
    record_put_string(&record, "cause", halt->details.cause);
    record_put(&record, "has_log", halt->log != NULL);
    record_put_string(&record, "log", halt->log);
    record_put(&record, "is_in_force", halt_is_in_force(halt));
    record_put(&record, "is_permanent", halt->is_permanent);
}

static void save_one_queue(Section *section, ClientQueue *queue)
{
    if (!queue || inventory_find(&section->own, queue))
        return;
    save_halt(section, queue->halt.halt);
    const Queue *device = queue->work.queue;
    MapWriter record =
        saver_begin_object(section->saver, "queue", &inventory_item(&section->own, queue)->number);
    record_put(&record, "id", queue->halt.queue_id);
    saver_put_object(&section->own, &record, "halts_instead", queue->halts_instead);
    saver_put_object(&section->own, &record, "halt", queue->halt.halt);
    record_put(&record, "wants_timing", device->wants_timing);
    if (device->priority != PRIORITY_COUNT)
        record_put_string(&record, "priority", priority_name(device->priority));
}

static void save_queue(Section *section, ClientQueue *queue)
{
    save_one_queue(section, queue->halts_instead);
    save_one_queue(section, queue);
}

static void put_buffer(const Section *section, MapWriter *record, const Buffer *buffer)
{
    MapWriter part = map_begin(map_key(record, "buffer"));
    saver_put_object(section->saver->shared, &part, "storage", buffer->storage);
    manifest_put_layout(&part, &buffer->layout);
    record_put(&part, "is_mapped", buffer->map_state != MAPPED_NOT);
    record_put(&part, "is_writing", buffer->map_state == MAPPED_FOR_WRITING);
}

static void put_image(const Section *section, MapWriter *record, const Image *image)
{
    MapWriter part =
        map_begin(map_key(record, image->object.type == &texture_type ? "texture" : "image"));
    saver_put_object(section->saver->shared, &part, "storage", image->memory->storage);
    if (image_is_over_buffer(image))
        manifest_put_format(&part, &image->format);
    record_put(&part, "offset", image->memory->layout.offset);
    record_put(&part, "address", image->sampling.address);
    record_put(&part, "is_linear", image->sampling.is_linear);
    record_put(&part, "is_normalized", image->sampling.is_normalized);
}

/* The heir serves nobody until the repeated commands have finished, so every event is complete. */
static void put_event(const Section *section, MapWriter *record, const Event *event)
{
    MapWriter part = map_begin(map_key(record, "event"));
    saver_put_object(&section->own, &part, "failure", event->failure);
    if (!event->has_timestamps)
        return;
    record_put(&part, "has_timestamps", true);
    record_put(&part, "queued_ns", event->timestamps.queued_ns);
    record_put(&part, "submitted_ns", event->timestamps.submitted_ns);
    record_put(&part, "started_ns", event->timestamps.started_ns);
    record_put(&part, "ended_ns", event->timestamps.ended_ns);
}

static void put_target(const Section *section, MapWriter *record, const Object *target)
{
    if (target->type == &buffer_type)
        put_buffer(section, record, (const Buffer *)target);
    else if (object_storage(target))
        put_image(section, record, (const Image *)target);
    else if (target->type == &event_type)
        put_event(section, record, (const Event *)target);
    else if (target->type == &client_queue_type)
        saver_put_object(&section->own, record, "queue", target);
    else
        saver_put_object(section->saver->shared, record,
                         target->type == &shm_type ? "shm" : "program", target);
}

/* The first slot of a family describes it, and the others name that slot as their kin. */
static void put_family(Section *section, MapWriter *record, const Slot *slot, uint64_t number)
{
    Family *family = slot->family;
    record_put(record, "is_published",
               family->table && family->key == (uintptr_t)object_storage(slot->target));
    Item *item = inventory_item(&section->own, family);
    record_put(record, "kin", item->number);
    if (item->number)
        return;
    item->number = number;
    size_t count = 0;
    for (const SkippedWrite *write = family->skipped_writes; write; write = write->next)
        count++;
    if (count)
        writer_array(map_key(record, "skipped_writes"), count);
    for (const SkippedWrite *write = family->skipped_writes; write; write = write->next) {
        MapWriter part = map_begin(record->writer);
        saver_put_object(&section->own, &part, "halt", write->halt);
        record_put(&part, "sequence", write->sequence);
    }
}

static void save_slot(Section *section, Slot *slot)
{
    Object *target = slot->target;
    save_halt(section, slot->skipped_by);
    for (const SkippedWrite *write = slot->family ? slot->family->skipped_writes : NULL; write;
         write = write->next)
        save_halt(section, write->halt);
    if (target && target->type == &event_type)
        save_halt(section, (Halt *)((Event *)target)->failure);
    if (target && target->type == &client_queue_type)
        save_queue(section, (ClientQueue *)target);

    Item *item = inventory_item(&section->own, slot);
    MapWriter record = saver_begin_object(section->saver, "slot", &item->number);
    record_put(&record, "id", slot->id);
    record_put(&record, "is_freed", !slot->is_listed);
    saver_put_object(&section->own, &record, "skipped_by", slot->skipped_by);
    if (slot->family)
        put_family(section, &record, slot, item->number);
    if (target)
        put_target(section, &record, target);
}

static void save_skipped(Section *section, const ClientQueue *queue)
{
    for (size_t i = 0; i < ARRAY_COUNT(&queue->halt.skipped, Slot *); i++) {
        const Slot *slot = ARRAY_AT(&queue->halt.skipped, Slot *, i);
        /* Otherwise its id has been freed, and no waiting message can see its mark. */
        if (!inventory_find(&section->own, slot))
            continue;
        MapWriter record = record_begin(&section->saver->manifest, "skipped");
        saver_put_object(&section->own, &record, "queue", queue);
        saver_put_object(&section->own, &record, "slot", slot);
    }
}

static void save_answers(Section *section, const ClientQueue *queue)
{
    Saver *saver = section->saver;
    const Outbox *outbox = &queue->outbox;
    size_t text_at = outbox->text_start;
    for (size_t i = outbox->first; i < outbox_answer_count(outbox); i++) {
        const Answer *answer = outbox_answer_at(outbox, i);
        MapWriter record = record_begin(&saver->manifest, "answer");
        saver_put_object(&section->own, &record, "queue", queue);
        record_put(&record, "msgid", answer->msgid);
        record_put(&record, "is_unfinished", answer->batch > queue->work.queue->finished);
        record_put_bytes(&record, "text", (Text){outbox->text.bytes + text_at, answer->text_bytes});
        text_at += answer->text_bytes;
        if (answer->payload_bytes) {
            const HostMemory *memory = answer->payload.memory;
            saver_put_object(saver->shared, &record, "memory", memory);
            record_put(&record, "offset", (uint64_t)(answer->payload.bytes - memory->bytes));
            record_put(&record, "size", answer->payload_bytes);
        }
        record_put(&record, "sent", i == outbox->first ? outbox->first_sent : 0);
        record_put(&record, "starts_rings", answer->starts_rings);
        saver_put_fd(saver, &record, "fd", answer->fd);
    }
}

static void save_message(Section *section, const Message *message)
{
    save_halt(section, message->spoiler);
    MapWriter record = record_begin(&section->saver->manifest, "message");
    saver_put_object(&section->own, &record, "queue",
                     CONTAINER_OF(message->queue, ClientQueue, state));
    record_put(&record, "sequence", message->sequence);
    record_put_bytes(&record, "bytes", (Text){message->bytes, message->length});
    saver_put_object(&section->own, &record, "spoiler", message->spoiler);
    if (message->refusal)
        manifest_put_error(&record, "refusal", message->refusal);
    record_put(&record, "timed_from_ns", message->timed_from_ns);
    record_put(&record, "awaited_version", message->awaited_version);
    writer_array(map_key(&record, "slots"), message->use_count);
    for (size_t i = 0; i < message->use_count; i++)
        writer_u64(record.writer, inventory_item(&section->own, message->uses[i].slot)->number);
}

static int first_sent_first(const void *a, const void *b)
{
    uint64_t first = (*(const Message *const *)a)->sequence,
             second = (*(const Message *const *)b)->sequence;
    return (first > second) - (first < second);
}

/* The heir enters them in their ids' lists one by one, and those lists are in the order sent. */
static void save_messages(Section *section)
{
    Writer all = {0};
    LIST_EACH (const ClientQueue, queue, &section->client->active_queues, link)
        LIST_EACH (const Message, message, &queue->messages, link)
            ARRAY_ADD(&all, const Message *, message);
    size_t count = ARRAY_COUNT(&all, const Message *);
    if (count)
        qsort(all.bytes, count, sizeof(const Message *), first_sent_first);
    for (size_t i = 0; i < count; i++)
        save_message(section, ARRAY_AT(&all, const Message *, i));
    section->own.has_failed |= all.failed;
    writer_deinit(&all);
}

static void save_spans(Saver *saver, const Trace *trace)
{
    size_t count;
    const Span *spans = trace_peek(trace, &count);
    for (size_t i = 0; i < count; i++) {
        const Span *span = &spans[i];
        MapWriter record = record_begin(&saver->manifest, "span");
        record_put_string(&record, "name", span->name);
#define X(field)                                                                                   \
    record_put(&record, #field, (uint64_t)span->field &MANIFEST_FIELD_MAX(span->field));
        MANIFEST_SPAN_FIELDS(X)
#undef X
    }
}

void save_client(Saver *saver, Client *client)
{
    uint64_t shared_count = saver->object_count;
    Section section = {.saver = saver, .client = client};
    save_header(saver, client);
    save_queue(&section, exchange_of(client)->default_queue);
    LIST_EACH (ClientQueue, queue, &client->active_queues, link)
        save_queue(&section, queue);

    Inventory slots = {0};
    inventory_add_slots(&slots, client);
    for (size_t i = 0; i < inventory_count(&slots); i++)
        save_slot(&section, (Slot *)inventory_at(&slots, i)->object);
    LIST_EACH (const Name, name, &client->scratch.all, link) {
        MapWriter record = record_begin(&saver->manifest, "scratch");
        saver_put_name(saver, &record, name);
    }
    for (size_t i = 0; i < inventory_count(&section.own); i++) {
        const Object *object = inventory_at(&section.own, i)->object;
        if (object->type == &client_queue_type) {
            save_skipped(&section, (const ClientQueue *)object);
            save_answers(&section, (const ClientQueue *)object);
        }
    }
    save_messages(&section);
    if (client->trace)
        save_spans(saver, client->trace);

    saver->manifest.failed |= slots.has_failed || section.own.has_failed;
    inventory_deinit(&slots);
    inventory_deinit(&section.own);
    saver->object_count = shared_count;
}
