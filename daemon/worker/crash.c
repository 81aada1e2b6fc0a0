#include "daemon/worker/crash.h"

#include <dlfcn.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

#include "daemon/core/queues/watchdog.h"
#include "proto/checked.h"

#define HOLD_STEPS 100
#define HOLD_STEP_MS 10
#define POCL_PREFIX "_pocl_kernel_"
#define POCL_SUFFIX "_workgroup"

typedef struct {
    int number;
    const char *meaning;
    struct sigaction previous;
    ControlFault fault; /* composed beforehand, since a handler cannot format */
} Fatal;

static Fatal fatals[] = {
    {.number = SIGSEGV, .meaning = "SIGSEGV, an invalid memory access"},
    {.number = SIGBUS, .meaning = "SIGBUS, an invalid memory access"},
    {.number = SIGILL, .meaning = "SIGILL, an illegal instruction"},
    {.number = SIGTRAP, .meaning = "SIGTRAP, a trap"},
    {.number = SIGABRT, .meaning = "SIGABRT, an abort"},
};

static uv_async_t alarm_bell;
static pid_t loop_thread;
static _Atomic(Fatal *) first_fatal;
static _Atomic(void *) crashed_at;
static atomic_bool may_resume, is_held_for_good;

static void *program_counter(const ucontext_t *context)
{
    void *address = NULL;
#if defined(__x86_64__)
    memcpy(&address, &context->uc_mcontext.gregs[REG_RIP], sizeof address);
#elif defined(__aarch64__)
    memcpy(&address, &context->uc_mcontext.pc, sizeof address);
#else
    (void)context;
#endif
    return address;
}

static void on_fatal_signal(int number, siginfo_t *info, void *context)
{
    Fatal *fatal = fatals, *none = NULL;
    while (fatal->number != number)
        fatal++;
    /* A process that the driver has forked shares the handler and the channel. */
    bool is_worker = getpid() == loop_thread;
    if (is_worker && atomic_compare_exchange_strong(&first_fatal, &none, fatal)) {
        crashed_at = program_counter(context);
        control_send_now(CONTROL_FD, CONTROL_FAULT, &fatal->fault);
        uv_async_send(&alarm_bell);
    }
    for (int i = 0; is_worker && gettid() != loop_thread && i < HOLD_STEPS && !may_resume;
         i += !is_held_for_good)
        poll(NULL, 0, HOLD_STEP_MS);

    /* A faulting instruction raises its signal again by itself, with the true address. */
    sigaction(number, &fatal->previous, NULL);
    if (info->si_code <= 0 || number == SIGTRAP)
        raise(number);
}

/* A batch remembers only its last kernel, but PoCL's symbols tell which one it really was. */
static void name_kernel_at(const void *address, ControlFault *fault)
{
    Dl_info place;
    if (!dladdr(address, &place) || !place.dli_sname ||
        strncmp(place.dli_sname, POCL_PREFIX, strlen(POCL_PREFIX)) != 0)
        return;
    Text name = text_of(place.dli_sname + strlen(POCL_PREFIX));
    size_t suffix = strlen(POCL_SUFFIX);
    if (name.length > suffix && strcmp(name.chars + name.length - suffix, POCL_SUFFIX) == 0)
        name.length -= suffix;
    text_escape(fault->kernel, sizeof fault->kernel, name);
}

static void on_alarm(uv_async_t *bell)
{
    Queues *queues = bell->data;
    Runtime *runtime = queues->runtime;
    if (runtime->failed)
        return;
    ControlFault found = {0};
    name_kernel_at(crashed_at, &found);
    bool is_certain = false;
    const Queue *suspect = runtime->info->type == DEVICE_CPU
                               ? watchdog_find_suspect(queues, found.kernel, &is_certain)
                               : NULL;
    const char *culprit = suspect || found.kernel[0] ? "a kernel" : "the worker";
    runtime_fail(runtime, "%s crashed with %s", culprit, first_fatal->meaning);
    if (suspect)
        queue_blame(suspect, &runtime->fault);
    if (is_certain)
        queue_convict(suspect);
    if (found.kernel[0])
        memcpy(runtime->fault.kernel, found.kernel, sizeof found.kernel);
}

void crash_watch(Queues *queues)
{
    loop_thread = gettid();
    uv_async_init(queues->runtime->loop, &alarm_bell, on_alarm);
    alarm_bell.data = queues;
    struct sigaction action = {.sa_sigaction = on_fatal_signal,
                               .sa_flags = SA_SIGINFO | SA_ONSTACK};
    for (Fatal *fatal = fatals; fatal < fatals + COUNT_OF(fatals); fatal++) {
        text_append(fatal->fault.cause, sizeof fatal->fault.cause, "the worker crashed with %s",
                    fatal->meaning);
        sigaction(fatal->number, &action, &fatal->previous);
    }
}

bool crash_hold_if_explained(const Runtime *runtime)
{
    /* A crash that the loop has not yet looked into has no kernel either. */
    is_held_for_good = !first_fatal || runtime->fault.kernel[0];
    return is_held_for_good;
}

void crash_resume_if_unexplained(const Runtime *runtime)
{
    if (crash_hold_if_explained(runtime))
        return;
    may_resume = true;
    poll(NULL, 0, HOLD_STEPS * HOLD_STEP_MS);
}
