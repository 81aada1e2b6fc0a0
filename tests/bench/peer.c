#include "tests/bench/peer.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "tests/bench/bench.h"
#include "tests/bench/daemon.h"
#include "tests/bench/process.h"

static pid_t spawn(Route route, int input)
{
    if (!route.uses_driver) {
        const char *argv[] = {bench.program, PEER_FLAG, route.socket ? route.socket : "",
                              bench.wanted_device, NULL};
        return process_spawn(argv, input, STDERR_FILENO, -1);
    }
    char clmux[PATH_MAX], device[24];
    daemon_find_program(clmux, "clmux");
    snprintf(device, sizeof(device), "%zu", bench.device.index);
    const char *argv[] = {clmux, "exec",        "--socket", route.socket, "--device", device,
                          "--",  bench.program, PEER_FLAG,  "",           NULL};
    return process_spawn(argv, input, STDERR_FILENO, -1);
}

Peer peer_start(Route route)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        bench_fail("cannot create a socket: %s", strerror(errno));
    /* This socket is the baseline of inline transfers too. The kernel cuts the size to its limit.
     */
    int room = 4 << 20;
    for (size_t i = 0; i < COUNT_OF(ends); i++)
        setsockopt(ends[i], SOL_SOCKET, SO_SNDBUF, &room, sizeof(room));

    Peer peer = {spawn(route, ends[1]), ends[0]};
    close(ends[1]);
    Device device = bench.device;
    if (route.uses_driver) {
        device.index = 0;
        snprintf(device.platform, sizeof(device.platform), DRIVER_PLATFORM);
    }
    peer_send(&peer, &bench.quick, sizeof(bench.quick));
    peer_send(&peer, &device, sizeof(device));
    peer_send(&peer, &route.is_isolated, sizeof(route.is_isolated));
    peer_send(&peer, &route.user, sizeof(route.user));
    return peer;
}

static size_t bytes_moved(ssize_t result)
{
    if (result == 0 || (result < 0 && errno != EINTR))
        bench_fail("a process of the benchmark has gone away");
    return result < 0 ? 0 : (size_t)result;
}

void peer_send(Peer *peer, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;)
        done += bytes_moved(send(peer->fd, (const char *)bytes + done, size - done, MSG_NOSIGNAL));
}

void peer_receive(Peer *peer, void *bytes, size_t size)
{
    for (size_t done = 0; done < size;)
        done += bytes_moved(recv(peer->fd, (char *)bytes + done, size - done, MSG_WAITALL));
}

void peer_order(Peer *peer, Order order)
{
    peer_send(peer, &order, sizeof(order));
}

double peer_await(Peer *peer)
{
    double answer;
    peer_receive(peer, &answer, sizeof(answer));
    return answer;
}

Team team_start(Route route, size_t count)
{
    Team team = {0};
    if (count > COUNT_OF(team.peers))
        bench_fail("a team has at most %zu processes", COUNT_OF(team.peers));
    while (team.count < count)
        team.peers[team.count++] = peer_start(route);
    team_run(&team, (Order){.task = TASK_FIRST_RESULT});
    return team;
}

double team_run(Team *team, Order order)
{
    for (size_t i = 0; i < team->count; i++)
        peer_order(&team->peers[i], order);
    double sum = 0;
    for (size_t i = 0; i < team->count; i++)
        sum += peer_await(&team->peers[i]);
    return sum;
}

void team_stop(Team *team)
{
    for (size_t i = 0; i < team->count; i++)
        close(team->peers[i].fd);
    while (team->count > 0)
        if (!process_succeeded(team->peers[--team->count].pid))
            bench_fail("a process of the benchmark has failed");
}
