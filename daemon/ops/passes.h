/* A command of many launches, written down once as a straight sequence.
 *
 * A Command must know all its kernels and buffers before its first launch, which would have a
 * family list them twice. So the function that describes the passes is called twice instead. In the
 * rehearsal it launches nothing, and may wait for kernels and temporaries. The second call finds
 * them all ready. It must therefore make the same calls both times. */
#pragma once

#include "daemon/ops/share.h"

typedef struct {
    OpCall *call;
    Command command;
    bool is_rehearsal;
} Passes;

typedef Step DescribePasses(Passes *passes);

Step passes_run(OpCall *call, DescribePasses *describe);

/* A few bytes that passes compute and the host needs. It belongs in the launch's progress. */
typedef struct {
    Buffer *answer; /* which the passes set; NULL if there is nothing to read */
    HostAddress staged;
    bool has_run, is_read;
} Question;

/* Runs the passes once, however often it is called, and waits for the device. `answer` then has the
 * bytes of question->answer, or is unchanged if there is none. */
Step passes_ask(OpCall *call, DescribePasses *describe, Question *question, void *answer);

/* A flat temporary. Unless its first use reads it, it starts with an earlier owner's data, so no
 * kernel may pass on an element that none has written. */
Step passes_temporary(Passes *passes, Dtype dtype, uint64_t count, Buffer **buffer);

/* Arguments for contiguous buffers, or null pointers for NULL. If a buffer's first use is a write,
 * its contents are dropped, so the passes must write all of a result. */
Argument passes_read(Passes *passes, Buffer *buffer);
Argument passes_write(Passes *passes, Buffer *buffer);
Argument passes_update(Passes *passes, Buffer *buffer);
/* The argument for a buffer that may be strided. It is the whole storage; see strides_of(). */
Argument passes_storage(Passes *passes, Buffer *buffer, AccessMode mode);

typedef struct {
    const char *source, *name;
    const char *options; /* optional */
    /* One of these says how much there is to share, for EACH_RUN and EACH_ITEM or for EACH_TASK. */
    uint64_t items, tasks;
    uint64_t work;    /* about how many elements are visited, if more than `items` */
    bool is_in_order; /* on a CPU, one item does everything, from first to last */
} Pass;

Step passes_launch(Passes *passes, const Pass *pass, const Argument *arguments);

/* A dtype as kernels/bits.clh takes it. */
typedef struct {
    _Alignas(8) uint32_t size;
    uint32_t kind;
} Format;

Format format_of(Dtype dtype);
