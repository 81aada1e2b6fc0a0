/* What this user may do on this machine. */
#include <errno.h>
#include <glob.h>
#include <grp.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "client/cli/doctor/doctor.h"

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
        finding = examine_device_file(files.gl_pathv[i],
                                      report->is_served ? VERDICT_WARNING : VERDICT_FAILED);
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
