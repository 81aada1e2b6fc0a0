#include "daemon/common/table.h"

#include <stdlib.h>
#include <uv.h>

static size_t home_of(const Table *table, uint64_t key)
{
    uint64_t hash = (key ^ table->seed) * UINT64_C(0x9e3779b97f4a7c15);
    hash = (hash ^ hash >> 32) * UINT64_C(0xd6e8feb86659fd93);
    return (hash >> 32) & (table->capacity - 1);
}

static TableSlot *slot_for(const Table *table, uint64_t key)
{
    size_t index = home_of(table, key);
    while (table->slots[index].value && table->slots[index].key != key)
        index = (index + 1) & (table->capacity - 1);
    return &table->slots[index];
}

void table_deinit(Table *table)
{
    free(table->slots);
    *table = (Table){0};
}

void *table_find(const Table *table, uint64_t key)
{
    return table->count ? slot_for(table, key)->value : NULL;
}

bool table_reserve(Table *table)
{
    if (table->count < table->capacity / 2)
        return true;
    /* Clients choose keys, so they must not be able to predict which ones collide. */
    Table grown = {.capacity = table->capacity ? 2 * table->capacity : 16, .seed = uv_hrtime()};
    grown.slots = calloc(grown.capacity, sizeof *grown.slots);
    if (!grown.slots)
        return false;
    for (size_t i = 0; i < table->capacity; i++)
        if (table->slots[i].value)
            table_put(&grown, table->slots[i].key, table->slots[i].value);
    free(table->slots);
    *table = grown;
    return true;
}

void table_put(Table *table, uint64_t key, void *value)
{
    TableSlot *slot = slot_for(table, key);
    table->count += !slot->value;
    *slot = (TableSlot){key, value};
}

void *table_remove(Table *table, uint64_t key)
{
    TableSlot *slot = table->count ? slot_for(table, key) : NULL;
    if (!slot || !slot->value)
        return NULL;
    void *value = slot->value;

    /* Closing the gap instead of leaving a tombstone keeps create-and-free loops from degrading. */
    size_t mask = table->capacity - 1;
    size_t gap = (size_t)(slot - table->slots);
    for (size_t i = (gap + 1) & mask; table->slots[i].value; i = (i + 1) & mask) {
        if (((i - home_of(table, table->slots[i].key)) & mask) >= ((i - gap) & mask)) {
            table->slots[gap] = table->slots[i];
            gap = i;
        }
    }
    table->slots[gap].value = NULL;
    table->count--;
    return value;
}
