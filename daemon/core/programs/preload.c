#include "daemon/core/programs/preload.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/common/log.h"
#include "daemon/core/programs/source_request.h"

#define SUFFIX ".cl"
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-."
#define LOGGED_ERRORS_MAX 10

/* What reading the folder has come across. */
typedef struct {
    Preload *preload;
    Path folder; /* absolute */
    Arena arena;
    Writer files; /* a ClientFile for each header that any program has asked for */
} Reading;

/* Leaves `contents` without chars if there is no such file, or if it sets `error`. */
static void read_file(Reading *reading, const char *path, ClientFile *file)
{
    uint64_t limit = reading->preload->programs->runtime->settings.source_bytes;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0 && (errno == ENOENT || errno == ENOTDIR))
        return;
    struct stat info = {0};
    const char *problem = NULL;
    if (fd < 0 || fstat(fd, &info) < 0)
        problem = strerror(errno);
    else if (!S_ISREG(info.st_mode) && !S_ISDIR(info.st_mode))
        problem = "it is not a plain file";
    bool is_file = !problem && S_ISREG(info.st_mode);

    Writer contents = {0};
    char chunk[16384];
    for (ssize_t got; is_file && !problem && (got = read(fd, chunk, sizeof chunk));) {
        if (got > 0)
            writer_raw(&contents, chunk, (size_t)got);
        if (got < 0 || contents.failed)
            problem = strerror(errno);
        else if (contents.length > limit)
            problem = "it is larger than --source-bytes";
    }
    descriptor_close(&fd);
    if (problem)
        file->error = text_of(problem);
    else if (is_file)
        file->contents = arena_adopt(&reading->arena, &contents);
    writer_deinit(&contents);
}

/* Does what a client would, except that the daemon has no working folder to look in. */
static void read_headers(Reading *reading, Text wishes)
{
    msgpack_zone *zone = msgpack_zone_new(MSGPACK_ZONE_CHUNK_SIZE);
    Value list;
    reading->arena.failed |= !record_decode(wishes, WIRE_HEADER_PATHS + 1, zone, &list);
    for (size_t i = 0; !reading->arena.failed && i < value_as_list(&list).count; i++) {
        Text wanted = text_of("");
        Path path, real;
        value_get_text(&value_as_list(&list).items[i], &wanted);
        path_format(&path, "%.*s", (int)wanted.length, wanted.chars);
        ClientFile file = {.path = arena_copy(&reading->arena, wanted)};
        if (path.chars[0] == '/')
            read_file(reading, path.chars, &file);
        if (file.contents.chars && realpath(dirname(path.chars), real.chars))
            file.folder = arena_copy(&reading->arena, text_of(real.chars));
        writer_raw(&reading->files, &file, sizeof file);
    }
    reading->arena.failed |= reading->files.failed;
    msgpack_zone_free(zone);
}

static void prepare(Reading *reading, Preloaded *item, SourceRequest *request)
{
    const Runtime *runtime = reading->preload->programs->runtime;
    size_t first = reading->files.length / sizeof(ClientFile);
    RequestOutcome outcome;
    while ((outcome = source_request_prepare(request, &runtime->settings, runtime->info,
                                             &item->input, &item->error)) == REQUEST_WANTS_FILES) {
        read_headers(reading, writer_contents(&item->input));
        writer_deinit(&item->input);
        if (reading->arena.failed) {
            error_format(&item->error, ERROR_BUILD_FAILED, "the host is out of memory");
            break;
        }
        request->files = (const ClientFile *)(void *)reading->files.bytes + first;
        request->file_count = reading->files.length / sizeof(ClientFile) - first;
    }
    item->error.code = outcome == REQUEST_READY ? ERROR_NONE : ERROR_BUILD_FAILED;
}

static void load(Reading *reading, Preloaded *item)
{
    Path path;
    ClientFile source = {.error = text_of("it is not a plain file")};
    path_format(&path, "%s/%s", reading->folder.chars, item->file_name);
    read_file(reading, path.chars, &source);
    if (!source.contents.chars) {
        error_format(&item->error, ERROR_BUILD_FAILED, "cannot read the file: %s",
                     source.error.chars);
        return;
    }
    Writer options = {0};
    writer_format(&options, "-I\"");
    for (const char *c = reading->folder.chars; *c; c++)
        writer_format(&options, *c == '"' ? "\\%c" : "%c", *c);
    writer_format(&options, "/\"");
    prepare(reading, item,
            &(SourceRequest){.goal = GOAL_BUILD,
                             .source = source.contents,
                             .path = text_of(path.chars),
                             .options = writer_contents(&options),
                             .brings_headers = true,
                             .can_ask = true,
                             .is_daemons_own = true});
    writer_deinit(&options);
}

static size_t name_length(const char *file_name)
{
    size_t length = strlen(file_name), suffix = strlen(SUFFIX);
    bool is_source = length > suffix && strcasecmp(file_name + length - suffix, SUFFIX) == 0;
    return is_source ? length - suffix : 0;
}

static Preloaded *find(const Preload *preload, Text name)
{
    for (size_t i = 0; i < preload->count; i++)
        if (text_is(name, preload->items[i].name))
            return &preload->items[i];
    return NULL;
}

/* NULL if the file is a program, or could become one. */
static const char *objection_to(const Preload *preload, const char *file_name)
{
    size_t length = name_length(file_name);
    if (file_name[0] == '.')
        return "it is hidden";
    if (!length)
        return "its name does not end in " SUFFIX ", and no program includes it";
    if (file_name[strspn(file_name, NAME_CHARACTERS)])
        return "a name has only letters, digits, '_', '-' and '.'";
    const Preloaded *namesake = find(preload, (Text){file_name, length});
    return namesake && strcmp(namesake->file_name, file_name) != 0
               ? "another file has the same name before its suffix"
               : NULL;
}

static bool holds_header(const Reading *reading, const char *file_name)
{
    Path path;
    path_format(&path, "%s/%s", reading->folder.chars, file_name);
    size_t length = strlen(path.chars);
    const ClientFile *files = (const ClientFile *)(void *)reading->files.bytes;
    for (size_t i = 0; i < reading->files.length / sizeof *files; i++) {
        Text read = files[i].path;
        if (files[i].contents.chars && read.length >= length &&
            memcmp(read.chars, path.chars, length) == 0 &&
            (read.length == length || read.chars[length] == '/'))
            return true;
    }
    return false;
}

static int is_entry(const struct dirent *entry)
{
    return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

static void read_folder(Preload *preload, const char *folder)
{
    Reading reading = {.preload = preload, .arena.limit = UINT64_MAX};
    struct dirent **entries = NULL;
    int count = realpath(folder, reading.folder.chars)
                    ? scandir(reading.folder.chars, &entries, is_entry, alphasort)
                    : -1;
    if (count < 0 || !(preload->items = calloc((size_t)count + 1, sizeof(Preloaded))))
        log_error("cannot read --kernel-dir %s: %s", folder, strerror(errno));
    for (int i = 0; preload->items && i < count; i++) {
        const char *file_name = entries[i]->d_name;
        if (objection_to(preload, file_name))
            continue;
        Preloaded *item = &preload->items[preload->count++];
        text_append(item->file_name, sizeof item->file_name, "%s", file_name);
        memcpy(item->name, file_name, name_length(file_name));
        load(&reading, item);
    }
    for (int i = 0; i < count; i++) {
        const char *objection = objection_to(preload, entries[i]->d_name);
        if (objection && !holds_header(&reading, entries[i]->d_name))
            log_warning("%s in --kernel-dir is left out: %s",
                        text_quote(text_of(entries[i]->d_name)).chars, objection);
        free(entries[i]);
    }
    free((void *)entries);
    writer_deinit(&reading.files);
    arena_deinit(&reading.arena);
}

static Program *program_of(Preload *preload, Preloaded *item, Error *error)
{
    if (item->error.code) {
        *error = item->error;
        return NULL;
    }
    if (!item->program &&
        !(item->program = program_obtain_input(preload->programs, &item->input))) {
        error_format(&item->error, ERROR_OUT_OF_MEMORY, "the host is out of memory");
        *error = item->error;
    }
    return item->program;
}

static void log_failure(const Preload *preload, const Preloaded *item, const Error *error)
{
    const char *folder = preload->programs->runtime->settings.kernel_dir.chars;
    const char *rest = item->program && item->program->build.log ? item->program->build.log : "";
    int logged = 0;
    while (*rest && logged < LOGGED_ERRORS_MAX) {
        size_t length = strcspn(rest, "\r\n");
        if (memmem(rest, length, "error", strlen("error"))) {
            log_error("cannot preload %s/%s: %.*s", folder, item->file_name, (int)length, rest);
            logged++;
        }
        rest += length + strspn(rest + length, "\r\n");
    }
    if (!logged)
        log_error("cannot preload %s/%s: %s", folder, item->file_name, error->message);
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
    task_init(&preload->task, programs->runtime, compile_all);
    if (!preload->programs->runtime->identity.isolated)
        task_wake(&preload->task);
}

Program *preload_obtain(Preload *preload, Text name, Error *error)
{
    Preloaded *item = find(preload, name);
    if (item) {
        Program *program = program_of(preload, item, error);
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
