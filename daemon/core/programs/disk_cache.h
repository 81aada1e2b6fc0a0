/* One user's compiled programs on disk, a file for each. Everything here blocks.
 *
 * An entry holds its whole key and a checksum, so one that is stale, cut short or damaged is only
 * a miss. Trouble with the folder is logged, and costs nothing but compiles. */
#pragma once

#include "daemon/common/files.h"

#define CACHE_PARTS 3

typedef struct {
    Path folder;
    uint64_t size_limit;
    int lock;
    bool is_usable;
} DiskCache;

typedef struct {
    char *contents;
    Text parts[CACHE_PARTS];
} CacheEntry;

/* Locks the key until disk_cache_close(), so that workers which want the same program compile once.
 */
void disk_cache_open(DiskCache *cache, const char *user_folder, uint64_t size_limit, Text key);
/* Opens it for loading only, which needs no lock, since an entry appears whole or not at all. */
void disk_cache_peek(DiskCache *cache, const char *user_folder, uint64_t size_limit);
void disk_cache_close(DiskCache *cache);

/* Call cache_entry_deinit() whatever this returns. */
bool disk_cache_load(const DiskCache *cache, Text key, CacheEntry *entry);
void cache_entry_deinit(CacheEntry *entry);
/* Also removes the least recently used entries that no longer fit. */
void disk_cache_store(const DiskCache *cache, Text key, const Text parts[CACHE_PARTS]);

/* Whether an entry could be stored now. If not, the message is one for the operator. */
bool disk_cache_check(const char *user_folder, uint64_t size_limit, Error *error);
