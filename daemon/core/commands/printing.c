#include "daemon/core/commands/printing.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "proto/checked.h"

/* The file cannot grow, which bounds it. It is a little larger than a client may have, so that a
 * client who has lost text can be told. */
#define FILE_BYTES (PRINTED_BYTES_MAX + KIB(64))

static void printed_destroy(Object *object)
{
    writer_deinit(&((Printed *)object)->text);
    free(object);
}

Printed *printed_new(void)
{
    static const ObjectType type = {.name = "printed text", .destroy = printed_destroy};
    Printed *printed = calloc(1, sizeof *printed);
    if (printed)
        object_init(&printed->object, &type);
    return printed;
}

static bool open_file(Error *error)
{
    int fd = memfd_create("clmux-printf", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    bool is_open = fd >= 0 && ftruncate(fd, FILE_BYTES) == 0 &&
                   fcntl(fd, F_ADD_SEALS, F_SEAL_GROW | F_SEAL_SHRINK | F_SEAL_SEAL) == 0 &&
                   dup2(fd, STDOUT_FILENO) >= 0;
    if (!is_open)
        error_format(error, ERROR_OUT_OF_MEMORY, "cannot make a file for the kernel's output: %s",
                     strerror(errno));
    descriptor_close(&fd);
    return is_open;
}

/* Some drivers write through the C library's buffer. */
static uint64_t written_bytes(void)
{
    fflush(stdout);
    off_t end = lseek(STDOUT_FILENO, 0, SEEK_CUR);
    return end < 0 ? 0 : min_u64((uint64_t)end, FILE_BYTES);
}

static void empty_file(Printing *printing)
{
    if (written_bytes()) {
        fallocate(STDOUT_FILENO, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, FILE_BYTES);
        lseek(STDOUT_FILENO, 0, SEEK_SET);
        clearerr(stdout);
    }
    printing->collected = 0;
}

void printing_collect(Printing *printing, Printed *printed)
{
    if (printing->holder != printed)
        return;
    uint64_t end = max_u64(written_bytes(), printing->collected);
    while (printing->collected < end && printed->text.length < PRINTED_BYTES_MAX) {
        char chunk[KIB(16)];
        uint64_t wanted =
            min_u64(end - printing->collected, PRINTED_BYTES_MAX - printed->text.length);
        ssize_t length =
            pread(STDOUT_FILENO, chunk, min_u64(wanted, sizeof chunk), (off_t)printing->collected);
        if (length > 0)
            writer_raw(&printed->text, chunk, (size_t)length);
        if (length <= 0 || printed->text.failed)
            break;
        printing->collected += (uint64_t)length;
    }
    printed->dropped += end - printing->collected;
    printing->collected = end;
}

static void end_turn(Object *turn)
{
    Printing *printing = CONTAINER_OF(turn, Printing, turn);
    printing_collect(printing, printing->holder);
    object_unref(printing->holder);
    printing->holder = NULL;
    printing->is_wanted = false;
    empty_file(printing);
    tasks_wake(&printing->waiters);
}

void printing_init(Printing *printing)
{
    *printing = (Printing){0};
    list_init(&printing->waiters);
}

Step printing_await_turn(Printing *printing, Task *task, const Printed *printed)
{
    if (!printing->has_file)
        REQUIRE(printing->has_file = open_file(&task->error));
    if (!printing->holder)
        return STEP_DONE;
    /* The file can be emptied only between turns, so one that has filled much of it ends too. */
    printing->is_wanted |= printing->holder != printed || printing->collected > FILE_BYTES / 2;
    return printing->is_wanted ? task_wait(task, &printing->waiters) : STEP_DONE;
}

Step printing_hold_turn(Printing *printing, Task *task, Printed *printed, Queue *queue)
{
    static const ObjectType type = {.name = "turn at printing", .destroy = end_turn};
    if (printing->holder)
        return queue_hold(queue, task, &printing->turn);

    /* Whatever came between turns is a driver's own noise. */
    empty_file(printing);
    printing->holder = object_ref(printed);
    object_init(&printing->turn, &type);
    Step step = queue_hold(queue, task, &printing->turn);
    object_unref(&printing->turn);
    return step;
}
