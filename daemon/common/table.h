/* A hash table from 64-bit keys to non-null pointers. A zeroed Table is empty. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint64_t key;
    void *value; /* NULL in a free slot */
} TableSlot;

typedef struct {
    TableSlot *slots;
    size_t capacity; /* 0 or a power of two */
    size_t count;
    uint64_t seed;
} Table;

void table_deinit(Table *table);
void *table_find(const Table *table, uint64_t key);
/* Makes room for one more key, so that the next table_put() cannot fail. */
bool table_reserve(Table *table);
/* Adds or replaces. */
void table_put(Table *table, uint64_t key, void *value);
/* Returns what was there, or NULL. */
void *table_remove(Table *table, uint64_t key);
