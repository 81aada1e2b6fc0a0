/* What a texture id stands for: a storage whose block is an image. Budgets, spilling and the
 * ordering of commands treat it like any other. */
#pragma once

#include "daemon/core/commands/work.h"

typedef struct {
    Object object;
    Buffer *image; /* all of the storage, for command_use(). No id ever names it. */
    Sampling sampling;
} Texture;

/* The other side of a transfer: a buffer from its first element on, or else host memory. */
typedef struct {
    Buffer *buffer;
    HostAddress host;
} TexelPlace;

extern const ObjectType texture_type;

static inline const ImageFormat *texture_format(const Texture *texture)
{
    return &texture->image->storage->image;
}

/* `shape` is row-major and leaves out the channels. Fails unless the device can hold it. */
bool texture_format_init(ImageFormat *format, const Runtime *runtime, Dtype dtype,
                         const Shape *shape, uint64_t channels, Error *error);
/* A new zero texture, as in work_make_buffer(). */
Step texture_make(Work *work, const ImageFormat *format, Texture **texture);

typedef struct {
    Buffer *padded; /* what the texels pass through, if the driver cannot copy them directly */
} TexelProgress;

/* The region has been checked and may be empty. The place holds as many texels. */
Step texture_write(Work *work, Texture *texture, const ImageRegion *region, TexelPlace from,
                   TexelProgress *progress);
Step texture_read(Work *work, Texture *texture, const ImageRegion *region, TexelPlace to,
                  TexelProgress *progress);
