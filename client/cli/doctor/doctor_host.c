/* What a daemon needs from this machine. */
#include <dlfcn.h>
#include <errno.h>
#include <glob.h>
#include <grp.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "client/cli/doctor/doctor.h"
#include "proto/checked.h"
#include "proto/wire.h"

#define LOAD_SECONDS 20
#define CACHE_ROOM_BYTES MIB(64)

typedef struct {
    size_t usable;
    bool has_nvidia;
} Drivers;

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static Verdict lack(const Report *report)
{
    return report->is_served ? VERDICT_WARNING : VERDICT_FAILED;
}

static Finding load_library(const void *name)
{
    void *library = dlopen(name, RTLD_LAZY);
    if (!library)
        return finding_of("driver", VERDICT_WARNING, "%s", dlerror());
    if (!dlsym(library, "clGetExtensionFunctionAddress"))
        return finding_of("driver", VERDICT_WARNING, "%s is no OpenCL driver", (const char *)name);
    return finding_of("driver", VERDICT_OK, "%s loads", (const char *)name);
}

static void check_library(Report *report, const char *name, const char *origin, Drivers *drivers)
{
    Finding finding =
        finding_of("driver", VERDICT_WARNING, "%s crashes or hangs as it loads", name);
    examine_apart(load_library, name, LOAD_SECONDS, &finding);
    if (finding.verdict == VERDICT_OK) {
        drivers->usable++;
        drivers->has_nvidia |= strstr(name, "nvidia") != NULL;
    } else {
        finding_fix(&finding, "reinstall that driver, or remove %s", origin);
    }
    report_add(report, &finding);
}

static void check_icd_file(Report *report, const char *path, Drivers *drivers)
{
    char name[PATH_MAX] = "";
    FILE *file = fopen(path, "re");
    bool is_read = file && fgets(name, sizeof name, file);
    if (file)
        fclose(file);
    name[strcspn(name, "\n")] = '\0';
    if (is_read && *name) {
        check_library(report, name, path, drivers);
        return;
    }
    Finding finding = finding_of("driver", VERDICT_WARNING, "%s is unreadable or empty", path);
    finding_fix(&finding,
                "make it readable, with the name of the driver's library as its one line");
    report_add(report, &finding);
}

/* Looks where the ICD loaders do. */
static void check_registered(Report *report, const char *vendors, Drivers *drivers)
{
    char *names =
        cli_format("%s", variable("OCL_ICD_FILENAMES") ? getenv("OCL_ICD_FILENAMES") : "");
    for (char *rest = names, *name; (name = strsep(&rest, ":"));)
        if (*name)
            check_library(report, name, "it from OCL_ICD_FILENAMES", drivers);
    free(names);

    bool is_file = strlen(vendors) > 4 && strcmp(vendors + strlen(vendors) - 4, ".icd") == 0;
    char *pattern = cli_format(!is_file               ? "%s/*.icd"
                               : strchr(vendors, '/') ? "%s"
                                                      : "/etc/OpenCL/vendors/%s",
                               vendors);
    glob_t files = {0};
    glob(pattern, 0, NULL, &files);
    for (size_t i = 0; i < files.gl_pathc; i++)
        check_icd_file(report, files.gl_pathv[i], drivers);
    globfree(&files);
    free(pattern);
    if (!is_file && strstr(vendors, ".so"))
        check_library(report, vendors, "OCL_ICD_VENDORS from the environment", drivers);
}

void check_drivers(Report *report)
{
    const char *vendors = variable("OCL_ICD_VENDORS");
    if (!vendors)
        vendors = variable("OPENCL_VENDOR_PATH");
    if (!vendors)
        vendors = "/etc/OpenCL/vendors";
    Drivers drivers = {0};
    check_registered(report, vendors, &drivers);

    if (!drivers.has_nvidia && access("/dev/nvidiactl", F_OK) == 0) {
        Finding finding = finding_of("driver", VERDICT_WARNING,
                                     "there is an NVIDIA GPU, but no OpenCL driver for it");
        finding_fix(&finding, "install nvidia-opencl-icd; in a container, write the line "
                              "libnvidia-opencl.so.1 to /etc/OpenCL/vendors/nvidia.icd");
        report_add(report, &finding);
    }
    if (drivers.usable == 0) {
        Finding finding = finding_of("driver", lack(report), "%s has no working driver", vendors);
        finding_fix(&finding, "install pocl-opencl-icd for the CPU, or nvidia-opencl-icd, "
                              "intel-opencl-icd or mesa-opencl-icd for a GPU");
        report_add(report, &finding);
    }
}

static Finding examine_device_file(const char *path, Verdict lacking)
{
    if (access(path, R_OK | W_OK) == 0)
        return finding_of("access", VERDICT_OK, "this user may use %s", path);
    Finding finding = finding_of("access", lacking, "cannot use %s: %s", path, strerror(errno));
    struct stat info;
    const struct group *group = stat(path, &info) == 0 ? getgrgid(info.st_gid) : NULL;
    if (group && info.st_gid != 0 && (info.st_mode & 0060) == 0060 && !group_member(info.st_gid))
        finding_fix(&finding, "run `sudo usermod -aG %s $USER`, and log in again", group->gr_name);
    else
        finding_fix(&finding, "give this user access with a udev rule; in a container or a "
                              "service, allow the device");
    return finding;
}

void check_device_files(Report *report)
{
    glob_t files = {0};
    glob("/dev/{nvidiactl,nvidia-uvm,nvidia[0-9]*,kfd,dri/renderD*}", GLOB_BRACE, NULL, &files);
    Finding finding =
        finding_of("access", VERDICT_OK, "/dev has no GPU, so only a CPU can be used");
    if (files.gl_pathc == 0)
        report_add(report, &finding);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        finding = examine_device_file(files.gl_pathv[i], lack(report));
        report_add(report, &finding);
    }
    globfree(&files);

    if (access("/dev/nvidiactl", F_OK) == 0 && access("/dev/nvidia-uvm", F_OK) < 0) {
        finding = finding_of("access", VERDICT_WARNING, "/dev/nvidia-uvm is missing");
        finding_fix(&finding, "run `sudo nvidia-modprobe -u -c 0`");
        report_add(report, &finding);
    }
}

bool folder_is_usable(const char *folder, char existing[PATH_MAX])
{
    struct stat info;
    snprintf(existing, PATH_MAX, "%s", folder);
    while (stat(existing, &info) < 0) {
        const char *parent = dirname(existing);
        memmove(existing, parent, strlen(parent) + 1);
        if (strlen(existing) == 1 && stat(existing, &info) < 0)
            return false;
    }
    errno = ENOTDIR;
    return S_ISDIR(info.st_mode) && access(existing, W_OK | X_OK) == 0;
}

/* Where a clmuxd started from here without --cache-dir would keep it. */
static char *default_cache(void)
{
    static const char *const places[][2] = {
        {"CACHE_DIRECTORY", ""}, {"XDG_CACHE_HOME", "/clmux"}, {"HOME", "/.cache/clmux"}};
    for (size_t i = 0; i < COUNT_OF(places); i++)
        if (variable(places[i][0]))
            return cli_format("%s%s", variable(places[i][0]), places[i][1]);
    return cli_format("/var/cache/clmux");
}

static Finding examine_cache(const char *folder, Verdict lacking)
{
    char existing[PATH_MAX];
    struct statvfs disk;
    if (!folder_is_usable(folder, existing) || statvfs(existing, &disk) < 0)
        return finding_of("cache", lacking, "cannot write to %s: %s: %s", folder, existing,
                          strerror(errno));
    if (disk.f_flag & ST_NOEXEC)
        return finding_of("cache", VERDICT_WARNING,
                          "%s is mounted noexec, so PoCL cannot run kernels from it", folder);
    uint64_t room = (uint64_t)disk.f_bavail * disk.f_frsize;
    return finding_of("cache", room < CACHE_ROOM_BYTES ? VERDICT_WARNING : VERDICT_OK,
                      "%s is writable, with %s free", folder, text_bytes(room).chars);
}

void check_cache(Report *report)
{
    char *folder = default_cache();
    Finding finding = examine_cache(folder, lack(report));
    if (finding.verdict != VERDICT_OK)
        finding_fix(&finding, "mend that, or start `clmuxd --cache-dir FOLDER` with a folder that "
                              "is writable, has room and allows execution");
    report_add(report, &finding);
    free(folder);
}
