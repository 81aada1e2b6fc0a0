#include "daemon/handover/wear.h"

#include <fcntl.h>
#include <unistd.h>

#include "daemon/common/clock.h"
#include "daemon/common/scratch.h"
#include "proto/checked.h"

/* An heir is not replaced for what its driver piles up before it is this old. Its clients may need
 * all of that, and each new worker would then be worn at once. */
#define HEIR_LIFE_NS_MIN (60 * NS_PER_SECOND)
/* Measuring takes at most one part in this many of a core. */
#define MEASURING_SHARE 200
/* For a daemon that keeps no cache, and so has no --cache-size to go by. */
#define SCRATCH_BYTES_MAX MIB(512)

void wear_init(Wear *wear, Engine *engine)
{
    const Runtime *runtime = &engine->runtime;
    int flags = O_PATH | O_DIRECTORY | O_CLOEXEC;
    *wear =
        (Wear){.engine = engine,
               .started_ns = runtime->now_ns,
               .cache = runtime->settings.cache_size ? open(runtime->user_cache.chars, flags) : -1,
               .least_scratch_bytes = UINT64_MAX};
}

static void measure_work(Job *job)
{
    Wear *wear = CONTAINER_OF(job, Wear, job);
    uint64_t started_ns = uv_hrtime();
    wear->measured_bytes = 0;
    for (size_t i = 0; scratch_folder(i); i++)
        wear->measured_bytes += folder_bytes(scratch_folder(i));
    wear->measuring_ns = uv_hrtime() - started_ns;
}

static void measure_finish(Job *job)
{
    Wear *wear = CONTAINER_OF(job, Wear, job);
    wear->is_measuring = false;
    wear->scratch_bytes = wear->measured_bytes;
    wear->least_scratch_bytes = min_u64(wear->least_scratch_bytes, wear->scratch_bytes);
    wear->due_ns = uv_hrtime() + max_u64(MEASURING_SHARE * wear->measuring_ns, NS_PER_SECOND);
}

static bool has_piled_up_files(Wear *wear)
{
    static const JobType type = {.work = measure_work, .finish = measure_finish};
    Runtime *runtime = &wear->engine->runtime;
    if (!wear->is_measuring && runtime->now_ns >= wear->due_ns) {
        wear->is_measuring = true;
        lane_submit(&runtime->lanes[LANE_NAME_LOOKUP], &wear->job, &type);
    }
    uint64_t limit =
        runtime->settings.cache_size ? runtime->settings.cache_size : SCRATCH_BYTES_MAX;
    return wear->scratch_bytes - min_u64(wear->least_scratch_bytes, wear->scratch_bytes) > limit;
}

const char *wear_find(Wear *wear, bool has_inherited)
{
    const Engine *engine = wear->engine;
    if (folder_is_deleted(wear->cache))
        return "its cache folder has been deleted";
    if (durables_folder_is_deleted(&engine->memory.durables))
        return "its folder of durable names has been deleted";
    Error ignored;
    if (scratch_folder(0) && access(scratch_folder(0), F_OK) < 0 && !scratch_tend(&ignored))
        return "its scratch folders have been deleted";
    if (has_inherited && engine->runtime.now_ns - wear->started_ns < HEIR_LIFE_NS_MIN)
        return NULL;
    if (engine->variants.is_at_limit)
        return "its driver has piled up compiled kernels";
    return has_piled_up_files(wear) ? "its driver has piled up scratch files" : NULL;
}
