/* What the commands of an unfinished batch are, in enough detail to enqueue them again.
 *
 * A driver gives nothing back. If an endless kernel keeps it from ever starting a neighbour's
 * commands, this record is how they reach the next worker; see handover/unfinished.h. It is written
 * for every batch, since nothing tells in advance which one will be stuck.
 *
 * Only the common commands have entries. A batch with fewer entries than commands is *opaque*, and
 * cannot be repeated. So a new kind of command is safe without knowing of the journal. */
#pragma once

#include "daemon/opencl/stream.h"

typedef enum {
    ENTRY_BARRIER, /* it orders other commands, and changes no contents */
    ENTRY_MOVE,    /* a JournalMove */
    ENTRY_LAUNCH,  /* a JournalLaunch; see commands/launch.h */
} EntryKind;

/* The first member of every entry. The batch holds all that an entry points to. */
typedef struct {
    uint64_t order; /* grows with each command that the worker enqueues, on whatever queue */
    uint32_t length;
    EntryKind kind;
} JournalEntry;

/* A write, a read, a copy or a fill. */
typedef struct {
    JournalEntry entry;
    DeviceAddress to, from; /* without `memory`, that side is the host or the pattern */
    const char *host;
    uint64_t size;
    uint64_t pattern_size;
    char pattern[];
} JournalMove;

/* A zeroed Journal is empty. */
typedef struct {
    char *bytes;
    size_t length, capacity;
    uint32_t count;
} Journal;

void journal_deinit(Journal *journal);
/* Keeps the memory for the next batch, unless there is much of it. */
void journal_clear(Journal *journal);
/* Room for an entry of `size` bytes, with its JournalEntry filled in. If memory runs out, the
 * result is NULL and the batch becomes opaque. */
void *journal_add(Journal *journal, EntryKind kind, uint64_t order, size_t size);
/* The entry after `entry`, the first after NULL, and NULL after the last. */
const JournalEntry *journal_next(const Journal *journal, const JournalEntry *entry);
