/* An intrusive first-in, first-out list. A zeroed one is empty. */
#ifndef SL_RUNTIME_LIST_H
#define SL_RUNTIME_LIST_H

#include <stddef.h>

struct sl__link {
    struct sl__link *previous, *next;
};

struct sl__list {
    struct sl__link *first, *last;
};

/* The body may remove `link`, but no other. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `link` is a name that it declares */
#define SL_LIST_EACH(link, list)                                                                   \
    for (struct sl__link *link = (list)->first, *link##_next;                                      \
         link && (link##_next = link->next, 1); link = link##_next)
/* NOLINTEND(bugprone-macro-parentheses) */

static inline void sl__list_append(struct sl__list *list, struct sl__link *link)
{
    *link = (struct sl__link){.previous = list->last};
    *(list->last ? &list->last->next : &list->first) = link;
    list->last = link;
}

/* Put `link` before `later`, or last if that is NULL. */
static inline void sl__list_insert(struct sl__list *list, struct sl__link *link,
                                   struct sl__link *later)
{
    *link = (struct sl__link){later ? later->previous : list->last, later};
    *(link->previous ? &link->previous->next : &list->first) = link;
    *(later ? &later->previous : &list->last) = link;
}

static inline void sl__list_remove(struct sl__list *list, struct sl__link *link)
{
    *(list->first == link ? &list->first : &link->previous->next) = link->next;
    *(list->last == link ? &list->last : &link->next->previous) = link->previous;
}

#endif
