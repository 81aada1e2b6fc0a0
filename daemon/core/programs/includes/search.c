#include "daemon/core/programs/includes/search.h"

/* The places of a search, after the including file's own folder. The folders of -I come between
 * the two turns of the working folder. */
enum {
    PLACE_EMBEDDED,
    PLACE_WORKING_FOLDER,
    PLACE_FIRST_FOLDER,
};

typedef struct Entry Entry;
struct Entry {
    Text key;
    bool is_embedded;
    const ClientFile *answer; /* a path that is only wished for counts as absent */
    SourceFile *source;
    Entry *same_hash;
};

/* Adds an empty entry if there is none. NULL on failure. */
static Entry *entry_for(Search *search, Table *table, Text key, bool is_embedded)
{
    uint64_t hash = text_hash(key);
    Entry *first = table_find(table, hash), *entry = first;
    for (; entry && arena_spend(search->arena, key.length); entry = entry->same_hash)
        if (entry->is_embedded == is_embedded && text_equal(entry->key, key))
            return entry;
    search->arena->failed |= !table_reserve(table);
    if (!(entry = arena_new(search->arena, sizeof *entry)))
        return NULL;
    *entry = (Entry){.key = key, .is_embedded = is_embedded, .same_hash = first};
    table_put(table, hash, entry);
    return entry;
}

static bool is_absolute(Text path)
{
    return path.length && path.chars[0] == '/';
}

/* With its final slash. */
static Text folder_of(Text path)
{
    while (path.length && path.chars[path.length - 1] != '/')
        path.length--;
    return path;
}

static Text last_part(Text path)
{
    size_t start = folder_of(path).length;
    return (Text){path.chars + start, path.length - start};
}

static void add_parts(Writer *path, Text parts, bool collapses)
{
    for (size_t at = 0; at < parts.length; at++) {
        Text part = {parts.chars + at, 0};
        for (; at < parts.length && parts.chars[at] != '/'; at++)
            part.length++;
        Text last = path->length ? last_part((Text){path->bytes, path->length}) : text_of("");
        if (collapses && text_is(part, "..") && last.length && !text_is(last, "..")) {
            size_t folder = path->length - last.length;
            path->length = folder > 1 ? folder - 1 : folder;
        } else if (part.length && !text_is(part, ".")) {
            writer_raw(path, "/", last.length != 0);
            writer_append(path, part);
        }
    }
}

/* Without empty parts and `.`. Since `a/..` is not `.` if `a` is a link, that is only collapsed on
 * request. */
static Text join(Search *search, Text folder, Text name, bool collapses)
{
    Writer path = {0};
    writer_raw(&path, "/", is_absolute(folder.length ? folder : name));
    add_parts(&path, folder, collapses);
    add_parts(&path, name, collapses);
    arena_spend(search->arena, folder.length + name.length);
    return arena_adopt(search->arena, &path);
}

void search_init(Search *search, const SearchRules *rules, Arena *arena)
{
    *search = (Search){.rules = rules, .arena = arena};
    for (size_t i = 0; i < rules->file_count; i++) {
        const ClientFile *file = &rules->files[i];
        Text key = join(search, text_of(""), file->path, file->is_embedded);
        Entry *entry = entry_for(search, &search->answers, key, file->is_embedded);
        /* OpenCL gives the first of several headers of one name. */
        if (entry && !entry->answer)
            entry->answer = file;
    }
}

void search_deinit(Search *search)
{
    table_deinit(&search->answers);
    table_deinit(&search->identities);
    writer_deinit(&search->sources);
    writer_deinit(&search->wishes);
}

static SourceFile *add_source(Search *search, SourceFile description)
{
    SourceFile *source = arena_new(search->arena, sizeof *source);
    if (!source)
        return NULL;
    *source = description;
    source->index = search_source_count(search);
    Text *contents = &source->contents;
    if (contents->length >= 3 && memcmp(contents->chars, "\xef\xbb\xbf", 3) == 0)
        *contents = (Text){contents->chars + 3, contents->length - 3};
    writer_raw(&search->sources, (const void *)&source, sizeof(SourceFile *));
    search->arena->failed |= search->sources.failed;
    return search->sources.failed ? NULL : source;
}

const SourceFile *search_add_source(Search *search, Text path, Text name, Text contents)
{
    return add_source(search, (SourceFile){.path = path, .name = name, .contents = contents});
}

/* Many paths can lead to one file, and two headers that include each other through `..` make ever
 * new ones. The compiler must see one file, for the sake of `#pragma once`. */
static SourceFile *source_of(Search *search, Text path, const ClientFile *file, size_t next_place)
{
    Text name = join(search, text_of(""), path, true);
    Text identity = file->folder.length ? join(search, file->folder, last_part(path), false) : name;
    Entry *known = entry_for(search, &search->identities, identity, file->is_embedded);
    if (!known)
        return NULL;
    if (known->source && text_equal(known->answer->contents, file->contents))
        return known->source;
    known->answer = file;
    known->source = add_source(
        search, (SourceFile){path, name, file->contents, file->is_embedded, 0, next_place});
    return known->source;
}

bool search_is_shared(const SearchRules *rules, Text path)
{
    const char *list = rules->shared_folders;
    for (size_t length; list && *list; list += length + (list[length] == ',')) {
        length = strcspn(list, ",");
        /* Whatever comes before the slash says how the folder may be used. */
        size_t start = strcspn(list, "/,");
        Text folder = {list + start, length - start};
        while (folder.length && folder.chars[folder.length - 1] == '/')
            folder.length--;
        if (start < length && is_absolute(path) && path.length >= folder.length &&
            memcmp(path.chars, folder.chars, folder.length) == 0 &&
            (path.length == folder.length || path.chars[folder.length] == '/'))
            return true;
    }
    return false;
}

/* Returns whether the search ends here. One that meets an open wish goes on, so that all its
 * candidates are asked for at once. */
static bool look(Search *search, Text folder, Text name, bool is_embedded, size_t next_place,
                 Found *found)
{
    Text path = join(search, folder, name, is_embedded);
    if (!path.length || path.length > HEADER_PATH_BYTES_MAX || memchr(path.chars, 0, path.length))
        return false;
    Entry *entry = entry_for(search, &search->answers, path, is_embedded);
    if (!entry)
        return true;
    if (!entry->answer) {
        static const ClientFile absent = {0};
        entry->answer = &absent;
        if (!is_embedded && search->rules->can_ask)
            writer_raw(&search->wishes, &path, sizeof path);
    }

    const ClientFile *file = entry->answer;
    if (file->contents.chars) {
        if (!entry->source)
            entry->source = source_of(search, path, file, next_place);
        *found = (Found){entry->source ? FOUND_FILE : FOUND_NOTHING, entry->source, {0}};
    } else if (file->error.length) {
        *found = (Found){FOUND_UNREADABLE, NULL, file->error};
    }
    bool is_there = file->contents.chars || file->error.length;
    /* The daemon's account may read what the client's may not. */
    if (!file->contents.chars && !is_embedded && search_is_shared(search->rules, path))
        found->kind = FOUND_SHARED;
    return is_there;
}

Found search_find(Search *search, const SourceFile *from, Text name, bool is_angled, bool is_next)
{
    const SearchRules *rules = search->rules;
    const Text here = text_of("");
    Found found = {FOUND_NOTHING, NULL, {0}};
    if (is_absolute(name)) {
        if (!look(search, here, name, true, 0, &found))
            look(search, here, name, false, 0, &found);
        return found;
    }

    size_t place = is_next ? from->next_place : 0;
    if (!is_angled && place == 0 && from->path.length &&
        look(search, folder_of(from->path), name, from->is_embedded, from->next_place, &found))
        return found;
    /* To a compiler, a source that came from memory lies in the working folder. */
    bool is_here_first = rules->working_folder_first || (!is_angled && !from->path.length);
    size_t last = PLACE_FIRST_FOLDER + rules->folder_count;
    for (; place <= last; place++) {
        bool is_here = place == PLACE_WORKING_FOLDER || place == last;
        if (is_here && is_here_first != (place == PLACE_WORKING_FOLDER))
            continue;
        Text folder =
            is_here || place == PLACE_EMBEDDED ? here : rules->folders[place - PLACE_FIRST_FOLDER];
        if (look(search, folder, name, place == PLACE_EMBEDDED, place + 1, &found))
            break;
    }
    return found;
}
