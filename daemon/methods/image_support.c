#include "daemon/methods/image_support.h"

#include <inttypes.h>

Phrase image_describe(const ImageFormat *format)
{
    Phrase phrase = {""};
    text_append(phrase.chars, sizeof phrase.chars, "%s images of %s %s",
                image_word(image_types, format->type)->name,
                image_word(channel_orders, format->packed.order)->name,
                image_word(channel_types, format->packed.type)->name);
    return phrase;
}

Step texels_check_answer(Call *call, uint64_t size, uint64_t limit, const char *unit)
{
    if (size <= limit)
        return STEP_DONE;
    return call_fail(call, ERROR_TOO_LARGE,
                     "the read is %" PRIu64 " %s, past the limit of %" PRIu64 " for one answer; "
                     "read it in parts, or into a buffer or shared memory",
                     size, unit, limit);
}

Step texels_answer(Call *call, Image *image, const ImageRegion *region)
{
    Work *work = call->work;
    uint64_t bytes = region_texels(region) * texel_bytes(image->format.packed);
    TRY(texels_check_answer(call, bytes, call->runtime->settings.inline_bytes, "bytes"));
    ImageProgress *progress = CALL_PROGRESS(call, ImageProgress);
    if (bytes)
        TRY(work_stage(work, &work->downloads, bytes, &progress->staged));
    call->payload = progress->staged;
    TRY(image_read(work, image, region, (TexelPlace){.host = call->payload}, &progress->texels));
    call->payload_bytes = bytes;
    writer_bin_header(call->result, bytes);
    return STEP_DONE;
}
