/* Finds the file that an #include means, among those that a client has told the daemon about.
 *
 * Nothing here touches a file system. A path is only a key into what the client sent, and one that
 * it has not answered for yet goes on a list of wishes. The order of the search is that of the
 * driver's own compiler, had it run in the client's working folder. */
#pragma once

#include "daemon/common/table.h"
#include "daemon/core/programs/includes/arena.h"

#define HEADER_PATH_BYTES_MAX 4095

/* What a client says about one path of its own, or one header that it gives by name. */
typedef struct {
    Text path;
    bool is_embedded;
    Text contents; /* no chars if there is no such file */
    Text folder;   /* the file's folder with every link resolved; may be empty */
    Text error;    /* why a file that may exist cannot be read */
} ClientFile;

typedef struct {
    const ClientFile *files;
    size_t file_count;
    bool can_ask;        /* the client reads further files on request */
    const Text *folders; /* of -I */
    size_t folder_count;
    bool working_folder_first; /* the driver looks there before the folders of -I */
    /* Folders, separated by commas, whose files the driver may read if the client has none. */
    const char *shared_folders;
} SearchRules;

typedef struct {
    Text path, name; /* the name is for logs */
    Text contents;
    bool is_embedded;
    size_t index;      /* in Search.sources */
    size_t next_place; /* where an #include_next in it starts to look */
} SourceFile;

typedef struct {
    enum {
        FOUND_NOTHING, /* perhaps only until the wishes are answered */
        FOUND_FILE,
        FOUND_UNREADABLE,
        FOUND_SHARED, /* it is left to the driver */
    } kind;
    const SourceFile *file;
    Text error;
} Found;

typedef struct {
    const SearchRules *rules;
    Arena *arena;
    Table answers, identities;
    Writer sources; /* pointers to every SourceFile, in the order of discovery */
    Writer wishes;  /* a Text for each path to ask the client about */
} Search;

void search_init(Search *search, const SearchRules *rules, Arena *arena);
void search_deinit(Search *search);
/* For a text that no search led to. Without a path it has no folder of its own. NULL on failure. */
const SourceFile *search_add_source(Search *search, Text path, Text name, Text contents);
Found search_find(Search *search, const SourceFile *from, Text name, bool is_angled, bool is_next);
/* Whether the absolute path lies in one of the shared folders. */
bool search_is_shared(const SearchRules *rules, Text path);

static inline size_t search_source_count(const Search *search)
{
    return search->sources.length / sizeof(SourceFile *);
}

static inline const SourceFile *search_source(const Search *search, size_t index)
{
    return ((SourceFile *const *)(const void *)search->sources.bytes)[index];
}
