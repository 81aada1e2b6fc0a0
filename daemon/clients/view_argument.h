/* An argument that is a buffer's id, or a view of that buffer:
 *
 *     {"buffer": id, "offset": n, "shape": [...], "strides": [...], "dtype": name}
 *
 * Such a view has no id and lasts for one message. Every element of it has been checked to lie
 * inside the buffer, so a kernel may follow its strides without looking. */
#pragma once

#include "daemon/clients/message.h"
#include "daemon/core/memory/buffer.h"

/* The part of the argument that should be an id. */
static inline const Value *view_id(const Value *argument)
{
    const Value *id = value_is_map(argument) ? value_find(argument, "buffer") : NULL;
    return id ? id : argument;
}

/* `base` is the buffer that view_id() names, and is also the result if the argument is a plain id.
 * A view belongs to `message`. NULL on failure, with a predicate as the task's error. */
Buffer *view_parse(Task *task, Message *message, const Value *argument, Buffer *base);
/* Fails with a predicate if two of its elements may be one. */
bool view_check_writable(const Buffer *view, Error *error);
