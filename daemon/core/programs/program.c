#include "daemon/core/programs/program.h"

#include <stdlib.h>

#include "daemon/common/scratch.h"
#include "daemon/core/programs/disk_cache.h"
#include "daemon/core/programs/printf_search.h"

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
    Runtime *runtime = programs->runtime;
    Lane *loads = &runtime->lanes[LANE_LOAD], *builds = &runtime->lanes[LANE_BUILD];
    if (programs->building >= runtime->settings.queued_builds) {
        lane_drop_unwanted(loads);
        lane_drop_unwanted(builds);
    }
    if (programs->building >= runtime->settings.queued_builds &&
        (lane_has_job_of(loads, task->client) || lane_has_job_of(builds, task->client)))
        return task_explain_wait(task, WAIT_COMPILER, task_wait(task, &programs->awaiting_room));
    return STEP_DONE;
}

static uint64_t weight(const Program *program)
{
    return program->build.key.length + program->build.binary_bytes;
}

/* Lets later requests for the same input find it. One that is there already keeps its place, so if
 * two keys ever share a hash, the second just goes uncached. */
static void list(Program *program)
{
    Table *table = &program->programs->by_hash;
    if (!program->build.is_cacheable || table_find(table, program->build.hash) ||
        !table_reserve(table))
        return;
    table_put(table, program->build.hash, program);
    program->is_listed = true;
}

static void unlist(Program *program)
{
    if (program->is_listed)
        table_remove(&program->programs->by_hash, program->build.hash);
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
    build_discard(&CONTAINER_OF(job, Program, job)->build);
}

static void release_finish(Job *job)
{
    Program *program = CONTAINER_OF(job, Program, job);
    build_input_deinit(&program->build.input);
    free((char *)program->build.key.chars);
    free(program->build.log);
    free(program);
}

static void release(Program *program)
{
    static const JobType type = {.work = release_work, .finish = release_finish};
    unlist(program);
    if (program->build.handle) {
        lane_submit(&program->programs->runtime->lanes[LANE_BUILD], &program->job, &type);
    } else {
        /* The driver has nothing of it, so its source need not stay until the compiler is free. */
        release_work(&program->job);
        release_finish(&program->job);
    }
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
    build_run(&CONTAINER_OF(job, Program, job)->build);
}

static bool build_is_wanted(Job *job)
{
    return CONTAINER_OF(job, Program, job)->object.refs > 1;
}

static void build_finish(Job *job)
{
    Program *program = CONTAINER_OF(job, Program, job);
    ProgramFigures *figures = &program->programs->runtime->figures.programs;
    program->state = program->build.has_succeeded ? PROGRAM_READY : PROGRAM_FAILED;
    if (program->build.came_from_disk)
        figures->disk_hits++;
    else if (program->build.has_succeeded || program->build.error.code)
        figures->builds++;
    if (program->state == PROGRAM_FAILED)
        unlist(program);
    else if (!program->build.has_variables)
        list(program);
    for (size_t i = 0; program->build.objects && i < program->build.input.unit_count; i++)
        if (program->build.objects[i])
            object_unref(program->build.objects[i]->program);
    free((void *)program->build.objects);
    program->build.objects = NULL;
    tasks_wake(&program->waiters);
    program->programs->building--;
    tasks_wake(&program->programs->awaiting_room);
    object_unref(program);
}

static const JobType build_job = {build_work, build_finish, build_is_wanted};

static void load_work(Job *job)
{
    build_load(&CONTAINER_OF(job, Program, job)->build);
}

static void load_finish(Job *job)
{
    Program *program = CONTAINER_OF(job, Program, job);
    if (program->build.has_succeeded || !build_is_wanted(job)) {
        build_finish(job);
        return;
    }
    const void *client = job->client;
    lane_submit(&program->programs->runtime->lanes[LANE_BUILD], job, &build_job);
    lane_claim(job, client);
    /* The turn of another who waits for it may come sooner. */
    tasks_wake(&program->waiters);
}

static const JobType load_job = {load_work, load_finish, build_is_wanted};

/* A reference to it, if it is in memory. */
static Program *find(Programs *programs, Text key, uint64_t hash)
{
    Program *program = table_find(&programs->by_hash, hash);
    if (!program || !text_equal(program->build.key, key))
        return NULL;
    if (program->object.refs == 0)
        stop_idling(program);
    return object_ref(program);
}

/* Only saves time: a unit that is not found here is compiled again. */
static void find_objects(Program *link)
{
    const BuildInput *input = &link->build.input;
    link->build.objects = (const Build **)calloc(input->unit_count, sizeof(Build *));
    for (size_t i = 0; link->build.objects && i < input->unit_count; i++) {
        Writer key = {0};
        build_input_begin(link->programs->runtime->info, GOAL_COMPILE, 1, &key);
        build_input_add(input->units[i].encoded, &key);
        Text bytes = writer_contents(&key);
        Program *object = find(link->programs, bytes, text_hash(bytes));
        if (object && object->state == PROGRAM_READY)
            link->build.objects[i] = &object->build;
        else
            object_unref(object);
        writer_deinit(&key);
    }
}

static Program *start_build(Programs *programs, Text key, uint64_t hash)
{
    Program *program = calloc(1, sizeof *program);
    if (!program)
        return NULL;
    if (!build_input_decode(key, programs->runtime->info, &program->build.input)) {
        build_input_deinit(&program->build.input);
        free(program);
        return NULL;
    }
    object_init(&program->object, &program_type);
    list_init(&program->waiters);
    list_init(&program->idle_link);
    program->programs = programs;
    program->build.runtime = programs->runtime;
    program->build.program = program;
    program->build.key = key;
    program->build.hash = hash;
    program->prints = build_input_prints(&program->build.input);
    program->build.is_cacheable = build_input_is_cacheable(&program->build.input);
    /* Whether it has variables, and so cannot be shared, is known only when it has been built. */
    if (!build_input_allows_state(&program->build.input))
        list(program);
    if (goal_is_link(program->build.input.goal))
        find_objects(program);
    programs->building++;
    object_ref(program);
    if (program->build.is_cacheable && programs->runtime->settings.cache_size)
        lane_submit(&programs->runtime->lanes[LANE_LOAD], &program->job, &load_job);
    else
        lane_submit(&programs->runtime->lanes[LANE_BUILD], &program->job, &build_job);
    return program;
}

Program *program_obtain_input(Programs *programs, Writer *input)
{
    Text key = writer_contents(input);
    uint64_t hash = text_hash(key);
    Program *program = input->failed ? NULL : find(programs, key, hash);
    if (program)
        programs->runtime->figures.programs.memory_hits++;
    else if (!input->failed && (program = start_build(programs, key, hash)))
        *input = (Writer){0};
    writer_deinit(input);
    return program;
}

Program *program_obtain(Programs *programs, Text source, Text options)
{
    Writer flags = {0}, unit = {0}, input = {0};
    writer_append(&flags, options);
    writer_raw(&flags, "", 1);
    if (!flags.failed)
        unit_encode(&(Unit){.flags = flags.bytes}, &source, 1, &unit);
    build_input_begin(programs->runtime->info, GOAL_BUILD, 1, &input);
    build_input_add(writer_contents(&unit), &input);
    input.failed |= flags.failed || unit.failed;
    writer_deinit(&flags);
    writer_deinit(&unit);
    Program *program = program_obtain_input(programs, &input);
    /* None of the daemon's kernels prints, though their macros could paste the name together. One
     * that counted as printing could not be repeated after a hand-over. */
    if (program)
        program->prints = false;
    return program;
}

Step program_await(Program *program, Task *task)
{
    if (program->state == PROGRAM_BUILDING)
        return task_await_build(task, &program->job, &program->waiters);
    if (program->state == PROGRAM_READY)
        return STEP_DONE;
    task->error = program->build.error;
    return STEP_FAILED;
}

void programs_report_warnings(const Programs *programs, WorkerReport *report)
{
    const Runtime *runtime = programs->runtime;
    Error error;
    if (!scratch_tend(&error))
        text_append(report->build_warning, sizeof report->build_warning, "%s", error.message);
    if (!disk_cache_check(runtime->user_cache.chars, runtime->settings.cache_size, &error))
        text_append(report->cache_warning, sizeof report->cache_warning, "%s", error.message);
}

Kernel *program_find_kernel(const Program *program, Text name)
{
    for (uint32_t i = 0; i < program->build.signatures.kernel_count; i++)
        if (text_equal(program->build.kernels[i].name, name))
            return &program->build.kernels[i];
    return NULL;
}
