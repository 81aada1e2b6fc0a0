#include "daemon/methods/kernel_views.h"

#include "daemon/clients/view_argument.h"
#include "daemon/core/commands/access.h"

static bool is_view(const Value *value)
{
    return value_is_map(value) && value->via.map.size > 1 && value_find(value, "buffer") &&
           (value_find(value, "shape") || value_find(value, "offset") ||
            value_find(value, "strides") || value_find(value, "dtype"));
}

static Buffer *find_buffer(Call *call, const Value *value)
{
    uint64_t id;
    const Value *memory = value_unwrap(value, "memory");
    Buffer *base = value_to_u64(memory ? memory : view_id(value), &id, call->error)
                       ? call_find(call, id, &buffer_type)
                       : NULL;
    return base && is_view(value) ? view_parse(call->task, call->message, value, base) : base;
}

static bool is_same_view(const Buffer *a, const Buffer *b)
{
    return a->layout.dtype == b->layout.dtype && buffers_coincide(a, b);
}

/* Writing a copy back would undo what the kernel wrote there through another argument. */
static Step check_written(Call *call, const Kernel *kernel, ValueList args, const KernelView *item)
{
    if (!view_check_writable(item->view, call->error))
        return call_blame(call, "args[%zu] is not const, but ", item->index);
    TRY(access_check(call->work, item->view->storage, true));
    for (size_t i = 0; i < args.count; i++) {
        if (i == item->index || kernel->parameters[i].is_const || !value_is_map(&args.items[i]))
            continue;
        const Buffer *other = find_buffer(call, &args.items[i]);
        if (other && buffers_overlap(other, item->view) && !is_same_view(other, item->view))
            return call_fail(call, ERROR_UNSUPPORTED,
                             "args[%zu] has strides and overlaps args[%zu], and neither is const; "
                             "declare one const, or pass a copy",
                             item->index, i);
    }
    return STEP_DONE;
}

/* Two arguments with the same elements must stay the same memory. */
static void share_copy(KernelViews *views, KernelView *item)
{
    KernelView *first = views->items;
    while (first < item && !is_same_view(first->view, item->view))
        first++;
    item->shared = &first->packed;
}

static Step parse(KernelViews *views, Call *call, const Kernel *kernel, ValueList args)
{
    size_t count = 0;
    for (size_t i = 0; i < args.count; i++)
        count += is_view(&args.items[i]);
    if (count &&
        !(views->items = msgpack_zone_malloc(&call->message->zone, count * sizeof *views->items)))
        return task_out_of_memory(call->task);
    for (size_t i = 0; views->count < count; i++) {
        if (!is_view(&args.items[i]))
            continue;
        KernelView *item = &views->items[views->count++];
        *item = (KernelView){.index = i, .view = find_buffer(call, &args.items[i])};
        if (!item->view)
            return call_blame(call, "args[%zu] ", i);
        item->is_written = item->view->is_strided && !kernel->parameters[i].is_const;
        if (item->is_written)
            TRY(check_written(call, kernel, args, item));
        share_copy(views, item);
    }
    return STEP_DONE;
}

Step kernel_views_prepare(KernelViews *views, Call *call, const Kernel *kernel, const Value *given)
{
    /* kernel_arguments_parse() refuses any other list. */
    bool fits = given && value_is_array(given) && given->via.array.size == kernel->parameter_count;
    if (fits && !views->is_parsed)
        TRY(parse(views, call, kernel, value_as_list(given)));
    views->is_parsed = true;
    for (size_t i = 0; i < views->count; i++) {
        KernelView *item = &views->items[i];
        if (item->view->is_strided && item->shared == &item->packed)
            TRY(copy_packed(call->work, item->view, &item->packed));
    }
    return STEP_DONE;
}

Step kernel_views_write_back(KernelViews *views, Work *work)
{
    for (; views->written_back < views->count; views->written_back++) {
        const KernelView *item = &views->items[views->written_back];
        if (item->is_written)
            TRY(copy_elements(work, item->view, item->shared->buffer));
    }
    return STEP_DONE;
}

Buffer *kernel_views_find(const KernelViews *views, size_t index)
{
    for (size_t i = 0; i < views->count; i++) {
        const KernelView *item = &views->items[i];
        if (item->index == index)
            return item->view->is_strided ? item->shared->buffer : item->view;
    }
    return NULL;
}
