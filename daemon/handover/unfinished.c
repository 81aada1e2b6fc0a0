#include "daemon/handover/unfinished.h"

#include <stdlib.h>

#include "daemon/core/commands/launch.h"
#include "proto/checked.h"

/* Reads the journals of one queue. */
typedef struct {
    Unfinished *unfinished;
    Inventory *inventory;
    Item *owner;
    Inventory held; /* the blocks and host memory of its batches */
    Table blocks;   /* those blocks, by their DeviceMemory */
} Reader;

static void note_holds(Reader *reader, const Batch *batch)
{
    for (size_t i = 0; i < batch->hold_count; i++) {
        Object *object = batch->holds[i];
        if (object->type == &block_type && table_reserve(&reader->blocks))
            table_put(&reader->blocks, (uintptr_t)((Block *)object)->memory, object);
        if (object->type == &block_type || object_as_host_memory(object))
            inventory_item(&reader->held, object);
    }
}

/* If the item is a block that wraps host memory, the item of that memory. Otherwise NULL. The two
 * are the same bytes here, but the heir gets the block as a separate copy. */
static Item *wrapped_by(Inventory *inventory, const Item *item)
{
    HostMemory *host = item->object->type == &block_type ? ((Block *)item->object)->host : NULL;
    return host ? inventory_item(inventory, host) : NULL;
}

static bool is_lost(Inventory *inventory, const Item *item)
{
    const Item *wrapped = wrapped_by(inventory, item);
    return item->is_lost || (wrapped && wrapped->is_lost);
}

static void lose_memory(Inventory *inventory, Item *item)
{
    Item *wrapped = wrapped_by(inventory, item);
    item->is_lost = true;
    if (wrapped)
        wrapped->is_lost = true;
}

/* For a command that has no entry in the journal. It may write to anything that its queue holds,
 * except for blocks whose last write has finished, so all of that is lost along with its client. */
static void lose_all_written(Reader *reader)
{
    if (reader->owner)
        reader->owner->is_lost = true;
    for (size_t i = 0; i < inventory_count(&reader->held); i++) {
        Object *object = inventory_at(&reader->held, i)->object;
        if (object->type != &block_type || !ticket_has_passed(((Block *)object)->written))
            lose_memory(reader->inventory, inventory_item(reader->inventory, object));
    }
}

static bool add_touch(Reader *reader, void *memory, Touch touch)
{
    if (!memory)
        return false;
    touch.item = inventory_item(reader->inventory, memory);
    ARRAY_ADD(&reader->unfinished->touches, Touch, touch);
    return !reader->unfinished->touches.failed;
}

static bool touch_block(Reader *reader, DeviceAddress address, Touch touch)
{
    touch.offset = address.offset;
    return add_touch(reader, table_find(&reader->blocks, (uintptr_t)address.memory), touch);
}

static bool touch_host(Reader *reader, const char *address, Touch touch)
{
    for (size_t i = 0; i < inventory_count(&reader->held); i++) {
        HostMemory *host = object_as_host_memory(inventory_at(&reader->held, i)->object);
        touch.offset = host ? (uintptr_t)address - (uintptr_t)host->bytes : 0;
        if (host && range_fits(touch.offset, touch.size, host->size))
            return add_touch(reader, host, touch);
    }
    return false;
}

static bool touch_moved(Reader *reader, const JournalMove *move)
{
    Touch to = {.size = move->size, .is_written = true},
          from = {.size = move->size, .is_read = true};
    if (!(move->to.memory ? touch_block(reader, move->to, to) : touch_host(reader, move->host, to)))
        return false;
    return move->pattern_size || (move->from.memory ? touch_block(reader, move->from, from)
                                                    : touch_host(reader, move->host, from));
}

/* A kernel may read whatever it writes. */
static bool touch_launched(Reader *reader, const JournalLaunch *launch)
{
    for (uint32_t i = 0; i < launch->kernel->parameter_count; i++) {
        const JournalArgument *argument = &launch->arguments[i];
        Touch touch = {.size = argument->size, .is_read = true, .is_written = argument->is_written};
        if (argument->place.memory && !touch_block(reader, argument->place, touch))
            return false;
    }
    return true;
}

static void add_command(Reader *reader, const JournalEntry *entry, bool may_have_begun)
{
    Unfinished *unfinished = reader->unfinished;
    UnfinishedCommand command = {
        entry, reader->owner, may_have_begun, false, ARRAY_COUNT(&unfinished->touches, Touch), 0};
    bool is_known = entry->kind == ENTRY_MOVE
                        ? touch_moved(reader, (const JournalMove *)entry)
                        : touch_launched(reader, (const JournalLaunch *)entry);
    command.touch_count = ARRAY_COUNT(&unfinished->touches, Touch) - command.first_touch;
    ARRAY_ADD(&unfinished->commands, UnfinishedCommand, command);
    if (!is_known || unfinished->commands.failed)
        lose_all_written(reader);
}

/* Whether the batch ends in a launch that is known not to have begun. */
static bool ends_unbegun(const Batch *batch)
{
    Error ignored;
    return batch->workload.has_launch_fence && fence_state(batch->fence, &ignored) == FENCE_QUEUED;
}

static void read_batch(Reader *reader, const Queue *queue, const Batch *batch)
{
    if (batch->journal.count != batch->workload.commands) {
        lose_all_written(reader);
        return;
    }
    /* A command has certainly not begun if its batch is behind an unfinished one, or if its own
     * fence says so. Both hold only with a driver whose fences tell the state of this moment. */
    bool is_exact = device_reports_starts(queue->queues->runtime->info);
    bool is_blocked = batch != queue_head(queue) || !ticket_has_passed(batch->awaits);
    for (const JournalEntry *entry = NULL; (entry = journal_next(&batch->journal, entry));) {
        bool is_last = !journal_next(&batch->journal, entry);
        if (entry->kind != ENTRY_BARRIER)
            add_command(reader, entry,
                        !is_exact || !(is_blocked || (is_last && ends_unbegun(batch))));
    }
}

static void read_queue(Unfinished *unfinished, Inventory *inventory, const Queue *queue)
{
    Reader reader = {.unfinished = unfinished, .inventory = inventory};
    if (queue->owner) {
        reader.owner = inventory_item(inventory, queue->owner);
        reader.owner->is_lost |= queue->owner->has_gone;
    }
    /* A batch may rely on the holds of a later one; see queue_checkpoint(). */
    LIST_EACH (const Batch, batch, &queue->sealed, link)
        note_holds(&reader, batch);
    if (queue->open)
        note_holds(&reader, queue->open);
    LIST_EACH (const Batch, batch, &queue->sealed, link)
        read_batch(&reader, queue, batch);
    if (queue->open)
        lose_all_written(&reader);
    inventory->has_failed |= reader.held.has_failed;
    inventory_deinit(&reader.held);
    table_deinit(&reader.blocks);
}

static int oldest_first(const void *a, const void *b)
{
    uint64_t first = ((const UnfinishedCommand *)a)->entry->order;
    uint64_t second = ((const UnfinishedCommand *)b)->entry->order;
    return (first > second) - (first < second);
}

static bool is_read_earlier(const Touch *write)
{
    for (size_t i = 0; i < ARRAY_COUNT(&write->item->reads, Touch); i++) {
        const Touch *read = &ARRAY_AT(&write->item->reads, Touch, i);
        if (ranges_overlap(read->offset, read->size, write->offset, write->size))
            return true;
    }
    return write->item->reads.failed;
}

static bool can_repeat_touch(Inventory *inventory, const UnfinishedCommand *command,
                             const Touch *touch)
{
    /* In the heir, a write to the block would not reach the pages that it wraps, and a read of it
     * would miss what an earlier command has written to those pages. */
    const Item *wrapped = wrapped_by(inventory, touch->item);
    if (wrapped)
        return !touch->is_written && !wrapped->is_written;
    const HostMemory *host = object_as_host_memory(touch->item->object);
    bool may_be_written_twice = command->may_have_begun || (host && host->fd >= 0);
    return !touch->is_written || !may_be_written_twice || !is_read_earlier(touch);
}

/* Takes the commands oldest first, since it notes what each reads and writes for those after it. */
static bool can_repeat(const Unfinished *unfinished, Inventory *inventory,
                       const UnfinishedCommand *command)
{
    const Touch *touches = unfinished_touches(unfinished, command);
    for (size_t i = 0; i < command->touch_count; i++) {
        touches[i].item->is_written |= touches[i].is_written;
        if (touches[i].is_read)
            ARRAY_ADD(&touches[i].item->reads, Touch, touches[i]);
    }
    for (size_t i = 0; i < command->touch_count; i++)
        if (!can_repeat_touch(inventory, command, &touches[i]))
            return false;
    if (command->entry->kind != ENTRY_LAUNCH)
        return true;
    /* The heir could not tell whose text a kernel prints, and would run it with its program's
     * variables reset. losses.c sees only the programs that still have an id or a waiting message.
     */
    const Program *program = ((const JournalLaunch *)command->entry)->kernel->program;
    return !program->prints && !program->build.has_variables;
}

void unfinished_init(Unfinished *unfinished, Inventory *inventory, Queues *queues,
                     const Queue *except)
{
    *unfinished = (Unfinished){0};
    LIST_EACH (const Queue, queue, &queues->busy, link)
        if (queue != except)
            read_queue(unfinished, inventory, queue);
    size_t count = ARRAY_COUNT(&unfinished->commands, UnfinishedCommand);
    if (count)
        qsort(unfinished->commands.bytes, count, sizeof(UnfinishedCommand), oldest_first);
    for (size_t i = 0; i < count; i++) {
        UnfinishedCommand *command = &ARRAY_AT(&unfinished->commands, UnfinishedCommand, i);
        command->is_dropped = !can_repeat(unfinished, inventory, command);
    }
}

void unfinished_deinit(Unfinished *unfinished)
{
    writer_deinit(&unfinished->commands);
    writer_deinit(&unfinished->touches);
}

bool unfinished_spread_losses(Unfinished *unfinished, Inventory *inventory)
{
    bool is_new = false;
    for (size_t i = 0; i < ARRAY_COUNT(&unfinished->commands, UnfinishedCommand); i++) {
        UnfinishedCommand *command = &ARRAY_AT(&unfinished->commands, UnfinishedCommand, i);
        const Touch *touches = unfinished_touches(unfinished, command);
        command->is_dropped |= command->owner && command->owner->is_lost;
        for (size_t j = 0; j < command->touch_count; j++)
            command->is_dropped |= is_lost(inventory, touches[j].item);
        if (!command->is_dropped)
            continue;
        if (command->owner && !command->owner->is_lost)
            is_new = command->owner->is_lost = true;
        for (size_t j = 0; j < command->touch_count; j++) {
            is_new |= touches[j].is_written && !touches[j].item->is_lost;
            if (touches[j].is_written)
                lose_memory(inventory, touches[j].item);
        }
    }
    return is_new;
}

uint64_t unfinished_stamp(Queues *queues, const Queue *except)
{
    completion_collect(queues);
    /* Each batch counts 2, and a launch that is next and has not begun counts 1 more. So the sum
     * falls whenever one begins or finishes, and cannot come back to an earlier value. */
    uint64_t stamp = 2 * queues->lent_count;
    LIST_EACH (const Queue, queue, &queues->busy, link) {
        if (queue == except)
            continue;
        LIST_EACH (const Batch, batch, &queue->sealed, link)
            stamp += 2;
        stamp += device_reports_starts(queues->runtime->info) && ends_unbegun(queue_head(queue));
    }
    return stamp;
}
