/* Buffers by name: those published in a worker, or the scratch buffers of one connection. */
#pragma once

#include "daemon/common/table.h"
#include "daemon/core/memory/buffer.h"

typedef struct {
    Table by_hash;
    List all; /* oldest first */
    size_t count;
} Names;

/* The save that a durable name was loaded from or last went to; see durable.h. */
typedef struct {
    bool is_durable;           /* otherwise the rest is zero */
    bool is_from_other_folder; /* an earlier worker's, so this one need not have a file for it */
    uint32_t checksum;
    uint64_t version; /* of the storage at that time */
} NameSave;

typedef struct Name {
    Names *names;
    struct Name *same_hash;
    List link, storage_link;
    Storage *storage;
    Layout layout;
    bool persists; /* holds the storage; otherwise the name goes when the storage does */
    NameSave saved;
    int32_t client_pid;
    size_t length;
    char chars[];
} Name;

static inline Text name_text(const Name *name)
{
    return (Text){name->chars, name->length};
}

/* Whether opening the name gives the same memory as this buffer, with the same dtype and shape. */
bool name_stands_for(const Name *name, const Buffer *buffer);

void names_init(Names *names);
void names_deinit(Names *names);
Name *names_find(const Names *names, Text text);
/* If the name exists, the new one hides it. NULL if out of memory. */
Name *names_add(Names *names, Text text, const Buffer *buffer, bool persists);
void name_remove(Name *name);
