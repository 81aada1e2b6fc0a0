#include "tests/fuzz/rig.h"

#include <dirent.h>
#include <poll.h>
#include <unistd.h>

#include "daemon/clients/client_report.h"
#include "daemon/connections/connection.h"
#include "daemon/handover/donor.h"
#include "daemon/opencl/device.h"
#include "daemon/worker/directive_orders.h"
#include "proto/checked.h"
#include "tests/fuzz/fuzz.h"

typedef struct {
    Engine engine;
    uv_loop_t loop;
    Channel *worker; /* the supervisor's end */
    Heir heir;
    Donor donor;
    ControlHandover news; /* the last word from either of those */
} Rig;

static Rig rigs[2], *rig;
static Path state_folder;
static size_t descriptors_at_start;

static void on_order(void *owner, ControlType type, ControlMessage *message, Descriptors *fds)
{
    (void)owner, (void)fds;
    if (type == CONTROL_BUDGET_GRANT)
        budget_on_grant(&rig->engine.memory.budgets[message->budget.kind], &message->budget);
    else if (type == CONTROL_REPORT_ASK)
        clients_report(&rig->engine, message->token);
    else if (type == CONTROL_DIRECTIVE)
        directive_carry_out(&rig->engine, &message->directive);
    else if (type == CONTROL_DIRECTIVE_DONE)
        directives_on_outcome(&rig->engine.directives, &message->outcome);
    else if (type == CONTROL_SPANS)
        trace_collector_on_spans(&rig->engine.trace_collector, &message->spans);
    else
        status_on_message(&rig->engine.status, type, message);
}

/* With one worker, its own lease is the whole ledger. Granting no spare makes it ask often. */
static void answer_ask(const ControlBudget *ask)
{
    const Budget *budget = &rig->engine.memory.budgets[ask->kind];
    uint64_t lacking = ask->least_lease - min_u64(budget->granted, ask->least_lease);
    uint64_t bytes = min_u64(max_u64(ask->bytes, lacking), budget->limit - budget->granted);
    channel_send(rig->worker, CONTROL_BUDGET_GRANT,
                 &(ControlBudget){.kind = ask->kind, .bytes = bytes});
}

static void on_request(void *owner, ControlType type, ControlMessage *message, Descriptors *fds)
{
    (void)owner, (void)fds;
    if (type == CONTROL_BUDGET_ASK)
        answer_ask(&message->budget);
    if (type == CONTROL_HANDOVER)
        rig->news = message->handover;
    if (type == CONTROL_STATUS_ASK)
        channel_send_token(rig->worker, CONTROL_REPORT_ASK, message->token);
    if (type == CONTROL_DIRECTIVE_ASK)
        channel_send(rig->worker, CONTROL_DIRECTIVE, message);
    if (type == CONTROL_DIRECTIVE_REPLY)
        channel_send(rig->worker, CONTROL_DIRECTIVE_DONE, message);
    if (type == CONTROL_REPORT_CLIENTS || type == CONTROL_REPORT || type == CONTROL_SPANS)
        channel_send(rig->worker, type, message);
    if (type == CONTROL_REPORT)
        channel_send(rig->worker, CONTROL_STATUS_DONE, &(ControlTotals){.token = message->token});
}

static void on_lost(void *owner)
{
    (void)owner;
    abort();
}

static void choose_settings(Settings *settings, bool is_discrete)
{
    settings_init(settings);
    settings->assume_discrete = is_discrete;
    settings->device_memory = settings->host_memory = KIB(256);
    settings->client_memory = KIB(384);
    settings->user_memory = KIB(448);
    settings->inline_bytes = KIB(64);
    settings->unsent_bytes = MIB(1);
    settings->source_bytes = 64;
    settings->backlog_bytes = KIB(16);
    settings->queues = 3;
    settings->objects = 12;
    settings->queued_commands = 4;
    settings->cache_size = 0;
    settings->spin_ns = 0;
}

static void start(bool is_discrete)
{
    static const ChannelHandlers as_worker = {on_order, on_lost};
    static const ChannelHandlers as_supervisor = {on_request, on_lost};
    Engine *engine = &rig->engine;
    Error error;
    int ends[2];
    log_set_level(LOG_LEVEL_ERROR);
    choose_settings(&engine->runtime.settings, is_discrete);
    device_list_load(&engine->runtime.devices, &engine->runtime.settings);
    Value cpu = {MSGPACK_OBJECT_STR, {.str = {3, "cpu"}}};
    EXPECT((engine->runtime.info = device_list_select(&engine->runtime.devices, &cpu, &error)));
    strcpy(engine->runtime.devices.items[engine->runtime.info->index].name, "sample");
    EXPECT((engine->runtime.device = device_open(engine->runtime.info, &error)));
    engine->runtime.identity.uid = getuid();
    engine->runtime.user_state = state_folder;

    engine->runtime.loop = &rig->loop;
    EXPECT(uv_loop_init(engine->runtime.loop) == 0);
    EXPECT(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) == 0);
    engine->runtime.supervisor = channel_new(engine->runtime.loop, ends[0], &as_worker, NULL);
    rig->worker = channel_new(engine->runtime.loop, ends[1], &as_supervisor, NULL);
    EXPECT(engine->runtime.supervisor && rig->worker && engine_init(engine));
    heir_init(&rig->heir, engine);
    donor_init(&rig->donor, engine, &rig->heir);
    rig_settle();
}

/* Other kinds are left out, since a driver opens files whenever it likes. */
static size_t count_descriptors(void)
{
    size_t count = 0;
    DIR *folder = opendir("/proc/self/fd");
    EXPECT(folder);
    for (const struct dirent *entry; (entry = readdir(folder));) {
        char target[32] = "";
        if (readlinkat(dirfd(folder), entry->d_name, target, sizeof target - 1) > 0)
            count +=
                strstr(target, "socket:") || strstr(target, "memfd:") || strstr(target, "pidfd");
    }
    closedir(folder);
    return count;
}

static void remove_state_folder(void)
{
    folder_remove(state_folder.chars);
}

static void start_both(void)
{
    const char *parent = getenv("TMPDIR");
    EXPECT(path_format(&state_folder, "%s/clmux-rig-XXXXXX", parent ? parent : "/tmp") &&
           mkdtemp(state_folder.chars) && atexit(remove_state_folder) == 0);
    for (rig = rigs; rig < rigs + COUNT_OF(rigs); rig++)
        start(rig != rigs);
    descriptors_at_start = count_descriptors();
}

void rig_select(bool is_discrete)
{
    if (!rig)
        start_both();
    rig = &rigs[is_discrete];
}

static void select_other(void)
{
    rig = &rigs[rig == rigs];
}

Engine *rig_engine(void)
{
    return &rig->engine;
}

int rig_connect(void)
{
    static const ControlClient client = {.pid = 1, .name = "fuzzer"};
    int ends[2];
    EXPECT(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends) == 0);
    connection_adopt(&rig->engine, &client, &(Descriptors){1, {ends[1]}});
    return ends[0];
}

static bool awaits_threads(const Engine *engine)
{
    for (int lane = 0; lane < LANE_COUNT; lane++)
        if (engine->runtime.lanes[lane].active)
            return true;
    return !engine_is_idle(engine);
}

bool rig_turn(void)
{
    Engine *engine = &rig->engine;
    uv_run(engine->runtime.loop, UV_RUN_NOWAIT);
    bool had_tasks = !list_is_empty(&engine->runtime.ready);
    bool keeps_going = links_serve(engine);
    if (engine->runtime.failed)
        fprintf(stderr, "The worker failed: %s\n", engine->runtime.fault.cause);
    EXPECT(!engine->runtime.failed);
    return had_tasks || keeps_going;
}

int rig_descriptor(void)
{
    return uv_backend_fd(&rig->loop);
}

void rig_settle(void)
{
    struct pollfd events = {.fd = rig_descriptor(), .events = POLLIN};
    while (rig_turn() || poll(&events, 1, awaits_threads(&rig->engine) ? -1 : 0) != 0)
        continue;
}

static void expect_empty_engine(void)
{
    Engine *engine = &rig->engine;
    rig_settle();
    EXPECT(list_is_empty(&engine->clients));
    EXPECT(!engine->runtime.tracer.is_on && !engine->trace_collector.current);
    for (Name *name; (name = LIST_FIRST(&engine->memory.published.all, Name, link));)
        name_remove(name);
    rig_settle();
    EXPECT(engine->runtime.figures.pool.live_bytes == 0);

    pool_release(&engine->memory.pool, UINT64_MAX);
    rig_settle();
    EXPECT(engine->runtime.figures.pool.cached_bytes == 0);
    for (int kind = 0; kind < BUDGET_KIND_COUNT; kind++) {
        EXPECT(engine->memory.budgets[kind].used == 0);
        budget_return_slack(&engine->memory.budgets[kind]);
    }
}

void rig_expect_empty(void)
{
    for (size_t i = 0; i < COUNT_OF(rigs); i++, select_other())
        expect_empty_engine();
    EXPECT(count_descriptors() == descriptors_at_start);
    remove_state_folder();
    EXPECT(folder_create(state_folder.chars, 0700));
}

/* `socket` is -1 for an order that comes without one. */
static void give_order(HandoverStep step, int socket)
{
    ControlHandover order = {.token = 1, .step = step};
    Descriptors fds = {socket >= 0, {socket}};
    rig->news = (ControlHandover){0};
    if (step >= HANDOVER_INHERIT)
        heir_on_order(&rig->heir, &order, &fds);
    else
        donor_on_order(&rig->donor, &order, &fds);
    EXPECT(fds.count == 0);
    rig_settle();
}

const char *rig_inherit(int socket)
{
    give_order(HANDOVER_INHERIT, socket);
    if (rig->news.step == HANDOVER_REJECT)
        return rig->news.reason;
    EXPECT(rig->news.step == HANDOVER_ACCEPT);
    for (int kind = 0; kind < BUDGET_KIND_COUNT; kind++) {
        const Budget *budget = &rig->engine.memory.budgets[kind];
        if (budget->granted > budget->limit) {
            rig_decide(false);
            return "the clients hold more than the limits allow";
        }
    }
    return NULL;
}

void rig_decide(bool serves)
{
    give_order(serves ? HANDOVER_SERVE : HANDOVER_ABANDON, -1);
    EXPECT(rig->heir.state == HEIR_IDLE);
}

/* This stands in for the timer by which a donor looks again. */
static void await_donor(void)
{
    while (rig->donor.state != DONOR_WAITING && rig->donor.state != DONOR_DELIVERED) {
        task_wake(&rig->donor.task);
        rig_settle();
    }
}

void rig_hand_over(void)
{
    int ends[2];
    EXPECT(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends) == 0);
    give_order(HANDOVER_PREPARE, ends[0]);
    select_other();
    give_order(HANDOVER_INHERIT, ends[1]);
    EXPECT(rig->heir.state == HEIR_LOADING);
    select_other();
    await_donor();
    if (rig->news.step == HANDOVER_PREPARED) {
        give_order(HANDOVER_PAUSE, -1);
        await_donor();
    }

    /* A real donor would exit. This one forgets its clients, and is used again. */
    bool is_delivered = rig->donor.state == DONOR_DELIVERED;
    LIST_EACH (Client, client, &rig->engine.clients, link)
        if (is_delivered)
            connection_discard(client);
    give_order(HANDOVER_RESUME, -1);
    if (is_delivered)
        expect_empty_engine();

    select_other();
    rig_settle();
    if (is_delivered && rig->news.step != HANDOVER_ACCEPT)
        fprintf(stderr, "The heir objects: %s\n", rig->news.reason);
    EXPECT(rig->news.step == (is_delivered ? HANDOVER_ACCEPT : HANDOVER_REJECT));
    if (is_delivered)
        rig_decide(true);
    else
        select_other();
}
