/* An intrusive, circular, doubly linked list. A head and a link are the same type. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef struct List {
    struct List *next, *previous;
} List;

#define CONTAINER_OF(pointer, type, member)                                                        \
    ((type *)(void *)((char *)(pointer)-offsetof(type, member)))

#define LIST_FIRST(head, type, member)                                                             \
    (list_is_empty(head) ? NULL : CONTAINER_OF((head)->next, type, member))

#define LIST_LAST(head, type, member)                                                              \
    (list_is_empty(head) ? NULL : CONTAINER_OF((head)->previous, type, member))

static inline void *list_item_or_null(const List *head, List *link, size_t offset)
{
    return link == head ? NULL : (char *)link - offset;
}

#define LIST_AFTER(head, link, type, member)                                                       \
    ((type *)list_item_or_null(head, (link)->next, offsetof(type, member)))

/* The body may remove the current item, but no other. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `type` and `item` form a declaration. */
#define LIST_EACH(type, item, head, member)                                                        \
    for (type *item = LIST_AFTER(head, head, type, member), *item##_next = NULL;                   \
         item && (item##_next = LIST_AFTER(head, &item->member, type, member), true);              \
         item = item##_next)
/* NOLINTEND(bugprone-macro-parentheses) */

static inline void list_init(List *list)
{
    list->next = list->previous = list;
}

/* Of a link: whether it is in no list. */
static inline bool list_is_empty(const List *list)
{
    return list->next == list;
}

/* Harmless on a link that is in no list. */
static inline void list_remove(List *link)
{
    link->previous->next = link->next;
    link->next->previous = link->previous;
    list_init(link);
}

/* Moves an initialised link to the end of a list, from wherever it was. */
static inline void list_append(List *head, List *link)
{
    list_remove(link);
    link->previous = head->previous;
    link->next = head;
    head->previous->next = link;
    head->previous = link;
}

/* Moves every item of `from` to the end of `head`. */
static inline void list_append_all(List *head, List *from)
{
    if (list_is_empty(from))
        return;
    from->next->previous = head->previous;
    from->previous->next = head;
    head->previous->next = from->next;
    head->previous = from->previous;
    list_init(from);
}
