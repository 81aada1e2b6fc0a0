#include "daemon/core/programs/preload.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/common/log.h"
#include "daemon/core/programs/build_options.h"

#define SUFFIX ".cl"
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-."
#define LOGGED_ERRORS_MAX 10

/* Stops a little past the limit, which is enough to tell that it was passed. */
static bool read_file(const char *path, uint64_t limit, Writer *contents, Error *error)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat info;
    const char *problem = NULL;
    if (fd < 0 || fstat(fd, &info) < 0)
        problem = strerror(errno);
    else if (!S_ISREG(info.st_mode))
        problem = "it is not a plain file";
    char chunk[16384];
    for (ssize_t got;
         !problem && contents->length <= limit && (got = read(fd, chunk, sizeof chunk));) {
        if (got > 0)
            writer_raw(contents, chunk, (size_t)got);
        if (got < 0 || contents->failed)
            problem = strerror(errno);
    }
    descriptor_close(&fd);
    if (!problem && contents->length > limit)
        problem = "it is larger than --source-bytes";
    return !problem || error_set(error, ERROR_BUILD_FAILED, "cannot read the file: %s", problem);
}

static void load(const Settings *settings, Preloaded *item)
{
    Path path;
    path_format(&path, "%s/%s" SUFFIX, settings->kernel_dir.chars, item->name);
    bool was_read = read_file(path.chars, settings->source_bytes, &item->contents, &item->error);
    item->source = (Text){item->contents.bytes, item->contents.length};
    if (was_read && source_check(&item->source, &item->error))
        return;
    item->error.code = ERROR_BUILD_FAILED;
    writer_deinit(&item->contents);
}

static int is_source(const struct dirent *entry)
{
    return fnmatch("*" SUFFIX, entry->d_name, FNM_PERIOD) == 0;
}

static void add(Preload *preload, const char *file_name)
{
    size_t length = strlen(file_name) - strlen(SUFFIX);
    if (length > WIRE_NAME_BYTES || file_name[strspn(file_name, NAME_CHARACTERS)]) {
        log_warning("%s in --kernel-dir is left out: a name has up to %d letters, digits, "
                    "'_', '-' and '.'",
                    text_quote(text_of(file_name)).chars, WIRE_NAME_BYTES);
        return;
    }
    Preloaded *item = &preload->items[preload->count++];
    memcpy(item->name, file_name, length);
    load(&preload->programs->runtime->settings, item);
}

static void read_folder(Preload *preload, const char *folder)
{
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, is_source, alphasort);
    if (count < 0 || !(preload->items = calloc((size_t)count + 1, sizeof(Preloaded))))
        log_error("cannot read --kernel-dir %s: %s", folder, strerror(errno));
    for (int i = 0; i < count; i++) {
        if (preload->items)
            add(preload, entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
}

static Program *program_of(Preload *preload, Preloaded *item, Error *error)
{
    if (item->error.code) {
        *error = item->error;
        return NULL;
    }
    if (!item->program)
        item->program =
            program_obtain(preload->programs, item->source, text_of(preload->options.chars));
    if (item->program)
        writer_deinit(&item->contents);
    else
        error_format(error, ERROR_OUT_OF_MEMORY, "the host is out of memory");
    return item->program;
}

static void log_failure(const Preload *preload, const Preloaded *item, const Error *error)
{
    const char *folder = preload->programs->runtime->settings.kernel_dir.chars;
    const char *rest = item->program && item->program->log ? item->program->log : "";
    int logged = 0;
    while (*rest && logged < LOGGED_ERRORS_MAX) {
        size_t length = strcspn(rest, "\r\n");
        if (memmem(rest, length, "error", strlen("error"))) {
            log_error("cannot preload %s/%s" SUFFIX ": %.*s", folder, item->name, (int)length,
                      rest);
            logged++;
        }
        rest += length + strspn(rest + length, "\r\n");
    }
    if (!logged)
        log_error("cannot preload %s/%s" SUFFIX ": %s", folder, item->name, error->message);
}

/* One at a time, so that a client's build waits for one of them at most. */
static void compile_all(Task *task)
{
    Preload *preload = CONTAINER_OF(task, Preload, task);
    for (; preload->compiled < preload->count; preload->compiled++) {
        Preloaded *item = &preload->items[preload->compiled];
        Program *program = program_of(preload, item, &task->error);
        Step step = program ? program_await(program, task) : STEP_FAILED;
        if (step == STEP_WAIT)
            return;
        if (step == STEP_FAILED)
            log_failure(preload, item, &task->error);
        else
            program->is_claimed = true;
    }
}

void preload_start(Preload *preload, Programs *programs)
{
    preload->programs = programs;
    const char *folder = preload->programs->runtime->settings.kernel_dir.chars;
    if (!folder[0])
        return;
    read_folder(preload, folder);
    /* Drivers disagree about quoting, so such a folder's headers need their full paths. */
    if (!strpbrk(folder, " \t\n\"'\\"))
        path_format(&preload->options, "-I%s", folder);
    task_init(&preload->task, programs->runtime, compile_all);
    if (!preload->programs->runtime->identity.isolated)
        task_wake(&preload->task);
}

Program *preload_obtain(Preload *preload, Text name, Error *error)
{
    for (size_t i = 0; i < preload->count; i++) {
        if (!text_is(name, preload->items[i].name))
            continue;
        Program *program = program_of(preload, &preload->items[i], error);
        return program ? object_ref(program) : NULL;
    }
    error_format(error, ERROR_NOT_FOUND, "name %s is not a preloaded program; %s",
                 text_quote(name).chars,
                 preload->count ? "--kernel-dir has" : "the daemon has none in a --kernel-dir");
    for (size_t i = 0; i < preload->count; i++)
        text_append(error->message, sizeof error->message, "%s %s", i ? "," : "",
                    preload->items[i].name);
    return NULL;
}
