/* What a texture id stands for: a storage whose block is an image. Budgets, spilling and the
 * ordering of commands treat it like any other. */
#pragma once

#include "daemon/core/session.h"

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
bool texture_format_init(ImageFormat *format, const Engine *engine, Dtype dtype, const Shape *shape,
                         uint64_t channels, Error *error);
/* A draft of a new zero texture, as in session_draft_buffer(). */
Step texture_draft(Session *session, const ImageFormat *format, Texture **texture);

/* The region has been checked and may be empty. The place holds as many texels. */
Step texture_write(Session *session, Texture *texture, const ImageRegion *region, TexelPlace from);
Step texture_read(Session *session, Texture *texture, const ImageRegion *region, TexelPlace to);
