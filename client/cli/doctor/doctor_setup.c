/* The drivers and the cache, as a daemon's worker finds them. This process may have another user,
 * environment or container, and has no sandbox, so what it could load itself would prove nothing.
 */
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "client/cli/doctor/doctor.h"
#include "proto/wire.h"

#define CACHE_ROOM_BYTES MIB(64)

static const char *text_at(const clmux_value *map, const char *path)
{
    const char *text = clmux_value_string(clmux_value_get(map, path));
    return text ? text : "";
}

static Finding judge_driver(const clmux_value *driver)
{
    const char *library = text_at(driver, "library"), *source = text_at(driver, "source");
    uint64_t devices = field_number(driver, "devices");
    if (devices)
        return finding_of("driver", VERDICT_OK, "%s loads in the daemon, with %" PRIu64 " device%s",
                          library, devices, devices == 1 ? "" : "s");
    Finding finding = finding_of("driver", VERDICT_WARNING, "the driver %s%sin %s %s", library,
                                 *library ? " " : "", source, text_at(driver, "problem"));
    finding_fix(&finding, "%s", text_at(driver, "fix"));
    return finding;
}

static void check_nvidia(Report *report, bool has_its_driver)
{
    if (has_its_driver || access("/dev/nvidiactl", F_OK) < 0)
        return;
    Finding finding = finding_of("driver", VERDICT_WARNING,
                                 "there is an NVIDIA GPU, but the daemon has no driver for it");
    finding_fix(&finding, "install nvidia-opencl-icd; in a container, write the line "
                          "libnvidia-opencl.so.1 to /etc/OpenCL/vendors/nvidia.icd");
    report_add(report, &finding);
}

void check_drivers(Report *report, const clmux_value *status, const clmux_value *devices)
{
    const clmux_value *drivers = clmux_value_get(status, "drivers");
    Finding finding = finding_of("driver", VERDICT_WARNING,
                                 "this daemon is too old to tell of its drivers and its cache");
    finding_fix(&finding, "restart it, if it has been upgraded");
    if (!drivers)
        report_add(report, &finding);
    for (size_t i = 0; i < clmux_value_length(drivers); i++) {
        finding = judge_driver(clmux_value_at(drivers, i));
        report_add(report, &finding);
    }

    bool has_nvidia = false;
    for (size_t i = 0; i < clmux_value_length(devices); i++) {
        const clmux_value *device = clmux_value_at(devices, i);
        has_nvidia |= strstr(text_at(device, "vendor"), "NVIDIA") != NULL;
        if (!clmux_value_get(device, "usable") || field_flag(device, "usable"))
            continue;
        finding = finding_of("driver", VERDICT_WARNING, "%s cannot be used: it has only %s",
                             text_at(device, "name"), text_at(device, "version"));
        finding_fix(&finding, "install a driver with OpenCL 1.2; Mesa's is Rusticl, which needs "
                              "RUSTICL_ENABLE in the daemon's environment");
        report_add(report, &finding);
    }
    check_nvidia(report, has_nvidia);
}

void check_cache(Report *report, const clmux_value *status)
{
    const char *folder = text_at(status, "cache.folder"),
               *problem = text_at(status, "cache.problem");
    uint64_t room = field_number(status, "cache.free_bytes");
    if (!*folder)
        return;
    Finding finding =
        *problem ? finding_of("cache", VERDICT_WARNING, "the daemon cannot write to %s: %s", folder,
                              problem)
                 : finding_of("cache", room < CACHE_ROOM_BYTES ? VERDICT_WARNING : VERDICT_OK,
                              "%s is writable, with %s free", folder, text_bytes(room).chars);
    if (finding.verdict != VERDICT_OK)
        finding_fix(&finding, "mend that, or start `clmuxd --cache-dir FOLDER` with a folder that "
                              "is writable and has room");
    report_add(report, &finding);
}

/* The text after `start` in a line of the log, or NULL. */
static char *after(char *line, const char *start)
{
    char *found = strstr(line, start);
    return found ? found + strlen(start) : NULL;
}

/* The lines that this looks for are written by daemon/opencl/registry.c. */
void check_drivers_in_log(Report *report, const char *path)
{
    char line[2048], loading[sizeof line] = "", *text, *fix;
    bool has_none = false;
    Finding finding;
    FILE *log = fopen(path, "re");
    while (log && fgets(line, sizeof line, log)) {
        line[strcspn(line, "\n")] = '\0';
        has_none |= after(line, "no OpenCL device was found") != NULL;
        if ((text = after(line, ": loading the driver "))) {
            snprintf(loading, sizeof loading, "%s", text);
        } else if (after(line, ": the drivers are loaded")) {
            loading[0] = '\0';
        } else if ((text = after(line, ": the driver ")) && (fix = after(text, "; fix: "))) {
            finding = finding_of("driver", VERDICT_WARNING, "the driver %.*s",
                                 (int)(strstr(text, "; fix: ") - text), text);
            finding_fix(&finding, "%s", fix);
            report_add(report, &finding);
        }
    }
    if (log)
        fclose(log);

    if (loading[0]) {
        finding = finding_of("driver", VERDICT_FAILED, "%s crashes or hangs as it loads", loading);
        finding_fix(&finding, "reinstall that driver, or remove its file from /etc/OpenCL/vendors");
        report_add(report, &finding);
    } else if (has_none) {
        check_nvidia(report, false);
        finding = finding_of("driver", VERDICT_FAILED, "the daemon has no working driver");
        finding_fix(&finding,
                    "install pocl-opencl-icd for the CPU, or for a GPU nvidia-opencl-icd, "
                    "intel-opencl-icd, or mesa-opencl-icd with RUSTICL_ENABLE set");
        report_add(report, &finding);
    }
}
