/* What the methods on images and those on textures have in common. */
#pragma once

#include "daemon/clients/call.h"
#include "daemon/core/commands/image.h"

#define ARG_IS_IMAGE ARG_OBJECT, ROLE_READ, &image_object_type
#define ARG_IS_WRITTEN_IMAGE ARG_OBJECT, ROLE_WRITE, &image_object_type
#define ARG_IS_NEW_IMAGE ARG_NEW_ID, ROLE_CREATE, &image_object_type

/* The CALL_PROGRESS() of all those methods. */
typedef struct {
    Image *created;
    HostAddress staged;
    TexelProgress texels;
    bool is_enqueued; /* a read as a list runs again once it has finished */
} ImageProgress;

/* As in "2d images of rgba float". */
Phrase image_describe(const ImageFormat *format);

/* Fails if a read of `size`, in the given unit, is too large for one answer. */
Step texels_check_answer(Call *call, uint64_t size, uint64_t limit, const char *unit);
/* Reads a checked region into the answer, as the bin that ends it. */
Step texels_answer(Call *call, Image *image, const ImageRegion *region);
