#include "daemon/worker/driver_folder.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "daemon/common/log.h"
#include "daemon/common/scratch.h"

static bool create_absolute(Path *folder)
{
    Path real;
    if (!folder_create(folder->chars, 0700) || !realpath(folder->chars, real.chars))
        return false;
    *folder = real;
    return true;
}

/* A cache holds code that workers run, so users cannot have one in common. */
static bool divide_chosen_cache(const char *variable, uid_t uid, Path *own)
{
    const char *chosen = getenv(variable);
    if (!chosen || !chosen[0])
        return false;
    if (path_format(own, "%s/clmux-%u", chosen, uid) && create_absolute(own))
        return setenv(variable, own->chars, 1) == 0;
    log_warning("cannot use %s, %s: %s", variable, chosen, strerror(errno));
    own->chars[0] = '\0';
    return false;
}

void driver_folder_prepare(DriverFolder *folder, Path *user_cache, uid_t uid)
{
    *folder = (DriverFolder){0};
    if (!create_absolute(user_cache))
        log_warning("cannot write to the cache folder %s: %s", user_cache->chars, strerror(errno));
    Path last_resort, nvidia;
    path_format(&last_resort, "%s/scratch", user_cache->chars);
    scratch_prepare(last_resort.chars);

    const char *scratch = scratch_alias(NULL);
    if (scratch) {
        setenv("TMPDIR", scratch, 1);
        setenv("XDG_CACHE_HOME", scratch, 1);
    }
    if (divide_chosen_cache("POCL_CACHE_DIR", uid, &folder->chosen[0]))
        scratch = scratch_alias(folder->chosen[0].chars);
    else /* This has PoCL delete a program's files along with the program. */
        setenv("POCL_KERNEL_CACHE", "0", 0);
    if (scratch)
        setenv("POCL_CACHE_DIR", scratch, 1);

    /* NVIDIA's cache checks and bounds itself, and saves assembling a cached program's PTX. */
    if (!divide_chosen_cache("CUDA_CACHE_PATH", uid, &folder->chosen[1]) &&
        path_format(&nvidia, "%s/nvidia", user_cache->chars))
        setenv("CUDA_CACHE_PATH", nvidia.chars, 1);
    setenv("CUDA_CACHE_MAXSIZE", "268435456", 0);
}

void driver_folder_leave_working_folder(void)
{
    const char *scratch = scratch_folder(0);
    if (chdir(scratch ? scratch : "/") < 0)
        log_warning("cannot leave the working folder: %s", strerror(errno));
}
