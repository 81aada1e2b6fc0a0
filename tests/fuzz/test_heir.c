/* The rig as a program, for a test that plays the donor. Its programs and launches are real.
 *
 * Its standard input is a socket of packets. Each is an order of one byte, and gets an answer:
 *
 *     I   inherit from the attached socket. The answer is the objection, if there is one.
 *     S   serve the clients that have been accepted
 *     A   abandon them
 *     E   expect all clients to have gone, and nothing of them to be left */
#include <poll.h>
#include <unistd.h>

#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/rig.h"

/* The rig looks at its timers only when it is turned. */
#define TIMERS_MS 20

static bool obey(void)
{
    char order;
    Descriptors fds = {0};
    if (descriptors_receive(STDIN_FILENO, &(struct iovec){&order, 1}, 1, &fds) <= 0)
        return false;
    const char *objection = order == 'I' ? rig_inherit(fds.fds[0]) : NULL;
    if (order == 'S' || order == 'A')
        rig_decide(order == 'S');
    if (order == 'E')
        rig_expect_empty();
    const char *answer = objection ? objection : "done";
    return send(STDIN_FILENO, answer, strlen(answer), MSG_NOSIGNAL) > 0;
}

int main(void)
{
    rig_select(true);
    Runtime *runtime = &rig_engine()->runtime;
    runtime->settings.objects = 100;
    runtime->settings.backlog_bytes = MIB(1);
    /* A durable name would be dropped if its file were found to be missing. */
    runtime->user_state.chars[0] = '\0';
    struct pollfd sources[] = {{STDIN_FILENO, POLLIN, 0}, {rig_descriptor(), POLLIN, 0}};
    do {
        rig_settle();
        poll(sources, COUNT_OF(sources), TIMERS_MS);
    } while (!sources[0].revents || obey());
    return 0;
}
