#include "daemon/core/queues/journal.h"

#include <stdlib.h>

#include "proto/checked.h"
#include "proto/wire.h"

#define KEPT_BYTES KIB(16)

void journal_deinit(Journal *journal)
{
    free(journal->bytes);
    *journal = (Journal){0};
}

void journal_clear(Journal *journal)
{
    if (journal->capacity > KEPT_BYTES)
        journal_deinit(journal);
    journal->length = journal->count = 0;
}

void *journal_add(Journal *journal, EntryKind kind, uint64_t order, size_t size)
{
    size = round_up(size, sizeof(uint64_t));
    if (journal->length + size > journal->capacity) {
        size_t capacity = 2 * (journal->length + size);
        char *bytes = realloc(journal->bytes, capacity);
        if (!bytes)
            return NULL;
        journal->bytes = bytes;
        journal->capacity = capacity;
    }
    JournalEntry *entry = (JournalEntry *)(void *)(journal->bytes + journal->length);
    *entry = (JournalEntry){order, (uint32_t)size, kind};
    journal->length += size;
    journal->count++;
    return entry;
}

const JournalEntry *journal_next(const Journal *journal, const JournalEntry *entry)
{
    size_t at = entry ? (size_t)((const char *)entry - journal->bytes) + entry->length : 0;
    return at < journal->length ? (const JournalEntry *)(const void *)(journal->bytes + at) : NULL;
}
