#include "daemon/ops/copy.h"

#include "daemon/ops/sweep.h"

Step copy_elements(Work *work, Buffer *to, Buffer *from)
{
    if (!to->layout.count)
        return STEP_DONE;
    Formula formula;
    formula_init(&formula);
    TRY(sweep_into(work, &formula, formula_add_buffer(&formula, from), to));
    /* The message's next command has to wait for a turn of its own. */
    work->is_admitted = false;
    return STEP_DONE;
}

Step copy_packed(Work *work, Buffer *view, PackedCopy *copy)
{
    if (copy->is_made)
        return STEP_DONE;
    TRY(work_make_buffer(work, view->layout.dtype, &view->layout.shape, &copy->buffer));
    TRY(copy_elements(work, copy->buffer, view));
    copy->buffer->storage->version = view->storage->version;
    copy->is_made = true;
    return STEP_DONE;
}
