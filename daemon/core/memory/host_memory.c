#include "daemon/core/memory/host_memory.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/common/log.h"
#include "daemon/opencl/memory.h"
#include "proto/checked.h"

/* Pinning less takes a few milliseconds at most, and does not wait behind pinning more. */
#define LARGE_PIN_BYTES MIB(16)

#define HUGE_PAGE_BYTES MIB(2)
#ifndef MADV_COLLAPSE
#define MADV_COLLAPSE 25 /* since Linux 6.1 */
#endif

const ObjectType shm_type = {"shared memory", host_memory_destroy, host_memory_disown};
const ObjectType rings_type = {.name = "rings", .destroy = host_memory_destroy};

/* Linux can put a file in huge pages only where its mapping starts on one. NULL if any place will
 * do. The range is reserved, for the caller to map over. */
static char *reserve_aligned(uint64_t size)
{
    uint64_t reserved = round_up(size, HUGE_PAGE_BYTES) + HUGE_PAGE_BYTES;
    char *start = mmap(NULL, reserved, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED)
        return NULL;
    uint64_t before = round_up((uintptr_t)start, HUGE_PAGE_BYTES) - (uintptr_t)start;
    uint64_t end = before + round_up(size, (uint64_t)getpagesize());
    if (before)
        munmap(start, before);
    munmap(start + end, reserved - end);
    return start + before;
}

#define SIZE_SEALS (F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL)

/* A client remembers these numbers through a hand-over, so two workers must not count alike. They
 * stay below 2^53, for the sake of every client's language. */
static uint64_t next_serial(void)
{
    static uint64_t last;
    if (!last && getrandom(&last, sizeof last, GRND_NONBLOCK) == sizeof last)
        last >>= 12;
    return ++last;
}

static bool map_pages(HostMemory *memory)
{
    if (memory->size == 0)
        return true;
    bool shareable = memory->fd >= 0, is_large = memory->size >= HUGE_PAGE_BYTES;
    char *place = is_large && shareable ? reserve_aligned(memory->size) : NULL;
    int flags = (shareable ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS) | (place ? MAP_FIXED : 0);
    void *bytes = mmap(place, memory->size, PROT_READ | PROT_WRITE, flags, memory->fd, 0);
    if (bytes == MAP_FAILED) {
        if (place)
            munmap(place, memory->size);
        return false;
    }
    memory->bytes = bytes;
    if (is_large)
        madvise(bytes, memory->size, MADV_HUGEPAGE);
    return true;
}

static HostMemory *give_up(int fd, uint64_t size, Error *error)
{
    error_format(error, ERROR_OUT_OF_MEMORY, "cannot allocate %s of host memory: %s",
                 text_bytes(size).chars, strerror(errno));
    descriptor_close(&fd);
    return NULL;
}

/* Takes over `fd`, which is -1 for private memory. */
static HostMemory *make(Budget *budget, const ObjectType *type, uint64_t size, int fd, Error *error)
{
    HostMemory *memory = calloc(1, sizeof *memory);
    if (!memory)
        return give_up(fd, size, error);
    object_init(&memory->object, type);
    memory->budget = budget;
    memory->size = size;
    memory->fd = fd;
    memory->serial = next_serial();
    memory->pin_state =
        !device_needs_pinning(budget->runtime->device) || size == 0 ? PIN_SETTLED : PIN_NEEDED;
    list_init(&memory->waiters);
    list_init(&memory->cache_link);
    if (map_pages(memory))
        return memory;
    free(memory);
    return give_up(fd, size, error);
}

/* Returns -1 on failure, with the cause in errno. */
static int open_memfd(uint64_t size)
{
    int fd = memfd_create("clmux", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (fd >= 0 && (ftruncate(fd, (off_t)size) < 0 || fcntl(fd, F_ADD_SEALS, SIZE_SEALS) < 0))
        descriptor_close(&fd);
    return fd;
}

HostMemory *host_memory_new(Budget *budget, const ObjectType *type, uint64_t size, bool shareable,
                            Error *error)
{
    int fd = shareable ? descriptor_for_client(open_memfd(size)) : -1;
    return shareable && fd < 0 ? give_up(fd, size, error) : make(budget, type, size, fd, error);
}

HostMemory *host_memory_new_essential(Budget *budget, const ObjectType *type, uint64_t size,
                                      Error *error)
{
    int fd = open_memfd(size);
    return fd < 0 ? give_up(fd, size, error) : make(budget, type, size, fd, error);
}

HostMemory *host_memory_adopt(Budget *budget, const ObjectType *type, int fd, Error *error)
{
    /* Memory that could shrink would crash whoever touched it next. */
    struct stat info;
    int seals = fcntl(fd, F_GET_SEALS);
    if (seals >= 0 && (seals & SIZE_SEALS) == SIZE_SEALS && fstat(fd, &info) == 0)
        return make(budget, type, (uint64_t)info.st_size, fd, error);
    error_format(error, ERROR_INVALID_ARGUMENT, "it is no memory of a sealed size");
    descriptor_close(&fd);
    return NULL;
}

void host_memory_take_budget(HostMemory *memory)
{
    budget_take(memory->budget, memory->size);
    memory->budgeted = memory->size;
}

static void release_work(Job *job)
{
    HostMemory *memory = CONTAINER_OF(job, HostMemory, job);
    device_memory_free(memory->pin);
    if (memory->bytes)
        munmap(memory->bytes, memory->size);
}

static void release_finish(Job *job)
{
    HostMemory *memory = CONTAINER_OF(job, HostMemory, job);
    budget_refund(memory->budget, memory->budgeted, true);
    free(memory);
}

void host_memory_disown(Object *object)
{
    HostMemory *memory = (HostMemory *)object;
    if (!memory->leaving)
        memory->budget->leaving += memory->budgeted;
    memory->leaving = true;
    charge_retire(&memory->charge);
    /* A client can go on reading shared memory that it has freed. If an unfinished command is to
     * write there, an heir that repeats the command needs the descriptor of those very pages. */
    if (object->type != &shm_type)
        descriptor_close(&memory->fd);
}

void host_memory_destroy(Object *object)
{
    static const JobType release = {.work = release_work, .finish = release_finish};
    HostMemory *memory = (HostMemory *)object;
    host_memory_disown(object);
    descriptor_close(&memory->fd);
    charge_refund(&memory->charge);
    lane_submit(&memory->budget->runtime->lanes[LANE_RELEASE], &memory->job, &release);
}

/* The device copies huge pages faster. Shared memory gets them only on request, and only where it
 * has a page already. If Linux has none to give, the small ones do. */
static void gather_into_huge_pages(const HostMemory *memory)
{
    uint64_t whole = memory->size / HUGE_PAGE_BYTES * HUGE_PAGE_BYTES;
    for (uint64_t at = 0; at < whole; at += HUGE_PAGE_BYTES)
        madvise(memory->bytes + at, 1, MADV_POPULATE_WRITE);
    if (whole)
        madvise(memory->bytes, whole, MADV_COLLAPSE);
}

static void pin_work(Job *job)
{
    HostMemory *memory = CONTAINER_OF(job, HostMemory, job);
    Error error;
    gather_into_huge_pages(memory);
    /* The driver would fault the pages in too, but it takes ten times as long and holds its lock.
     */
    madvise(memory->bytes, memory->size, MADV_POPULATE_WRITE);
    if (!device_needs_pinning(memory->budget->runtime->device))
        return;
    memory->pin =
        device_memory_wrap(memory->budget->runtime->device, memory->bytes, memory->size, &error);
    if (!memory->pin)
        log_warning("cannot pin %s, so copies of it will be slow: %s",
                    text_bytes(memory->size).chars, error.message);
}

static void pin_finish(Job *job)
{
    HostMemory *memory = CONTAINER_OF(job, HostMemory, job);
    memory->pin_state = PIN_SETTLED;
    tasks_wake(&memory->waiters);
    object_unref(memory);
}

Step host_memory_pin(HostMemory *memory, Task *task)
{
    static const JobType pin = {.work = pin_work, .finish = pin_finish};
    if (memory->pin_state == PIN_SETTLED)
        return STEP_DONE;
    if (memory->pin_state == PIN_NEEDED) {
        memory->pin_state = PIN_UNDER_WAY;
        object_ref(memory);
        LaneKind lane = memory->size < LARGE_PIN_BYTES ? LANE_PIN : LANE_PIN_LARGE;
        lane_submit(&memory->budget->runtime->lanes[lane], &memory->job, &pin);
    }
    return task_wait(task, &memory->waiters);
}

void host_memory_populate(HostMemory *memory, Task *task)
{
    if (memory->pin_state == PIN_SETTLED && !memory->pin)
        memory->pin_state = PIN_NEEDED;
    host_memory_pin(memory, task);
}

int host_memory_share(const HostMemory *memory, bool writable, Error *error)
{
    Path path;
    path_format(&path, "/proc/self/fd/%d", memory->fd);
    int fd = descriptor_for_client(writable ? fcntl(memory->fd, F_DUPFD_CLOEXEC, 0)
                                            : open(path.chars, O_RDONLY | O_CLOEXEC));
    if (fd < 0)
        error_format(error, ERROR_OUT_OF_MEMORY, "cannot make a descriptor to send: %s",
                     strerror(errno));
    return fd;
}
