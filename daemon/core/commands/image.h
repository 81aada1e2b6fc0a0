/* What the id of an image or a texture stands for, and the commands that move its texels.
 *
 * An image is a storage whose block is an image of the driver's, so budgets, spilling and the
 * ordering of commands treat it like any other. Only an IMAGE_1D_BUFFER differs: it is a view of a
 * buffer's bytes, which overlay.h turns into an image for a kernel. */
#pragma once

#include "daemon/core/commands/transfer.h"

typedef struct {
    Object object;
    ImageFormat format;
    Buffer *memory;    /* all of its bytes. No id ever names this. */
    Sampling sampling; /* a texture's own modes */
} Image;

extern const ObjectType image_object_type;
/* Adds a reference to the memory. NULL if out of memory. */
Image *image_new(const ObjectType *type, const ImageFormat *format, Buffer *memory);
void image_destroy(Object *object);

static inline bool image_is_over_buffer(const Image *image)
{
    return image->format.type == IMAGE_1D_BUFFER;
}

/* A new zero image, as in work_make_buffer(). The device must offer the format. */
Step image_make(Work *work, const ObjectType *type, const ImageFormat *format, Image **image);
/* The same for an IMAGE_1D_BUFFER that shares the first bytes of a buffer. That has enough of them,
 * and starts at a multiple of a texel's size. */
Step image_make_over(Work *work, const ImageFormat *format, const Buffer *buffer, Image **image);

/* The other side of a transfer, where texels are tightly packed: a buffer, or else host memory. */
typedef struct {
    Buffer *buffer;
    uint64_t offset; /* in the buffer, in bytes */
    HostAddress host;
} TexelPlace;

/* What texels pass through, if the driver cannot copy them directly. */
typedef struct {
    CopyProgress copy; /* its temporary is a buffer */
    Buffer *layer;     /* the memory of a 1-D image, for one layer of a 1-D array at a time */
} TexelProgress;

/* Regions have been checked and may be empty. A place holds as many texels. */
Step image_write(Work *work, Image *image, const ImageRegion *region, TexelPlace from,
                 TexelProgress *progress);
Step image_read(Work *work, Image *image, const ImageRegion *region, TexelPlace to,
                TexelProgress *progress);
/* The regions have the same extents and may overlap. The images have one format, unpadded. */
Step image_copy(Work *work, Image *to, const ImageRegion *to_region, Image *from,
                const ImageRegion *from_region, TexelProgress *progress);
/* `color` is as for stream_fill_image(). The image is not padded. */
Step image_fill(Work *work, Image *image, const ImageRegion *region, const void *color);
