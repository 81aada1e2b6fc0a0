#include <inttypes.h>
#include <libgen.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "client/cli/commands/commands.h"
#include "client/cli/doctor/doctor.h"
#include "proto/wire.h"

#define ANSWER_SECONDS 30
#define KERNEL_SECONDS 60
#define SQUARE_COUNT 1024

static const char source[] = "kernel void square(global uint *x)"
                             "{ size_t i = get_global_id(0); x[i] *= x[i]; }";

/* Where a clmuxd started from here would listen. */
static char *wanted_socket(const clmux_options *options)
{
    const char *named = options->socket ? options->socket : getenv("CLMUX_SOCKET");
    const char *folder = getenv("XDG_RUNTIME_DIR");
    if (named && *named)
        return cli_format("%s", named);
    return folder && *folder ? cli_format("%s" WIRE_USER_SOCKET_SUFFIX, folder)
                             : cli_format(WIRE_SYSTEM_SOCKET);
}

static Finding explain_silence(const clmux_options *options)
{
    char *path = wanted_socket(options), *copy = cli_format("%s", path), existing[PATH_MAX];
    struct stat info;
    bool exists = lstat(path, &info) == 0;
    Finding finding = finding_of("socket", VERDICT_FAILED, "no daemon listens on %s%s", path,
                                 !exists                  ? ""
                                 : S_ISSOCK(info.st_mode) ? ", though one did"
                                                          : ", which is not a socket");
    if (exists && !S_ISSOCK(info.st_mode))
        finding_fix(&finding, "move that file away, or set CLMUX_SOCKET to another path");
    else if (!folder_is_usable(dirname(copy), existing))
        finding_fix(&finding,
                    "this user cannot write to %s, so `export CLMUX_SOCKET=$HOME/.clmux/socket`, "
                    "then start one with `clmuxd &`",
                    existing);
    else
        finding_fix(&finding, "start one with `clmuxd%s%s &`", options->socket ? " --socket " : "",
                    options->socket ? path : "");
    free(copy);
    free(path);
    return finding;
}

static const char *fix_for_refusal(clmux_status status)
{
    if (status == CLMUX_PERMISSION_DENIED)
        return "join the socket's group and log in again, or start your own clmuxd";
    if (status == CLMUX_QUOTA_EXCEEDED)
        return "end some of your clients, or raise that limit in the daemon's settings";
    return "check CLMUX_SOCKET, and the log of the daemon behind it";
}

static Finding judge_health(const clmux_connection *connection, const clmux_value *status)
{
    Finding finding =
        finding_of("socket", VERDICT_OK, "clmuxd %s, pid %" PRIu64 ", answers on %s",
                   field_text(status, "daemon.version").chars, field_number(status, "daemon.pid"),
                   clmux_connection_socket(connection));
    Phrase health = field_text(status, "health");
    if (strcmp(health.chars, "ok") != 0) {
        finding.verdict = VERDICT_WARNING;
        text_append(finding.found, sizeof finding.found, ", but its health is %s", health.chars);
        finding_fix(&finding, "`clmux status` names the faults, kernels or folders behind that");
    }
    return finding;
}

/* These two run in a child that ends without cleaning up. */
static Finding examine_socket(const void *subject)
{
    clmux_options options = *(const clmux_options *)subject;
    options.device = NULL;
    clmux_connection *connection;
    clmux_value *answer = NULL;
    clmux_status status = clmux_connect(&options, &connection);
    if (status == CLMUX_OK)
        status = clmux_query_status(connection, &answer);
    if (status == CLMUX_OK)
        return judge_health(connection, answer);
    if (status == CLMUX_NO_DAEMON)
        return explain_silence(&options);
    Finding finding = finding_of("socket", VERDICT_FAILED, "%s", clmux_error_message(connection));
    finding_fix(&finding, "%s", fix_for_refusal(status));
    return finding;
}

static clmux_status square_on(clmux_connection *gpu, uint32_t numbers[SQUARE_COUNT])
{
    clmux_range range = {.rank = 1, .global = {SQUARE_COUNT}};
    clmux_buffer *buffer;
    clmux_program *program;
    clmux_status status = clmux_buffer_create(gpu, CLMUX_U32, 1, range.global, numbers, &buffer);
    if (status)
        return status;
    clmux_arg operands[] = {clmux_arg_buffer(buffer), clmux_arg_buffer(buffer)};
    status = clmux_program_build(gpu, source, NULL, &program);
    if (status == CLMUX_PERMISSION_DENIED) /* by --restrict-kernels */
        status = clmux_op(gpu, "mul", operands, 2, NULL, 0, &buffer);
    else if (status == CLMUX_OK)
        status = clmux_dispatch(gpu, program, "square", &range, operands, 1);
    return status ? status : clmux_buffer_read(gpu, buffer, 0, SQUARE_COUNT, numbers);
}

static Finding examine_kernel(const void *options)
{
    uint32_t numbers[SQUARE_COUNT];
    for (uint32_t i = 0; i < SQUARE_COUNT; i++)
        numbers[i] = i;
    clmux_connection *gpu;
    if (clmux_connect(options, &gpu) || square_on(gpu, numbers))
        return finding_of("kernel", VERDICT_FAILED, "%s%s%s", clmux_error_message(gpu),
                          *clmux_error_log(gpu) ? ": " : "", clmux_error_log(gpu));

    const clmux_value *info = clmux_connection_info(gpu);
    Phrase name = field_text(info, "device.name"), type = field_text(info, "device.type");
    for (uint32_t i = 0; i < SQUARE_COUNT; i++)
        if (numbers[i] != i * i)
            return finding_of("kernel", VERDICT_FAILED, "%s says that %u squared is %u", name.chars,
                              i, numbers[i]);
    return finding_of("kernel", VERDICT_OK, "computed correctly on %s (%s)", name.chars,
                      type.chars);
}

static void check_kernel(Report *report, const clmux_options *options)
{
    Finding finding = finding_of("kernel", VERDICT_FAILED, "no result in %d s", KERNEL_SECONDS);
    if (!examine_apart(examine_kernel, options, KERNEL_SECONDS, &finding))
        finding_fix(&finding, "another kernel may hold the device; see `clmux status` and `top`");
    else if (finding.verdict != VERDICT_OK)
        finding_fix(&finding, "try another --device from `clmux devices`, and read the daemon's "
                              "log; PoCL needs a linker (binutils) and an executable cache folder");
    report_add(report, &finding);
}

/* For a daemon that has just shown that it answers. */
static void check_setup(Report *report, clmux_options options)
{
    clmux_connection *connection;
    clmux_value *status = NULL, *devices = NULL;
    options.device = NULL;
    if (clmux_connect(&options, &connection) || clmux_query_status(connection, &status) ||
        clmux_query_devices(connection, &devices)) {
        Finding finding =
            finding_of("driver", VERDICT_FAILED, "%s", clmux_error_message(connection));
        report_add(report, &finding);
    } else {
        check_drivers(report, status, devices);
        check_device_files(report);
        check_cache(report, status);
    }
    clmux_value_free(devices);
    clmux_value_free(status);
    clmux_disconnect(connection);
}

static void check_on_trial(Report *report, clmux_options options, const Finding *socket)
{
    TrialDaemon daemon;
    Finding started = trial_daemon_start(&daemon);
    options.socket = daemon.socket;
    if (started.verdict == VERDICT_OK) {
        check_setup(report, options);
    } else {
        check_drivers_in_log(report, daemon.log);
        check_device_files(report);
    }
    report_add(report, socket);
    report_add(report, &started);
    if (started.verdict == VERDICT_OK)
        check_kernel(report, &options);
    trial_daemon_stop(&daemon);
}

ExitCode command_doctor(const Invocation *invocation)
{
    clmux_options options = cli_connection_options(invocation);
    Finding socket =
        finding_of("socket", VERDICT_FAILED, "the daemon gave no answer in %d s", ANSWER_SECONDS);
    finding_fix(&socket, "it is stopped or stuck; read its log, and restart it");
    examine_apart(examine_socket, &options, ANSWER_SECONDS, &socket);

    Report report = {.as_json = invocation->options[OPTION_JSON],
                     .is_served = socket.verdict != VERDICT_FAILED};
    if (report.is_served) {
        check_setup(&report, options);
        report_add(&report, &socket);
        check_kernel(&report, &options);
    } else {
        check_on_trial(&report, options, &socket);
    }
    report_end(&report);
    if (report.failures == 1 && !report.is_served)
        return CLI_NO_DAEMON;
    return report.failures ? CLI_FAILED : CLI_OK;
}
