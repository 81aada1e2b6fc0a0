#include "daemon/core/commands/overlay.h"

#include <stdlib.h>

#include "daemon/opencl/memory.h"

typedef struct {
    Object object;
    ImageFormat format;
    uint64_t offset;
    DeviceMemory *slice; /* the sub-buffer under the image, unless the offset is 0 */
    DeviceMemory *image;
} Overlay;

static void overlay_destroy(Object *object)
{
    Overlay *overlay = (Overlay *)object;
    device_memory_free(overlay->image);
    device_memory_free(overlay->slice);
    free(overlay);
}

static const ObjectType overlay_type = {.name = "overlay", .destroy = overlay_destroy};

bool overlay_can_start_at(const Work *work, uint64_t offset)
{
    const DeviceInfo *info = work_device_info(work);
    return offset == 0 || (offset % info->slice_alignment == 0 &&
                           !device_has_quirk(info, QUIRK_NO_SUB_BUFFER_IMAGES));
}

static Step replace(Work *work, const Buffer *view, const ImageFormat *format)
{
    Block *block = view->storage->block;
    Error *error = &work->task.error;
    Overlay *overlay = malloc(sizeof *overlay);
    if (!overlay)
        return task_out_of_memory(&work->task);
    *overlay = (Overlay){.format = *format, .offset = view->layout.offset};
    object_init(&overlay->object, &overlay_type);

    DeviceMemory *buffer = block->memory;
    if (overlay->offset)
        buffer = overlay->slice =
            device_memory_slice(block->memory, overlay->offset, view->layout.bytes, error);
    if (buffer)
        overlay->image = device_image_over(work->task.runtime->device, format, buffer, error);
    if (!overlay->image) {
        object_unref(overlay);
        return STEP_FAILED;
    }
    object_unref(block->overlay);
    block->overlay = &overlay->object;
    return STEP_DONE;
}

Step overlay_obtain(Work *work, const Buffer *view, const ImageFormat *format, DeviceMemory **image)
{
    Block *block = view->storage->block;
    const Overlay *last = (Overlay *)block->overlay;
    if (!last || last->offset != view->layout.offset ||
        last->format.extents[0] != format->extents[0] ||
        !texel_formats_equal(last->format.texel, format->texel))
        TRY(replace(work, view, format));
    *image = ((Overlay *)block->overlay)->image;
    return queue_hold(work->queue, &work->task, block->overlay);
}
