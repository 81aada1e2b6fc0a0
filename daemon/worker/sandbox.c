#include "daemon/worker/sandbox.h"

#include <errno.h>
#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "daemon/common/log.h"
#include "daemon/worker/sandbox_calls.h"
#include "daemon/worker/sandbox_paths.h"

/* Root keeps its way past file modes, since Landlock bounds that and its drivers may need it. */
static bool drop_capabilities(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct held[2] = {{0}}, kept[2] = {{0}};
    if (syscall(SYS_capget, &header, held) < 0)
        return false;
    kept[0].effective = kept[0].permitted = held[0].effective & CAP_TO_MASK(CAP_DAC_OVERRIDE);
    return !(held[0].permitted | held[1].permitted) || syscall(SYS_capset, &header, kept) == 0;
}

static bool confine_files(Runtime *runtime, const DriverFolder *folder)
{
    Ruleset ruleset;
    if (!ruleset_init(&ruleset))
        return false;
    if (!ruleset.version)
        return true;
    runtime->confinement.landlock = ruleset.version;
    sandbox_paths_allow(&ruleset, runtime, folder);
    return ruleset_enforce(&ruleset);
}

bool sandbox_enter(Runtime *runtime, const DriverFolder *folder, Error *error)
{
    if (!runtime->settings.sandbox)
        return true;
    const char *failed = NULL;
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 || !drop_capabilities())
        failed = "giving up privileges";
    else if (!confine_files(runtime, folder))
        failed = "Landlock";
    else if (!sandbox_calls_restrict(&runtime->confinement.seccomp))
        failed = "seccomp";
    return !failed || error_set(error, ERROR_DEVICE_ERROR,
                                "%s failed in the sandbox: %s (--sandbox=no does without it)",
                                failed, strerror(errno));
}

void sandbox_log_gaps(const Runtime *runtime)
{
    if (!runtime->settings.sandbox) {
        log_warning("the sandbox is off: clients can do whatever the daemon's user can");
        return;
    }
    if (!runtime->confinement.landlock)
        log_warning("the sandbox is partial: Landlock (Linux 5.19 or later) is missing, disabled "
                    "or blocked, so clients can reach the daemon's files and each other's caches");
    if (!runtime->confinement.seccomp)
        log_warning("the sandbox is partial: seccomp is missing or blocked, so kernels on a CPU "
                    "device can reach sockets and other processes");
    if (access("/proc/driver/nvidia", F_OK) == 0 && access("/dev/nvidia-uvm", F_OK) < 0)
        log_warning("NVIDIA's driver cannot create /dev/nvidia-uvm from the sandbox; run "
                    "\"nvidia-modprobe -u -c 0\" and restart the daemon");
}
