#include "daemon/common/quirks.h"

#include "proto/checked.h"

enum {
    NVIDIA = 1 << 0,
    POCL = 1 << 1,
    INTEL_GPU = 1 << 2,
    INTEL_CPU = 1 << 3,
    RUSTICL = 1 << 4,
    POCL_7 = 1 << 5,
    INTEL_CPU_22 = 1 << 6,
    ASSUMED_GPU = 1 << 7,
};

static const struct {
    unsigned driver;
    const char *platform;
    const char *version_start; /* NULL for any version */
} platforms[] = {
    {NVIDIA, "NVIDIA CUDA", NULL},
    {POCL, "Portable Computing Language", NULL},
    {POCL_7, "Portable Computing Language", "7."},
    {INTEL_GPU, "Intel(R) OpenCL Graphics", NULL},
    {INTEL_GPU, "Intel(R) OpenCL HD Graphics", NULL},
    {INTEL_CPU, "Intel(R) OpenCL", NULL},
    {INTEL_CPU_22, "Intel(R) OpenCL", "2026.22."},
    {RUSTICL, "rusticl", NULL},
};

static const struct {
    const char *name;
    unsigned drivers;
} quirks[QUIRK_COUNT] = {
    /* A fill keeps only 32 bits of its offset, and fails or hangs from a size of 2 GiB. So long
     * fills are cut into pieces, each with a sub-buffer of its own. */
    [QUIRK_NARROW_FILL] = {"narrow-fill", NVIDIA | ASSUMED_GPU},

    /* The event of a marker or a launch does not complete before all that any other queue was given
     * earlier. A copy's event does, so a queue that has company marks its place by reading a byte.
     */
    [QUIRK_SERIAL_MARKERS] = {"serial-markers", NVIDIA | ASSUMED_GPU},

    /* An event's callback can come 20 ms late, so the loop sleeps on a timer instead. */
    [QUIRK_LATE_CALLBACKS] = {"late-callbacks", NVIDIA | ASSUMED_GPU},

    /* Making an event and asking about it takes microseconds. So a batch of quick launches ends in
     * a flag that the device clears; see opencl/beacon.h. */
    [QUIRK_SLOW_EVENTS] = {"slow-events", NVIDIA | ASSUMED_GPU},

    /* A copy between a buffer and a 1-D image array is refused with CL_INVALID_VALUE. So each layer
     * passes through a temporary 1-D image. */
    [QUIRK_NO_1D_ARRAY_COPIES] = {"no-1d-array-copies", NVIDIA | ASSUMED_GPU},

    /* The log of a clean build has lines about which a source's author can do nothing. They are
     * dropped, so that a log that is not empty means a warning. */
    [QUIRK_NOISY_BUILD_LOG] = {"noisy-build-log", NVIDIA | INTEL_CPU},

    /* A kernel is compiled again at its first launch with each local size, and is reported as
     * queued meanwhile. That wait counts against --build-timeout, not --kernel-timeout. The
     * number of local sizes is kept small; see core/programs/variants.h. */
    [QUIRK_COMPILES_AT_LAUNCH] = {"compiles-at-launch", POCL},

    /* A build that has not found its program in POCL_CACHE_DIR ends by removing that file and
     * writing it again. If another process has made the file meanwhile, a third that is reading it
     * aborts. So all that share the folder build the same program in turn. */
    [QUIRK_REWRITES_CACHE] = {"rewrites-cache", POCL},

    /* Images of halves with fewer than four channels are offered, but kernels read a constant from
     * them. So they are not offered to clients, and such textures are padded to four. */
    [QUIRK_NARROW_HALF_IMAGES] = {"narrow-half-images", POCL},

    /* An image over a sub-buffer is refused, or does not share its bytes. So kernels get one over a
     * temporary copy. */
    [QUIRK_NO_SUB_BUFFER_IMAGES] = {"no-sub-buffer-images", POCL | RUSTICL},

    /* The usual way of turning a work-group into loops gives wrong results for some kernels with
     * barriers. PoCL's other way is chosen, unless the operator has set
     * POCL_WORK_GROUP_METHOD. */
    [QUIRK_MISCOMPILED_BARRIERS] = {"miscompiled-barriers", POCL_7},

    /* With AVX-512, a compiler pass that moves scalars into vector registers can lose the constant
     * of a bitwise not, so that ~x gives x or garbage. The pass is turned off, unless the operator
     * has set CL_CONFIG_LLVM_OPTIONS. Versions that lack the pass exit on that option. */
    [QUIRK_MISCOMPILED_NOT] = {"miscompiled-not", INTEL_CPU_22},

    /* A thread of the driver stays with one queue until that is empty. With few cores, a client
     * that always has its next command enqueued would keep all others out. So a queue is left to
     * run dry while another has work with the driver. */
    [QUIRK_STICKY_QUEUES] = {"sticky-queues", INTEL_CPU},

    /* On a discrete GPU, a CL_MEM_USE_HOST_PTR buffer gets a copy in device memory, which no budget
     * would know of. These drivers do not need it to copy in the background, so nothing is pinned.
     */
    [QUIRK_COSTLY_PINNING] = {"costly-pinning", INTEL_GPU | RUSTICL},

    /* A command holds its event's lock while it runs, so asking about the event, or flushing a
     * queue that waits for it, would stall the loop. A marker takes no time, so the event of a
     * marker behind the command stands in for the command's own. */
    [QUIRK_BLOCKING_EVENT_QUERY] = {"blocking-event-query", RUSTICL},

    /* A copy from an image to a buffer multiplies the buffer's offset by the size of a texel. So
     * the texels go to the start of a temporary, and from there to their place. */
    [QUIRK_SCALED_IMAGE_OFFSET] = {"scaled-image-offset", RUSTICL},

    /* The compiler looks for any header in the working folder before the folders of -I. The search
     * among a client's files does the same, so that it takes the header that a direct build would.
     */
    [QUIRK_SEARCHES_WORKING_FOLDER] = {"searches-working-folder", POCL},

    /* The compiler takes the hints that start with -cl-nv-. For any other they are left out. */
    [QUIRK_NV_OPTIONS] = {"nv-options", NVIDIA},

    /* A rectangular copy is taken for a contiguous one if both row pitches, in bytes, equal its
     * number of rows. Such a copy is made in two parts, neither of which has that many. */
    [QUIRK_SQUARE_BOX_COPY] = {"square-box-copy", RUSTICL},

    /* The compiler accepts -cl-std=CL2.0, and aborts on the parts of that language which the device
     * lacks. It is given CL3.0, which is the same language with those parts as compile errors. */
    [QUIRK_FALSE_OPENCL_C_2] = {"false-opencl-c-2", RUSTICL},

    /* A link locks all its inputs in turn. It never ends if it has one of them twice, or if another
     * link takes two of them in the opposite order. So each link compiles objects of its own. */
    [QUIRK_LOCKING_LINK] = {"locking-link", RUSTICL},

    /* The CPU device imitates a GPU: it runs several work-items in the lanes of one vector. It
     * takes minutes to compile the built-in kernels that suit a CPU, whose one item has wide
     * vectors of its own, and crashes on some. So it gets those that suit a GPU. */
    [QUIRK_GPU_LIKE] = {"gpu-like", RUSTICL},

    /* Hides double precision, to try a program as it would run on a device that has none. */
    [QUIRK_NO_FP64] = {"no-fp64", 0},
};

const char *quirk_name(Quirk quirk)
{
    return quirks[quirk].name;
}

static QuirkSet quirks_of(unsigned driver)
{
    QuirkSet set = 0;
    for (unsigned quirk = 0; quirk < QUIRK_COUNT; quirk++)
        if (quirks[quirk].drivers & driver)
            set |= 1U << quirk;
    return set;
}

QuirkSet quirks_of_driver(const char *platform, const char *version)
{
    QuirkSet set = 0;
    for (size_t i = 0; i < COUNT_OF(platforms); i++) {
        const char *start = platforms[i].version_start;
        if (strcmp(platforms[i].platform, platform) == 0 &&
            (!start || strncmp(version, start, strlen(start)) == 0))
            set |= quirks_of(platforms[i].driver);
    }
    return set;
}

QuirkSet quirks_of_assumed_gpu(void)
{
    return quirks_of(ASSUMED_GPU);
}

static bool override(QuirkOverrides *overrides, Text item, Error *error)
{
    bool removes = item.length && item.chars[0] == '-';
    Text name = {item.chars + removes, item.length - removes};
    for (unsigned quirk = 0; quirk < QUIRK_COUNT; quirk++) {
        if (text_is_ignoring_case(name, quirks[quirk].name)) {
            *(removes ? &overrides->removed : &overrides->added) |= 1U << quirk;
            *(removes ? &overrides->added : &overrides->removed) &= ~(1U << quirk);
            return true;
        }
    }
    error_format(error, ERROR_INVALID_ARGUMENT, "has no quirk %s; choose from",
                 text_quote(name).chars);
    for (unsigned quirk = 0; quirk < QUIRK_COUNT; quirk++)
        text_append(error->message, sizeof error->message, "%s %s", quirk ? "," : "",
                    quirks[quirk].name);
    return false;
}

bool quirk_overrides_parse(const char *text, QuirkOverrides *overrides, Error *error)
{
    *overrides = (QuirkOverrides){0};
    if (text_is_ignoring_case(text_of(text), "none"))
        return true;
    for (const char *rest = text;; rest++) {
        rest += strspn(rest, " ");
        Text item = {rest, strcspn(rest, ",")};
        rest += item.length;
        while (item.length && item.chars[item.length - 1] == ' ')
            item.length--;
        if (!override(overrides, item, error))
            return false;
        if (!*rest)
            return true;
    }
}
