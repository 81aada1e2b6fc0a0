#include "tests/bench/crew.h"

#include <errno.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/bench/bench.h"
#include "tests/bench/process.h"

typedef struct {
    pid_t pid;
    sem_t go_on;
} Member;

struct Crew {
    size_t count;
    atomic_size_t resting;
    atomic_bool is_called, is_dismissed;
    Member *members;
};

void *crew_share(size_t count, size_t size)
{
    void *memory =
        mmap(NULL, count * size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        bench_fail("cannot map memory: %s", strerror(errno));
    return memory;
}

Crew *crew_start(size_t count, void (*work)(Crew *crew, size_t member))
{
    Crew *crew = crew_share(1, sizeof(Crew));
    crew->count = count;
    crew->members = crew_share(count, sizeof(Member));
    for (size_t i = 0; i < count; i++) {
        sem_init(&crew->members[i].go_on, true, 0);
        pid_t pid = fork();
        if (pid < 0)
            bench_fail("cannot start client %zu: %s", i, strerror(errno));
        if (pid == 0) {
            work(crew, i);
            _exit(EXIT_SUCCESS);
        }
        crew->members[i].pid = pid;
    }
    crew_gather(crew);
    return crew;
}

void crew_send_on(Crew *crew)
{
    crew->is_called = false;
    crew->resting = 0;
    for (size_t i = 0; i < crew->count; i++)
        sem_post(&crew->members[i].go_on);
}

void crew_gather(Crew *crew)
{
    crew->is_called = true;
    while (crew->resting < crew->count) {
        bench_sleep(0.01);
        int status;
        for (size_t i = 0; i < crew->count; i++)
            if (waitpid(crew->members[i].pid, &status, WNOHANG) > 0)
                bench_fail("client %zu ended with wait status %#x", i, status);
    }
}

void crew_dismiss(Crew *crew)
{
    crew->is_dismissed = true;
    crew_send_on(crew);
    for (size_t i = 0; i < crew->count; i++)
        if (!process_succeeded(crew->members[i].pid))
            bench_fail("client %zu failed at the end", i);
    munmap(crew->members, crew->count * sizeof(Member));
    munmap(crew, sizeof(Crew));
}

bool crew_is_called(const Crew *crew)
{
    return crew->is_called;
}

bool crew_rest(Crew *crew, size_t member)
{
    crew->resting++;
    while (sem_wait(&crew->members[member].go_on) != 0)
        continue;
    return !crew->is_dismissed;
}
