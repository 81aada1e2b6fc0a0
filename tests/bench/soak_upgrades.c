/* The soak's clients that stay busy through upgrades. Any error of theirs fails the soak. */
#include <clmux.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "proto/wire.h"
#include "tests/bench/soak.h"
#include "tests/bench/upgrade.h"

#define COMMON_NAME "common"
#define TRANSFER_WORDS 16384
/* Such a buffer goes to the new worker in host memory of its own, and small ones in a bundle. */
#define LARGE_WORDS (MIB(1) / sizeof(uint32_t))
#define PIPELINE_MAX 40

/* A client's number gives its kind. Odd numbers are on rings, and even ones on the socket. */
#define IS_VISITOR(member) ((member) % 9 == 2) /* it connects anew for every round */
#define IS_LARGE(member) ((member) % 9 == 3)
#define IS_ISOLATED(member) ((member) == 1)

typedef struct {
    atomic_uint_fast64_t dispatches, visits;
    atomic_uint_fast64_t common_steps; /* that all clients together have launched on COMMON_NAME */
} Tally;

typedef struct {
    size_t member;
    unsigned seed;
    Session *session;
    clmux_connection *connection;
    Job job;
    HostMemory shared;
} Client;

/* Set before the clients are forked. */
static const char *socket_path;
static Tally *tally;

static uint32_t random_below(Client *client, uint32_t bound)
{
    return (uint32_t)rand_r(&client->seed) % bound;
}

static void check(clmux_connection *connection, clmux_status status)
{
    if (status != CLMUX_OK)
        bench_fail("%s: %s", clmux_status_name(status), clmux_error_message(connection));
}

static size_t count_daemon_mappings(void)
{
    FILE *maps = fopen("/proc/self/maps", "re");
    if (!maps)
        bench_fail("cannot read this process's mappings");
    size_t count = 0;
    for (char line[512]; fgets(line, sizeof(line), maps);)
        count += strstr(line, "memfd:clmux") != NULL;
    fclose(maps);
    return count;
}

static void client_connect(Client *client)
{
    bool wants_rings = client->member % 2;
    size_t mappings = count_daemon_mappings();
    setenv("CLMUX_RING_AFTER", wants_rings ? "1" : "0", true);
    Session *session = session_clmux(socket_path, IS_ISOLATED(client->member) ? CLMUX_ISOLATED : 0);
    session->finish(session);
    if ((count_daemon_mappings() > mappings) != wants_rings)
        bench_fail("client %zu is not on %s", client->member, wants_rings ? "rings" : "the socket");
    session->group_size = 64;
    client->session = session;
    client->connection = session_clmux_connection(session);
    client->job = job_new(session, IS_LARGE(client->member) ? LARGE_WORDS : JOB_SMALL,
                          1 + random_below(client, 100));
    client->shared = session->pin(session, TRANSFER_WORDS);
}

/* The launches are left in flight for whatever comes next. */
static void launch_some(Client *client)
{
    uint32_t launches = 1 + random_below(client, IS_LARGE(client->member) ? 2 : PIPELINE_MAX);
    for (uint32_t i = 0; i < launches; i++) {
        job_launch(&client->job);
        client->job.steps = 1 + random_below(client, 4);
    }
    tally->dispatches += launches;
}

static void count_up(HostMemory memory, uint32_t first)
{
    for (uint32_t i = 0; i < memory.count; i++)
        memory.words[i] = first + i;
}

static void expect_count_up(HostMemory memory, uint32_t first, const char *what)
{
    for (uint32_t i = 0; i < memory.count; i++)
        if (memory.words[i] != first + i)
            bench_fail("wrong result: word %u of %s is %u, not %u", i, what, memory.words[i],
                       first + i);
}

/* Up from an ordinary array and down to shared memory, or the other way round. */
static void transfer(Client *client)
{
    static uint32_t array[TRANSFER_WORDS];
    Session *session = client->session;
    HostMemory sides[] = {{array, 0, NULL}, client->shared};
    uint32_t from = random_below(client, 2), first = random_below(client, RAND_MAX);
    sides[0].count = sides[1].count = 1 + random_below(client, TRANSFER_WORDS);
    void *buffer = session->create(session, sides[0].count, 0);
    count_up(sides[from], first);
    session->write(session, buffer, sides[from]);
    launch_some(client);
    session->read(session, buffer, 0, sides[1 - from]);
    expect_count_up(sides[1 - from], first, "a transfer");
    session->release(session, buffer);
}

/* Fills a buffer through a mapping that it holds meanwhile, and finds it again by its name. */
static void map_and_publish(Client *client)
{
    Session *session = client->session;
    clmux_connection *connection = client->connection;
    uint32_t first = random_below(client, RAND_MAX), words[JOB_SMALL];
    clmux_buffer *buffer = session->create(session, JOB_SMALL, 0), *opened;
    void *mapping;
    check(connection, clmux_buffer_map(connection, buffer, CLMUX_WRITE, &mapping));
    launch_some(client);
    session->finish(session);
    count_up((HostMemory){mapping, JOB_SMALL, NULL}, first);
    check(connection, clmux_buffer_unmap(connection, buffer));

    char name[32];
    snprintf(name, sizeof(name), "client-%zu", client->member);
    check(connection, clmux_buffer_publish(connection, buffer, name, CLMUX_PERSIST));
    session->release(session, buffer);
    check(connection, clmux_buffer_open(connection, name, &opened));
    check(connection, clmux_buffer_unlink(connection, name));
    HostMemory read = {words, JOB_SMALL, NULL};
    session->read(session, opened, 0, read);
    expect_count_up(read, first, "a named buffer");
    session->release(session, opened);
}

/* Steps commute, so the buffer's words show the total in whatever order the clients take turns. */
static void advance_common(Client *client)
{
    if (IS_ISOLATED(client->member))
        return;
    clmux_buffer *common;
    check(client->connection, clmux_buffer_open(client->connection, COMMON_NAME, &common));
    uint32_t steps = 1 + random_below(client, 4);
    client->session->launch(client->session, common, JOB_SMALL, steps);
    client->session->release(client->session, common);
    tally->common_steps += steps;
    tally->dispatches++;
}

static void run_round(Client *client)
{
    static void (*const chores[])(Client *) = {launch_some, transfer, map_and_publish,
                                               advance_common};
    if (IS_VISITOR(client->member))
        client_connect(client);
    launch_some(client);
    chores[random_below(client, COUNT_OF(chores))](client);
    job_check(&client->job);
    if (IS_VISITOR(client->member)) {
        client->session->close(client->session);
        tally->visits++;
    }
}

static void be_client(Crew *crew, size_t member)
{
    Client client = {.member = member, .seed = (unsigned)member + 1};
    if (!IS_VISITOR(member))
        client_connect(&client);
    run_round(&client);
    while (crew_rest(crew, member)) {
        while (!crew_is_called(crew))
            run_round(&client);
        /* This one has begun after the last upgrade. */
        run_round(&client);
    }
}

Residents residents_start(Soak *soak, size_t clients)
{
    socket_path = soak->socket;
    tally = crew_share(1, sizeof(Tally));
    clmux_connection *connection = session_clmux_connection(soak->observer);
    Residents residents = {.common = job_new(soak->observer, JOB_SMALL, 1)};
    check(connection, clmux_buffer_publish(connection, residents.common.buffer, COMMON_NAME, 0));
    for (size_t member = 0; member < clients; member++)
        residents.staying += !IS_VISITOR(member);
    residents.crew = crew_start(clients, be_client);
    return residents;
}

void residents_go_through_upgrades(Residents *residents, Soak *soak, size_t upgrades)
{
    crew_send_on(residents->crew);
    for (size_t i = 0; i < upgrades; i++) {
        usleep((useconds_t)rand_r(&soak->seed) % 20000);
        Upgrade upgrade = upgrade_run(soak->observer);
        if (upgrade.connections < residents->staying + 1)
            bench_fail("%zu connections moved, of at least %zu", upgrade.connections,
                       residents->staying + 1);
        if (upgrade.pause_seconds > residents->longest_pause)
            residents->longest_pause = upgrade.pause_seconds;
    }
    crew_gather(residents->crew);
    residents->common.steps_taken = tally->common_steps;
    job_check(&residents->common);
    residents->dispatches = tally->dispatches;
    residents->visits = tally->visits;
}

void residents_stop(Residents *residents, Soak *soak)
{
    crew_dismiss(residents->crew);
    soak->observer->release(soak->observer, residents->common.buffer);
}
