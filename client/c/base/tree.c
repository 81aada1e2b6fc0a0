#include "client/c/base/tree.h"

#include <stdlib.h>

struct clmux_value {
    clmux_type type;
    size_t length;
    union {
        bool flag;
        uint64_t u64;
        int64_t i64;
        double f64;
        const char *chars;
        const clmux_value *children; /* of a map: key, value, key, value... */
    } as;
};

/* The nodes come first in the allocation, then the strings. */
typedef struct {
    size_t nodes, chars;
} Extent;

typedef struct {
    clmux_value *nodes;
    char *chars;
} Cursor;

static size_t child_count(const Value *value)
{
    if (value_is_map(value))
        return 2 * (size_t)value->via.map.size;
    return value_is_array(value) ? value->via.array.size : 0;
}

static const Value *child_at(const Value *value, size_t index)
{
    if (value_is_array(value))
        return &value->via.array.ptr[index];
    const msgpack_object_kv *entry = &value->via.map.ptr[index / 2];
    return index % 2 ? &entry->val : &entry->key;
}

/* NOLINTNEXTLINE(misc-no-recursion): framing has bounded the depth */
static void measure(const Value *value, Extent *extent)
{
    Text text;
    extent->nodes++;
    if (value_get_text(value, &text))
        extent->chars += text.length + 1;
    for (size_t i = 0; i < child_count(value); i++)
        measure(child_at(value, i), extent);
}

static clmux_value copy_leaf(const Value *value, Cursor *cursor)
{
    Text text;
    if (value_get_text(value, &text)) {
        char *chars = cursor->chars;
        if (text.length)
            memcpy(chars, text.chars, text.length);
        chars[text.length] = '\0';
        cursor->chars += text.length + 1;
        bool is_string = value->type == MSGPACK_OBJECT_STR;
        return (clmux_value){
            is_string ? CLMUX_TYPE_STRING : CLMUX_TYPE_BYTES, text.length, {.chars = chars}};
    }
    if (value_is_float(value))
        return (clmux_value){.type = CLMUX_TYPE_FLOAT, .as.f64 = value->via.f64};
    if (value->type == MSGPACK_OBJECT_POSITIVE_INTEGER)
        return (clmux_value){.type = CLMUX_TYPE_UINT, .as.u64 = value->via.u64};
    if (value->type == MSGPACK_OBJECT_NEGATIVE_INTEGER)
        return (clmux_value){.type = CLMUX_TYPE_INT, .as.i64 = value->via.i64};
    if (value->type == MSGPACK_OBJECT_BOOLEAN)
        return (clmux_value){.type = CLMUX_TYPE_BOOL, .as.flag = value->via.boolean};
    return (clmux_value){.type = CLMUX_TYPE_NIL};
}

/* NOLINTNEXTLINE(misc-no-recursion): framing has bounded the depth */
static clmux_value copy(const Value *value, Cursor *cursor)
{
    if (!value_is_map(value) && !value_is_array(value))
        return copy_leaf(value, cursor);
    size_t count = child_count(value);
    clmux_value *children = cursor->nodes;
    cursor->nodes += count;
    for (size_t i = 0; i < count; i++)
        children[i] = copy(child_at(value, i), cursor);
    if (value_is_map(value))
        return (clmux_value){CLMUX_TYPE_MAP, count / 2, {.children = children}};
    return (clmux_value){CLMUX_TYPE_LIST, count, {.children = children}};
}

clmux_value *tree_new(const Value *value)
{
    Extent extent = {0};
    measure(value, &extent);
    clmux_value *root = malloc(extent.nodes * sizeof *root + extent.chars);
    if (root)
        *root = copy(value, &(Cursor){root + 1, (char *)(root + extent.nodes)});
    return root;
}

void clmux_value_free(clmux_value *value)
{
    free(value);
}

static bool is(const clmux_value *value, clmux_type type)
{
    return value && value->type == type;
}

clmux_type clmux_value_type(const clmux_value *value)
{
    return value ? value->type : CLMUX_TYPE_NIL;
}

size_t clmux_value_length(const clmux_value *value)
{
    return value ? value->length : 0;
}

const clmux_value *clmux_value_at(const clmux_value *value, size_t index)
{
    if (index >= clmux_value_length(value))
        return NULL;
    if (is(value, CLMUX_TYPE_MAP))
        return &value->as.children[2 * index + 1];
    return is(value, CLMUX_TYPE_LIST) ? &value->as.children[index] : NULL;
}

const char *clmux_value_key(const clmux_value *map, size_t index)
{
    if (!is(map, CLMUX_TYPE_MAP) || index >= map->length)
        return NULL;
    return clmux_value_string(&map->as.children[2 * index]);
}

static const clmux_value *find(const clmux_value *map, Text key)
{
    for (size_t i = 0; is(map, CLMUX_TYPE_MAP) && i < map->length; i++) {
        const char *candidate = clmux_value_key(map, i);
        if (candidate && text_is(key, candidate))
            return clmux_value_at(map, i);
    }
    return NULL;
}

const clmux_value *clmux_value_get(const clmux_value *map, const char *path)
{
    if (!path)
        return NULL;
    for (;;) {
        size_t length = strcspn(path, ".");
        map = find(map, (Text){path, length});
        if (!path[length])
            return map;
        path += length + 1;
    }
}

bool clmux_value_bool(const clmux_value *value)
{
    return is(value, CLMUX_TYPE_BOOL) && value->as.flag;
}

uint64_t clmux_value_uint(const clmux_value *value)
{
    return is(value, CLMUX_TYPE_UINT) ? value->as.u64 : 0;
}

int64_t clmux_value_int(const clmux_value *value)
{
    if (is(value, CLMUX_TYPE_INT))
        return value->as.i64;
    uint64_t number = clmux_value_uint(value);
    return number <= INT64_MAX ? (int64_t)number : 0;
}

double clmux_value_float(const clmux_value *value)
{
    if (is(value, CLMUX_TYPE_FLOAT))
        return value->as.f64;
    return is(value, CLMUX_TYPE_INT) ? (double)value->as.i64 : (double)clmux_value_uint(value);
}

const char *clmux_value_string(const clmux_value *value)
{
    return is(value, CLMUX_TYPE_STRING) || is(value, CLMUX_TYPE_BYTES) ? value->as.chars : NULL;
}
