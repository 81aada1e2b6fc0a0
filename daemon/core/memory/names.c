#include "daemon/core/memory/names.h"

#include <stdlib.h>

bool name_stands_for(const Name *name, const Buffer *buffer)
{
    const Layout *own = &name->layout, *other = &buffer->layout;
    return name->storage == buffer->storage && own->offset == other->offset &&
           own->dtype == other->dtype && shape_equal(&own->shape, &other->shape);
}

void names_init(Names *names)
{
    *names = (Names){0};
    list_init(&names->all);
}

void names_deinit(Names *names)
{
    while (names->count)
        name_remove(CONTAINER_OF(names->all.next, Name, link));
    table_deinit(&names->by_hash);
}

Name *names_find(const Names *names, Text text)
{
    Name *name = table_find(&names->by_hash, text_hash(text));
    while (name && !text_equal(name_text(name), text))
        name = name->same_hash;
    return name;
}

static void forget_names(Storage *storage)
{
    LIST_EACH (Name, name, &storage->names, storage_link)
        name_remove(name);
}

Name *names_add(Names *names, Text text, const Buffer *buffer, bool persists)
{
    Name *name = table_reserve(&names->by_hash) ? malloc(sizeof *name + text.length) : NULL;
    if (!name)
        return NULL;
    uint64_t hash = text_hash(text);
    *name = (Name){.names = names,
                   .same_hash = table_find(&names->by_hash, hash),
                   .storage = persists ? object_ref(buffer->storage) : buffer->storage,
                   .layout = buffer->layout,
                   .persists = persists,
                   .length = text.length};
    memcpy(name->chars, text.chars, text.length);
    table_put(&names->by_hash, hash, name);
    list_init(&name->link);
    list_init(&name->storage_link);
    list_append(&names->all, &name->link);
    list_append(&name->storage->names, &name->storage_link);
    name->storage->forget_names = forget_names;
    names->count++;
    return name;
}

void name_remove(Name *name)
{
    Table *table = &name->names->by_hash;
    uint64_t hash = text_hash(name_text(name));
    Name *first = table_find(table, hash);
    Name **slot = &first;
    while (*slot != name)
        slot = &(*slot)->same_hash;
    *slot = name->same_hash;
    if (first)
        table_put(table, hash, first);
    else
        table_remove(table, hash);

    name->names->count--;
    list_remove(&name->link);
    list_remove(&name->storage_link);
    if (name->persists)
        object_unref(name->storage);
    free(name);
}
