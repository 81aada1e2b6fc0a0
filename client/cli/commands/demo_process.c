#include "client/cli/commands/demo_process.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "proto/checked.h"

enum {
    ORDER = DEMO_MATRIX_ORDER,
    ELEMENTS = ORDER * ORDER,
};

/* The matrices hold small integers, so the check can be exact. The kernel adds to `c` and does not
 * assign to it, so the check also fails if a reused block still holds an earlier process's result.
 */
static const char source[] =
    "kernel void multiply(global const uint *a, global const uint *b, global uint *c, uint n) {\n"
    "    uint column = get_global_id(0), row = get_global_id(1), sum = 0;\n"
    "    for (uint k = 0; k < n; k++)\n"
    "        sum += a[row * n + k] * b[k * n + column];\n"
    "    c[row * n + column] += sum;\n"
    "}\n";

typedef struct {
    uint32_t a[ELEMENTS];
    uint32_t b[ELEMENTS];
    uint32_t product[ELEMENTS];
} Matrices;

static uint32_t next_random(uint32_t *state)
{
    *state = *state * 1664525 + 1013904223;
    return *state >> 16;
}

static clmux_status multiply_on_device(clmux_connection *gpu, Matrices *matrices,
                                       DemoOutcome *outcome)
{
    const clmux_range range = {.rank = 2, .global = {ORDER, ORDER}};
    const uint64_t *shape = range.global;
    clmux_program *program;
    clmux_buffer *a, *b, *c;
    clmux_status status;
    if ((status = clmux_program_build(gpu, source, NULL, &program)) ||
        (status = clmux_buffer_create(gpu, CLMUX_U32, 2, shape, matrices->a, &a)) ||
        (status = clmux_buffer_create(gpu, CLMUX_U32, 2, shape, matrices->b, &b)) ||
        (status = clmux_buffer_create(gpu, CLMUX_U32, 2, shape, NULL, &c)))
        return status;
    outcome->compiled = !field_flag(clmux_program_info(program), "cached");

    const clmux_arg args[] = {clmux_arg_buffer(a), clmux_arg_buffer(b), clmux_arg_buffer(c),
                              clmux_arg_uint(ORDER)};
    status = clmux_dispatch_timed(gpu, program, "multiply", &range, args, COUNT_OF(args),
                                  &outcome->device_ns);
    return status ? status : clmux_buffer_read(gpu, c, 0, ELEMENTS, matrices->product);
}

static void check_on_host(const Matrices *matrices, DemoOutcome *outcome)
{
    for (size_t i = 0; i < ELEMENTS; i++) {
        size_t row = i / ORDER, column = i % ORDER;
        uint32_t expected = 0;
        for (size_t k = 0; k < ORDER; k++)
            expected += matrices->a[row * ORDER + k] * matrices->b[k * ORDER + column];
        if (matrices->product[i] != expected) {
            outcome->code = CLI_WRONG_RESULT;
            snprintf(outcome->error, sizeof outcome->error,
                     "wrong result in row %zu, column %zu: the device gave %u, the host %u", row,
                     column, matrices->product[i], expected);
            return;
        }
    }
}

static void live(int channel, const clmux_options *options, uint32_t seed)
{
    static Matrices matrices;
    for (size_t i = 0; i < ELEMENTS; i++) {
        matrices.a[i] = next_random(&seed);
        matrices.b[i] = next_random(&seed);
    }

    DemoOutcome outcome = {0};
    clmux_connection *gpu;
    if (clmux_connect(options, &gpu) || multiply_on_device(gpu, &matrices, &outcome)) {
        outcome.code = CLI_FAILED;
        snprintf(outcome.error, sizeof outcome.error, "%s", clmux_error_message(gpu));
    } else {
        check_on_host(&matrices, &outcome);
    }

    char nothing;
    if (send(channel, &outcome, sizeof outcome, MSG_NOSIGNAL) > 0)
        recv(channel, &nothing, 1, 0);
    clmux_disconnect(gpu);
}

ExitCode demo_process_start(DemoProcess *process, const clmux_options *options, uint32_t seed)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return cli_error(CLI_FAILED, "cannot create a socket: %s", strerror(errno));
    fflush(stdout);
    pid_t pid = fork();
    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        close(ends[0]);
        live(ends[1], options, seed);
        _exit(0);
    }
    int cause = errno;
    close(ends[1]);
    if (pid < 0) {
        close(ends[0]);
        return cli_error(CLI_FAILED, "cannot start a process: %s", strerror(cause));
    }
    *process = (DemoProcess){pid, ends[0]};
    return CLI_OK;
}

ExitCode demo_process_await(const DemoProcess *process, DemoOutcome *outcome)
{
    if (recv(process->channel, outcome, sizeof *outcome, MSG_WAITALL) != sizeof *outcome)
        return cli_error(CLI_FAILED, "process %d died without a result", process->pid);
    if (outcome->code != CLI_OK)
        return cli_error(outcome->code, "process %d: %s", process->pid, outcome->error);
    return CLI_OK;
}

void demo_process_stop(DemoProcess *process, bool abruptly)
{
    if (abruptly)
        kill(process->pid, SIGKILL);
    else
        shutdown(process->channel, SHUT_WR); /* a close would not do: its siblings hold copies */
    waitpid(process->pid, NULL, 0);
    close(process->channel);
}
