#include "daemon/core/programs/builtin.h"

#include <stdlib.h>

void builtins_init(Builtins *builtins, Programs *programs)
{
    builtins->programs = programs;
    list_init(&builtins->building);
}

static Builtin **set_of(Builtins *builtins, const Recipe *recipe)
{
    uint64_t hash = text_hash(text_of(recipe->options)) + text_hash(recipe->variant) +
                    ((uintptr_t)recipe->source >> 6);
    return builtins->sets[hash % BUILTIN_SETS];
}

/* Moves the entries before `way` down by one, over the one that was there. */
static void put_first(Builtin **set, size_t way, Builtin *builtin)
{
    memmove(set + 1, set, way * sizeof(Builtin *));
    set[0] = builtin;
}

static bool recipes_equal(const Recipe *a, const Recipe *b)
{
    return a->source == b->source && a->compose == b->compose &&
           text_equal(a->variant, b->variant) && strcmp(a->options, b->options) == 0;
}

static Builtin *find(Builtins *builtins, const Recipe *recipe)
{
    Builtin **set = set_of(builtins, recipe);
    for (size_t way = 0; way < BUILTIN_WAYS && set[way]; way++) {
        if (recipes_equal(&set[way]->recipe, recipe)) {
            put_first(set, way, set[way]);
            return set[0];
        }
    }
    LIST_EACH (Builtin, builtin, &builtins->building, link)
        if (recipes_equal(&builtin->recipe, recipe))
            return builtin;
    return NULL;
}

static Program *obtain_program(Programs *programs, const Recipe *recipe)
{
    Writer options = {0}, composed = {0};
    const char *exact =
        programs->runtime->info->exact_division ? "-cl-fp32-correctly-rounded-divide-sqrt " : "";
    writer_raw(&options, exact, strlen(exact));
    /* On a CPU, wide vectors draw warnings about the ABI, which PoCL counts in the log. */
    if (programs->runtime->info->type == DEVICE_CPU)
        writer_raw(&options, "-w ", strlen("-w "));
    writer_raw(&options, recipe->options, strlen(recipe->options));
    Text source = text_of(recipe->source);
    if (recipe->compose) {
        recipe->compose(recipe->source, recipe->variant, &composed);
        source = (Text){composed.bytes, composed.length};
    }
    Program *program =
        options.failed || composed.failed
            ? NULL
            : program_obtain(programs, source, (Text){options.bytes, options.length});
    writer_deinit(&options);
    writer_deinit(&composed);
    return program;
}

static void builtin_destroy(Object *object)
{
    Builtin *builtin = (Builtin *)object;
    list_remove(&builtin->link);
    object_unref(builtin->program);
    free(builtin);
}

Builtin *builtin_obtain(Builtins *builtins, const Recipe *recipe)
{
    static const ObjectType type = {.name = "built-in program", .destroy = builtin_destroy};
    Builtin *builtin = find(builtins, recipe);
    if (builtin)
        return object_ref(builtin);

    size_t options_size = strlen(recipe->options) + 1;
    builtin = malloc(sizeof *builtin + options_size + recipe->variant.length);
    Program *program = builtin ? obtain_program(builtins->programs, recipe) : NULL;
    if (!program) {
        free(builtin);
        return NULL;
    }
    *builtin = (Builtin){.recipe = *recipe, .program = program};
    object_init(&builtin->object, &type);
    builtin->recipe.options = memcpy(builtin->text, recipe->options, options_size);
    if (recipe->variant.length)
        builtin->recipe.variant.chars =
            memcpy(builtin->text + options_size, recipe->variant.chars, recipe->variant.length);
    list_init(&builtin->link);
    list_append(&builtins->building, &builtin->link);
    return builtin;
}

Step builtin_await(Builtins *builtins, Builtin *builtin, Task *task, const char *name,
                   Kernel **kernel)
{
    TRY(program_await(builtin->program, task));
    if (!list_is_empty(&builtin->link)) {
        Builtin **set = set_of(builtins, &builtin->recipe);
        list_remove(&builtin->link);
        object_unref(set[BUILTIN_WAYS - 1]);
        put_first(set, BUILTIN_WAYS - 1, object_ref(builtin));
    }
    if ((*kernel = program_find_kernel(builtin->program, text_of(name))))
        return STEP_DONE;
    return task_fail(task, ERROR_UNSUPPORTED, "this device has no built-in kernel %s", name);
}
