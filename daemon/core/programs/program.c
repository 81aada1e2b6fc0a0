#include "daemon/core/programs/program.h"

#include <ctype.h>
#include <stdlib.h>

#include "daemon/core/programs/build.h"
#include "daemon/core/programs/build_options.h"
#include "proto/checked.h"

/* Besides --cached-programs, since a few huge sources would fit that. */
#define IDLE_BYTES_MAX MIB(256)

void programs_init(Programs *programs, Runtime *runtime)
{
    programs->runtime = runtime;
    list_init(&programs->idle);
    list_init(&programs->awaiting_room);
}

Step programs_await_room(Programs *programs, Task *task)
{
    return programs->building < programs->runtime->settings.queued_builds
               ? STEP_DONE
               : task_wait(task, &programs->awaiting_room);
}

static uint64_t weight(const Program *program)
{
    return program->key.length + program->binary_bytes;
}

static void unlist(Program *program)
{
    if (program->is_listed)
        table_remove(&program->programs->by_hash, program->hash);
    program->is_listed = false;
}

static void stop_idling(Program *program)
{
    Programs *programs = program->programs;
    list_remove(&program->idle_link);
    programs->idle_count--;
    programs->idle_bytes -= weight(program);
}

static void release_work(Job *job)
{
    build_discard(CONTAINER_OF(job, Program, job));
}

static void release_finish(Job *job)
{
    Program *program = CONTAINER_OF(job, Program, job);
    free((char *)program->key.chars);
    free(program->log);
    free(program);
}

static void release(Program *program)
{
    static const JobType type = {.work = release_work, .finish = release_finish};
    unlist(program);
    lane_submit(&program->programs->runtime->lanes[LANE_BUILD], &program->job, &type);
}

static void program_destroy(Object *object)
{
    Program *program = (Program *)object;
    Programs *programs = program->programs;
    if (!program->is_listed) {
        release(program);
        return;
    }
    list_append(&programs->idle, &program->idle_link);
    programs->idle_count++;
    programs->idle_bytes += weight(program);
    LIST_EACH (Program, oldest, &programs->idle, idle_link) {
        if (programs->idle_count <= programs->runtime->settings.cached_programs &&
            programs->idle_bytes <= IDLE_BYTES_MAX)
            break;
        stop_idling(oldest);
        release(oldest);
    }
}

const ObjectType program_type = {.name = "program", .destroy = program_destroy};

static void build_work(Job *job)
{
    build_run(CONTAINER_OF(job, Program, job));
}

static bool build_is_wanted(Job *job)
{
    return CONTAINER_OF(job, Program, job)->object.refs > 1;
}

static void build_finish(Job *job)
{
    Program *program = CONTAINER_OF(job, Program, job);
    ProgramFigures *figures = &program->programs->runtime->figures.programs;
    program->state = program->handle ? PROGRAM_READY : PROGRAM_FAILED;
    if (program->came_from_disk)
        figures->disk_hits++;
    else if (program->handle || program->error.code)
        figures->builds++;
    if (program->state == PROGRAM_FAILED)
        unlist(program);
    tasks_wake(&program->waiters);
    program->programs->building--;
    tasks_wake(&program->programs->awaiting_room);
    object_unref(program);
}

/* The key is NUL-separated: what identifies the compiler, then the options, then the source. */
static bool compose_key(const DeviceInfo *info, Text source, Text options, Writer *key,
                        size_t *options_at)
{
    const char *parts[] = {info->platform, info->name, info->version, info->driver};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        writer_raw(key, parts[i], strlen(parts[i]) + 1);
    *options_at = key->length;
    /* PoCL splits options at spaces only. */
    for (size_t at = 0; at < options.length; at++)
        writer_raw(key, isspace((unsigned char)options.chars[at]) ? " " : &options.chars[at], 1);
    writer_raw(key, "", 1);
    writer_raw(key, source.chars, source.length);
    return !key->failed;
}

static Program *start_build(Programs *programs, Text key, uint64_t hash, size_t options_at,
                            size_t source_length)
{
    static const JobType type = {build_work, build_finish, build_is_wanted};
    Table *table = &programs->by_hash;
    Program *program = table_reserve(table) ? calloc(1, sizeof *program) : NULL;
    if (!program)
        return NULL;
    object_init(&program->object, &program_type);
    list_init(&program->waiters);
    list_init(&program->idle_link);
    program->programs = programs;
    program->key = key;
    program->hash = hash;
    program->options = key.chars + options_at;
    program->source = (Text){key.chars + key.length - source_length, source_length};
    Text options = text_of(program->options);
    program->is_cacheable = !source_reads_files(program->source) && !source_reads_files(options) &&
                            !build_options_allow_state(options);
    /* If two keys ever share a hash, the second just goes uncached. */
    program->is_listed = program->is_cacheable && !table_find(table, hash);
    if (program->is_listed)
        table_put(table, hash, program);
    programs->building++;
    lane_submit(&programs->runtime->lanes[LANE_BUILD], &((Program *)object_ref(program))->job,
                &type);
    return program;
}

Program *program_obtain(Programs *programs, Text source, Text options)
{
    Writer composed = {0};
    size_t options_at;
    Program *program = NULL;
    if (compose_key(programs->runtime->info, source, options, &composed, &options_at)) {
        Text key = {composed.bytes, composed.length};
        uint64_t hash = text_hash(key);
        program = table_find(&programs->by_hash, hash);
        if (program && text_equal(program->key, key)) {
            if (program->object.refs == 0)
                stop_idling(program);
            object_ref(program);
            programs->runtime->figures.programs.memory_hits++;
        } else if ((program = start_build(programs, key, hash, options_at, source.length))) {
            return program;
        }
    }
    writer_deinit(&composed);
    return program;
}

Step program_await(Program *program, Task *task)
{
    if (program->state == PROGRAM_BUILDING)
        return task_wait(task, &program->waiters);
    if (program->state == PROGRAM_READY)
        return STEP_DONE;
    task->error = program->error;
    return STEP_FAILED;
}

Kernel *program_find_kernel(const Program *program, Text name)
{
    for (uint32_t i = 0; i < program->signatures.kernel_count; i++)
        if (text_equal(program->kernels[i].name, name))
            return &program->kernels[i];
    return NULL;
}
